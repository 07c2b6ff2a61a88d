"""Slack's Web API."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Callable
from typing import Any

from ..model import Message, Room, Shown, User
from ..server import Json, Request, Response
from ..standin import decode_fields, present
from ..traffic import Call, Rate
from . import blocks as block_kit
from .files import TRANSFERS, refuse
from .text import EMOJI
from .views import Views
from .workspace import BOT_ID, TEAM_ID, bot_id_of, scope_prefix

MAX_POST_CHARS = 40_000
MAX_UPDATE_BYTES = 4_000  # documented as characters, but measured as bytes
# Calls a minute, by each method's documented tier.
LOOKUP_RATES = {
    "conversations.list": 20,
    "users.list": 20,
    "usergroups.users.list": 20,
    "auth.teams.list": 20,
    **dict.fromkeys(("conversations.info", "conversations.open", "conversations.history"), 50),
    **dict.fromkeys(("conversations.replies", "users.conversations", "users.lookupByEmail", "bots.info"), 50),
    **dict.fromkeys(("users.info", "files.info", "files.getUploadURLExternal"), 100),
    "files.completeUploadExternal": 100,
    "views.open": 100,
}
ERRORS = {
    200: "fatal_error",
    400: "invalid_arguments",
    401: "invalid_auth",
    403: "restricted_action",
    404: "channel_not_found",
    408: "request_timeout",
    429: "ratelimited",
    503: "service_unavailable",
}


class Slack(Views):
    def read(self, request: Request) -> Call:
        if transfer := re.match(r"/slack/(upload|files-pri)/(\w+)", request.path):
            return Call(TRANSFERS[transfer[1]], {"file": transfer[2]})
        params = decode_fields(
            request.params(), ("files", "view", "blocks", "metadata", "mrkdwn", "link_names")
        )
        return Call(request.path.removeprefix("/slack/api/"), params)

    @property
    def methods(self) -> dict[str, Callable[[Json], Json]]:
        return {
            "auth.test": self._auth_test,
            "auth.teams.list": self._teams,
            "bots.info": self._bot_info,
            "chat.postMessage": self._post_message,
            "chat.postEphemeral": self._post_ephemeral,
            "chat.update": self._update,
            "chat.delete": self._delete,
            "reactions.add": self._add_reaction,
            "reactions.remove": self._remove_reaction,
            "conversations.list": self._list,
            "conversations.info": self._info,
            "conversations.open": self._open,
            "conversations.history": self._history,
            "conversations.replies": self._replies,
            "files.completeUploadExternal": self._complete_upload,
            "files.getUploadURLExternal": self._upload_url,
            "files.info": self._file_info,
            "users.conversations": self._joined,
            "usergroups.users.list": self._user_group_members,
            "users.info": self._user_info,
            "users.list": self._user_list,
            "views.open": self._open_view,
            "users.lookupByEmail": self._user_by_email,
        }

    def perform(self, call: Call, request: Request) -> Response:
        if call.method in TRANSFERS.values():
            return self.transfer(call, request)
        if call.method not in self.methods:
            raise refuse("unknown_method", req_method=call.method)
        token = request.headers.get("authorization", "").removeprefix("Bearer ") or call.params.get("token")
        if token != self.secrets["token"]:
            raise refuse("invalid_auth" if token else "not_authed")
        if per_minute := LOOKUP_RATES.get(call.method):
            self.throttle(Rate(call.method, burst=per_minute, per_s=per_minute / 60))
        body = {"ok": True, **self.methods[call.method](call.params)}
        return Response(200, body, {"x-oauth-scopes": ",".join(self.scopes)})

    def error(self, status: int, retry_after_s: float = 1) -> Response:
        body = {"ok": False, "error": ERRORS.get(status, "internal_error")}
        headers = {"Retry-After": str(math.ceil(retry_after_s))} if status == 429 else {}
        return Response(200 if 400 <= status < 429 else status, body, headers)

    def status_of(self, error: Json) -> int:
        return 429 if error.get("error") == "ratelimited" else 200

    def _auth_test(self, params: Json) -> Json:
        team = {"url": "https://sandbox.slack.invalid/", "team": "Sandbox", "team_id": TEAM_ID}
        bot = {"user": self.bot.name, "user_id": self.bot.id, "bot_id": BOT_ID}
        return team | bot | present(enterprise_id=self.enterprise_id, is_enterprise_install=self.org_wide)

    def _teams(self, params: Json) -> Json:
        return {"teams": [{"id": TEAM_ID, "name": "Sandbox"}]}

    # Messages

    def _post_message(self, params: Json) -> Json:
        room = self._writable(params)
        content, shown = self._content(params)
        thread = self._thread(room, params)
        self.throttle(Rate(room.id, burst=3, per_s=1))
        message = Message(self, room, self.next_ts(), self.bot, thread=thread)
        if thread and _flag(params, "reply_broadcast"):
            content["subtype"] = "thread_broadcast"
        self.publish(message, self.envelope_of(message, self.bot) | content, shown)
        self.echo_back(room, message.raw)
        return {"channel": room.id, "ts": message.id, "message": message.raw}

    def _post_ephemeral(self, params: Json) -> Json:
        room = self._writable(params)
        user = self.users_by_id.get(params.get("user", ""))
        if user is None:
            raise refuse("user_not_in_channel")
        content, shown = self._content(params)
        thread = self._thread(room, params)
        self.throttle(Rate("chat.postEphemeral", burst=100, per_s=100 / 60))
        message = Message(self, room, self.next_ts(), self.bot, thread=thread, private_to=user.name)
        self.publish(message, self.envelope_of(message, self.bot) | content, shown)
        return {"message_ts": message.id}

    def _update(self, params: Json) -> Json:
        self._need("chat:write")
        room = self._room(params)
        message = room.messages.get(params.get("ts", ""))
        if message is None or message.private_to:
            raise refuse("message_not_found")
        if not message.from_bot or not room.has_bot:
            raise refuse("cant_update_message")
        if len((params.get("text") or "").encode()) > MAX_UPDATE_BYTES:
            raise refuse("msg_too_long")
        content, shown = self._content(params)
        self.throttle(Rate("chat.update", burst=50, per_s=50 / 60))
        before, ts = message.raw, self.next_ts()
        # Metadata survives an update that omits it. Blocks do not.
        kept = {name: value for name, value in before.items() if name != "blocks"}
        message.show(kept | content | {"edited": {"user": BOT_ID, "ts": ts}}, shown)
        change = {"type": "message", "subtype": "message_changed", "hidden": True, "ts": ts}
        self.echo_back(room, change | {"message": message.raw, "previous_message": before})
        return {"channel": room.id, "ts": message.id, "text": content["text"], "message": message.raw}

    def _delete(self, params: Json) -> Json:
        self._need("chat:write")
        message = self._message(params, "ts")
        if not message.from_bot:
            raise refuse("cant_delete_message")
        self.remove(message)
        return {"channel": message.room.id, "ts": message.id}

    def _add_reaction(self, params: Json) -> Json:
        self._need("reactions:write")
        message, emoji = self._message(params, "timestamp"), EMOJI.get(params.get("name", ""))
        if emoji is None or message.reaction == emoji:
            raise refuse("already_reacted" if emoji else "invalid_name")
        self.react(message, emoji)
        return {}

    def _remove_reaction(self, params: Json) -> Json:
        self._need("reactions:write")
        message = self._message(params, "timestamp")
        if message.reaction is None or message.reaction != EMOJI.get(params.get("name", "")):
            raise refuse("no_reaction")
        self.react(message, None)
        return {}

    def _message(self, params: Json, field: str) -> Message:
        message = self._room(params).messages.get(params.get(field, ""))
        if message is None or message.private_to or message.deleted:
            raise refuse("message_not_found")
        return message

    def _content(self, params: Json) -> tuple[Json, Shown]:
        text, blocks = (params.get("text") or "")[:MAX_POST_CHARS], params.get("blocks") or []
        if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
            raise refuse("invalid_blocks_format")
        if not text and not blocks:
            raise refuse("no_text")
        if faults := list(block_kit.faults(blocks)):
            raise refuse("invalid_blocks", errors=faults, response_metadata={"messages": faults})
        if block_kit.size(blocks) > block_kit.MAX_TOTAL_CHARS:
            raise refuse("msg_blocks_too_long")
        if (metadata := params.get("metadata")) and not {"event_type", "event_payload"} <= set(metadata):
            raise refuse("invalid_metadata_schema")
        blocks = [{"block_id": f"auto{index}", **block} for index, block in enumerate(blocks)]
        markup, link_names = params.get("mrkdwn", True), params.get("link_names", False)
        shown = self.drawing().message(text, blocks, markup=markup, link_names=link_names)
        return {"text": text, **present(blocks=blocks, metadata=metadata)}, shown

    def _thread(self, room: Room, params: Json) -> str | None:
        ts = params.get("thread_ts")
        if not ts:
            return None
        if not isinstance(ts, str) or not re.fullmatch(r"\d+\.\d+", ts):
            raise refuse("invalid_thread_ts")
        parent = room.messages.get(ts)
        return (parent and parent.thread) or ts

    def _writable(self, params: Json) -> Room:
        """Return the chat to post in. Other methods do not accept a channel's name or a user's id."""
        self._need("chat:write")
        name = params.get("channel", "")
        room = None if "@" in name else self.find(name)
        if room is None or (room.private and not room.has_bot):
            raise refuse("channel_not_found")
        if not room.has_bot:
            raise refuse("not_in_channel")
        if room.owner and room.owner.is_bot:
            raise refuse("cannot_dm_bot")
        if room.owner and room.owner.blocks_bot:  # Slack has no blocking, and this is its closest error
            raise refuse("restricted_action")
        return room

    # Conversations

    def _list(self, params: Json) -> Json:
        return self._listing(
            [room for room in self.rooms.values() if room.has_bot or not room.private], params
        )

    def _joined(self, params: Json) -> Json:
        listing = self._listing([room for room in self.rooms.values() if room.has_bot], params)
        for channel in listing["channels"]:
            channel.pop("is_member", None)
        return listing

    def _listing(self, rooms: list[Room], params: Json) -> Json:
        if self.org_wide and not params.get("team_id"):
            raise refuse("missing_argument", arg="team_id")
        kinds = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}
        asked = [kinds.get(kind.strip()) for kind in params.get("types", "public_channel").split(",")]
        if None in asked:
            raise refuse("invalid_types")
        for kind in asked:
            self._need(f"{kind}:read")
        rooms = [room for room in rooms if scope_prefix(room) in asked]
        # Slack's pages can be short without being the last, so the first one always is.
        page, more = _page(rooms, params if params.get("cursor") else {"limit": 1})
        return {"channels": [_channel(room) for room in page], "response_metadata": more}

    def _info(self, params: Json) -> Json:
        room = self._room(params)
        self._need(f"{scope_prefix(room)}:read")
        return {"channel": _channel(room)}

    def _open(self, params: Json) -> Json:
        self._need("im:write")
        user = self.users_by_id.get(params.get("users", ""))
        if user is None:
            raise refuse("user_not_found")
        if user.is_bot:
            raise refuse("cannot_dm_bot")
        if user.name in self.deactivated:
            raise refuse("user_disabled")
        room = self.direct_room(user)
        return {"channel": _channel(room) if _flag(params, "return_im") else {"id": room.id}}

    def _history(self, params: Json) -> Json:
        shown = [
            message
            for message in reversed(self._readable(params))
            if message.thread is None or message.raw.get("subtype") == "thread_broadcast"
        ]
        return _messages(shown, params)

    def _replies(self, params: Json) -> Json:
        messages = [m for m in self._readable(params) if params.get("ts", "") in (m.id, m.thread)]
        if not messages:
            raise refuse("thread_not_found")
        return _messages(messages, params)

    def _readable(self, params: Json) -> list[Message]:
        room = self._room(params)
        self._need(f"{scope_prefix(room)}:history")
        if not room.has_bot:
            raise refuse("not_in_channel")
        return [message for message in room.messages.values() if not (message.private_to or message.deleted)]

    def _room(self, params: Json) -> Room:
        room = self.rooms.get(params.get("channel", ""))
        if room is None or (room.private and not room.has_bot):
            raise refuse("channel_not_found")
        return room

    # Users

    def _user_info(self, params: Json) -> Json:
        self._need("users:read")
        id = params.get("user", "")
        if self.enterprise_id and id.startswith("W"):
            id = f"U{id[1:]}"
        user = self.bot if id == self.bot.id else self.users_by_id.get(id)
        if user is None:
            raise refuse("user_not_found")
        return {"user": self._profile(user)}

    def _user_list(self, params: Json) -> Json:
        self._need("users:read")
        if self.org_wide and not params.get("team_id"):
            raise refuse("missing_argument", arg="team_id")
        colleagues = [user for user in (self.bot, *self.users.values()) if user.name not in self.outsiders]
        page, more = _page(colleagues, params)
        return {"members": [self._profile(user) for user in page], "response_metadata": more}

    def _user_group_members(self, params: Json) -> Json:
        self._need("usergroups:read")
        if (names := self.user_groups.get(params.get("usergroup", ""))) is None:
            raise refuse("no_such_subteam")
        return {"users": [self.user(name).id for name in names if name not in self.deactivated]}

    def _bot_info(self, params: Json) -> Json:
        self._need("users:read")
        for user in (self.bot, *self.users.values()):
            if user.is_bot and bot_id_of(user) == params.get("bot"):
                return {"bot": {"id": params["bot"], "name": user.name, "user_id": user.id, "deleted": False}}
        raise refuse("bot_not_found")

    def _user_by_email(self, params: Json) -> Json:
        self._need("users:read.email")
        room = self.find(params["email"]) if "@" in params["email"][1:] else None
        if room is None or room.owner is None:
            raise refuse("users_not_found")
        return {"user": self._profile(room.owner)}

    def _profile(self, user: User) -> Json:
        has_email = "users:read.email" in self.scopes and not user.is_bot
        profile = {"real_name": user.name, "display_name": user.name}
        in_grid = self.enterprise_id and user.name not in self.outsiders
        grid_user = {"id": f"W{user.id[1:]}", "enterprise_id": self.enterprise_id}
        return present(enterprise_user=in_grid and grid_user) | {
            "id": user.id,
            "team_id": self.team_of(user),
            "name": user.name,
            "real_name": user.name,
            "deleted": user.name in self.deactivated,
            "is_bot": user.is_bot,
            "tz": "UTC",
            "profile": profile | present(email=has_email and f"{user.name}@example.com"),
        }


def _channel(room: Room) -> Json:
    common = {"id": room.id, "is_archived": False, "is_im": room.owner is not None}
    if room.owner:
        return common | {"user": room.owner.id}
    names = {"name": room.name[1:], "name_normalized": room.name[1:]}
    kind = {"is_channel": True, "is_group": False, "is_mpim": False, "is_private": room.private}
    return common | names | kind | {"is_member": room.has_bot}


def _messages(messages: list[Message], params: Json) -> Json:
    oldest, latest = float(params.get("oldest") or 0), float(params.get("latest") or math.inf)
    ends = (oldest, latest) if _flag(params, "inclusive") else ()
    page, more = _page(
        [m.raw for m in messages if oldest < float(m.id) < latest or float(m.id) in ends], params
    )
    if not _flag(params, "include_all_metadata"):
        page = [{name: value for name, value in raw.items() if name != "metadata"} for raw in page]
    return {"messages": page, "has_more": bool(more["next_cursor"]), "response_metadata": more}


def _page(items: list[Any], params: Json) -> tuple[list[Any], Json]:
    try:
        start = int(base64.b64decode(params["cursor"]).removeprefix(b"next:")) if params.get("cursor") else 0
    except ValueError:
        raise refuse("invalid_cursor") from None
    end = start + min(int(params.get("limit") or 100), 999)
    cursor = base64.b64encode(b"next:%d" % end).decode() if end < len(items) else ""
    return items[start:end], {"next_cursor": cursor}


def _flag(params: Json, name: str) -> bool:
    return str(params.get(name)).lower() in ("true", "1")
