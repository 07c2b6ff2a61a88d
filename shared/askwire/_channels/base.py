"""What a platform has to provide, and what it gets in return."""

import hmac
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

from askwire._channels.errors import Ambiguous
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.chats.targets import Target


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


class Listener(Protocol):
    """Receives the events that a channel reads from a webhook."""

    def on_message(self, message: InboundMessage) -> Handled: ...

    def on_edit(self, message: InboundMessage) -> Handled:
        """The sender changed or deleted their message `message.id`. After a deletion, `text` is empty."""

    def on_delivery(self, ref: str, chat: Chat, post: Posted) -> None:
        """The platform has sent a question's last part, and says so apart from the call that posted it."""

    def on_arrival(self, ref: str, chat: Chat, message: str) -> None:
        """Any part of a question has reached the person's device, so a later failure of it is void."""

    def on_failure(self, ref: str | None, chat: Chat, message: str, failure: Failure) -> None:
        """A message that the platform had accepted has failed. `ref` is None if it names no ask."""


class Channel(ABC):
    """A platform, connected. Calls to it raise `ChannelError`s and never retry or sleep."""

    # For this long, posting a card again with the same nonce cannot make a second message.
    repost_window_s: ClassVar[float] = 0
    # True if `find` is implemented.
    can_find_posts: ClassVar[bool] = False

    @abstractmethod
    def resolve(self, target: Target) -> Chat:
        """Find the chat and all of its names, since the send policy judges them all."""

    @abstractmethod
    def account(self, handle: str) -> str | None:
        """The account id for what follows `<platform>:` in a person's name, or None if it is nobody."""

    def knows(self, account: str) -> bool:
        """False if the platform says that there is no such account. Most cannot say."""
        return True

    def parts(self, card: Card) -> list[Card]:
        """The card as the messages that it needs. The text must split alike however the ask stands."""
        return [card]

    @abstractmethod
    def post(self, chat: Chat, card: Card) -> Posted: ...

    @abstractmethod
    def edit(self, chat: Chat, message: str, card: Card) -> None:
        """Make a posted question show the card, as far as the platform allows."""

    def post_interval_s(self, chat: Chat) -> float:
        """How far apart the platform wants posts in this chat."""
        return 1.0

    @abstractmethod
    def verify(self, request: WebhookRequest, now: float) -> bool:
        """Whether the platform sent these very bytes. It makes no call, and never raises."""

    @abstractmethod
    def receive(self, request: WebhookRequest, listener: Listener) -> WebhookResponse:
        """Act on a verified request. One that cannot be read raises `Unreadable`."""

    def find(self, chat: Chat, card: Card, *, since: float) -> Posted | None:
        """Look in the chat for the post with this card's nonce. None means that it is surely absent."""
        raise Ambiguous("The platform does not let a bot read its chats.")

    def name_of(self, sender: Sender) -> str | None:
        """Look up the name of a sender whose `name` is None. It is called after their answer is stored."""
        return None

    def ref_shown_in(self, chat: Chat, message: str) -> str | None:
        """For platforms whose replies don't include what they quote: the correlation id on that message."""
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
    return len(text.encode("utf-16-le")) // 2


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
    """The length of the longest beginning that fits, ending at a line or a word if one is near."""
    end, used = 0, 0
    while end < len(text) and (used := used + size(text[end])) <= room:
        end += 1
    for separator in "\n ":
        if (found := text.rfind(separator, max(end - 200, 1), end)) > 0:
            return found + 1
    return max(end, 1)
