"""What people see, in the same terms on every platform."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from askwire._rules.content.files import File

from .changes import Changes
from .filling import Filling
from .modals import Modal
from .runs import Run
from .server import Json
from .webhooks import Webhook

Media = Literal["sticker", "voice"]

URL = re.compile(r"https?://[^\s<>]*[^\s<>.,;:!?)\]'\"]")

_NUMBER = re.compile(r"^\d+\. ")

_keys = itertools.count(1)


class Link(NamedTuple):
    label: str  # the URL itself, for a bare one
    url: str


def bare_links(text: str) -> list[Link]:
    return [Link(url, url) for url in URL.findall(text)]


def with_bare_links(run: Run) -> list[Run]:
    """Split a run, so that each address in it is a link."""
    pieces = enumerate(re.split(f"({URL.pattern})", run.text))
    return [Run(text, run.styles, text if index % 2 else None) for index, text in pieces if text]


@dataclass
class Shown:
    """A message as a platform's app would draw it."""

    text: str = ""
    buttons: dict[str, Json] = field(default_factory=dict)  # by label
    links: list[Link] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)  # the parts of `text` that are blocks of monospace
    files: list[File] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)  # `text` with its styles, if it has any
    descriptions: dict[str, str] = field(default_factory=dict)  # the second line of a button, by label


@dataclass(eq=False)
class User:
    name: str
    id: str
    number: int
    is_bot: bool = False
    has_phone: bool = True
    has_written: bool = True  # Telegram and WhatsApp let no bot write first
    blocks_bot: bool = False


@dataclass(eq=False)
class Room:
    """A chat's state. `Chat` is the handle on it."""

    id: str
    name: str
    owner: User | None = None  # set for one-to-one chats
    private: bool = False
    has_bot: bool = True
    moved_to: str | None = None
    topics: dict[str, str] = field(default_factory=dict)  # named threads, by id
    messages: dict[str, Message] = field(default_factory=dict)
    unseen: list[Message] = field(default_factory=list)


class Platform(Protocol):
    """What messages and chats need from their stand-in. `StandIn` documents each method."""

    name: ClassVar[str]
    changes: Changes
    bot: User
    rooms: dict[str, Room]
    modals: dict[str, Modal]
    typing: set[str]

    def user(self, name: str) -> User: ...
    def speaker(self, room: Room, name: str | None) -> User: ...
    def write(
        self,
        room: Room,
        thread: str | None,
        name: str | None,
        text: str,
        *,
        reply_to: Message | None = None,
        media: Media | None = None,
    ) -> Webhook: ...
    def write_files(
        self,
        room: Room,
        thread: str | None,
        name: str | None,
        text: str,
        reply_to: Message | None,
        files: Sequence[File],
    ) -> Webhook: ...
    def pressed(self, message: Message, seen: Json, button: Json, user: User, text: str) -> Webhook: ...
    def unreported(self, message: Message | None) -> Webhook: ...
    def message_edited(self, message: Message, user: User, text: str) -> Webhook: ...
    def message_deleted(self, message: Message, user: User) -> Webhook: ...
    def message_forwarded(self, room: Room, thread: str | None, user: User, text: str) -> Webhook: ...


