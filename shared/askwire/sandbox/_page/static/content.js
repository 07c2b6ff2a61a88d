// What a message holds: its formatted text and its files.

import { h, icon } from "./dom.js";

const TAGS = { bold: "b", italic: "i", underline: "u", strike: "s", code: "code", pre: "code" };
const LINE_STYLES = ["quote", "heading", "small"];

export const isWeb = ({ url }) => /^https?:\/\//i.test(url);
export const anchor = (url, label) =>
  h("a", { href: url, target: "_blank", rel: "noreferrer", title: url }, label);

/** Return the elements for a message's runs: paragraphs, blocks of code, and askwire's own lines. */
export function formatted(runs) {
  return blocksOf(runs).map(({ kind, runs }) => {
    if (kind === "pre") return h("pre", { tabindex: 0, dir: "ltr" }, runs.map(({ text }) => text).join(""));
    if (kind === "quote") return h("div.own-lines", {}, linesOf(runs).map(ownLine));
    return h(`p.${kind}`, { dir: "auto" }, runs.map(inline));
  });
}

/** Group whole lines by the style that all of their runs have. */
function blocksOf(runs) {
  const blocks = [];
  for (const line of linesOf(runs)) {
    const has = (style) => line.every(({ styles }) => styles.includes(style));
    const kind = [...LINE_STYLES, "pre"].find(has) ?? "plain";
    const last = blocks.at(-1);
    // A block of code is one run, so another run is another block.
    if (last?.kind === kind && (kind !== "pre" || line[0].continues))
      last.runs.push({ text: "\n", styles: [] }, ...line);
    else blocks.push({ kind, runs: [...line] });
  }
  // Margins take the place of the empty lines around a block.
  return blocks.filter(({ runs }) => runs.some(({ text }) => text.trim()));
}

/** Split runs into lines. An empty line keeps one empty run, and so its styles. */
function linesOf(runs) {
  const lines = [[]];
  for (const run of runs) {
    run.text.split("\n").forEach((text, index) => {
      if (index) lines.push([]);
      lines.at(-1).push({ ...run, text, continues: index > 0 });
    });
  }
  return lines.map((line) =>
    line.some(({ text }) => text) ? line.filter(({ text }) => text) : line.slice(0, 1),
  );
}

function inline({ text, styles, url }) {
  const wrap = (inner, style) => (TAGS[style] ? h(TAGS[style], {}, inner) : inner);
  const styled = styles.reduce(wrap, text);
  return isWeb({ url }) ? anchor(url, styled) : styled;
}

/** What follows "Answered by ben: " is someone's text, which has a direction of its own. */
function ownLine(runs) {
  const text = runs.map((run) => run.text).join("");
  const cut = text.includes(": ") ? text.indexOf(": ") + 2 : text.length;
  return h("p", { dir: "ltr" }, text.slice(0, cut), h("bdi", {}, text.slice(cut)));
}

export function files({ key, files }) {
  const link = ({ name, size }, index) =>
    h(
      "a.file",
      { href: `files/${key}/${index}`, download: name, title: `Download ${name}` },
      icon("file"),
      h("bdi", {}, name),
      h("small", {}, size),
    );
  return files.length > 0 && h("div.files", {}, files.map(link));
}
