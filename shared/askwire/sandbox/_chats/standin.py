"""What the four stand-ins have in common: users, chats, and the path of one API call."""

from __future__ import annotations

import contextlib
import json
import mimetypes
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Any, ClassVar

import httpx

from askwire._rules.content.files import File

from .changes import Changes
from .modals import Modal
from .model import Media, Message, Room, Shown, User
from .server import Json, Request, Response
from .traffic import Buckets, Call, Fault, Hold, Rate, Refused
from .webhooks import PLATFORM_TIMEOUT_S, Courier, Signature, SlowWebhook, Webhook

SAMPLE_USERS = ("ana", "ben", "cy")
BOT_NAME = "askwire"
STALE_S = 600


class StandIn(ABC):
    name: ClassVar[str]
    api_path: ClassVar[str] = ""
    signs_time: ClassVar[bool] = False
    bot: User
    home: Room

    def __init__(self, changes: Changes, courier: Courier) -> None:
        self.changes = changes
        self.courier = courier
        self.base_url = ""
        self.connected_url: str | None = None
        self.holds: list[Hold] = []
        # These outlive a reset, so that an id never comes to mean something else.
        self._user_numbers: dict[str, int] = {}
        self._first_secrets = self.new_secrets()
        self.reset()

    def reset(self) -> None:
        self.release()
        self.secrets = dict(self._first_secrets)
        self.webhook_url = self.connected_url
        self.users: dict[str, User] = {}
        self.users_by_id: dict[str, User] = {}
        self.rooms: dict[str, Room] = {}
        self.calls: list[Call] = []
        self.webhooks: list[Webhook] = []
        self.slow_webhooks: list[SlowWebhook] = []
        self.hosted: dict[str, File] = {}  # the files that can be downloaded, by id
        self.modals: dict[str, Modal] = {}  # the latest that each user has opened, by name
        self.typing: set[str] = set()  # the ids of the chats that show the bot as typing
        self.faults: list[Fault] = []
        self.buckets: Buckets | None = None
        for name in SAMPLE_USERS:
            self.user(name)
        self.populate()

    def release(self) -> None:
        while self.holds:
            self.holds.pop().released.set()

    # Users and chats

    @abstractmethod
    def new_secrets(self) -> dict[str, str]: ...

    @abstractmethod
    def credentials(self) -> dict[str, str]: ...

    @abstractmethod
    def populate(self) -> None:
        """Set up the default chats, `home` and the platform's own switches."""

    @abstractmethod
    def ids(self, number: int) -> tuple[str, str]:
        """The id of the nth user, and that of their chat with the bot."""

    @abstractmethod
    def new_group(self, number: int, name: str) -> Room: ...

    def new_thread(self, room: Room, name: str) -> str:
        raise ValueError(f"There are no threads on {self.name}.")

    def set_phone(self, user: User, known: bool) -> None:
        user.has_phone = known

    def user(self, name: str) -> User:
        """The user of that name, created on first use."""
        if name not in self.users:
            number = self._user_numbers.setdefault(name, len(self._user_numbers) + 1)
            user_id, room_id = self.ids(number)
            self.users[name] = self.users_by_id[user_id] = user = User(name, user_id, number)
            self.add_room(Room(room_id, name, owner=user))
        return self.users[name]

    def add_room(self, room: Room) -> Room:
        self.rooms[room.id] = room
        self.changes.bump()
        return room

    def direct_room(self, user: User) -> Room:
        return self.rooms[self.ids(user.number)[1]]

    def find(self, chat: str) -> Room | None:
        """The chat that an id, a user's id or a name stands for."""
        if chat in self.rooms:
            return self.rooms[chat]
        if chat in self.users_by_id:
            return self.direct_room(self.users_by_id[chat])
        name = chat.lower().lstrip("#@")
        return next((room for room in self.rooms.values() if room.name.lower().lstrip("#") == name), None)

    def locate(self, chat: str, thread: str | None) -> tuple[Room | None, str | None]:
        return self.find(chat), thread

    def publish(self, message: Message, raw: Json, shown: Shown) -> Message:
        message.show(raw, shown)
        message.room.messages[message.id] = message
        if message.from_bot:
            message.room.unseen.append(message)
            self.typing.discard(message.room.id)
        return message

    def show_typing(self, room: Room) -> None:
        self.typing.add(room.id)
        self.changes.bump()

    def react(self, message: Message, emoji: str | None) -> None:
        message.reaction = emoji
        message.version = self.changes.bump()

    def remove(self, message: Message) -> None:
        """Delete one of the bot's own messages."""
        message.deleted = True
        message.version = self.changes.bump()

    def shut_out(self, room: Room) -> Webhook | None:
        """Remove the bot from a group, or block it. Returns the event that tells it so."""
        if room.owner:
            room.owner.blocks_bot = True
        else:
            room.has_bot = False
        return None

    # What people do

    def speaker(self, room: Room, name: str | None) -> User:
        """Return the named user, or by default the owner of a one-to-one chat, or the first sample user."""
        return self.user(name) if name else room.owner or self.user(SAMPLE_USERS[0])

    def write(
        self,
        room: Room,
        thread: str | None,
        name: str | None,
        text: str,
        *,
        reply_to: Message | None = None,
        media: Media | None = None,
    ) -> Webhook:
        """Write a message as the named user, and return its unsent webhook."""
        with self.changes.lock:
            return self.written(room, thread, self.speaker(room, name), text, reply_to, media)

    def write_files(
        self,
        room: Room,
        thread: str | None,
        name: str | None,
        text: str,
        reply_to: Message | None,
        files: Sequence[File],
    ) -> Webhook:
        """Send files as the named user, with any words, and return the unsent webhook."""
        with self.changes.lock:
            return self.files_sent(room, thread, self.speaker(room, name), text, reply_to, files)

    def files_sent(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        files: Sequence[File],
    ) -> Webhook:
        """Show a person's files, and build the webhook. If there are several webhooks, it sends the rest."""
        raise ValueError(f"Nobody can send a file in that way on {self.name}.")

    @abstractmethod
    def written(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        media: Media | None,
    ) -> Webhook:
        """Show a person's message, and build its webhook."""

    @abstractmethod
    def pressed(self, message: Message, seen: Json, button: Json, user: User, text: str) -> Webhook:
        """Build the webhook for a press on a message that looked like `seen`."""

    def message_edited(self, message: Message, user: User, text: str) -> Webhook:
        """Show the new text of a person's message, and build the webhook. By default none is sent."""
        message.show(message.raw, Shown(text))
        return self.unreported(message)

    def message_deleted(self, message: Message, user: User) -> Webhook:
        """Build the webhook for a message that its author is deleting. By default none is sent."""
        return self.unreported(message)

    def message_forwarded(self, room: Room, thread: str | None, user: User, text: str) -> Webhook:
        """Show a message that `user` forwarded, and build the webhook. By default none is sent."""
        return self.unreported(None)

    def unreported(self, message: Message | None) -> Webhook:
        """Return a webhook that is never sent, for an event that the platform does not report to bots."""
        return Webhook(self, {}, message=message, heard=False)

    # Webhooks

    @abstractmethod
    def sign(self, body: bytes, secrets: dict[str, str], at: int) -> dict[str, str]: ...

    def encode(self, payload: Json, retry: int) -> tuple[bytes, dict[str, str]]:
        return json.dumps(payload, separators=(",", ":")).encode(), {"Content-Type": "application/json"}

    def post(
        self, url: str, payload: Json | bytes, signature: Signature = "good", retry: int = 0
    ) -> httpx.Response:
        if signature == "stale" and not self.signs_time:
            raise ValueError(f"No webhook from {self.name} is stale: it signs no timestamp.")
        if isinstance(payload, bytes):
            body, headers = payload, {"Content-Type": "application/json"}
        else:
            body, headers = self.encode(payload, retry)
        if signature != "missing":
            secrets = self.new_secrets() if signature == "wrong" else self.secrets
            headers |= self.sign(body, secrets, int(time.time()) - STALE_S * (signature == "stale"))
        sent_at = time.time()
        try:
            return self.courier.request("POST", url, body, headers)
        finally:
            if (took_s := time.time() - sent_at) > PLATFORM_TIMEOUT_S:
                self.slow_webhooks.append(SlowWebhook(self.name, payload, sent_at, took_s))

    def deliver(self, url: str, payload: Json | bytes, signature: Signature) -> httpx.Response:
        """Post a payload that the stand-in did not build itself."""
        return self.post(url, payload, signature)

    @abstractmethod
    def verify(self, url: str) -> bool:
        """Check a webhook URL as the platform does when it is entered."""

    def wants_retry(self, response: httpx.Response) -> bool:
        return not response.is_success

    def delivered(self, webhook: Webhook) -> None:
        """React to the last attempt at a webhook."""
        return

    def undelivered(self, webhook: Webhook) -> None:
        """React to a webhook that has no URL to go to."""
        return

    def send_later(self, payloads: Iterable[Json]) -> None:
        """Send webhooks in the background, in order."""
        if self.webhook_url:
            webhooks = [Webhook(self, payload) for payload in payloads]
            self.courier.later(lambda: [webhook.send() for webhook in webhooks])

    # API calls

    @abstractmethod
    def read(self, request: Request) -> Call:
        """Name the method and decode its parameters."""

    @property
    @abstractmethod
    def methods(self) -> Collection[str]:
        """The names of the API methods that it serves."""

    @abstractmethod
    def perform(self, call: Call, request: Request) -> Response:
        """Carry out a call, or raise Refused."""

    @abstractmethod
    def error(self, status: int, retry_after_s: float = 1) -> Response:
        """The platform's usual error for an HTTP status."""

    def status_of(self, error: Json) -> int:
        """The HTTP status that comes with an error's body."""
        return 400

    def prepare(self, call: Call, request: Request) -> None:
        """Do the part of a call that must not hold the lock."""
        return

    def throttle(self, *rates: Rate) -> None:
        if self.buckets and (wait_s := self.buckets.take(rates, time.monotonic())):
            raise Refused(self.error(429, wait_s))

    def answer(self, request: Request) -> Response | None:
        try:
            call = self.read(request)
        except ValueError:
            return self.error(400)
        with self.changes.lock:
            fault = next((fault for fault in self.faults if fault.strikes(call.method)), None)
        effective = fault is None or fault.after
        if effective:
            self.prepare(call, request)
        with self.changes.lock:
            response = self._try(call, request) if effective else None
            if fault:
                response = fault.response
            if response:
                call.status, call.response = response.status, response.body
            self.calls.append(call)
            hold = next((hold for hold in self.holds if hold.catches(call)), None)
            self.changes.bump()
        if hold:
            hold.released.wait()
        return response

    def _try(self, call: Call, request: Request) -> Response:
        try:
            return self.perform(call, request)
        except Refused as refusal:
            return refusal.response
        except (AttributeError, LookupError, TypeError, ValueError):
            # A field is missing or of the wrong type, deeper than the checks with their own errors go.
            return self.error(400)


def decode_fields(params: Json, names: Iterable[str]) -> Json:
    """Decode the fields that a form carries as JSON, so that forms and JSON bodies read alike."""
    for name in names:
        if isinstance(params.get(name), str):
            with contextlib.suppress(ValueError):
                params[name] = json.loads(params[name])
    return params


def media_type_of(file: File) -> str:
    return file.media_type or mimetypes.guess_type(file.name)[0] or "application/octet-stream"


def present(**fields: Any) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value}
