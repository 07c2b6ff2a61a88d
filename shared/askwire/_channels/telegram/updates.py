"""Reading Telegram's webhooks."""

import re
from typing import Any

from pydantic import AliasChoices, Field

from askwire._channels.base import utf16_length
from askwire._channels.content import Part, quotation
from askwire._channels.payloads import Id, Payload
from askwire._channels.telegram import files, words
from askwire._channels.telegram.api import Credentials
from askwire._channels.telegram.fields import FIELDS
from askwire._channels.telegram.layout import ref_in
from askwire._channels.telegram.words import Entity, Number, User
from askwire._rules.asks.refusals import HINTS
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.form_actions import read_press
from askwire._rules.chats.inbound import InboundMessage, Sender

# The kinds of update that the webhook subscribes to. Telegram does not tell bots about deletions.
KINDS = ("message", "edited_message", "callback_query")

_COMMAND = re.compile(r"/[A-Za-z0-9_]{1,32}(@\w+)?(\s|$)")
# The apps split text that is over 4,096 UTF-16 units, and nothing marks the parts. Telegram Desktop
# cuts at the best break after unit 2,048, and then trims white space.
_SHORTEST_FIRST_PART_UNITS = 2_000


class _Chat(Payload):
    id: Id
    type: str = ""
    title: str | None = None


class _Quoted(Payload):
    message_id: Number
    sender: User | None = Field(default=None, validation_alias="from")
    text: str = ""
    entities: tuple[Entity, ...] = ()
    forum_topic_created: Any = None

    @property
    def ref(self) -> str | None:
        """The correlation id in the footer. It must be in italics, which one in a caller's text never is."""
        italics = [entity for entity in self.entities if entity.type == "italic"]
        return ref_in(italics[-1].covered(self.text)) if italics else None


class _Selection(Payload):
    """The part of a message that its reply quotes."""

    text: str = ""
    is_manual: bool = False


class _Message(Payload):
    message_id: Number
    chat: _Chat
    date: Number = 0
    sender: User | None = Field(default=None, validation_alias="from")
    sender_chat: _Chat | None = None
    text: str = Field(default="", validation_alias=AliasChoices("text", "caption"))
    entities: tuple[Entity, ...] = Field(
        default=(), validation_alias=AliasChoices("entities", "caption_entities")
    )
    rich_message: Any = None
    contact: words.Contact | None = None
    venue: words.Venue | None = None
    location: words.Location | None = None
    quote: _Selection | None = None
    media_group_id: Id | None = None
    message_thread_id: Number | None = None
    is_topic_message: bool = False
    reply_to_message: _Quoted | None = None
    external_reply: Any = None
    reply_to_story: Any = None

    @property
    def where(self) -> Chat:
        # Replies outside topics have a message_thread_id too, which cannot be posted to.
        topic = str(self.message_thread_id) if self.is_topic_message and self.message_thread_id else None
        return Chat(platform="telegram", id=self.chat.id, thread=topic, direct=self.chat.type == "private")

    @property
    def quoted(self) -> _Quoted | None:
        """The message that it replies to, ignoring the topic root that Telegram fills in by default."""
        quoted = self.reply_to_message
        if quoted is None or quoted.forum_topic_created is not None:
            return None
        return None if self.is_topic_message and quoted.message_id == self.message_thread_id else quoted

    @property
    def mentions(self) -> set[str]:
        """The usernames, in lower case and with their @, and the user ids that its entities mention."""
        named = (each.covered(self.text) for each in self.entities if each.type in ("mention", "bot_command"))
        usernames = {name[name.index("@") :].lower() for name in named if "@" in name}
        return usernames | {each.user.id for each in self.entities if each.user}


class Press(Payload):
    id: Id
    sender: User = Field(validation_alias="from")
    message: _Message | None = None
    data: str = ""

    def inbound(self) -> InboundMessage | None:
        if self.message is None:
            return None
        return InboundMessage(
            id=f"press-{self.id}",
            chat=self.message.where,
            sender=_user(self.sender),
            quoted=str(self.message.message_id),
            **read_press(self.data),
            pressed=True,
            awaits_response=True,
        )


