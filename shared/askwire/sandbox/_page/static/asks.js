// The panel of asks: each one's countdown, tally, reminders, escalation and outcome.

import { $, avatar, h, icon, logo, once, sync, toast } from "./dom.js";
import { call, goTo, now, showPane, view, world } from "./state.js";

const ENDINGS = {
  timeout: ["Timed out", "warn"],
  undelivered: ["Undelivered", "bad"],
  no_route: ["No route", "bad"],
  cancelled: ["Cancelled", "plain"],
};
const COPY_STATES = {
  posting: "posting…",
  posted: "posted",
  unconfirmed: "unconfirmed",
  failed: "not delivered",
};
const KINDS = { question: "Question", choices: "Choices", form: "Form", approval: "Approval", gate: "Gate" };
const unfolded = new Set();
let seenUntil = 0;
// The ask to scroll to, as soon as the panel is visible.
let toReveal;

export function drawAsks() {
  const rows = world.asks.map((ask) => [ask.ref, ask, card]);
  sync($("asks"), rows.length ? rows : [["empty", null, noAsks]]);
  tick();

  // Whichever ask began or ended last. After a cancel the panel stays where the person has put it.
  for (const { ref, created, ended, outcome } of world.asks) {
    const at = ended ?? created;
    if (at > seenUntil && outcome?.status !== "cancelled") [seenUntil, toReveal] = [at, ref];
  }
  followNewAsk();
  if (toReveal && $("asks").offsetParent) {
    $("asks").querySelector(`[data-ref="${toReveal}"]`)?.scrollIntoView({ block: "nearest" });
    toReveal = null;
  }
}

/** Show the question that this page has started, or its card if that has an outcome or a warning. */
function followNewAsk() {
  const followed = world.asks.find((ask) => ask.ref === view.follow);
  const question = followed?.copies.find((copy) => copy.message)?.message;
  if (!question && !followed?.outcome) return;
  view.follow = null;
  toReveal = followed.ref;
  if (document.activeElement === $("draft") || document.querySelector("dialog[open]")) return;
  if (question) goTo(question);
  if (!question || followed.warnings.length) showPane("asks");
}

function noAsks() {
  const keys = [
    ["N", "New ask"],
    ["1 2 3", "Be someone else"],
    ["Alt ↑ ↓", "Another chat"],
    ["/", "Write"],
  ];
  return h(
    "div.empty",
    {},
    h("h3", {}, "No asks yet"),
    h("p", {}, "Each ask appears here with its countdown, and ends in exactly one outcome."),
    h(
      "dl",
      {},
      keys.flatMap(([key, what]) => [
        h(
          "dt",
          {},
          key.split(" ").map((k) => h("kbd", {}, k)),
        ),
        h("dd", {}, what),
      ]),
    ),
  );
}

function standing({ outcome, kind }) {
  if (!outcome) return ["Waiting", "open"];
  if (outcome.status !== "reply") return ENDINGS[outcome.status];
  if (!["approval", "gate"].includes(kind)) return ["Answered", "good"];
  return outcome.approved ? ["Approved", "good"] : ["Rejected", "bad"];
}

function card(ask) {
  const [label, tone] = standing(ask);
  const open = !ask.outcome;
  const cancel = () => call("cancel", { ref: ask.ref }).catch((error) => toast(error.message));
  return h(
    `article.ask.${tone}`,
    { "data-ref": ask.ref, tabindex: -1 },
    h(
      "header",
      {},
      h("span.status", {}, label),
      h("span.kind", {}, KINDS[ask.kind], ask.gate && ` ${ask.gate}`),
      open ? countdown(ask.deadline, "left") : h("span.took", {}, `after ${span(ask.ended - ask.created)}`),
    ),
    h("h3", { dir: "auto" }, ask.text),
    open &&
      h("progress", {
        max: ask.deadline - ask.created,
        "data-until": ask.deadline,
        "aria-label": "Time left",
      }),
    h(
      "ul",
      {},
      ask.quorum > 1 && tally(ask),
      ask.copies.map((copy, i) => copyRow(copy, i, ask)),
      reminders(ask),
    ),
    ...ask.warnings.map((warning) => h("p.warning", { role: "note" }, warning)),
    !open && result(ask.outcome),
    details(ask),
    open && h("button.quiet.cancel", { onclick: once(cancel) }, "Cancel"),
  );
}

