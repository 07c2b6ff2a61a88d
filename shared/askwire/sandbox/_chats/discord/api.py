"""Discord's REST API."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Callable, Collection
from typing import Any

from ..model import Message, Room
from ..server import Json, Request, Response
from ..traffic import Call, Rate
from .forms import MAX_FILE_BYTES, MAX_FILES, check_command, invalid, refuse
from .guild import APPLICATION_ID, channel_json, files_in, user_json
from .interactions import DEFER_POST, Interaction, Interactions

NONCE_LIFE_S = 180

_COMMANDS = r"/applications/(?P<application_id>\d+)(?:/guilds/\d+)?/commands"
_CHANNEL = r"/channels/(?P<channel_id>[^/]+)"
_WEBHOOK = r"/webhooks/(?P<application_id>\d+)/(?P<token>[^/]+)"
# The names are those that `calls`, `fail` and `hold` use.
ROUTES = {
    "get_current_user": "GET /users/@me",
    "get_user": r"GET /users/(?P<user_id>\d+)",
    "create_dm": "POST /users/@me/channels",
    "get_application": "GET (?:/oauth2)?/applications/@me",
    "edit_application": "PATCH /applications/@me",
    "get_commands": f"GET {_COMMANDS}",
    "create_command": f"POST {_COMMANDS}",
    "overwrite_commands": f"PUT {_COMMANDS}",
    "get_channel": f"GET {_CHANNEL}",
    "edit_channel": f"PATCH {_CHANNEL}",
    "get_messages": f"GET {_CHANNEL}/messages",
    "get_message": rf"GET {_CHANNEL}/messages/(?P<message_id>\d+)",
    "create_message": f"POST {_CHANNEL}/messages",
    "edit_message": rf"PATCH {_CHANNEL}/messages/(?P<message_id>\d+)",
    "delete_message": rf"DELETE {_CHANNEL}/messages/(?P<message_id>\d+)",
    "trigger_typing": f"POST {_CHANNEL}/typing",
    "create_response": r"POST /interactions/\d+/(?P<token>[^/]+)/callback",
    "create_followup": f"POST {_WEBHOOK}",
    "edit_response": f"PATCH {_WEBHOOK}/messages/@original",
}
ERRORS = {
    400: (50035, "Invalid Form Body"),
    401: (0, "401: Unauthorized"),
    403: (50013, "Missing Permissions"),
    404: (10003, "Unknown Channel"),
}
# The sample app is connected already.
_ASK_COMMAND = {
    "name": "ask",
    "description": "Talk to an agent",
    "options": [{"type": 3, "name": "text", "description": "What to say", "required": True}],
}


class Discord(Interactions):
    def populate(self) -> None:
        super().populate()
        self.commands: dict[str, Json] = {}
        self._create_command(_ASK_COMMAND)
        self.archived: set[str] = set()  # the ids of threads
        self.without_history: set[str] = set()  # the ids of channels that deny Read Message History
        self.without_attachments: set[str] = set()  # the ids of channels that deny Attach Files
        self._nonces: dict[str, Message] = {}
        self._verified: dict[str, bool] = {}

    def read(self, request: Request) -> Call:
        if download := re.fullmatch(r"/discord/attachments/(\d+)", request.path):
            return Call("download", {"id": download[1]})
        params = request.params()
        params |= json.loads(params.pop("payload_json", "{}"))
        line = f"{request.verb} {request.path.removeprefix('/discord' + self.api_path)}"
        for method, route in ROUTES.items():
            if match := re.fullmatch(route, line):
                return Call(method, params | match.groupdict())
        return Call(line, params)

    def prepare(self, call: Call, request: Request) -> None:
        url = call.params.get("interactions_endpoint_url")
        if call.method == "edit_application" and isinstance(url, str) and self._is_bot(request):
            self._verified[url] = self.verify(url)

    @property
    def methods(self) -> Collection[str]:
        return ROUTES

    def perform(self, call: Call, request: Request) -> Response:
        if call.method == "download" and call.params["id"] in self.hosted:
            return Response(200, self.hosted[call.params["id"]].content)
        if call.method not in ROUTES:
            raise refuse(404, 0, "404: Not Found")
        if "/(?P<token>" not in ROUTES[call.method]:  # an interaction's token needs no bot token
            if not request.headers.get("user-agent", "").startswith("DiscordBot ("):
                raise refuse(403, 40333, "internal network error")
            if not self._is_bot(request):
                raise refuse(401, *ERRORS[401])
            self.throttle(Rate("global", burst=50, per_s=50))
        if call.params.get("application_id", APPLICATION_ID) != APPLICATION_ID:
            raise refuse(404, 10002, "Unknown Application")
        method: Callable[[Json], Any] = getattr(self, f"_{call.method}")
        body = method(call.params)
        return Response(204 if body is None else 200, body)

    def _is_bot(self, request: Request) -> bool:
        return request.headers.get("authorization") == f"Bot {self.secrets['token']}"

    def error(self, status: int, retry_after_s: float = 1) -> Response:
        if status != 429:
            code, message = ERRORS.get(status, (0, f"{status}: Server Error"))
            return Response(status, {"message": message, "code": code})
        wait_s = math.ceil(retry_after_s * 1000) / 1000
        body = {"message": "You are being rate limited.", "retry_after": wait_s, "global": False}
        # Clients treat a 429 without Via as a ban by Cloudflare.
        headers = {"Retry-After": str(math.ceil(wait_s)), "X-RateLimit-Scope": "user", "Via": "1.1 google"}
        return Response(status, body, headers)

    def status_of(self, error: Json) -> int:
        code = error.get("code", 0)
        if "retry_after" in error:
            return 429
        return 404 if 10_000 < code < 20_000 else 403 if code in (50001, 50007, 50013, 50278) else 400

    # Users and the application

    def _get_current_user(self, params: Json) -> Json:
        return user_json(self.bot)

    def _get_user(self, params: Json) -> Json:
        if params["user_id"] not in self.users_by_id:
            raise refuse(404, 10013, "Unknown User")
        return user_json(self.users_by_id[params["user_id"]])

    def _create_dm(self, params: Json) -> Json:
        user = self.users_by_id.get(str(params["recipient_id"]))
        if user is None:
            raise refuse(400, 50033, "Invalid Recipient(s)")
        return channel_json(self.direct_room(user), None)

    def _get_application(self, params: Json) -> Json:
        return {
            "id": APPLICATION_ID,
            "name": self.bot.name,
            "icon": None,
            "description": "",
            "bot": user_json(self.bot),
            "bot_public": False,
            "bot_require_code_grant": False,
            "owner": user_json(self.user("ana")),
            "flags": 0,
            "verify_key": self.credentials()["public_key"],
            "interactions_endpoint_url": self.webhook_url,
        }

    def _edit_application(self, params: Json) -> Json:
        if "interactions_endpoint_url" in params:
            url = params["interactions_endpoint_url"]
            if url and not self._verified.get(url):
                raise invalid(
                    "interactions_endpoint_url",
                    "The specified interactions endpoint url could not be verified.",
                )
            self.webhook_url = url or None
        return self._get_application(params)

    def _get_commands(self, params: Json) -> list[Json]:
        return list(self.commands.values())

    def _create_command(self, params: Json) -> Json:
        check_command(params)
        ids = {"id": self.snowflake(), "application_id": APPLICATION_ID, "version": self.snowflake()}
        command = self.commands[params["name"]] = {"type": 1, **params, **ids}
        return command

    def _overwrite_commands(self, params: Json) -> list[Json]:
        for command in params["items"]:
            check_command(command)
        self.commands = {}
        return [self._create_command(command) for command in params["items"]]

    # Channels

    def _get_channel(self, params: Json) -> Json:
        return channel_json(*self._channel(params), archived=params["channel_id"] in self.archived)

    def _edit_channel(self, params: Json) -> Json:
        """Without Manage Threads, a bot can only reopen a thread."""
        _, thread = self._channel(params)
        if thread is None or params != {"channel_id": thread, "archived": False}:
            raise refuse(403, *ERRORS[403])
        self.archived.discard(thread)
        return self._get_channel(params)

    def _get_messages(self, params: Json) -> list[Json]:
        room, thread = self._channel(params)
        after, before = int(params.get("after", 0)), int(params.get("before", 2**64))
        public = [m for m in room.messages.values() if m.thread == thread and not m.private_to]
        found, limit = [m.raw for m in public if after < int(m.id) < before], int(params.get("limit", 50))
        return (found[:limit] if after else found[-limit:])[::-1]

    def _get_message(self, params: Json) -> Json:
        return self._message(params).raw

    def _create_message(self, params: Json) -> Json:
        room, thread = self._channel(params)
        if room.owner and (room.owner.blocks_bot or room.owner.is_bot):
            raise refuse(403, 50007, "Cannot send messages to this user")
        files = files_in(params)
        if files and room.id in self.without_attachments:
            raise refuse(403, *ERRORS[403])
        if len(files) > MAX_FILES or any(len(file.content) > MAX_FILE_BYTES for file in files):
            raise refuse(413, 40005, "Request entity too large")
        nonce = str(params.get("nonce") or "")
        if len(nonce) > 25:
            raise invalid("nonce", "Must be 25 or fewer characters long.")
        reference = params.get("message_reference") or {}
        if reference and room.id in self.without_history:
            raise refuse(400, 160002, "Cannot reply without permission to read message history")
        reply_to = room.messages.get(str(reference.get("message_id")))
        if reference and not reply_to and reference.get("fail_if_not_exists", True):
            raise invalid("message_reference", "Unknown message")
        self.throttle(Rate(thread or room.id, burst=5, per_s=1))
        self.archived.discard(params["channel_id"])
        message = self._nonces.get(nonce) if params.get("enforce_nonce") else None
        if message is None or time.time() - message.at > NONCE_LIFE_S:
            message = self.create(room, thread, params, reply_to=reply_to)
        if not nonce:
            return message.raw
        self._nonces[nonce] = message
        return message.raw | {"nonce": params["nonce"]}

    def _edit_message(self, params: Json) -> Json:
        message = self._message(params)
        if message.thread in self.archived:
            raise refuse(400, 50083, "Thread is archived")
        self.throttle(Rate(f"edit {params['channel_id']}", burst=5, per_s=1))
        return self.edit(message, params).raw

    def _delete_message(self, params: Json) -> None:
        self.remove(self._message(params))

    def _trigger_typing(self, params: Json) -> None:
        self.show_typing(self._channel(params)[0])

    def _channel(self, params: Json) -> tuple[Room, str | None]:
        channel_id = params["channel_id"]
        if not channel_id.isdecimal():
            raise invalid("channel_id", f'Value "{channel_id}" is not snowflake.')
        room, thread = self.locate(channel_id, None)
        if room is None or channel_id not in (room.id, thread):  # a user's id is no channel
            raise refuse(404, 10003, "Unknown Channel")
        if not room.has_bot:
            raise refuse(403, 50001, "Missing Access")
        return room, thread

    def _message(self, params: Json) -> Message:
        room, thread = self._channel(params)
        message = room.messages.get(params["message_id"])
        if message is None or message.private_to or message.thread != thread:
            raise refuse(404, 10008, "Unknown Message")
        return message

    # Interactions

    def _create_response(self, params: Json) -> None:
        if params["token"] not in self.interactions:
            raise refuse(404, 10062, "Unknown interaction")
        self.respond(self.interactions[params["token"]], params)

    def _create_followup(self, params: Json) -> Json:
        return self.follow_up(self._acknowledged(params), params).raw

    def _edit_response(self, params: Json) -> Json:
        interaction = self._acknowledged(params)
        if interaction.original:
            return self.edit(interaction.original, params).raw
        if interaction.response and interaction.response["type"] == DEFER_POST:
            return self.follow_up(interaction, params).raw
        raise refuse(404, 10008, "Unknown Message")

    def _acknowledged(self, params: Json) -> Interaction:
        interaction = self.interactions.get(params["token"])
        if interaction is None or interaction.response is None:
            raise refuse(404, 10015, "Unknown Webhook")
        return interaction
