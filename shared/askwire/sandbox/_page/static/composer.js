// The box that one types in. Each person has a draft in each chat, and no update touches it.

import { $, h, icon, sync, toast } from "./dom.js";
import { call, chatName, currentChat, goTo, slot, update, uploads, view } from "./state.js";
import { tipFor } from "./tips.js";

const box = $("draft");
const draft = () => (view.drafts[slot()] ??= { text: "", replyTo: null });
// The files of each draft. Unlike its text, they cannot be kept across a reload.
const attachments = {};
const attached = () => (attachments[slot()] ??= []);
// One at a time, so that messages arrive in the order in which they were typed.
let sending = Promise.resolve();

export function replyTo(key) {
  draft().replyTo = key;
  update();
  box.focus();
}

export function drawComposer() {
  const chat = currentChat();
  const quoted = chat.messages.find(({ key }) => key === draft().replyTo);
  if (!quoted) draft().replyTo = null;
  if (box.value !== draft().text) box.value = draft().text;
  const action = matchMedia("(width < 520px)").matches ? "Write" : `Message ${chatName(chat)}`;
  box.placeholder = `${quoted ? "Reply" : action} as ${view.user}`;
  // Discord's /ask takes no file. There, a question's Reply button does.
  $("attach").hidden = chat.platform === "discord";
  $("command").hidden = chat.platform !== "discord";
  drawTip(quoted ? null : tipFor(chat, view.user));
  $("replying").hidden = !quoted;
  const how = chat.platform === "slack" ? "In the thread of" : "Replying to";
  if (quoted) $("replying-to").replaceChildren(`${how} ${quoted.author}: `, h("bdi", {}, quoted.summary));
  $("attached").hidden = !attached().length;
  sync(
    $("attached"),
    attached().map(({ name }, index) => [index, { name, index }, attachment]),
  );
}

function drawTip(tip) {
  $("tip").hidden = !tip;
  if (!tip) return;
  const label = tip.replies ? "Answer it" : "Show it";
  if ($("answer").textContent !== label) $("answer").textContent = label;
  $("tip-text").textContent = tip.text;
  $("answer").onclick = () => (tip.replies ? replyTo : goTo)(tip.key);
}

function attachment({ name, index }) {
  const onclick = () => {
    attached().splice(index, 1);
    update();
  };
  const remove = h("button.quiet", { type: "button", "aria-label": `Remove ${name}`, onclick }, "✕");
  return h("span.file", {}, icon("file"), h("bdi", {}, name), remove);
}

function send(event) {
  event.preventDefault();
  const [kept, keptFiles] = [draft(), attached()];
  const { text, replyTo } = kept;
  if (!text.trim() && !keptFiles.length) return;
  const message = { user: view.user, chat: view.chat, text, reply_to: replyTo };
  const files = keptFiles.splice(0);
  Object.assign(kept, { text: "", replyTo: null });
  update();
  if (!replyTo) $("messages").scrollTop = $("messages").scrollHeight;
  sending = sending
    .then(async () => call("write", { ...message, files: await uploads(files) }))
    .catch((error) => {
      Object.assign(kept, { text: [text, kept.text].filter(Boolean).join("\n"), replyTo });
      keptFiles.unshift(...files);
      update();
      toast(error.message.replace(/^text:/, "The message"));
    });
}

box.oninput = () => (draft().text = box.value);
box.onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter" && !event.shiftKey) send(event);
  else if (event.key === "Escape") draft().replyTo ? replyTo(null) : $("messages").focus();
};
$("composer").onsubmit = send;
$("stop-replying").onclick = () => replyTo(null);
$("attach").append(icon("clip"));
$("attach").onclick = () => $("picker").click();
$("picker").onchange = ({ target }) => {
  attached().push(...target.files);
  target.value = "";
  update();
  box.focus();
};
