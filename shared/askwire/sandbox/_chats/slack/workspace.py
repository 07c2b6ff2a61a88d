"""A Slack workspace: its people, its channels, and the events that it sends."""

from __future__ import annotations

import hmac
import json
import secrets
import time
import uuid
from urllib.parse import urlencode

import httpx

from ..model import Chat, Media, Message, Room, Shown, User
from ..server import Json
from ..standin import BOT_NAME, StandIn, present
from ..webhooks import Webhook
from .text import Drawing, escape, typed

TEAM_ID, APP_ID, BOT_ID = "T0SANDBOX01", "A0SANDBOX01", "B0SANDBOX01"
OTHER_TEAM_ID = "T0OUTSIDE01"
RELAY = {"id": "B0RELAY0001", "app_id": "A0RELAY0001", "name": "Relay"}
SCOPES = (
    *("app_mentions:read", "chat:write", "im:write", "users:read", "users:read.email", "usergroups:read"),
    *("files:read", "files:write", "reactions:write"),
    *(f"{kind}:{right}" for kind in ("channels", "groups", "im", "mpim") for right in ("history", "read")),
)
INTERACTIONS = (
    "block_actions",
    "block_suggestion",
    "message_action",
    "shortcut",
    "view_closed",
    "view_submission",
)
FILES = {
    "sticker": {"name": "sticker.gif", "mimetype": "image/gif", "filetype": "gif"},
    "voice": {
        "name": "audio_message.m4a",
        "mimetype": "audio/mp4",
        "filetype": "m4a",
        "subtype": "slack_audio",
    },
}


