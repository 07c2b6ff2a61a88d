"""The interface that each platform implements, and the listener to which it reports events."""

import hmac
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from askwire._channels import packing
from askwire._channels.content import ADDRESS
from askwire._channels.errors import Ambiguous, Rejected
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.chats.targets import Target
from askwire._rules.content.files import InboundFile

if TYPE_CHECKING:
    from askwire._rules.forms.modal import Modal, Unfinished


class WebhookRequest(NamedTuple):
    method: str
    # Names are in lower case.
    headers: Mapping[str, str]
    query: Mapping[str, str]
    body: bytes


class WebhookResponse(NamedTuple):
    status: int = 200
    body: str = ""
    content_type: str = "text/plain; charset=utf-8"

    @classmethod
    def json(cls, data: Any) -> "WebhookResponse":
        return cls(200, json.dumps(data), "application/json")


class Handled(NamedTuple):
    counted: bool = False
    # To show to the sender, privately where the platform can. A redelivery gets none.
    hint: str | None = None
    # On platforms with modals: the one to open for a press, or what a saved one has left to do.
    modal: "Modal | None" = None
    unfinished: "Unfinished | None" = None


class Listener(Protocol):
    """Receives the events that a channel reads from a webhook."""

    def on_message(self, message: InboundMessage) -> Handled: ...

    def on_edit(self, message: InboundMessage) -> Handled:
        """The sender changed or deleted their message `message.id`. After a deletion, `text` is empty."""

    def on_delivery(self, ref: str, chat: Chat, post: Posted) -> None:
        """A status webhook reports that a question's last part was sent."""

    def on_arrival(self, ref: str, chat: Chat, message: str) -> None:
        """Any part of a question has reached the person's device, so a later failure is ignored."""

    def on_failure(self, ref: str | None, chat: Chat, message: str, failure: Failure) -> None:
        """A message that the platform had accepted has failed. `ref` is None if it names no ask."""


