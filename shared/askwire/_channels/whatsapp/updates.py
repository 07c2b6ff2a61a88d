"""Reading WhatsApp's webhooks. One may hold many messages and statuses, and each is read by itself."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BeforeValidator, Field, StringConstraints

from askwire._channels.base import Unreadable
from askwire._channels.payloads import Id, Payload
from askwire._channels.whatsapp.api import Problem
from askwire._channels.whatsapp.ids import token_of
from askwire._rules.chats.buttons import read_button_data
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.inbound import InboundMessage, Sender

P = TypeVar("P", bound=Payload)

# It holds a business-scoped id in base64, so it can be longer than other ids.
MessageId = Annotated[str, StringConstraints(pattern=r"^[!-~]{1,400}$")]
# The phone number of someone who hides it may be left out, or be an empty string.
MaybeId = Annotated[Id | None, BeforeValidator(lambda id: id or None)]
Seconds = Annotated[int, Field(ge=0, lt=2**40)]

_NEVER_ANSWERS = frozenset({"reaction", "edit", "revoke", "system", "request_welcome"})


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
    """The answer to a send."""

    contacts: tuple[Contact, ...] = ()
    messages: tuple[_Named, ...] = ()


class _Words(Payload):
    text: str = Field(default="", validation_alias=AliasChoices("body", "caption", "text"))


class _Tap(Payload):
    id: str = ""


class _Interactive(Payload):
    tap: _Tap | None = Field(default=None, validation_alias=AliasChoices("button_reply", "list_reply"))


class Message(Payload):
    id: MessageId
    type: str = ""
    timestamp: Seconds
    phone: MaybeId = Field(default=None, validation_alias="from")
    from_user_id: MaybeId = None
    group_id: str | None = None
    context: _Named | None = None
    interactive: _Interactive | None = None
    words: _Words | None = Field(
        default=None, validation_alias=AliasChoices("text", "button", "image", "video", "document")
    )

    def answer(self, contacts: dict[str, Contact]) -> InboundMessage | None:
        own = _present(self.phone, self.from_user_id)
        # What someone says in a group is not said in their chat with the business.
        if not own or self.group_id or self.type in _NEVER_ANSWERS:
            return None
        contact = next((contacts[id] for id in own if id in contacts), Contact())
        id, *also = _present(self.phone, contact.wa_id, *own, *contact.ids)
        quoted = self.context.id if self.context else None
        tap = self.interactive.tap if self.interactive else None
        ref, choice = read_button_data(tap.id if tap else "")
        return InboundMessage(
            id=self.id,
            chat=Chat(platform="whatsapp", id=id, also=tuple(also), direct=True),
            sender=Sender(
                id=f"whatsapp:{id}",
                name=(contact.profile.name if contact.profile else None) or "",
                also=tuple(f"whatsapp:{other}" for other in also),
            ),
            text=self.words.text if self.words else "",
            quoted=quoted and token_of(quoted),
            ref=ref,
            choice=choice,
            # A template's own button reads as its label, typed in reply. One that doesn't say which
            # message it is on may be on any template, so it must not pass for a bare message.
            pressed=tap is not None or (self.type == "button" and not quoted),
            # Timestamps are whole seconds, rounded down.
            order=self.timestamp + 1,
            sent_at=self.timestamp + 1,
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


def read(payload: dict[str, Any], phone_number_id: str) -> tuple[list[Status], list[InboundMessage]]:
    """The news for one business number, since an app's webhook gets that of all its numbers."""
    statuses: list[Status] = []
    answers: list[InboundMessage] = []
    for entry in _objects(payload, "entry"):
        for change in _objects(entry, "changes"):
            value = change.get("value")
            if change.get("field") != "messages" or not _is_for(value, phone_number_id):
                continue
            contacts = {id: each for each in _readable(Contact, value, "contacts") for id in each.ids}
            statuses += _readable(Status, value, "statuses")
            answers += filter(None, (each.answer(contacts) for each in _readable(Message, value, "messages")))
    return statuses, sorted(answers, key=lambda answer: answer.order)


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
