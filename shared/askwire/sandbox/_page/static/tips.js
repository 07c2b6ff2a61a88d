// How to answer the newest open question in a chat, where typing a message would not do it.

const PRESS = { form: "Press Fill in to open the form.", gate: "At a gate, only the button approves." };

/** Return `{text, key, replies}` or null. `replies` says whether a reply to the message `key` answers. */
export function tipFor(chat, user) {
  const message = chat.messages.findLast(({ question }) => question);
  if (!message) return null;
  const { key, question } = message;
  const isSlack = chat.platform === "slack";
  if (chat.platform === "discord") {
    const button = { question: "Reply", form: "Fill in" }[question.kind] ?? "a button";
    return { key, text: `On Discord, typing cannot answer. Press ${button} on the question.` };
  }
  const prompt = !isSlack && openPrompt(chat, key, user);
  if (prompt)
    return chat.owner
      ? null
      : { key: prompt.key, replies: true, text: "In a group, give a value as a reply." };
  if (PRESS[question.kind]) return { key, text: PRESS[question.kind] };
  if (question.takesBare && question.kind !== "approval") return null;
  const reply = isSlack ? "a reply in its thread" : "a reply to it";
  const text =
    question.kind === "question"
      ? `In a ${isSlack ? "channel" : "group"}, a question takes only ${reply}.`
      : `This question takes a button, or ${reply}.`;
  return { key, text, replies: true };
}

/** Return the bot's latest step for this person, while they fill in a form field by field. */
function openPrompt(chat, questionKey, user) {
  const isTheirs = ({ bot, summary }) => bot && (chat.owner || summary.startsWith(`For ${user}:`));
  const latest = chat.messages.findLast(isTheirs);
  return latest?.key > questionKey && latest.buttons.length > 0 && latest;
}