class Channel(ABC):
    """A connected platform. Its methods raise `ChannelError`s, and never retry or sleep."""

    # For this long, posting a card again with the same nonce cannot make a second message.
    repost_window_s: ClassVar[float] = 0
    # False if `edit` cannot change what a message says. `delete` is then not implemented either.
    can_edit: ClassVar[bool] = True
    # True if `find` is implemented.
    can_find_posts: ClassVar[bool] = False
    # How many of a form's fields one modal holds. With no modals, they are asked one at a time.
    fields_per_modal: ClassVar[int] = 0
    # True if a modal can stay open to show what is wrong in it.
    keeps_modal_open: ClassVar[bool] = False
    # What the operator must do, on platforms whose uploads can fail with `CannotUpload`.
    how_to_allow_uploads: ClassVar[str] = ""

    @abstractmethod
    def resolve(self, target: Target) -> Chat:
        """Look up the chat and all of its names, because the send policy checks each name."""

    def resume(self, target: Target, progress: str) -> Chat:
        """Like `resolve`, but continue from the `progress` of the `Transient` error that interrupted it."""
        return self.resolve(target)

    @abstractmethod
    def account(self, handle: str) -> str | None:
        """Return the account id for the handle in `<platform>:<handle>`, or None if there is none."""

    def accounts(self, handles: Collection[str]) -> dict[str, tuple[str, ...]]:
        """Return each handle's ids and address, its main id first. Empty means no active account.

        Most platforms cannot be asked, so this checks only the form of an id.
        """
        return {handle: (found,) if (found := self.account(handle)) else () for handle in handles}

    def members(self, user_group: str) -> tuple[str, ...]:
        """Return the ids in a user group as it is now, with no cache. Empty if there is no such group."""
        return ()

    def all_parts(self, chat: Chat, card: Card) -> list[Card]:
        """Return the messages and uploads that show a card, with its styles, fields, code and files."""
        if not (card.fields or card.code or card.files or card.spans):
            return self.parts(card)
        return packing.parts(self, card, can_upload=not (chat.fallback and self.how_to_allow_uploads))

    def fits(self, card: Card) -> bool:
        """Whether one message can show the card, whatever status it may come to have."""
        return True

    def parts(self, card: Card) -> list[Card]:
        """Split a card's text into messages. It must split the same way before and after an ask ends."""
        return [card]

    @abstractmethod
    def post(self, chat: Chat, card: Card) -> Posted: ...

    @abstractmethod
    def edit(self, chat: Chat, message: str, card: Card) -> None:
        """Update a posted question to show the card, as far as the platform allows."""

    def delete(self, chat: Chat, message: str) -> None:
        """Remove one of the bot's own messages."""
        raise Rejected("The platform does not let a bot delete its messages.")

    def show_working(self, chat: Chat, message: str) -> None:
        """Show that the bot is working on a person's message, with a reaction or the typing indicator."""
        return

    def hide_working(self, chat: Chat, message: str) -> None:
        """Remove what `show_working` showed, unless it goes away by itself."""
        return

    def show_hint(self, message: InboundMessage, hint: str | None) -> None:
        """Tell a message's sender why it did not count, privately where the platform can."""
        if hint:
            self.post(message.chat, Card(hint))

    def quoted_as(self, message: str) -> str:
        """Return the `quoted` of a reply to the message that has this id in its receipt."""
        return message

    def is_shared(self, chat: Chat, upload: str) -> bool:
        """Whether a posted upload is in the chat by now. Most platforms show it before the post returns."""
        return True

    def download(self, file: InboundFile) -> bytes:
        """Return the bytes of a file that a person sent. Never call this while handling a webhook."""
        raise Rejected("The platform passes on no files.")

    def post_interval_s(self, chat: Chat) -> float:
        """Return the time between posts that keeps within the platform's rate limit for this chat."""
        return 1.0

    @abstractmethod
    def verify(self, request: WebhookRequest, now: float) -> bool:
        """Check the request's signature or secret. This makes no call and never raises."""

    @abstractmethod
    def receive(self, request: WebhookRequest, listener: Listener) -> WebhookResponse:
        """Act on a verified request. One that cannot be read raises `Unreadable`."""

    def find(self, chat: Chat, card: Card, *, since: float) -> Posted | None:
        """Look in the chat for the post with this card's nonce. None means that it is surely absent."""
        raise Ambiguous("The platform does not let a bot read its chats.")

    def name_of(self, sender: Sender) -> str | None:
        """Look up the name of a sender whose `name` is None. It is called after their answer is stored."""
        return None

    def earlier_in_thread(self, message: InboundMessage) -> list[InboundMessage]:
        """Fetch what others than the bot wrote before a message in its thread, where the platform allows."""
        return []

    def ref_shown_in(self, chat: Chat, message: str) -> str | None:
        """Fetch the correlation id on a message, on platforms whose replies omit what they quote."""
        return None


class Unreadable(Exception):
    """A verified webhook of a shape that askwire doesn't know."""


def read_json(body: bytes | str) -> dict[str, Any]:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        raise Unreadable from None
    if not isinstance(data, dict):
        raise Unreadable
    return data


def same_secret(given: str, expected: str) -> bool:
    return bool(expected) and hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def split(card: Card, *, room: int, room_in_last: int, size: Callable[[str], int] = len) -> list[Card]:
    """Cut a card's text into messages. The last has less room, as it carries everything else."""
    pieces, text = [], card.text
    while size(text) > room_in_last:
        cut = _cut(text, min(room, size(text) - min(room_in_last, size(text)) // 2), size)
        pieces.append(text[:cut])
        text = text[cut:]
    # Platforms refuse a message of white space alone.
    return [*(Card(piece) for piece in pieces if piece.strip()), card._replace(text=text)]


def _cut(text: str, room: int, size: Callable[[str], int]) -> int:
    """Return the length of the longest prefix that fits, ending at a line or word break if one is near."""
    end, used = 0, 0
    while end < len(text) and (used := used + size(text[end])) <= room:
        end += 1
    for separator in "\n ":
        if (found := text.rfind(separator, max(end - 200, 1), end)) > 0:
            return found + 1
    # An address that is cut in two cannot be clicked.
    cut_address = (url.start() for url in ADDRESS.finditer(text) if 0 < url.start() < end < url.end())
    return next(cut_address, max(end, 1))
