// The dialog that starts an ask. A control has the name of the option that it sets.

import { FieldError, onSubmit } from "./dialog.js";
import { $, h, sync } from "./dom.js";
import { CODE, FIELDS, SCHEMAS, TEXTS } from "./samples.js";
import { PLATFORMS, call, view, world } from "./state.js";

const MAX_CHOICES = 10;
const form = $("ask-form");
const controls = form.elements;
controls.fields.value = FIELDS;
controls.code.value = CODE;
// The chat that was open when the dialog last was.
let openedIn;

function targetOptions() {
  return world.chats.map(({ target, platform, name, owner, parent }) => {
    const place = owner ? `${owner}, direct` : parent ? `${parent} › ${name}` : name;
    return new Option(`${PLATFORMS[platform]}: ${place}`, target);
  });
}

export function drawGates() {
  const option = ({ name, target, quorum }) =>
    new Option(`${name}: needs ${quorum} in ${target}`, `gate:${name}`);
  const rows = world.gates.map((gate) => [`gate:${gate.name}`, gate, option]);
  sync(controls.gate, rows.length ? rows : [["none", null, () => new Option("No gates", "")]]);
}

function refill(select, options, value = select.value) {
  select.replaceChildren(...options);
  if (options.some((option) => option.value === value)) select.value = value;
}

/** Open it as it was left. The target changes only if one is given, or another chat has been opened. */
export function openAskForm(target = openedIn === view.chat ? controls.target.value : view.chat) {
  openedIn = view.chat;
  refill(
    controls.target,
    [...targetOptions(), new Option("A chat that does not exist", "slack:#opps")],
    target,
  );
  refill(controls.escalate, [new Option("Nowhere", ""), ...targetOptions()]);
  if (!$("responders").children.length) {
    const choice = (name) => h("label", {}, h("input", { type: "checkbox", value: name, checked: "" }), name);
    $("responders").append(...world.people.map(choice));
  }
  adapt();
  $("ask-dialog").showModal();
}

/** Return what a control holds, or null if it is empty or does not apply. */
function read(name, convert = String) {
  const control = controls[name];
  if (control.disabled) return null;
  return control.type === "checkbox"
    ? control.checked || null
    : control.value
      ? convert(control.value)
      : null;
}

function choicesIn(text) {
  const choices = text
    .split(",")
    .map((choice) => choice.trim())
    .filter(Boolean);
  if (!choices.length) throw new FieldError(controls.choices, "Give at least one choice.");
  if (choices.length <= MAX_CHOICES) return choices;
  throw new FieldError(
    controls.choices,
    `There are ${choices.length} choices, and the limit is ${MAX_CHOICES}.`,
  );
}

function fieldsIn(text) {
  const fields = new Map();
  for (const line of text.split("\n").filter((line) => line.trim())) {
    const [, label, value] = line.trim().match(/^(.+?)\s*:\s*(.+)$/) ?? [];
    if (!label) throw new FieldError(controls.fields, `Write “${line.slice(0, 40)}” as label: value.`);
    if (fields.has(label)) throw new FieldError(controls.fields, `There are two fields named “${label}”.`);
    fields.set(label, value);
  }
  return Object.fromEntries(fields);
}

function schemaIn(text) {
  try {
    return JSON.parse(text);
  } catch ({ message }) {
    throw new FieldError(controls.form, `This is not valid JSON. ${message}`);
  }
}

function responders() {
  if (controls.responders.disabled) return null;
  const boxes = [...$("responders").querySelectorAll("input")];
  const people = boxes.filter((box) => box.checked).map((box) => box.value);
  if (!people.length) throw new FieldError(controls.responders, "Pick at least one person.");
  return people.length < boxes.length ? people : null;
}

function request() {
  const target = read("target") ?? read("gate");
  if (!target)
    throw new FieldError(controls.gate, "This sandbox has no gate. Add one under [gates] in its config.");
  return {
    target,
    text: controls.text.value,
    approval: ["approval", "gate"].includes(controls.kind.value),
    timeout_s: read("timeout_s", Number),
    choices: read("choices", choicesIn),
    markdown: read("markdown"),
    fields: read("fields", fieldsIn),
    code: read("code"),
    form: read("form", schemaIn),
    accept_files: read("accept_files"),
    subject: read("subject"),
    quorum: read("quorum", Number),
    remind_every_s: read("remind_every_s", Number),
    escalate: read("escalate", (chat) => [[Number(controls.after.value), chat]]),
    people: responders(),
  };
}

function literal(value) {
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (value === true) return "True";
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value)
    .map((pair) => pair.map(literal).join(": "))
    .join(", ")}}`;
}

/** Return the same call in Python. The code and the schema, which are above it, appear as variables. */
function python({ target, text, approval, people, ...options }) {
  const variables = { code: "code", form: "schema" };
  const named = Object.entries({ ...options, responders: people?.map((name) => `person:${name}`) })
    .filter(([, value]) => value != null)
    .map(([name, value]) => `${name}=${variables[name] ?? literal(value)}`);
  return `client.${approval ? "approve" : "ask"}(${[literal(target), literal(text), ...named].join(", ")})`;
}

/** Replace a control's sample with another, unless the person has written something of their own. */
function suggest(control, samples, key) {
  if (["", ...Object.values(samples)].includes(control.value)) control.value = samples[key];
}

function adapt(event) {
  const kind = controls.kind.value;
  if (!event || event.target.name === "kind") {
    suggest(controls.text, TEXTS, kind);
    suggest(controls.form, SCHEMAS, kind === "form" ? "toFillIn" : "toEdit");
  }
  // `data-when` lists kinds and checkboxes. A checkbox comes before the controls that depend on it.
  const holds = (name) => name === kind || (controls[name]?.type === "checkbox" && read(name));
  for (const part of form.querySelectorAll("[data-when]")) {
    part.hidden = (part.control ?? part).disabled = !part.dataset.when.split(" ").some(holds);
  }
  controls.after.disabled ||= !controls.escalate.value;
  try {
    $("ask-code").textContent = python(request());
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    $("ask-code").textContent = `# ${error.message}`;
  }
}

/** The stack's errors begin with the option that they are about, as in "quorum: …" or "choices[2]: …". */
function atItsField(error) {
  const [, name, index, problem] = error.message.match(/^(\w+)(?:\[(\d+)\])?: (.+)/s) ?? [];
  const control = name === "target" && controls.target.disabled ? controls.gate : controls[name];
  if (!control || control.disabled) throw error;
  const subject = name === "choices" && index ? `Choice ${Number(index) + 1}` : "This";
  const lacksSubject = /^(is|has|holds|must|names|needs|cannot) /.test(problem);
  throw new FieldError(
    control,
    lacksSubject ? `${subject} ${problem}` : problem[0].toUpperCase() + problem.slice(1),
  );
}

form.oninput = adapt;
onSubmit($("ask-dialog"), async () => {
  view.follow = (await call("start", request()).catch(atItsField)).ref;
});