def read_message(raw: Any, bot: Credentials) -> InboundMessage | None:
    """Read a new or edited message. Returns None for a service message, and for the bot's own."""
    if not isinstance(raw, dict):
        return None
    parts = {FIELDS.get(name, Part.UNREADABLE) for name, value in raw.items() if value not in (None, False)}
    if Part.NOTICE in parts or parts <= {Part.METADATA}:
        return None
    message = _Message.read(raw)
    if (sender := _sender(message)) is None or sender.id == f"telegram:{bot.bot_id}":
        return None

    rich = words.RichText({"blocks": []} if message.rich_message is None else message.rich_message)
    mentions_bot = bool({f"@{bot.username.lower()}", bot.bot_id} & (message.mentions | rich.mentions))
    text = _text(message, rich.text)
    if mentions_bot:
        text = _without_leading_mention(text, message, bot)
    command = bool(_COMMAND.match(text))
    unknown_entity = any(entity.type not in words.READABLE_ENTITIES for entity in message.entities)
    unreadable = Part.UNREADABLE in parts or rich.unreadable or unknown_entity
    file = None if unreadable else files.file_in(raw)
    in_album, typed = message.media_group_id is not None, "text" in raw
    length = utf16_length(message.text)
    quoted = message.quoted
    quotes_bot = bool(quoted and quoted.sender and quoted.sender.id == bot.bot_id)
    # A reply to something outside this chat is not a bare message, though it quotes nothing here.
    elsewhere = "elsewhere" if message.external_reply or message.reply_to_story else None
    return InboundMessage(
        id=str(message.message_id),
        chat=message.where,
        sender=sender,
        text=text,
        source="forwarded" if Part.FORWARDED in parts else "app" if Part.APP in parts else "own",
        unreadable=unreadable or Part.FILE in parts,
        files=(file,) if file else (),
        may_continue=in_album or (typed and length >= _SHORTEST_FIRST_PART_UNITS),
        may_be_continuation=in_album or (typed and not command and not parts & {Part.FORWARDED, Part.APP}),
        album=message.media_group_id,
        quoted=str(quoted.message_id) if quoted else elsewhere,
        quotes_bot=quotes_bot,
        quotes_hint=bool(quoted and quotes_bot and (quoted.text or "").startswith(HINTS)),
        ref=quoted.ref if quoted and quotes_bot else None,
        command=command,
        mentions_bot=mentions_bot,
        order=message.message_id,
        # Dates are whole seconds, rounded down.
        sent_at=message.date + 1,
    )


def _text(message: _Message, rich_text: str) -> str:
    """Return all of a message's words. A passage that the sender chose to quote comes last."""
    typed = rich_text or words.with_entities(message.text, message.entities)
    selected = message.quote and message.quote.is_manual and quotation(message.quote.text)
    pieces = (typed, message.contact, message.venue, message.location, selected)
    return "\n".join(str(piece) for piece in pieces if piece)


def _without_leading_mention(text: str, message: _Message, bot: Credentials) -> str:
    by_id = (each for each in message.entities if each.user and each.user.id == bot.bot_id)
    names = (f"@{bot.username}", *(each.covered(message.text) for each in by_id))
    return re.sub(rf"\A(?:{'|'.join(map(re.escape, names))})(?!\w)[:,]?\s*", "", text, flags=re.IGNORECASE)


def _sender(message: _Message) -> Sender | None:
    if chat := message.sender_chat:
        return Sender(id=f"telegram:{chat.id}", name=chat.title, kind="anonymous")
    return _user(message.sender) if message.sender else None


def _user(user: User) -> Sender:
    name = f"{user.first_name} {user.last_name}"
    return Sender(id=f"telegram:{user.id}", name=name, kind="bot" if user.is_bot else "person")
