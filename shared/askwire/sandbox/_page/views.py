"""The JSON for the page. Fields are listed one by one, so that no token, context or ask id leaks."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from askwire._rules.asks.ask import Ask, Delivery
from askwire.sandbox._chats import Chat, Chats, Message
from askwire.sandbox._chats.whatsapp.business import token_of

Json = dict[str, Any]

MAX_ENDED_ASKS = 50
MAX_MESSAGES = 300


def world(chats: Chats, asks: Sequence[Ask], agents: Collection[str]) -> Json:
    newest_first = sorted(asks, key=lambda ask: ask.created_at, reverse=True)
    shown = [ask for ask in newest_first if not ask.ended]
    shown += [ask for ask in newest_first if ask.ended][:MAX_ENDED_ASKS]
    rooms = chats.chats()
    questions = {
        message.key: ask
        for ask in shown
        for delivery in ask.deliveries
        if (message := _question(chats, delivery))
    }
    # What an empty one-to-one chat suggests writing.
    opener = "deploy build 42" if "deploy" in agents else "agents" if agents else None
    return {
        "people": list(dict.fromkeys(chat.owner for chat in rooms if chat.owner)),
        "chats": [view | {"opener": opener} for chat in rooms for view in _places(chat, questions)],
        "asks": [_ask(chats, ask) for ask in shown],
    }


def _places(chat: Chat, questions: dict[int, Ask]) -> Iterator[Json]:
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
            "messages": [_message(message, questions.get(message.key)) for message in here[-MAX_MESSAGES:]],
        }


def _message(message: Message, ask: Ask | None) -> Json:
    text, footer = message.text, ""
    if ask and (words := ask.text.strip()) in text:
        end = text.index(words) + len(words)
        text, footer = text[:end], text[end:].strip()
    root = message.room.messages.get(message.thread or "") if message.platform == "slack" else None
    quoted = message.reply_to
    return {
        "key": message.key,
        "author": message.author,
        "bot": message.from_bot,
        "at": message.at,
        "text": text,
        "footer": footer,
        "awaitsText": bool(ask and not ask.ended and not ask.choices),
        "media": message.media,
        "buttons": message.buttons,
        "links": [link._asdict() for link in message.links],
        "mentions": message.mentions,
        "edited": message.edited,
        "reaction": message.reaction,
        "only": message.private_to,
        "root": root.key if root else None,
        "quote": {"author": quoted.author, "text": quoted.text[:200].partition("\n")[0]} if quoted else None,
    }


def _ask(chats: Chats, ask: Ask) -> Json:
    outcome = ask.outcome.to_dict() if ask.outcome is not None else None
    return {
        "ref": ask.ref,
        "text": ask.text,
        "approval": ask.approval,
        "choices": ask.choices,
        "created": ask.created_at,
        "deadline": ask.deadline,
        "ended": ask.ended_at,
        "quorum": ask.quorum,
        "votes": [{"name": cast.sender.person.name, "approved": cast.approved} for cast in ask.votes],
        "reminders": max(len(delivery.reminders) for delivery in ask.deliveries),
        "remindAt": ask.remind_at if ask.reminders_left and not ask.ended else None,
        "copies": [_delivery(chats, delivery) for delivery in ask.deliveries],
        "notes": [{"at": note.at, "what": note.what} for note in ask.notes],
        "outcome": outcome and {name: value for name, value in outcome.items() if name != "id"},
    }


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
