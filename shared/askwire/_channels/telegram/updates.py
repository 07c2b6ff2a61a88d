"""Reading Telegram's webhooks."""

import re
from typing import Annotated, Any

from pydantic import Field

from askwire._channels.payloads import Id, Payload
from askwire._channels.telegram.api import Credentials
from askwire._channels.telegram.layout import ref_in
from askwire._rules.chats.buttons import read_button_data
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.inbound import InboundMessage, Sender

# A message with none of these is news from Telegram, such as a pin or a new member.
_CONTENT = frozenset({
    "text", "caption", "animation", "audio", "contact", "dice", "document", "location",
    "photo", "poll", "sticker", "story", "venue", "video", "video_note", "voice",
})  # fmt: skip
_COMMAND = re.compile(r"/[A-Za-z0-9_]{1,32}(@\w+)?(\s|$)")

Number = Annotated[int, Field(ge=0, lt=2**53)]


class _User(Payload):
    id: Id
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""


class _Chat(Payload):
    id: Id
    type: str = ""
    title: str | None = None


class _Quoted(Payload):
    message_id: Number
    sender: _User | None = Field(default=None, validation_alias="from")
    text: str = ""
    forum_topic_created: Any = None


class _Entity(Payload):
    type: str = ""
    offset: Number = 0
    length: Number = 0


class _Message(Payload):
    message_id: Number
    chat: _Chat
    date: Number = 0
    sender: _User | None = Field(default=None, validation_alias="from")
    sender_chat: _Chat | None = None
    text: str = ""
    caption: str = ""
    entities: tuple[_Entity, ...] = ()
    caption_entities: tuple[_Entity, ...] = ()
    message_thread_id: Number | None = None
    is_topic_message: bool = False
    reply_to_message: _Quoted | None = None
    external_reply: Any = None

    @property
    def where(self) -> Chat:
        # Replies outside topics have a message_thread_id too, which cannot be posted to.
        topic = str(self.message_thread_id) if self.is_topic_message and self.message_thread_id else None
        return Chat(platform="telegram", id=self.chat.id, thread=topic, direct=self.chat.type == "private")


class Press(Payload):
    id: Id
    sender: _User = Field(validation_alias="from")
    message: _Message | None = None
    data: str = ""

    def answer(self) -> InboundMessage | None:
        if self.message is None:
            return None
        ref, choice = read_button_data(self.data)
        return InboundMessage(
            id=f"press-{self.id}",
            chat=self.message.where,
            sender=_sender(self.sender),
            quoted=str(self.message.message_id),
            ref=ref,
            choice=choice,
            pressed=True,
        )


def message_in(update: dict[str, Any], bot: Credentials) -> InboundMessage | None:
    """Edits come as `edited_message`, and never answer."""
    raw = update.get("message")
    if not isinstance(raw, dict) or _CONTENT.isdisjoint(raw):
        return None
    message = _Message.read(raw)
    if message.sender_chat:
        sender = Sender(
            id=f"telegram:{message.sender_chat.id}", name=message.sender_chat.title, kind="anonymous"
        )
    elif message.sender and message.sender.id != bot.bot_id:
        sender = _sender(message.sender)
    else:
        return None
    quoted = _really_quoted(message)
    quotes_bot = bool(quoted and quoted.sender and quoted.sender.id == bot.bot_id)
    text = _as_meant(message.text or message.caption, (*message.entities, *message.caption_entities))
    mention = re.compile(rf"@{re.escape(bot.username)}\b[:,]?\s*", re.IGNORECASE)
    leading = mention.match(text)
    return InboundMessage(
        id=str(message.message_id),
        chat=message.where,
        sender=sender,
        text=text[leading.end() :] if leading else text,
        # A reply to something in another chat is not bare, and quotes nothing here.
        quoted=str(quoted.message_id) if quoted else "elsewhere" if message.external_reply else None,
        quotes_bot=quotes_bot,
        ref=ref_in(quoted.text) if quoted and quotes_bot else None,
        command=bool(_COMMAND.match(text)),
        mentions_bot=bool(mention.search(text)),
        order=message.message_id,
        # Dates are whole seconds, rounded down.
        sent_at=message.date + 1,
    )


def _as_meant(text: str, entities: tuple[_Entity, ...]) -> str:
    """Formatting is dropped, but a struck-out "yes" is no yes. It reads ~yes~, as on other platforms."""
    units = text.encode("utf-16-le", "surrogatepass")
    struck = [each for each in entities if each.type == "strikethrough"][:100]
    for edge in sorted(
        (edge for each in struck for edge in (each.offset, each.offset + each.length)), reverse=True
    ):
        units = units[: 2 * edge] + "~".encode("utf-16-le") + units[2 * edge :]
    return units.decode("utf-16-le", "replace")


def _really_quoted(message: _Message) -> _Quoted | None:
    """In a topic, a message that replies to nothing is shown as replying to the topic's root."""
    quoted = message.reply_to_message
    if quoted is None or quoted.forum_topic_created is not None:
        return None
    return None if message.is_topic_message and quoted.message_id == message.message_thread_id else quoted


def _sender(user: _User) -> Sender:
    name = f"{user.first_name} {user.last_name}"
    return Sender(id=f"telegram:{user.id}", name=name, kind="bot" if user.is_bot else "person")
