// The modal that a button opens on Slack or Discord.

import { markInvalid, onSubmit } from "./dialog.js";
import { $, h } from "./dom.js";
import { call, uploads } from "./state.js";

const dialog = $("modal");
// `controls` has one element for each of the modal's inputs.
let shown = {};

/** `origin` says whose press of which button this is. A modal that was closed by mistake keeps its values. */
export function openModal(modal, origin) {
  const signature = JSON.stringify([origin, modal.inputs]);
  if (shown.signature !== signature) draw(modal);
  Object.assign(shown, { id: modal.id, signature });
  dialog.showModal();
  $("modal-inputs").querySelector("input, select, textarea")?.focus();
}

function draw({ platform, title, notice, submitLabel, inputs, takesFiles }) {
  const controls = inputs.map((input) => control(input, inputs.length === 1));
  const picker = takesFiles && h("input", { type: "file", multiple: "" });
  Object.assign(shown, { inputs, controls, picker });
  dialog.dataset.platform = platform;
  $("modal-title").textContent = title;
  Object.assign($("modal-notice"), { textContent: notice, hidden: !notice });
  Object.assign($("modal-submit"), { textContent: submitLabel, hidden: !submitLabel });
  dialog.querySelector("[data-closes]").textContent = submitLabel ? "Cancel" : "Close";
  $("modal-inputs").replaceChildren(
    ...inputs.map((input, index) => labelled(input, controls[index])),
    ...(picker ? [h("label", {}, "Files", picker)] : []),
  );
  inputs.forEach(({ error }, index) => error && markInvalid(controls[index], error));
}

function control({ required, multiline, text, options, several, picked }, isAlone) {
  if (several) {
    const box = ([value, label]) =>
      h(
        "label",
        { dir: "auto" },
        h("input", { type: "checkbox", value, checked: picked.includes(value) && "" }),
        label,
      );
    return h("fieldset", {}, h("div.checks", {}, options.map(box)));
  }
  const attributes = { dir: "auto", "aria-required": String(required), "data-enter-submits": isAlone };
  if (!options.length) {
    const box = multiline ? h("textarea", { ...attributes, rows: 3 }) : h("input", attributes);
    return Object.assign(box, { value: text, autocomplete: "off" });
  }
  const option = ([value, label]) => new Option(label, value, false, picked.includes(value));
  return h("select", attributes, new Option("Choose…", ""), options.map(option));
}

function labelled({ label, hint, required, several }, element) {
  const optional = !required && !/\(optional\)$/.test(label) && " (optional)";
  const title = h(several ? "legend" : "span", { dir: "auto" }, h("span", {}, label, optional));
  const help = hint && h("small", { dir: "auto" }, hint);
  if (!several) return h("label", {}, title, element, help);
  element.prepend(title);
  element.append(help);
  return element;
}

function valueOf({ several }, element) {
  return several ? [...element.querySelectorAll(":checked")].map((box) => box.value) : element.value;
}

onSubmit(dialog, async () => {
  const values = Object.fromEntries(
    shown.inputs.map((each, i) => [each.name, valueOf(each, shown.controls[i])]),
  );
  const files = await uploads([...(shown.picker.files ?? [])]);
  const { modal } = await call("submit", { modal: shown.id, values, files });
  if (!modal) {
    shown = {};
    return true;
  }
  const { picker } = shown;
  draw(modal);
  if (picker && shown.picker) shown.picker.files = picker.files;
  dialog.querySelector("[aria-invalid]")?.focus();
  return false;
});
