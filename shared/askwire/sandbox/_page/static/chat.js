// The open chat, as the chosen person sees it.

import { replyTo } from "./composer.js";
import { anchor, files, formatted, isWeb } from "./content.js";
import { $, avatar, h, icon, logo, once, sync, toast } from "./dom.js";
import { openModal } from "./modal.js";
import { openAskForm } from "./new-ask.js";
import { PLATFORMS, call, chatName, currentChat, seenBy, slot, view } from "./state.js";

const TONES = new Map([
  ["Approve", "approve"],
  ["Reject", "reject"],
]);
const MEDIA = { sticker: "🙂 Sticker", voice: "🎤 Voice message" };
const clock = new Intl.DateTimeFormat([], { timeStyle: "short" });
const list = $("messages");
let shownSlot;

// The newest message stays in sight, unless the reader has scrolled up.
let following = true;
let lastTop = 0;
const follow = () => following && (list.scrollTop = list.scrollHeight);
list.onscroll = () => {
  if (list.scrollHeight - list.scrollTop - list.clientHeight < 40) following = true;
  else if (list.scrollTop < lastTop) following = false;
  lastTop = list.scrollTop;
};
new ResizeObserver(follow).observe(list);

export function drawChat() {
  const chat = currentChat();
  const messages = seenBy(view.user, chat);
  following ||= shownSlot !== slot();
  $("chat").dataset.platform = chat.platform;
  sync($("chat-head"), [["head", { ...chat, messages: null }, heading]]);

  const rows = inThreads(messages).map((message) => [
    message.key,
    { ...message, platform: chat.platform, user: view.user },
    messageRow,
  ]);
  if (chat.typing) rows.push(["typing", null, typingSign]);
  sync(list, rows.length ? rows : [["empty", { ...chat, messages: null }, emptyChat]]);
  follow();

  // A narrow window may be showing another pane.
  if (list.offsetParent && !document.hidden) {
    if (shownSlot === slot()) messages.filter(({ key }) => key > view.read[slot()]).forEach(pointOut);
    shownSlot = slot();
    view.read[slot()] = messages.at(-1)?.key ?? 0;
  }
}

/** A new message for this person alone may arrive far from the button that they pressed. */
function pointOut({ key, bot, only, buttons, summary }) {
  if (!bot || !only) return;
  const element = list.querySelector(`[data-key="${key}"]`);
  const [row, frame] = [element.getBoundingClientRect(), list.getBoundingClientRect()];
  if (row.top >= frame.top && row.bottom <= frame.bottom + 1) return;
  if (buttons.length) element.scrollIntoView({ block: "nearest" });
  else toast(summary);
}

/** Each of Slack's threads goes under the message that began it. */
function inThreads(messages) {
  const keys = new Set(messages.map(({ key }) => key));
  const placed = messages.map((message) => ({
    ...message,
    root: keys.has(message.root) ? message.root : null,
  }));
  return placed.sort((a, b) => (a.root ?? a.key) - (b.root ?? b.key) || a.key - b.key);
}

function heading(chat) {
  const kind = chat.owner ? `one-to-one with ${chat.owner}` : chat.parent ? `in ${chat.parent}` : "group";
  const title = h(
    "div",
    {},
    h("h2", {}, chatName(chat)),
    h("p", {}, `${PLATFORMS[chat.platform]} · ${kind}`),
  );
  return h("div", {}, logo(chat.platform), title, h("code", { title: "This chat as a target" }, chat.target));
}

function emptyChat(chat) {
  return h(
    "div.empty",
    {},
    logo(chat.platform),
    h("h3", {}, "Nothing here yet"),
    h("p", {}, "Ask from your own code, and the question arrives here."),
    h("code", {}, `client.ask("${chat.target}", "Is staging green?")`),
    h("button", { onclick: () => openAskForm(chat.target) }, "Try it without code"),
    ...(chat.owner && chat.opener
      ? [h("p", {}, "Or talk to an agent. Write below:"), h("code", {}, chat.opener)]
      : []),
  );
}

const typingSign = () => h("p.typing", {}, "askwire is typing…");

function messageRow(message) {
  const { key, author, bot, only, quote, platform, user } = message;
  const marks = {
    own: author === user,
    threaded: message.root,
    question: message.question,
    private: only && bot,
    pinged: message.mentions.includes(user),
  };
  // Discord tells a bot of no typed message, so there is only its Reply button.
  const canReply = !only && platform !== "discord";
  const action = platform === "slack" ? "Reply in thread" : "Reply";
  return h(
    ["article.message", ...Object.keys(marks).filter((mark) => marks[mark])].join("."),
    { "data-key": key, tabindex: -1 },
    avatar(author, bot),
    h(
      "div.body",
      {},
      h(
        "header",
        {},
        h("strong", {}, author),
        bot && h("span.tag", {}, "bot"),
        h("time", {}, clock.format(message.at * 1000), message.edited && " · edited"),
        only && h("span.only", {}, icon("eye"), "Only you can see this"),
        canReply &&
          h(
            "button.quiet.reply",
            { "aria-label": action, onclick: () => replyTo(key) },
            icon("reply"),
            h("span", {}, action),
          ),
      ),
      quote && h("blockquote", {}, h("strong", {}, quote.author), h("span", { dir: "auto" }, quote.text)),
      h("div.text", {}, MEDIA[message.media] ?? formatted(message.runs)),
      files(message),
      controls(message),
      message.reaction && h("span.reaction", {}, message.reaction),
    ),
  );
}

function controls({ key, buttons, links }) {
  const button = ({ label, description }) =>
    h(
      `button.${TONES.get(label) ?? ""}`,
      { dir: "auto", onclick: once((event) => press(event.currentTarget, key, label)) },
      label,
      description && h("small", {}, description),
    );
  const all = [...buttons.map(button), ...links.filter(isWeb).map(({ label, url }) => anchor(url, label))];
  return all.length > 0 && h("div.buttons", {}, all);
}

async function press(button, message, label) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    const { modal } = await call("press", { user: view.user, message, label });
    if (modal) openModal(modal, `${slot()} ${message} ${label}`);
  } catch (error) {
    toast(error.message);
  } finally {
    button.ariaBusy = null;
  }
}
