// Building elements. Strings only ever become text nodes, so nobody's words can become markup.

export const $ = (id) => document.getElementById(id);

/** `h("p.note", {title: "…", onclick}, "text", child)`. Empty attributes and children are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Ignore the second click of a double-click, by which time another button may be under the pointer. */
export const once = (action) => (event) => event.detail > 1 || action(event);

const drawn = new WeakMap();

/**
 * Make `parent` hold these `[key, data, draw]` rows. A row is drawn again only when its data has
 * changed, so an update leaves the focus, the selection and a click under way alone.
 */
export function sync(parent, rows) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  const focused = document.activeElement;
  let refocus;
  for (const [key, data, draw] of rows) {
    const old = before.get(key);
    const signature = JSON.stringify(data);
    const element = old?.signature === signature ? old.element : draw(data);
    if (old && old.element !== element && old.element.contains(focused)) refocus = element;
    after.set(key, { signature, element });
  }
  drawn.set(parent, after);
  const elements = new Set([...after.values()].map((row) => row.element));
  for (const child of [...parent.children]) if (!elements.has(child)) child.remove();
  [...elements].forEach((element, index) => {
    if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
  });
  if (refocus) {
    const controls = [refocus, ...refocus.querySelectorAll("button, summary, a")];
    const same = controls.find((c) => c.tagName === focused.tagName && c.textContent === focused.textContent);
    (same ?? refocus).focus({ preventScroll: true });
  }
}

const ICONS = {
  slack: "M9.5 4 8 20M16 4l-1.5 16M4.5 9h16M3.5 15h16",
  telegram: "M21 4 3 11l6 2.5L11 20l3.5-4 4 2.5zM9 13.5 21 4",
  discord: "M7 6h10c2.5 2 4 6 4 11l-4 2-1.5-2.5h-7L7 19l-4-2c0-5 1.5-9 4-11zM9 11.5v1M15 11.5v1",
  whatsapp: "M4 20l1.2-4.2A8.3 8.3 0 1 1 8.3 19zM9.5 9c.5 2.5 2.5 4.7 5.5 5.5",
  reply: "M9 6 4 11l5 5M4 11h10a6 6 0 0 1 6 6v1",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  eye: "M2 12c2.5-4.5 6-6.5 10-6.5s7.5 2 10 6.5c-2.5 4.5-6 6.5-10 6.5S4.5 16.5 2 12zM12 11v2",
  clip: "M20 11.5 12 19.5a5 5 0 0 1-7-7l8.5-8.5a3.4 3.4 0 0 1 4.8 4.8L10 17.1a1.7 1.7 0 0 1-2.4-2.4L15 7.3",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  target: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 11.5v1",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, path] = [make("svg"), make("path")];
  path.setAttribute("d", Object.hasOwn(ICONS, name) ? ICONS[name] : ICONS.target);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.append(path);
  return svg;
}

export const logo = (platform) => h("span.logo", { "data-platform": platform }, icon(platform));

export function avatar(name, bot = false) {
  if (bot) return h("img.avatar", { src: "icon.svg", alt: "" });
  const letters = [...(name || "?")];
  const element = h("span.avatar", { "aria-hidden": "true", "data-letter": letters[0].toUpperCase() });
  element.style.setProperty("--hue", ((letters[0].codePointAt(0) - 97) * 115 + 25) % 360);
  return element;
}

let toastTimer;

export function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 7000);
}
