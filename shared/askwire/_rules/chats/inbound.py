"""What people send: messages, button presses and submitted forms."""

from typing import Literal

from pydantic import field_validator

from askwire._rules.chats.chat import Chat
from askwire._rules.chats.form_actions import FormAction
from askwire._rules.chats.person import Person
from askwire._rules.content.files import InboundFile
from askwire._rules.model import Model, unless_empty


class Sender(Model):
    id: str
    name: str | None = None
    kind: Literal["person", "bot", "anonymous"] = "person"
    # Further ids of the same account, each with its platform like `id`.
    also: tuple[str, ...] = ()
    # True for someone from another organisation, in a chat that is shared with it.
    external: bool = False

    @property
    def ids(self) -> frozenset[str]:
        return frozenset((self.id, *self.also))

    @property
    def person(self) -> Person:
        return Person(id=self.id, name=self.name or self.id.partition(":")[2])

    def called(self, name: str) -> "Sender":
        return self.but(name=self._one_short_line(name))

    @field_validator("name", mode="before")
    @classmethod
    def _one_short_line(cls, name: str | None) -> str | None:
        return name and " ".join(_encodable(name[:80]).split())


class InboundMessage(Model):
    """A message, press or submitted form. The rules decide whether it answers anything."""

    # Unique within its chat, and the same when the platform delivers it again.
    id: str
    chat: Chat
    sender: Sender
    text: str = ""
    # Who wrote the words: the sender, someone whom they forward, or an app that posts in their name.
    source: Literal["own", "forwarded", "app"] = "own"
    # True if it holds something that is not in `text`, such as a photo or a poll.
    unreadable: bool = False
    # Set only if files are all that `text` leaves out. Whoever passes them on can ignore `unreadable`.
    files: tuple[InboundFile, ...] = ()
    # True if the sender's app may have cut it off here, to send the rest as further messages.
    may_continue: bool = False
    # True if it may be the rest of the sender's previous message.
    may_be_continuation: bool = False
    # Shared by files that were sent together. Only the items of one album continue each other.
    album: str | None = None
    # The message that it replies to, or that its button is on.
    quoted: str | None = None
    # False if `quoted` is known to be somebody else's message.
    quotes_bot: bool = True
    # True if `quoted` is known to be one of askwire's hints.
    quotes_hint: bool = False
    # The correlation id, where the button or the quoted question showed it.
    ref: str | None = None
    # The index of the pressed button.
    choice: int | None = None
    # Set on a press of a form's button, and on what is saved in a form.
    form: FormAction | None = None
    # Set on a press in the list of agents.
    picked_agent: str | None = None
    pressed: bool = False
    # True if the platform waits for a private response, which can carry a hint at no cost.
    awaits_response: bool = False
    # A bot command such as /start, which answers only what it quotes.
    command: bool = False
    mentions_bot: bool = False
    # Its place in the chat, comparable with `Posted.order`.
    order: float = 0
    # How much earlier its place may be, on a platform whose order comes from a coarse clock.
    order_margin: float = unless_empty(0)
    # The latest moment at which it can have been sent, by the platform's clock.
    sent_at: float | None = None

    @property
    def key(self) -> str:
        """Identifies the message among those of every chat."""
        return f"{self.chat.address}:{self.id}"

    @property
    def is_whole_with_files(self) -> bool:
        """Whether its text and its files are all that it holds."""
        return bool(self.files) or not self.unreadable

    @property
    def largest_file_bytes(self) -> int:
        """As far as the platform has said. 0 if it has given no size."""
        return max((file.size or 0 for file in self.files), default=0)

    @property
    def in_thread(self) -> bool:
        """Whether `quoted` is only the root of its thread, so that it may reply to anything in there."""
        return self.quoted is not None and self.quoted == self.chat.thread

    @field_validator("text", mode="before")
    @classmethod
    def _storable(cls, text: str) -> str:
        return _encodable(text)


def _encodable(text: str) -> str:
    """Replace half a surrogate pair, which JSON can carry and UTF-8 cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
