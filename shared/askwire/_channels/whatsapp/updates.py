"""Reading WhatsApp's webhooks. One may hold many messages and statuses, and each is read by itself."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, StringConstraints

from askwire._channels.base import Unreadable
from askwire._channels.content import Part
from askwire._channels.payloads import Id, Payload
from askwire._channels.whatsapp import media, words
from askwire._channels.whatsapp.api import Problem
from askwire._channels.whatsapp.ids import token_of
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.form_actions import read_press
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.content.files import InboundFile

P = TypeVar("P", bound=Payload)

# It holds a business-scoped id in base64, so it can be longer than other ids.
MessageId = Annotated[str, StringConstraints(pattern=r"^[!-~]{1,400}$")]
# The phone number of someone who hides it may be left out, or be an empty string.
MaybeId = Annotated[Id | None, BeforeValidator(lambda id: id or None)]
Seconds = Annotated[int, Field(ge=0, lt=2**40)]


class _Profile(Payload):
    name: str | None = None


class Contact(Payload):
    wa_id: MaybeId = None
    user_id: MaybeId = None
    parent_user_id: MaybeId = None
    profile: _Profile | None = None

    @property
    def ids(self) -> tuple[str, ...]:
        return _present(self.wa_id, self.user_id, self.parent_user_id)


class _Named(Payload):
    id: MessageId | None = None


class Accepted(Payload):
    """The response to a send."""

    contacts: tuple[Contact, ...] = ()
    messages: tuple[_Named, ...] = ()


class _Context(Payload):
    id: MessageId | None = None
    forwarded: bool = False
    frequently_forwarded: bool = False
    referred_product: Any = None


class _Tap(Payload):
    id: str = ""


class _Interactive(Payload):
    tap: _Tap | None = Field(default=None, validation_alias=AliasChoices("button_reply", "list_reply"))


class _Content(Payload):
    """What a message says. An edit holds the new content in the same form."""

    # The field that is named after the type holds the words or the file.
    model_config = ConfigDict(extra="allow")

    type: str = ""
    context: _Context = Field(default_factory=_Context)
    interactive: _Interactive | None = None
    # Set on a message that an advertisement has filled in.
    referral: Any = None

    @property
    def text(self) -> str:
        return words.text_of(self.type, (self.model_extra or {}).get(self.type))

    @property
    def files(self) -> tuple[InboundFile, ...]:
        file = media.file_in(self.type, (self.model_extra or {}).get(self.type))
        return (file,) if file and not self.context.referred_product else ()

    @property
    def tap(self) -> _Tap | None:
        return self.interactive.tap if self.interactive else None

    @property
    def source(self) -> Literal["own", "forwarded", "app"]:
        if self.context.forwarded or self.context.frequently_forwarded:
            return "forwarded"
        return "app" if self.referral else "own"

    @property
    def unreadable(self) -> bool:
        known = words.TYPES.get(self.type) is Part.WORDS and not self.context.referred_product
        return not (known and (self.tap or self.text))


class _Change(Payload):
    original_message_id: MessageId
    # None for a deletion.
    message: _Content | None = None


class Received(NamedTuple):
    message: InboundMessage
    change: Literal["edited", "deleted"] | None


class Message(_Content):
    id: MessageId
    timestamp: Seconds
    phone: MaybeId = Field(default=None, validation_alias="from")
    from_user_id: MaybeId = None
    group_id: str | None = None
    change: _Change | None = Field(default=None, validation_alias=AliasChoices("edit", "revoke"))

    def received(self, contacts: dict[str, Contact]) -> Received | None:
        own = _present(self.phone, self.from_user_id)
        # A message in a group is no part of the sender's chat with the business.
        if not own or self.group_id or words.TYPES.get(self.type) is Part.NOTICE:
            return None
        contact = next((contacts[id] for id in own if id in contacts), Contact())
        id, *also = _present(self.phone, contact.wa_id, *own, *contact.ids)
        envelope = InboundMessage(
            id=self.change.original_message_id if self.change else self.id,
            chat=Chat(platform="whatsapp", id=id, also=tuple(also), direct=True),
            sender=Sender(
                id=f"whatsapp:{id}",
                name=(contact.profile.name if contact.profile else None) or "",
                also=tuple(f"whatsapp:{other}" for other in also),
            ),
            # Timestamps are whole seconds, rounded down.
            order=self.timestamp + 1,
            # One second for that rounding, and one for a post to reach the phone.
            order_margin=2,
            sent_at=self.timestamp + 1,
        )
        if self.change is None:
            return Received(_filled(envelope, self), None)
        if self.change.message is None:
            return Received(envelope, "deleted")
        return Received(_filled(envelope, self.change.message), "edited")


def _filled(envelope: InboundMessage, content: _Content) -> InboundMessage:
    quoted, in_album = content.context.id, content.type in words.ALBUM_TYPES
    return InboundMessage(
        **envelope.model_dump(exclude_unset=True),
        text=content.text,
        source=content.source,
        unreadable=content.unreadable,
        files=content.files,
        may_continue=in_album,
        may_be_continuation=in_album,
        album="unnamed" if in_album else None,
        quoted=quoted and token_of(quoted),
        **read_press(content.tap.id if content.tap else ""),
        # A tap on a template's own button is read as its label, typed in reply. A tap that does not name
        # its message may be on any template, so it must not count as a bare message.
        pressed=content.tap is not None or (content.type == "button" and not quoted),
    )


class Status(Payload):
    id: MessageId
    status: str
    timestamp: Seconds
    recipient_id: MaybeId = None
    recipient_user_id: MaybeId = None
    biz_opaque_callback_data: str = ""
    errors: tuple[Problem, ...] = ()

    @property
    def recipient(self) -> tuple[str, ...]:
        return _present(self.recipient_id, self.recipient_user_id)


def read(payload: dict[str, Any], phone_number_id: str) -> tuple[list[Status], list[Received]]:
    """Return the statuses and messages for one business number. A webhook may cover several numbers."""
    statuses: list[Status] = []
    messages: list[Received] = []
    for entry in _objects(payload, "entry"):
        for change in _objects(entry, "changes"):
            value = change.get("value")
            if change.get("field") != "messages" or not _is_for(value, phone_number_id):
                continue
            contacts = {id: each for each in _readable(Contact, value, "contacts") for id in each.ids}
            statuses += _readable(Status, value, "statuses")
            messages += filter(None, (m.received(contacts) for m in _readable(Message, value, "messages")))
    # Failures go last, because a failure is ignored for a message that is also reported as delivered.
    statuses.sort(key=lambda status: status.status == "failed")
    return statuses, sorted(messages, key=lambda each: (each.message.order, each.change is not None))


def _is_for(value: Any, phone_number_id: str) -> bool:
    metadata = value.get("metadata") if isinstance(value, dict) else None
    return isinstance(metadata, dict) and str(metadata.get("phone_number_id")) == phone_number_id


def _objects(owner: Any, name: str) -> list[dict[str, Any]]:
    items = owner.get(name)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _readable(model: type[P], owner: Any, name: str) -> Iterator[P]:
    for item in _objects(owner, name):
        with suppress(Unreadable):
            yield model.read(item)


def _present(*ids: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, ids)))