const countdown = (until, style = "") => h(`span.countdown.${style}`, { role: "timer", "data-until": until });

function tally({ approvers, quorum }) {
  const seats = Array.from({ length: quorum }, (_, i) =>
    approvers[i] ? avatar(approvers[i]) : h("span.avatar.vacant"),
  );
  const count = `${approvers.length} of ${quorum} approvals`;
  return h(
    "li.tally",
    {},
    h("span.seats", {}, seats),
    h("span", {}, count),
    h("small", {}, approvers.join(", ")),
  );
}

function copyRow(copy, index, { outcome, deadline }) {
  const name = copy.message
    ? h("button.link", { onclick: () => goTo(copy.message), title: "Show the question" }, copy.target)
    : h("span.target", {}, copy.target);
  let state = index && copy.state === "posted" ? "escalated" : COPY_STATES[copy.state];
  if (copy.state === "queued") {
    const escalation =
      copy.due < deadline ? ["escalates in ", countdown(copy.due)] : "only if delivery fails";
    state = outcome ? "never sent" : index ? escalation : "queued";
  }
  return h("li", {}, logo(copy.platform), name, h("small", {}, state));
}

function reminders({ reminders: sent, remindAt }) {
  if (!sent && !remindAt) return null;
  const count = `${sent || "No"} reminder${sent === 1 ? "" : "s"} sent`;
  return h(
    "li",
    {},
    h("span.logo.plain", {}, icon("bell")),
    count,
    remindAt && h("small", {}, "next in ", countdown(remindAt)),
  );
}

function result(outcome) {
  if (outcome.status !== "reply") return outcome.detail && h("p.result", {}, outcome.detail);
  const line = (...children) => h("div", { dir: "auto" }, ...children);
  const shown = (value) => (Array.isArray(value) ? value.join(", ") : String(value ?? "(empty)"));
  const values = Object.entries(outcome.data ?? {}).map(([name, value]) =>
    line(h("span.label", {}, name), " ", h("bdi", {}, shown(value))),
  );
  // The text of a filled form only repeats its values.
  const text = outcome.reason ?? (values.length && !outcome.choice ? "" : outcome.text);
  return h(
    "div.result",
    {},
    avatar(outcome.by.name),
    h(
      "div",
      {},
      h("strong", {}, h("bdi", {}, outcome.by.name)),
      " ",
      h("bdi", {}, text),
      outcome.edited && ", with edits",
      values,
      outcome.files?.map(({ name }) => line(icon("file"), " ", name)),
    ),
  );
}

function details({ ref, notes, created, outcome }) {
  const ontoggle = ({ target }) => (target.open ? unfolded.add(ref) : unfolded.delete(ref));
  const steps = notes.map(({ at, what }) =>
    h("li", {}, h("time", {}, `${Math.max(at - created, 0).toFixed(1)} s`), what),
  );
  return h(
    "details",
    { open: unfolded.has(ref) && "", ontoggle },
    h("summary", {}, outcome ? "Timeline and outcome" : "Timeline"),
    h("ol", {}, steps),
    outcome && h("pre", {}, JSON.stringify(outcome, null, 2)),
  );
}

function span(seconds) {
  return seconds < 60 ? `${Math.max(seconds, 0).toFixed(seconds < 10 ? 1 : 0)} s` : clock(seconds);
}

function clock(seconds) {
  const whole = Math.ceil(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

function tick() {
  for (const element of $("asks").querySelectorAll("[data-until]")) {
    const left = Math.max(element.dataset.until - now(), 0);
    if (element instanceof HTMLProgressElement) element.value = left;
    else if (element.textContent !== clock(left)) element.textContent = clock(left);
    element.classList.toggle("soon", left < 10);
  }
}

setInterval(tick, 200);
