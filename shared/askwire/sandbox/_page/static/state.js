// What the sandbox last said, and what this tab is looking at.

import { toast } from "./dom.js";

export const PLATFORMS = { slack: "Slack", telegram: "Telegram", discord: "Discord", whatsapp: "WhatsApp" };

export const world = { run: null, people: [], chats: [], asks: [], gates: [] };

// `read` and `drafts` are by person and chat. `follow` is a new ask, whose chat opens once it is posted.
const fresh = () => ({ run: null, user: "ana", chat: "slack:#ops", read: {}, drafts: {}, follow: null });
export const view = { ...fresh(), ...JSON.parse(sessionStorage.getItem("view")) };
addEventListener("pagehide", () => sessionStorage.setItem("view", JSON.stringify(view)));

let skew = 0;
/** The sandbox's clock, in seconds. */
export const now = () => Date.now() / 1000 + skew;

export const changes = new EventTarget();

export function update(fields = {}) {
  Object.assign(view, fields);
  const mine = chatsOf(view.user);
  if (!mine.some((chat) => chat.target === view.chat)) {
    // Someone else's one-to-one chat gives way to one's own.
    const platform = view.chat.split(":")[0];
    view.chat = (mine.find((chat) => chat.platform === platform && chat.owner) ?? mine[0]).target;
  }
  changes.dispatchEvent(new Event("change"));
}

export function showPane(pane) {
  document.body.dataset.pane = pane;
  update();
}

export const chatsOf = (user) => world.chats.filter((chat) => !chat.owner || chat.owner === user);
export const currentChat = () => world.chats.find((chat) => chat.target === view.chat);
export const chatName = (chat) => (chat.owner ? "askwire" : chat.name);
export const seenBy = (user, chat) => chat.messages.filter(({ only }) => !only || only === user);
export const slot = (user = view.user, target = view.chat) => `${user} ${target}`;

export function unread(user, chat) {
  const last = view.read[slot(user, chat.target)] ?? 0;
  return seenBy(user, chat).filter(({ key, author }) => key > last && author !== user).length;
}

/** Open the chat that holds a message, as someone who can see it. */
export function goTo(key) {
  const chat = world.chats.find(({ messages }) => messages.some((message) => message.key === key));
  if (!chat) return;
  document.body.dataset.pane = "chat";
  update({ chat: chat.target, user: chat.owner ?? view.user });
  const element = document.querySelector(`[data-key="${key}"]`);
  element?.scrollIntoView({ block: "nearest" });
  element?.focus({ preventScroll: true });
}

export async function call(operation, body) {
  const response = await fetch(`api/${operation}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => Promise.reject(new Error("The sandbox cannot be reached. Is it still running?")));
  const result = await response.json();
  if (!response.ok) throw new Error(result.error);
  if (result.warning) toast(result.warning);
  return result;
}

// The server takes 32 MB in a request, and base64 adds a third.
const MAX_UPLOAD_MB = 23;

/** Read files that a person has picked, for `call`. */
export function uploads(files) {
  if (files.reduce((total, file) => total + file.size, 0) > MAX_UPLOAD_MB * 2 ** 20)
    throw new Error(`The page sends at most ${MAX_UPLOAD_MB} MB of files at once. Attach less.`);
  const read = (file) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onerror = () => reject(new Error(`${file.name} cannot be read. Attach it again.`));
      reader.onload = () =>
        resolve({ name: file.name, media_type: file.type, content: reader.result.split(",")[1] ?? "" });
      reader.readAsDataURL(file);
    });
  return Promise.all(files.map(read));
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function watch(onConnection) {
  let seen = {};
  for (;;) {
    const news = await call("watch", seen).catch(() => null);
    onConnection(news !== null);
    seen = { version: news?.version, digest: news?.digest };
    if (news) skew = news.now - Date.now() / 1000;
    if (news?.world) {
      Object.assign(world, news.world);
      if (view.run !== world.run) startOver();
      update();
    }
    await pause(news ? 60 : 1000);
  }
}

/** A new sandbox numbers its messages afresh. Only what was typed still means anything. */
function startOver() {
  for (const draft of Object.values(view.drafts)) draft.replyTo = null;
  Object.assign(view, fresh(), { run: world.run, drafts: view.drafts });
}
