"""A Discord server: its people, its channels and the bot's messages."""

from __future__ import annotations

import secrets
import time
from datetime import UTC, datetime

from nacl.signing import SigningKey

from askwire._rules.content.files import File

from ..model import Message, Room, User
from ..server import Json
from ..standin import BOT_NAME, StandIn, media_type_of
from .forms import check_mentions, check_message
from .text import draw, pinged

APPLICATION_ID, GUILD_ID = "1000000000000000001", "1000000000000000002"
EPOCH_MS = 1_420_070_400_000
EPHEMERAL = 64
CONTENT_FIELDS = {"content": "", "embeds": [], "components": []}


class Guild(StandIn):
    name = "discord"
    api_path = "/api/v10"
    signs_time = True
    bot = User(BOT_NAME, APPLICATION_ID, 0, is_bot=True)
    _last_id = 0

    def new_secrets(self) -> dict[str, str]:
        token = f"MTAwMDAwMDAwMDAwMDAwMDAwMQ.{secrets.token_hex(3)}.{secrets.token_hex(19)}"
        return {"token": token, "seed": secrets.token_hex(32)}

    def credentials(self) -> dict[str, str]:
        public_key = SigningKey(bytes.fromhex(self.secrets["seed"])).verify_key.encode().hex()
        return {"token": self.secrets["token"], "public_key": public_key, "application_id": APPLICATION_ID}

    def sign(self, body: bytes, secrets: dict[str, str], at: int) -> dict[str, str]:
        signed = SigningKey(bytes.fromhex(secrets["seed"])).sign(b"%d%b" % (at, body))
        return {"X-Signature-Timestamp": str(at), "X-Signature-Ed25519": signed.signature.hex()}

    def populate(self) -> None:
        self.home = self.new_group(1, "ops")

    def ids(self, number: int) -> tuple[str, str]:
        return str(11 * 10**17 + number), str(12 * 10**17 + number)

    def new_group(self, number: int, name: str) -> Room:
        return self.add_room(Room(str(13 * 10**17 + number), f"#{name.lstrip('#')}"))

    def new_thread(self, room: Room, name: str) -> str:
        thread = self.snowflake()
        room.topics[thread] = name
        return thread

    def locate(self, chat: str, thread: str | None) -> tuple[Room | None, str | None]:
        """A thread is a channel too, so its id alone names it."""
        if room := self.find(chat):
            return room, thread
        return next((room for room in self.rooms.values() if chat in room.topics), None), chat

    def snowflake(self) -> str:
        self._last_id = max(self._last_id + 1, (time.time_ns() // 10**6 - EPOCH_MS) << 22)
        return str(self._last_id)

    def create(
        self,
        room: Room,
        thread: str | None,
        body: Json,
        *,
        parse: tuple[str, ...] = ("users", "roles", "everyone"),
        reply_to: Message | None = None,
        private_to: str | None = None,
    ) -> Message:
        """Post as the bot. `parse` is who can be pinged where the body has no `allowed_mentions`."""
        message = Message(
            self, room, self.snowflake(), self.bot, thread=thread, reply_to=reply_to, private_to=private_to
        )
        raw: Json = {
            "id": message.id,
            "type": 19 if reply_to else 0,
            "channel_id": thread or room.id,
            "author": user_json(self.bot),
            "timestamp": now(),
            "edited_timestamp": None,
            "flags": body.get("flags") or 0,
            "attachments": [self.attachment(file) for file in files_in(body)],
            "pinned": False,
            "tts": False,
        }
        if reply_to:
            raw["message_reference"] = {"type": 0, "message_id": reply_to.id, "channel_id": thread or room.id}
        raw = self._filled(raw | CONTENT_FIELDS, body, parse)
        message.files = files_in(body)
        return self.publish(message, raw, draw(raw, self._names()))

    def attachment(self, file: File) -> Json:
        """Store a file, and return the object that describes it. Its signed address needs no token."""
        id = self.snowflake()
        self.hosted[id] = file
        url = f"{self.base_url}/attachments/{id}?hm={secrets.token_hex(32)}"
        facts = {"filename": file.name, "content_type": media_type_of(file), "size": len(file.content)}
        return {"id": id, "url": url, "proxy_url": url, **facts}

    def edit(self, message: Message, body: Json) -> Message:
        # An edit forgets the allowed_mentions that the message was posted with.
        raw = self._filled(message.raw | {"edited_timestamp": now()}, body, ("users", "roles", "everyone"))
        message.show(raw, draw(raw, self._names()))
        return message

    def _filled(self, raw: Json, body: Json, parse: tuple[str, ...]) -> Json:
        raw = raw | {name: body[name] or empty for name, empty in CONTENT_FIELDS.items() if name in body}
        check_message(raw)
        allowed = {"parse": parse} if body.get("allowed_mentions") is None else body["allowed_mentions"]
        check_mentions(allowed)
        if "content" not in body and "mentions" in raw:
            return raw
        users, roles, everyone = pinged(raw["content"], allowed)
        mentions = [user_json(self.users_by_id[id]) for id in users if id in self.users_by_id]
        pings = {"mentions": mentions, "mention_roles": roles, "mention_everyone": everyone}
        return raw | pings | {"content": raw["content"].strip()}

    def _names(self) -> dict[str, str]:
        users = {user.id: user.name for user in (self.bot, *self.users.values())}
        return users | {room.id: room.name for room in self.rooms.values()}


def files_in(body: Json) -> list[File]:
    return [file for name, file in body.items() if name.startswith("files[") and isinstance(file, File)]


def now() -> str:
    return datetime.now(UTC).isoformat()


def user_json(user: User) -> Json:
    names = {"username": user.name, "global_name": None if user.is_bot else user.name}
    return {"id": user.id, **names, "discriminator": "0", "avatar": None} | (
        {"bot": True} if user.is_bot else {}
    )


def channel_json(room: Room, thread: str | None, *, archived: bool = False) -> Json:
    if room.owner:
        return {"id": room.id, "type": 1, "flags": 0, "recipients": [user_json(room.owner)]}
    common = {"guild_id": GUILD_ID, "flags": 0, "rate_limit_per_user": 0}
    if thread is None:
        place: Json = {"position": 0, "parent_id": None, "permission_overwrites": []}
        return {"id": room.id, "type": 0, "name": room.name[1:], **common, **place}
    state = {"archived": archived, "locked": False, "auto_archive_duration": 1440, "archive_timestamp": now()}
    counts = {"message_count": 0, "member_count": 1, "owner_id": APPLICATION_ID, "thread_metadata": state}
    name = room.topics.get(thread, thread)
    return {"id": thread, "type": 11, "name": name, "parent_id": room.id, **common, **counts}