class Message:
    """One message. Its attributes are live: they follow every edit.

    `mentions` holds the names of the users who were pinged, and `@here`, `@channel`, `@everyone`
    or `@<group id>` for groups. A ping cannot be taken back, so an edit only adds to it.
    `buttons` holds the labels of those that call the bot; a button that opens a URL is in `links`.
    `code` holds the parts of `text` that are shown as blocks of monospace. Each of `files` has a `name` and
    a `content`. `runs` is `text` in pieces, each with its `styles` and any `url`.
    """

    def __init__(
        self,
        standin: Platform,
        room: Room,
        id: str,
        author: User,
        *,
        thread: str | None = None,
        reply_to: Message | None = None,
        private_to: str | None = None,
        media: Media | None = None,
    ) -> None:
        self._standin = standin
        self._pressable: dict[str, tuple[Json, Json]] = {}
        self._fillings: dict[str, Filling] = {}
        self.room = room
        self.id = id  # the platform's own, unique within the chat
        self.key = next(_keys)  # unique everywhere, and in order of arrival
        self.platform = standin.name
        self.author = author.name
        self.from_bot = author is standin.bot
        self.thread = thread
        self.reply_to = reply_to
        self.private_to = private_to  # the name of the only user who sees it
        self.media = media
        self.at = time.time()
        self.edited = False
        self.deleted = False
        self.reaction: str | None = None  # the bot's emoji on it
        self.version = 0  # of the last change
        self.raw: Json = {}  # in the platform's own form
        self.text = ""
        self.buttons: list[str] = []
        self.links: list[Link] = []
        self.mentions: list[str] = []
        self.code: list[str] = []
        self.files: list[File] = []
        self.runs: list[Run] = []
        self.descriptions: dict[str, str] = {}

    def __repr__(self) -> str:
        return f"<Message from {self.author} in {self.chat.target}: {self.text!r} {self.buttons}>"

    @property
    def chat(self) -> Chat:
        """The chat, or the thread, that the message is in."""
        return Chat(self._standin, self.room.id, self.thread)

    def reply(
        self, text: str = "", user: str | None = None, *, files: Sequence[File] = (), send: bool = True
    ) -> Webhook:
        """Answer in the message's thread, by quoting it, or through its Reply button on Discord."""
        if files:
            return self._standin.write_files(self.room, self.thread, user, text, self, files).start(send)
        return self._standin.write(self.room, self.thread, user, text, reply_to=self).start(send)

    def reply_with(self, media: Media, user: str | None = None, *, send: bool = True) -> Webhook:
        """Answer with a sticker or a voice note."""
        return self._standin.write(self.room, self.thread, user, "", reply_to=self, media=media).start(send)

    def press(self, label: str, user: str | None = None, text: str = "", *, send: bool = True) -> Webhook:
        """Press a button, and submit `text` if that opens a form.

        `label` also finds a button that shows it with a number ("2. label") or cut short. A button
        that an edit has removed still works, as it does in an app that is a moment behind.
        """
        with self._standin.changes.lock:
            button, seen = self._pressable[self._find_button(label)]
            person = self._standin.speaker(self.room, user)
            webhook = self._standin.pressed(self, seen, button, person, text)
        return webhook.start(send)

    def submit(self, values: Mapping[str, Any], user: str | None = None, *, send: bool = True) -> Webhook:
        """Fill in the question's form, or edit its values, as a person would on this platform.

        Fields that are not in `values` stay as they are. If it does not count, the webhook's `problem` is
        what the person was told, and another call goes on from there. With `send=False`, only the last
        step waits for `.send()`.
        """
        with self._standin.changes.lock:
            name = self._standin.speaker(self.room, user).name
            filling = self._fillings.setdefault(name, Filling(self, name, self._standin.unreported(None)))
        return filling.submit(values, send=send)

    def modal(self, user: str | None = None) -> Modal | None:
        """The modal that this person has open from one of this message's buttons, if any."""
        with self._standin.changes.lock:
            modal = self._standin.modals.get(self._standin.speaker(self.room, user).name)
        return modal if modal and modal.open and modal.message is self else None

    def _has_had_button(self, label: str) -> bool:
        return label in self._pressable

    def edit(self, text: str, *, send: bool = True) -> Webhook:
        """Change a person's message, as its author. No webhook goes out if the platform reports no edits."""
        with self._standin.changes.lock:
            webhook = self._standin.message_edited(self, self._own_author("edit"), text)
        return webhook.start(send)

    def delete(self, *, send: bool = True) -> Webhook:
        """Delete a person's message, as its author. No webhook goes out if the platform reports none."""
        with self._standin.changes.lock:
            webhook = self._standin.message_deleted(self, self._own_author("delete"))
            self.deleted = True
            self.version = self._standin.changes.bump()
        return webhook.start(send)

    def show(self, raw: Json, shown: Shown) -> None:
        """Set the content. `raw` is replaced and never changed, so webhooks can share it."""
        self.edited = bool(self.version)
        self._pressable |= {label: (button, raw) for label, button in shown.buttons.items()}
        self.mentions = list(dict.fromkeys(self.mentions + shown.mentions))
        self.links = list(dict.fromkeys(shown.links))
        self.code, self.files = shown.code, shown.files or self.files
        self.runs, self.descriptions = shown.runs or with_bare_links(Run(shown.text)), shown.descriptions
        self.raw, self.text, self.buttons = raw, shown.text, list(shown.buttons)
        self.version = self._standin.changes.bump()

    def _own_author(self, action: str) -> User:
        if self.from_bot or self.deleted:
            raise ValueError(f"Nobody can {action} {self!r}: it is the bot's message, or it was deleted.")
        return self._standin.user(self.author)

    def _find_button(self, label: str) -> str:
        """Return the label as the button shows it."""
        if label in self._pressable:
            return label
        whole = [shown for shown in self._pressable if _NUMBER.sub("", shown) == label]
        found = whole or [shown for shown in self._pressable if _is_cut_from(shown, label)]
        if len(found) == 1:
            return found[0]
        if found:
            raise LookupError(f"{label!r} fits several buttons of {self!r}. Press one of {found}.")
        known = f"Press one of {list(self._pressable)}." if self._pressable else "Reply to it."
        raise LookupError(f"{self!r} has never had a button {label!r}. {known}")