class Workspace(StandIn):
    name = "slack"
    api_path = "/api"
    signs_time = True
    bot = User(BOT_NAME, "U0SANDBOX01", 0, is_bot=True)
    echo = True  # whether the bot's own posts and edits come back as events; a reset leaves it alone
    _last_us = 0

    def new_secrets(self) -> dict[str, str]:
        return {"token": f"xoxb-1000-2000-{secrets.token_hex(12)}", "signing_secret": secrets.token_hex(16)}

    def credentials(self) -> dict[str, str]:
        return self.secrets | {"bot_user_id": self.bot.id, "bot_id": BOT_ID, "team_id": TEAM_ID}

    def populate(self) -> None:
        self.scopes = list(SCOPES)
        # Names of users. While there are outsiders, every channel is shared with their company.
        self.outsiders: set[str] = set()
        self.deactivated: set[str] = set()
        # The names of the members of each user group, by its S… id.
        self.user_groups: dict[str, list[str]] = {}
        # On Enterprise Grid, each user also has a W… id. An org-wide token must name a workspace in listings.
        self.enterprise_id: str | None = None
        self.org_wide = False
        self.new_group(1, "exec")
        self.home = self.new_group(2, "ops")

    def ids(self, number: int) -> tuple[str, str]:
        return f"U0SB{number:06}", f"D0SB{number:06}"

    def new_group(self, number: int, name: str) -> Room:
        return self.add_room(Room(f"C0SB{number:06}", f"#{name.lstrip('#')}"))

    def new_thread(self, room: Room, name: str) -> str:
        return str(self.write(room, None, None, name).payload["event"]["ts"])

    def find(self, chat: str) -> Room | None:
        if chat.lower().endswith("@example.com"):
            user = self.users.get(chat.lower().partition("@")[0])
            return self.direct_room(user) if user else None
        return super().find(chat)

    def revoke_scopes(self, *scopes: str) -> None:
        self.scopes = [scope for scope in self.scopes if scope not in scopes]

    def team_of(self, user: User) -> str:
        return OTHER_TEAM_ID if user.name in self.outsiders else TEAM_ID

    def relay(self, chat: Chat, text: str, user: str | None = None, *, send: bool = True) -> Webhook:
        """Post in a user's name, as an app that holds their token does."""
        with self.changes.lock:
            author = self.speaker(chat.room, user)
            message = Message(self, chat.room, self.next_ts(), author, thread=chat.thread)
            raw = self.envelope_of(message, author) | self._typed(text)
            raw.pop("client_msg_id", None)
            shown = self.drawing().message("", raw["blocks"])
            app = {"bot_id": RELAY["id"], "app_id": RELAY["app_id"], "bot_profile": RELAY}
            webhook = self._announce(message, raw | app, shown)
        return webhook.start(send)

    def next_ts(self) -> str:
        self._last_us = max(self._last_us + 1, time.time_ns() // 1000)
        return f"{self._last_us // 10**6}.{self._last_us % 10**6:06}"

    def drawing(self) -> Drawing:
        users = {user.id: user.name for user in (self.bot, *self.users.values())}
        return Drawing(users | {room.id: room.name for room in self.rooms.values()})

    def envelope_of(self, message: Message, author: User) -> Json:
        """Return the fields of a message that are not its content."""
        root = message.room.messages.get(message.thread or "")
        raw = {"type": "message", "user": author.id, "ts": message.id, "team": self.team_of(author)}
        if author.is_bot:
            bot_id, app_id = bot_id_of(author), f"A{author.id[1:]}"
            profile = {"id": bot_id, "app_id": app_id, "user_id": author.id, "name": author.name}
            raw |= present(bot_id=bot_id, app_id=app_id, bot_profile=profile)
        else:
            raw["client_msg_id"] = str(uuid.uuid4())
        if self.is_shared(message.room):
            raw |= {"user_team": raw["team"], "source_team": raw["team"]}
        return raw | present(thread_ts=message.thread, parent_user_id=root and root.raw["user"])

    def written(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        media: Media | None,
    ) -> Webhook:
        if reply_to and not reply_to.private_to:
            thread = thread or reply_to.id
        message = Message(self, room, self.next_ts(), user, thread=thread, media=media)
        raw = self.envelope_of(message, user)
        if media:
            file = {"id": f"F0SB{message.key:06}", "user": user.id, **FILES[media]}
            raw |= {"subtype": "file_share", "text": "", "files": [file], "upload": False}
            shown = Shown()
        else:
            raw |= self._typed(text)
            shown = self.drawing().message("", raw["blocks"])
        return self._announce(message, raw, shown)

    def message_forwarded(self, room: Room, thread: str | None, user: User, text: str) -> Webhook:
        message = Message(self, room, self.next_ts(), user, thread=thread)
        url = f"https://sandbox.slack.invalid/archives/{self.home.id}/p1700000000000100"
        share = {"is_share": True, "is_msg_unfurl": True, "from_url": url, "text": escape(text)}
        raw = self.envelope_of(message, user) | {"text": "", "attachments": [share]}
        return self._announce(message, raw, Shown(text))

    def message_edited(self, message: Message, user: User, text: str) -> Webhook:
        before, ts = message.raw, self.next_ts()
        content = self._typed(text)
        raw = before | content | {"edited": {"user": user.id, "ts": ts}}
        message.show(raw, self.drawing().message("", content["blocks"]))
        return self._report(message, "message_changed", ts, message=raw, previous_message=before)

    def message_deleted(self, message: Message, user: User) -> Webhook:
        ts = self.next_ts()
        return self._report(
            message, "message_deleted", ts, deleted_ts=message.id, previous_message=message.raw
        )

    def _report(self, about: Message, subtype: str, ts: str, **fields: object) -> Webhook:
        event = {"type": "message", "subtype": subtype, "hidden": True, "ts": ts, **fields}
        return Webhook(self, self.event(about.room, event), message=about, heard=self.hears(about.room))

    def _typed(self, text: str) -> Json:
        ids = {f"@{person.name}": person.id for person in (self.bot, *self.users.values())}
        ids |= {room.name: room.id for room in self.rooms.values()}
        markup, blocks = typed(text.strip(), ids)
        return {"text": markup, "blocks": blocks}

    def _announce(self, message: Message, raw: Json, shown: Shown) -> Webhook:
        """Show a new message and build its event. A mention of the bot sends a second event."""
        room = message.room
        self.publish(message, raw, shown)
        mention = None
        if BOT_NAME in shown.mentions and not room.owner and "app_mentions:read" in self.scopes:
            mention = Webhook(self, self.event(room, raw | {"type": "app_mention"}), message=message)
        return Webhook(
            self, self.event(room, raw), message=message, heard=self.hears(room), then=lambda _: mention
        )

    def pressed(self, message: Message, seen: Json, button: Json, user: User, text: str) -> Webhook:
        room, ephemeral = message.room, message.private_to is not None
        container = {
            "type": "message",
            "message_ts": message.id,
            "channel_id": room.id,
            "is_ephemeral": ephemeral,
        }
        payload = {
            "type": "block_actions",
            "user": {"id": user.id, "username": user.name, "name": user.name, "team_id": self.team_of(user)},
            "api_app_id": APP_ID,
            "token": "deprecated",
            "container": container | present(thread_ts=message.thread),
            "trigger_id": f"{self.next_ts()}.{secrets.token_hex(16)}",
            "team": {"id": TEAM_ID, "domain": "sandbox"},
            "enterprise": self.enterprise_id and {"id": self.enterprise_id, "name": "Sandbox"},
            "is_enterprise_install": False,
            "channel": {"id": room.id, "name": "directmessage" if room.owner else room.name[1:]},
            **present(message=not ephemeral and seen),
            "state": {"values": {}},
            "response_url": f"https://hooks.slack.invalid/actions/{TEAM_ID}/{secrets.token_hex(12)}",
            "actions": [button | {"action_ts": self.next_ts()}],
        }
        return Webhook(self, payload, retried=False)

    def is_shared(self, room: Room) -> bool:
        return room.owner.name in self.outsiders if room.owner else bool(self.outsiders)

    def hears(self, room: Room) -> bool:
        return room.has_bot and f"{scope_prefix(room)}:history" in self.scopes

    def event(self, room: Room, event: Json) -> Json:
        event = event | {"channel": room.id, "event_ts": event["ts"]}
        if event["type"] == "message":
            event["channel_type"] = scope_prefix(room).removesuffix("s")
        grant = {
            "enterprise_id": self.enterprise_id,
            "team_id": TEAM_ID,
            "user_id": self.bot.id,
            "is_bot": True,
        }
        return {
            "token": "deprecated",
            "team_id": TEAM_ID,
            "context_team_id": TEAM_ID,
            "api_app_id": APP_ID,
            "event": event,
            "type": "event_callback",
            "event_id": f"Ev{secrets.token_hex(6).upper()}",
            "event_time": int(time.time()),
            "authorizations": [grant | {"is_enterprise_install": False}],
            "is_ext_shared_channel": self.is_shared(room),
        }

    def echo_back(self, room: Room, event: Json) -> None:
        if self.echo and self.hears(room):
            self.send_later([self.event(room, event)])

    def encode(self, payload: Json, retry: int) -> tuple[bytes, dict[str, str]]:
        if payload.get("type") in INTERACTIONS:
            form = urlencode({"payload": json.dumps(payload, separators=(",", ":"))})
            return form.encode(), {"Content-Type": "application/x-www-form-urlencoded"}
        body, headers = super().encode(payload, retry)
        if retry:
            headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_error"}
        return body, headers

    def sign(self, body: bytes, secrets: dict[str, str], at: int) -> dict[str, str]:
        digest = hmac.new(secrets["signing_secret"].encode(), b"v0:%d:%b" % (at, body), "sha256")
        return {"X-Slack-Request-Timestamp": str(at), "X-Slack-Signature": f"v0={digest.hexdigest()}"}

    def wants_retry(self, response: httpx.Response) -> bool:
        return not response.is_success and response.headers.get("x-slack-no-retry") != "1"

    def verify(self, url: str) -> bool:
        challenge = secrets.token_hex(24)
        response = self.post(url, {"token": "deprecated", "challenge": challenge, "type": "url_verification"})
        return response.status_code == 200 and challenge in response.text


def bot_id_of(user: User) -> str:
    return f"B{user.id[1:]}"


def scope_prefix(room: Room) -> str:
    return "im" if room.owner else "groups" if room.private else "channels"
