"""Telegram's people and chats, and the updates that it sends."""

from __future__ import annotations

import itertools
import re
import secrets
import time
from collections import Counter
from collections.abc import Sequence

import httpx

from askwire._rules.content.files import File

from ..changes import Changes
from ..model import Media, Message, Room, Shown, User
from ..server import Json
from ..standin import SAMPLE_USERS, StandIn, media_type_of, present
from ..webhooks import Courier, Signature, Webhook, in_order
from .text import MAX_TEXT_CHARS, caption, compose, draw, split, units

FORUM_ID, TOPIC_ID = "-1002000", "7"
FILE = {"file_id": "sandbox-file", "file_unique_id": "sandbox-file", "file_size": 6448}
MEDIA = {
    "sticker": {"width": 512, "height": 512, "emoji": "👍", "type": "regular"}
    | {"is_animated": False, "is_video": False},
    "voice": {"duration": 2, "mime_type": "audio/ogg"},
}


class Channel(Room):
    """A broadcast channel. Only admins post in it, and their posts carry the channel's name."""


class Network(StandIn):
    name = "telegram"
    bot = User("askwire_bot", "900000001", 0, is_bot=True)
    anonymous_admin = "GroupAnonymousBot"  # as a `user`, writes in the name of the group

    def __init__(self, changes: Changes, courier: Courier) -> None:
        self._update_ids = itertools.count(100_000)
        self._channels = itertools.count(1)
        self._message_counts: Counter[str] = Counter()
        super().__init__(changes, courier)

    def new_secrets(self) -> dict[str, str]:
        return {"token": f"{self.bot.id}:AA{secrets.token_hex(16)}x", "webhook_secret": secrets.token_hex(24)}

    def credentials(self) -> dict[str, str]:
        return self.secrets | {"username": self.bot.name}

    def populate(self) -> None:
        self.hosted["sandbox-file"] = File("media", bytes(6448))
        self.privacy_mode = False  # on by default for a real bot
        self.admin_in: set[str] = set()  # the ids of the groups in which the bot is an admin
        self.polls = 0  # the number of getUpdates calls so far
        self.allowed_updates: list[str] = []
        self.pending: list[Json] = []  # for getUpdates
        self.last_error: Json = {}
        self.queries: dict[str, tuple[Message | None, User | None]] = {}  # presses with no answer yet
        self.uneditable: set[int] = set()
        self.home = self.direct_room(self.user(SAMPLE_USERS[0]))
        self.add_room(Room(FORUM_ID, "ops_forum", topics={TOPIC_ID: "Deploys"}))

    def ids(self, number: int) -> tuple[str, str]:
        return str(100_000 + number), str(100_000 + number)

    def new_group(self, number: int, name: str) -> Room:
        return self.add_room(Room(str(-1_003_000_000 - number), name))

    def new_thread(self, room: Room, name: str) -> str:
        topic = self.next_id(room)
        room.topics[topic] = name
        return topic

    def add_channel(self, name: str) -> str:
        """Make a broadcast channel that has the bot as an admin, and return its target."""
        with self.changes.lock:
            return f"telegram:{self.add_room(Channel(str(-1_004_000_000 - next(self._channels)), name)).id}"

    def is_admin(self, room: Room) -> bool:
        return isinstance(room, Channel) or room.id in self.admin_in

    def migrate(self, target: str) -> str:
        """Upgrade a group, which gives it a new id. Returns its new target."""
        with self.changes.lock:
            old = self.rooms[target.split(":")[1]]
            if old.owner or old.topics or old.moved_to:
                raise ValueError(f"{target} is not a plain group. Make one with add_chat('telegram').")
            new = self.add_room(Room(f"-100{old.id[1:]}", old.name))
            old.moved_to = new.id
            admin = self.user(SAMPLE_USERS[0])
            notices = [
                self.envelope_of(old, self.next_id(old), admin) | {"migrate_to_chat_id": int(new.id)},
                self.envelope_of(new, self.next_id(new), admin) | {"migrate_from_chat_id": int(old.id)},
            ]
        for notice in notices:
            self._update("message", notice).send()
        return f"telegram:{new.id}"

    def shut_out(self, room: Room) -> Webhook:
        super().shut_out(room)
        change = {
            "chat": chat_json(room),
            "from": user_json(self.speaker(room, None)),
            "date": int(time.time()),
            "old_chat_member": {"user": user_json(self.bot), "status": "member"},
            "new_chat_member": {"user": user_json(self.bot), "status": "kicked", "until_date": 0},
        }
        return self._update("my_chat_member", change)

    def next_id(self, room: Room) -> str:
        # Every chat counts from the same number, so ids are unique only within a chat.
        self._message_counts[room.id] += 1
        return str(100 + self._message_counts[room.id])

    def envelope_of(
        self, room: Room, id: str, author: User, topic: str | None = None, reply_to: Message | None = None
    ) -> Json:
        """Return the fields of a message other than its content."""
        raw = {
            "message_id": int(id),
            "from": user_json(author),
            "chat": chat_json(room),
            "date": int(time.time()),
        }
        if author.name == self.anonymous_admin:
            raw["from"] = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": author.name}
            raw["sender_chat"] = raw["chat"]
        if isinstance(room, Channel):
            del raw["from"]
            raw["sender_chat"] = raw["chat"]
        if topic:
            raw |= {"message_thread_id": int(topic), "is_topic_message": True}
            # In a topic, a message that quotes nothing is reported as a reply to the topic's first message.
            opened = {"name": room.topics.get(topic, topic), "icon_color": 7322096}
            opener = {"message_id": int(topic), "from": user_json(self.user(SAMPLE_USERS[0]))}
            raw["reply_to_message"] = raw | opener | {"date": 1_700_000_000, "forum_topic_created": opened}
        if reply_to:
            raw["reply_to_message"] = {k: v for k, v in reply_to.raw.items() if k != "reply_to_message"}
            if not topic and chat_json(room)["type"] == "supergroup":
                raw["message_thread_id"] = reply_to.raw.get("message_thread_id", int(reply_to.id))
        return raw

    def draw(self, room: Room, raw: Json) -> Shown:
        shown = draw(raw, [self.bot, *([room.owner] if room.owner else self.users.values())])
        shown.files = [self.hosted[raw["document"]["file_id"]]] if "document" in raw else []
        return shown

    def document(self, file: File) -> Json:
        """Store a file, and return the field that describes it in a message."""
        id = f"BQAC{secrets.token_hex(16)}"
        self.hosted[id] = file
        facts = {"file_name": file.name, "mime_type": media_type_of(file), "file_size": len(file.content)}
        return {"document": {"file_id": id, "file_unique_id": id[-12:], **facts}}

    def files_sent(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        files: Sequence[File],
    ) -> Webhook:
        """Send files as documents, each in its own message. An album has its caption on the last."""
        album = present(media_group_id=len(files) > 1 and str(secrets.randbits(56)))
        contents = [self.document(file) | album for file in files]
        contents[-1] |= caption(text, [])
        return in_order([self._send(room, thread, user, each, reply_to) for each in contents])

    def written(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        media: Media | None,
    ) -> Webhook:
        """Show a person's message. Like Telegram's apps, this sends a long text as several messages."""
        if reply_to and reply_to.private_to:
            raise ValueError("Nobody can reply to a toast, because it is not a message.")
        contents: list[Json] = (
            [{media: MEDIA[media] | FILE}] if media else [compose(part, []) for part in split(text)]
        )
        return in_order([self._send(room, thread, user, each, reply_to, media) for each in contents])

    def message_forwarded(self, room: Room, thread: str | None, user: User, text: str) -> Webhook:
        origin = {"type": "hidden_user", "date": 1_700_000_000, "sender_user_name": "Someone else"}
        return self._send(room, thread, user, compose(text, []) | {"forward_origin": origin})

    def message_edited(self, message: Message, user: User, text: str) -> Webhook:
        if message.media or "forward_origin" in message.raw or units(text) > MAX_TEXT_CHARS:
            raise ValueError("Only a person's own text can be edited, and it must fit in one message.")
        kept = {name: value for name, value in message.raw.items() if name != "entities"}
        raw = kept | compose(text, []) | {"edit_date": int(time.time())}
        message.show(raw, self.draw(message.room, raw))
        kind = "edited_channel_post" if isinstance(message.room, Channel) else "edited_message"
        return self._update(kind, raw, message=message, heard=self._hears(message))

    def _send(
        self,
        room: Room,
        thread: str | None,
        user: User,
        content: Json,
        reply_to: Message | None = None,
        media: Media | None = None,
    ) -> Webhook:
        if room.moved_to:
            room, reply_to = self.rooms[room.moved_to], None
        if room.owner is user:
            user.has_written, user.blocks_bot = True, False
        message = Message(self, room, self.next_id(room), user, thread=thread, reply_to=reply_to, media=media)
        raw = self.envelope_of(room, message.id, user, thread, reply_to) | content
        self.publish(message, raw, self.draw(room, raw))
        kind = "channel_post" if isinstance(room, Channel) else "message"
        return self._update(kind, raw, message=message, heard=self._hears(message))

    def _hears(self, message: Message) -> bool:
        """Whether the bot gets a message. Privacy mode hides most of a group's, including @mentions."""
        room = message.room
        if not self.privacy_mode or room.owner or self.is_admin(room):
            return room.has_bot
        if command := re.match(r"/\w+(?:@(\w+))?", message.text):
            # A command that names no bot goes to the bot that last wrote in the group.
            bots = (m for m in reversed(room.messages.values()) if m.from_bot or self.user(m.author).is_bot)
            last = next(bots, None)
            for_bot = command[1].lower() == self.bot.name if command[1] else bool(last and last.from_bot)
            if for_bot:
                return room.has_bot
        return room.has_bot and bool(message.reply_to and message.reply_to.from_bot)

    def pressed(self, message: Message, seen: Json, button: Json, user: User, text: str) -> Webhook:
        query = {
            "id": str(secrets.randbits(60)),
            "from": user_json(user),
            "message": seen,
            "chat_instance": f"16286617{message.room.id.lstrip('-')}",
            "data": button["callback_data"],
        }
        self.queries[str(query["id"])] = message, user
        return self._update("callback_query", query)

    def _update(
        self, kind: str, content: Json, *, message: Message | None = None, heard: bool = True
    ) -> Webhook:
        wanted = not self.allowed_updates or kind in self.allowed_updates
        payload = {"update_id": next(self._update_ids), kind: content}
        return Webhook(self, payload, message=message, heard=heard and wanted)

    def deliver(self, url: str, payload: Json | bytes, signature: Signature) -> httpx.Response:
        match payload:
            case {"callback_query": {"id": str(query_id)} as query}:
                with self.changes.lock:
                    self.queries.setdefault(query_id, self._origin(query))
        return super().deliver(url, payload, signature)

    def _origin(self, query: Json) -> tuple[Message | None, User | None]:
        match query:
            case {"from": {"id": user_id}, "message": {"message_id": message_id, "chat": {"id": chat_id}}}:
                if room := self.rooms.get(str(chat_id)):
                    return room.messages.get(str(message_id)), self.users_by_id.get(str(user_id))
        return None, None

    def sign(self, body: bytes, secrets: dict[str, str], at: int) -> dict[str, str]:
        return present(**{"X-Telegram-Bot-Api-Secret-Token": secrets["webhook_secret"]})

    def verify(self, url: str) -> bool:
        """Check the URL's form. Telegram sends no test request to a new webhook."""
        parts = httpx.URL(url)
        # The emulator's own URLs have no TLS, and whatever port was free.
        return (parts.scheme == "https" and parts.port in (None, 80, 88, 8443)) or self.courier.reaches(url)

    def delivered(self, webhook: Webhook) -> None:
        response = webhook.response
        if response is None:
            reason = "Connection refused"
        elif not response.is_success:
            reason = f"Wrong response from the webhook: {response.status_code} {response.reason_phrase}"
        else:
            return
        with self.changes.lock:
            self.last_error = {"last_error_date": int(time.time()), "last_error_message": reason}

    def undelivered(self, webhook: Webhook) -> None:
        self.pending.append(webhook.payload)
        self.changes.bump()


def user_json(user: User) -> Json:
    return {"id": int(user.id), "is_bot": user.is_bot, "first_name": user.name, "username": user.name}


def chat_json(room: Room) -> Json:
    if room.owner:
        return {"id": int(room.id), "first_name": room.name, "username": room.name, "type": "private"}
    if isinstance(room, Channel):
        return {"id": int(room.id), "title": room.name, "username": room.name, "type": "channel"}
    plain = room.moved_to is not None
    chat = {"id": int(room.id), "title": room.name, "type": "group" if plain else "supergroup"}
    return chat | present(username=not (plain or room.private) and room.name, is_forum=bool(room.topics))
