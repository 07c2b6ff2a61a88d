// What the two dialogs share: submitting, and showing an error.

import { h } from "./dom.js";
import { update } from "./state.js";

/** An error that belongs beside one control. */
export class FieldError extends Error {
  constructor(control, message) {
    super(message);
    this.control = control;
  }
}

/** Submit once, and close only if `action` does not return false, so that an error loses nothing. */
export function onSubmit(dialog, action) {
  const [form, general] = [dialog.querySelector("form"), dialog.querySelector("form > .error")];
  const button = form.querySelector(".primary");
  const clearErrors = () => {
    general.hidden = true;
    for (const note of form.querySelectorAll(".error:not(form > *)")) note.remove();
    for (const control of form.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
  };
  dialog.querySelector("[data-closes]").onclick = () => dialog.close();
  dialog.onclose = clearErrors;
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (!event.target.matches("[data-enter-submits]")) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    clearErrors();
    try {
      if ((await action()) !== false) dialog.close();
    } catch ({ control, message }) {
      if (control) markInvalid(control, message).focus();
      else Object.assign(general, { textContent: message, hidden: false });
    } finally {
      button.ariaBusy = null;
    }
    form.querySelector(".error:not([hidden])")?.scrollIntoView({ block: "center" });
    update();
  };
}

export function markInvalid(control, message) {
  control.ariaInvalid = "true";
  const note = h("span.error", { role: "alert", dir: "auto" }, message);
  if (control instanceof HTMLFieldSetElement) control.append(note);
  else control.after(note);
  return control;
}
