// The frame of the page: who one is, the list of chats, the panes and the keys.

import { drawAsks } from "./asks.js";
import { drawChat } from "./chat.js";
import { drawComposer } from "./composer.js";
import { $, avatar, h, logo, sync } from "./dom.js";
import { drawGates, openAskForm } from "./new-ask.js";
import {
  PLATFORMS,
  changes,
  chatName,
  chatsOf,
  showPane,
  unread,
  update,
  view,
  watch,
  world,
} from "./state.js";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const badge = (count) => count > 0 && h("b.badge", { title: `${count} unread` }, String(count));

function personButton({ name, current, waiting }) {
  const attributes = {
    "aria-label": name,
    "aria-pressed": String(current),
    onclick: () => update({ user: name }),
  };
  return h("button", attributes, avatar(name), h("span.name", {}, name), badge(waiting));
}

function chatButton({ target, name, direct, topic, current, count }) {
  const open = () => {
    Object.assign(view, { chat: target, follow: null });
    showPane("chat");
    if (matchMedia("(pointer: fine)").matches) $("draft").focus();
  };
  return h(
    `button.${topic ? "topic" : ""}.${count ? "unread" : ""}`,
    { "data-target": target, "aria-current": current && "true", onclick: open },
    h("span", {}, name),
    direct && h("small", {}, "direct"),
    badge(count),
  );
}

function drawFrame() {
  const people = world.people.map((name) => {
    const current = name === view.user;
    const own = world.chats.filter((chat) => chat.owner === name);
    return [
      name,
      { name, current, waiting: current ? 0 : sum(own.map((c) => unread(name, c))) },
      personButton,
    ];
  });
  sync($("people"), people);

  const mine = chatsOf(view.user);
  const rows = Object.entries(PLATFORMS).flatMap(([platform, title]) => [
    [platform, title, () => h("h2", {}, logo(platform), title)],
    ...mine
      .filter((chat) => chat.platform === platform)
      .map((chat) => {
        const { target, owner, parent } = chat;
        const shape = { target, name: chatName(chat), direct: !!owner, topic: !!parent };
        return [
          target,
          { ...shape, current: target === view.chat, count: unread(view.user, chat) },
          chatButton,
        ];
      }),
  ]);
  sync($("chats"), rows);

  const total = sum(mine.map((chat) => unread(view.user, chat)));
  const open = world.asks.filter((ask) => !ask.outcome).length;
  Object.assign($("tab-unread"), { textContent: total, hidden: !total });
  Object.assign($("tab-open"), { textContent: open, hidden: !open });
  for (const tab of $("tabs").children) tab.ariaPressed = tab.dataset.pane === document.body.dataset.pane;
  document.title = `${total ? `(${total}) ` : ""}askwire sandbox`;
}

function stepChat(step) {
  const targets = chatsOf(view.user).map((chat) => chat.target);
  update({ chat: targets.at((targets.indexOf(view.chat) + step) % targets.length) });
}

function onKey(event) {
  if (!world.run || document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey) return;
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.altKey && step) stepChat(step);
  else if (event.altKey || event.target === $("draft")) return;
  else if (event.key.toLowerCase() === "n") openAskForm();
  else if (event.key === "/") $("draft").focus();
  else if (world.people[event.key - 1]) update({ user: world.people[event.key - 1] });
  else return;
  event.preventDefault();
}

// The chat goes before the frame, since showing it marks it read.
for (const draw of [drawComposer, drawChat, drawFrame, drawAsks, drawGates])
  changes.addEventListener("change", draw);
for (const tab of $("tabs").children) tab.onclick = () => showPane(tab.dataset.pane);
$("new-ask").onclick = () => openAskForm();
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => world.run && update());
watch((connected) => ($("offline").hidden = connected));
