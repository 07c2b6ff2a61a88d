"""The JSON for the page. Fields are listed one by one, so that no token, context or ask id leaks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from askwire._rules.asks.ask import Ask, Delivery
from askwire._rules.config.config import Config
from askwire._rules.content.files import safe_name, size_text
from askwire.sandbox._chats import Chat, Chats, Message
from askwire.sandbox._chats.whatsapp.business import token_of

Json = dict[str, Any]

MAX_ENDED_ASKS = 50
MAX_MESSAGES = 300


def world(chats: Chats, asks: Sequence[Ask], config: Config, warnings: Mapping[str, Sequence[str]]) -> Json:
    """Return all that the page shows. Open asks come first, then the others by when they ended."""
    newest_first = sorted(asks, key=lambda ask: ask.ended_at or ask.created_at, reverse=True)
    shown = [ask for ask in newest_first if not ask.ended]
    shown += [ask for ask in newest_first if ask.ended][:MAX_ENDED_ASKS]
    rooms = chats.chats()
    questions = {
        message.key: _answering(ask, delivery)
        for ask in shown
        for delivery in ask.deliveries
        if (message := _question(chats, delivery))
    }
    # What an empty one-to-one chat suggests writing.
    opener = "deploy build 42" if "deploy" in config.agents else "agents" if config.agents else None
    return {
        "people": list(dict.fromkeys(chat.owner for chat in rooms if chat.owner)),
        "chats": [view | {"opener": opener} for chat in rooms for view in _places(chat, questions)],
        "asks": [_ask(chats, ask) | {"warnings": warnings.get(ask.ref, [])} for ask in shown],
        "gates": [
            {"name": name, "target": gate.target, "quorum": gate.quorum}
            for name, gate in config.gates.items()
        ],
    }


def _kind(ask: Ask) -> str:
    if ask.approval:
        return "gate" if ask.gate else "approval"
    return "form" if ask.form else "choices" if ask.choices else "question"


def _answering(ask: Ask, delivery: Delivery) -> Json | None:
    """Return what the page needs for a tip on how to answer, or None once the ask has ended."""
    return None if ask.ended else {"kind": _kind(ask), "takesBare": delivery.takes_bare_messages}


def _places(chat: Chat, questions: Mapping[int, Json | None]) -> Iterator[Json]:
    """A chat, and each of its topics. Slack's threads have no name, and stay in their channel."""
    topics, messages = chat.topics, chat.messages
    for topic, name in [(None, chat.name), *topics.items()]:
        here = [m for m in messages if (m.thread if m.thread in topics else None) == topic]
        named = chat.platform == "slack" and not chat.direct
        yield {
            "target": f"slack:{chat.name}" if named else chat.in_thread(topic).target,
            "platform": chat.platform,
            "name": name,
            "parent": chat.name if topic else None,
            "owner": chat.owner,
            "typing": chat.is_typing,
            "messages": [_message(message, questions.get(message.key)) for message in here[-MAX_MESSAGES:]],
        }


def _message(message: Message, question: Json | None) -> Json:
    root = message.room.messages.get(message.thread or "") if message.platform == "slack" else None
    quoted, in_text = message.reply_to, {run.url for run in message.runs}
    return {
        "key": message.key,
        "author": message.author,
        "bot": message.from_bot,
        "at": message.at,
        "runs": [{"text": run.text, "styles": sorted(run.styles), "url": run.url} for run in message.runs],
        "summary": _summary(message),
        "question": question,
        "media": message.media,
        "files": [
            {"name": safe_name(file.name), "size": size_text(len(file.content))} for file in message.files
        ],
        "buttons": [
            {"label": label, "description": message.descriptions.get(label)} for label in message.buttons
        ],
        "links": [link._asdict() for link in message.links if link.url not in in_text],
        "mentions": message.mentions,
        "edited": message.edited,
        "reaction": message.reaction,
        "only": message.private_to,
        "root": root.key if root else None,
        "quote": {"author": quoted.author, "text": _summary(quoted)} if quoted else None,
    }


def _summary(message: Message) -> str:
    """Return the beginning of a message on one line, as a quote shows it."""
    return " ".join(message.text[:300].split()) or ", ".join(safe_name(file.name) for file in message.files)


def _ask(chats: Chats, ask: Ask) -> Json:
    will_remind = ask.reminders_left and not ask.ended and (ask.remind_at or 0) < ask.deadline
    return {
        "ref": ask.ref,
        "text": ask.text,
        "kind": _kind(ask),
        "gate": ask.gate and ask.gate.name,
        "created": ask.created_at,
        "deadline": ask.deadline,
        "ended": ask.ended_at,
        "quorum": ask.quorum,
        "approvers": _approvers(ask),
        "reminders": max(len(delivery.reminders) for delivery in ask.deliveries),
        "remindAt": ask.remind_at if will_remind else None,
        "copies": [_delivery(chats, delivery) for delivery in ask.deliveries],
        "notes": [{"at": note.at, "what": note.what} for note in ask.notes],
        "outcome": _outcome(ask),
    }


def _approvers(ask: Ask) -> list[str]:
    """Return the names of those who have approved, without anyone who then rejected."""
    voters = ask.audience.voters
    rejecters = {id for vote in ask.votes if not vote.approved for id in voters(vote.sender.ids)}
    return [vote.sender.person.name for vote in ask.votes if rejecters.isdisjoint(voters(vote.sender.ids))]


def _outcome(ask: Ask) -> Json | None:
    """Return the outcome without the ids of the ask and its files, each of which gives access."""
    if ask.outcome is None:
        return None
    outcome = ask.outcome.to_dict()
    for each in (outcome, *outcome.get("files", ())):
        del each["id"]
    return outcome


def _delivery(chats: Chats, delivery: Delivery) -> Json:
    question = _question(chats, delivery)
    return {
        "target": delivery.target,
        "platform": delivery.chat.platform if delivery.chat else delivery.route.partition(":")[0],
        "state": delivery.state,
        "due": delivery.due_at,
        "message": question.key if question else None,
    }


def _question(chats: Chats, delivery: Delivery) -> Message | None:
    """The message of a delivery that carries its buttons."""
    if not (delivery.chat and delivery.messages):
        return None
    try:
        chat = chats.chat(delivery.chat.address)
    except LookupError:
        return None
    if chat.platform == "whatsapp":
        # Of its ids, an ask keeps only the part that never changes.
        return next(
            (message for message in chat.messages if token_of(message.id) == delivery.messages[-1]), None
        )
    return chat.room.messages.get(delivery.messages[-1])
