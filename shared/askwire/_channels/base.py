"""What a platform has to provide, and what it gets in return."""

import hmac
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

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
    """Where a channel takes what its webhook brought."""

    def hear(self, answer: InboundMessage) -> Handled: ...

    def on_delivery(self, ref: str, chat: Chat, news: Posted | Failure) -> None:
        """For platforms that say only later whether a question arrived."""

    def on_failure(self, chat: Chat, message: str, failure: Failure) -> None:
        """The same, for news that names only the message."""


class Channel(ABC):
    """A platform, connected. Calls to it raise `ChannelError`s and never retry or sleep."""

    # For this long, posting a card again with the same nonce cannot make a second message.
    repost_window_s: ClassVar[float] = 0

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

    def name_of(self, sender: Sender) -> str | None:
        """For platforms whose events carry no name."""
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