def _is_cut_from(shown: str, label: str) -> bool:
    """Whether a button shows the beginning of `label` and an ellipsis, with or without a number."""
    starts = {shown.removesuffix("…"), _NUMBER.sub("", shown).removesuffix("…")}
    return shown.endswith("…") and any(label.startswith(start) for start in starts)


@dataclass(frozen=True, repr=False)
class Chat:
    """A chat, or one thread of it, as a person has it open.

    `user` is ana unless given, or the other party in a one-to-one chat. With `send=False` a
    message is written but its webhook waits for `.send()`, to arrive late or out of order.
    """

    _standin: Platform
    _id: str
    thread: str | None = None

    def __repr__(self) -> str:
        return f"<Chat {self.target}>"

    @property
    def room(self) -> Room:
        room = self._standin.rooms[self._id]
        return self._standin.rooms[room.moved_to] if room.moved_to else room

    @property
    def platform(self) -> str:
        return self._standin.name

    @property
    def id(self) -> str:
        return self.room.id

    @property
    def target(self) -> str:
        return ":".join(filter(None, (self.platform, self.id, self.thread)))

    @property
    def name(self) -> str:
        return self.room.name

    @property
    def direct(self) -> bool:
        return self.room.owner is not None

    @property
    def owner(self) -> str | None:
        """The name of the other party in a one-to-one chat."""
        return self.room.owner.name if self.room.owner else None

    @property
    def is_typing(self) -> bool:
        """Whether the bot has shown the typing indicator since its last post. Here it does not lapse."""
        return self.id in self._standin.typing

    @property
    def topics(self) -> dict[str, str]:
        """The names of Telegram's topics and Discord's threads, by id."""
        return dict(self.room.topics)

    @property
    def messages(self) -> list[Message]:
        """Everyone's messages, oldest first, threads included and deleted ones left out."""
        with self._standin.changes.lock:
            return [each for each in self.room.messages.values() if self._holds(each) and not each.deleted]

    def in_thread(self, thread: str | None) -> Chat:
        return Chat(self._standin, self._id, thread)

    def next_message(self, timeout_s: float = 10) -> Message:
        """The bot's next unseen post, threads and private hints included."""
        lock = self._standin.changes.lock
        with lock:
            message = lock.wait_for(lambda: next(filter(self._holds, self.room.unseen), None), timeout_s)
            if message is None:
                raise TimeoutError(f"The bot posted nothing new in {self.target} within {timeout_s:g} s.")
            message.room.unseen.remove(message)
            return message

    def say(
        self, text: str = "", user: str | None = None, *, files: Sequence[File] = (), send: bool = True
    ) -> Webhook:
        """Write a message that quotes nothing. On Discord this is the command /ask."""
        if files:
            return self._standin.write_files(self.room, self.thread, user, text, None, files).start(send)
        return self._standin.write(self.room, self.thread, user, text).start(send)

    def say_with(self, media: Media, user: str | None = None, *, send: bool = True) -> Webhook:
        """Send a sticker or a voice note."""
        return self._standin.write(self.room, self.thread, user, "", media=media).start(send)

    def forward(self, text: str, user: str | None = None, *, send: bool = True) -> Webhook:
        """Forward a message in which somebody else wrote `text`, adding no words of one's own."""
        with self._standin.changes.lock:
            sender = self._standin.speaker(self.room, user)
            webhook = self._standin.message_forwarded(self.room, self.thread, sender, text)
        return webhook.start(send)

    def _holds(self, message: Message) -> bool:
        return self.thread in (None, message.thread)
