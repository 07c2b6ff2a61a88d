"""What people send: messages, button presses and submitted forms."""

from typing import Literal

from pydantic import field_validator

from askwire._rules.chats.chat import Chat
from askwire._rules.chats.person import Person
from askwire._rules.model import Model


class Sender(Model):
    id: str
    name: str | None = None
    kind: Literal["person", "bot", "anonymous"] = "person"
    # Further ids of the same account, each with its platform like `id`.
    also: tuple[str, ...] = ()

    @property
    def ids(self) -> frozenset[str]:
        return frozenset((self.id, *self.also))

    @property
    def person(self) -> Person:
        return Person(id=self.id, name=self.name or self.id.partition(":")[2])

    def called(self, name: str) -> "Sender":
        return Sender(id=self.id, name=name, kind=self.kind, also=self.also)

    @field_validator("name", mode="before")
    @classmethod
    def _one_short_line(cls, name: str | None) -> str | None:
        return name and " ".join(_encodable(name[:80]).split())


class InboundMessage(Model):
    """A message, press or submitted form. Whether it answers anything is for the rules to say."""

    # Unique within its chat, and the same when the platform delivers it again.
    id: str
    chat: Chat
    sender: Sender
    text: str = ""
    # The message that it replies to, or that its button is on.
    quoted: str | None = None
    # False if `quoted` is known to be somebody else's message.
    quotes_bot: bool = True
    # The correlation id, where the button or the quoted question showed it.
    ref: str | None = None
    # The index of the pressed button.
    choice: int | None = None
    pressed: bool = False
    # A bot command such as /start, which answers only what it quotes.
    command: bool = False
    mentions_bot: bool = False
    order: float = 0
    # The latest moment at which it can have been sent, by the platform's clock.
    sent_at: float | None = None

    @property
    def key(self) -> str:
        return f"{self.chat.address}:{self.id}"

    @field_validator("text", mode="before")
    @classmethod
    def _storable(cls, text: str) -> str:
        return _encodable(text)


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which UTF-8 cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
