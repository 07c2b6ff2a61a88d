"""Telegram's Bot API."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable
from typing import Any

import httpx

from askwire._rules.content.files import File

from ..model import Message, Room, Shown
from ..server import Json, Request, Response
from ..standin import decode_fields, present
from ..traffic import Call, Rate
from .network import Channel, Network, chat_json, user_json
from .text import MAX_TEXT_CHARS, caption, check_markup, compose, refuse

JSON_FIELDS = (
    *("entities", "caption_entities", "reply_markup", "reply_parameters", "link_preview_options"),
    *("allowed_updates", "drop_pending_updates", "allow_sending_without_reply"),
)
ERRORS = {
    400: "Bad Request: chat not found",
    401: "Unauthorized",
    403: "Forbidden: bot was blocked by the user",
    404: "Not Found",
    502: "Bad Gateway",
    504: "Gateway Timeout",
}
MAX_UPLOAD_BYTES, MAX_DOWNLOAD_BYTES = 50 * 1024**2, 20 * 1024**2
GIFTS = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels")


class Telegram(Network):
    def read(self, request: Request) -> Call:
        if request.path.startswith("/telegram/file/"):
            return Call("download", {"file_id": request.path.rpartition("/")[2]})
        return Call(request.path.rpartition("/")[2], decode_fields(request.params(), JSON_FIELDS))

    @property
    def methods(self) -> dict[str, Callable[[Json], Any]]:
        return {
            "getMe": self._get_me,
            "getChat": self._get_chat,
            "getChatMember": self._get_chat_member,
            "getChatMemberCount": self._count_members,
            "sendMessage": self._send_message,
            "sendDocument": self._send_document,
            "getFile": self._get_file,
            "editMessageText": self._edit_text,
            "editMessageReplyMarkup": self._edit_markup,
            "deleteMessage": self._delete_message,
            "setMessageReaction": self._set_reaction,
            "sendChatAction": self._send_action,
            "answerCallbackQuery": self._answer_query,
            "setWebhook": self._set_webhook,
            "getWebhookInfo": self._webhook_info,
            "deleteWebhook": self._delete_webhook,
            "getUpdates": self._get_updates,
        }

    def perform(self, call: Call, request: Request) -> Response:
        if call.method == "download":
            is_bot = request.path.startswith(f"/telegram/file/bot{self.secrets['token']}/documents/")
            if not is_bot or (file := self.hosted.get(call.params["file_id"])) is None:
                raise refuse(404, "Not Found")
            return Response(200, file.content)
        methods = {name.lower(): method for name, method in self.methods.items()}
        path = re.fullmatch(r"/telegram/bot(\d+:[\w-]+)/\w+", request.path)
        if path and path[1] != self.secrets["token"]:
            raise refuse(401, "Unauthorized")
        if not path or call.method.lower() not in methods:
            raise refuse(404, "Not Found")
        try:
            return Response(200, {"ok": True, "result": methods[call.method.lower()](call.params)})
        except (AttributeError, LookupError, TypeError, ValueError, httpx.InvalidURL) as error:
            raise refuse(400, f"can't parse parameters: {error!r}") from error

    def error(self, status: int, retry_after_s: float = 1) -> Response:
        body = {"ok": False, "error_code": status, "description": ERRORS.get(status, "Internal Server Error")}
        if status != 429:
            return Response(status, body)
        wait_s = math.ceil(retry_after_s)
        body |= {
            "description": f"Too Many Requests: retry after {wait_s}",
            "parameters": {"retry_after": wait_s},
        }
        return Response(status, body, {"Retry-After": str(wait_s)})

    def status_of(self, error: Json) -> int:
        return int(error.get("error_code", 400))

    # Chats

    def _get_me(self, params: Json) -> Json:
        rights = {"can_join_groups": True, "can_read_all_group_messages": not self.privacy_mode}
        return user_json(self.bot) | rights | {"supports_inline_queries": False}

    def _get_chat(self, params: Json) -> Json:
        extras = {"accent_color_id": 0, "max_reaction_count": 11}
        room = self._room(params, even_if_moved=True)
        return chat_json(room) | extras | {"accepted_gift_types": dict.fromkeys(GIFTS, False)}

    def _get_chat_member(self, params: Json) -> Json:
        room, user_id = self._room(params), str(params.get("user_id"))
        user = self.bot if user_id == self.bot.id else self.users_by_id.get(user_id)
        if user is None or (room.owner and user not in (room.owner, self.bot)):
            raise refuse(400, "member not found")
        if user is self.bot and self.is_admin(room):
            rights = present(can_post_messages=isinstance(room, Channel))
            return {"user": user_json(user), "status": "administrator", **rights}
        return {"user": user_json(user), "status": "member"}

    def _count_members(self, params: Json) -> int:
        return 1 + (1 if self._room(params).owner else len(self.users))

    def _room(self, params: Json, *, even_if_moved: bool = False) -> Room:
        chat_id = str(params.get("chat_id", ""))
        if not chat_id:
            raise refuse(400, "chat_id is empty")
        room = self.rooms.get(chat_id)
        if chat_id.startswith("@"):  # only public groups can be reached by name
            public = (
                room for room in self.rooms.values() if not (room.owner or room.private or room.moved_to)
            )
            room = next((room for room in public if room.name.lower() == chat_id[1:].lower()), None)
        if room is None:
            raise refuse(400, "chat not found")
        if room.moved_to and not even_if_moved:
            raise refuse(
                400, "group chat was upgraded to a supergroup chat", migrate_to_chat_id=int(room.moved_to)
            )
        if not room.has_bot:
            raise refuse(403, "bot was kicked from the supergroup chat")
        return room

    def _writable(self, params: Json) -> Room:
        room = self._room(params)
        if room.owner and room.owner.blocks_bot:
            raise refuse(403, "bot was blocked by the user")
        if room.owner and room.owner.is_bot:
            raise refuse(403, "bots can't send messages to bots")
        if room.owner and not room.owner.has_written:
            raise refuse(403, "bot can't initiate conversation with a user")
        return room

    # Messages

    def _send_message(self, params: Json) -> Json:
        return self._post(params, self._text)

    def _send_document(self, params: Json) -> Json:
        return self._post(params, self._document)

    def _document(self, params: Json) -> Json:
        file = params.get("document")
        if isinstance(file, str):
            file = params.get(file.removeprefix("attach://")) or self.hosted.get(file)
        if not isinstance(file, File):
            raise refuse(400, "there is no document in the request")
        if not file.content:
            raise refuse(400, "file must be non-empty")
        if len(file.content) > MAX_UPLOAD_BYTES:
            raise refuse(413, "Request Entity Too Large")
        return caption(params.get("caption", ""), params.get("caption_entities") or []) | self.document(file)

    def _get_file(self, params: Json) -> Json:
        id = params.get("file_id", "")
        if id not in self.hosted:
            raise refuse(400, "invalid file_id")
        if (size := len(self.hosted[id].content)) > MAX_DOWNLOAD_BYTES:
            raise refuse(400, "file is too big")
        return {"file_id": id, "file_unique_id": id[-12:], "file_size": size, "file_path": f"documents/{id}"}

    def _post(self, params: Json, content_of: Callable[[Json], Json]) -> Json:
        room = self._writable(params)
        topic = str(params.get("message_thread_id") or "") or None
        if topic and topic not in room.topics:
            raise refuse(400, "message thread not found")
        content = content_of(params) | _keyboard(params)
        reply_to = self._quoted(room, params)
        topic = topic or (reply_to.thread if reply_to else None)
        per_chat = Rate(room.id, burst=3, per_s=1)
        per_group = () if room.owner else (Rate(room.id, burst=20, per_s=20 / 60),)
        self.throttle(Rate("all", burst=30, per_s=30), per_chat, *per_group)
        message = Message(self, room, self.next_id(room), self.bot, thread=topic, reply_to=reply_to)
        if params.get("reply_markup") and "inline_keyboard" not in params["reply_markup"]:
            self.uneditable.add(message.key)
        raw = self.envelope_of(room, message.id, self.bot, topic, reply_to) | content
        return self.publish(message, raw, self.draw(room, raw)).raw

    def _quoted(self, room: Room, params: Json) -> Message | None:
        reply = params.get("reply_parameters") or params | {"message_id": params.get("reply_to_message_id")}
        message = room.messages.get(str(reply["message_id"]))
        if reply["message_id"] and not message and not reply.get("allow_sending_without_reply"):
            raise refuse(400, "message to be replied not found")
        return message

    def _text(self, params: Json) -> Json:
        if params.get("parse_mode"):
            raise refuse(400, "can't parse entities: the sandbox takes entities, not parse_mode")
        content = compose(params.get("text", ""), params.get("entities") or [])
        if not content["text"]:
            raise refuse(400, "message text is empty")
        if len(content["text"]) > MAX_TEXT_CHARS:
            raise refuse(400, "message is too long")
        for entity in content.get("entities", []):
            if entity["type"] == "text_mention" and (user := self.users_by_id.get(str(entity["user"]["id"]))):
                entity["user"] = user_json(user)
        return content | present(link_preview_options=params.get("link_preview_options"))

    def _edit_text(self, params: Json) -> Json:
        return self._edit(params, ("text", "entities", "link_preview_options"), self._text(params))

    def _edit_markup(self, params: Json) -> Json:
        return self._edit(params, (), {})

    def _edit(self, params: Json, replaced: tuple[str, ...], content: Json) -> Json:
        room = self._writable(params)
        message = room.messages.get(str(params.get("message_id")))
        if message is None:
            raise refuse(400, "message to edit not found")
        if not message.from_bot or message.key in self.uneditable:
            raise refuse(400, "message can't be edited")
        if params.get("reply_markup") and "inline_keyboard" not in params["reply_markup"]:
            raise refuse(400, "inline keyboard expected")
        # An edit that names no keyboard removes it.
        kept = {name: value for name, value in message.raw.items() if name not in (*replaced, "reply_markup")}
        raw = kept | content | _keyboard(params)
        if raw == message.raw:
            raise refuse(
                400,
                "message is not modified: specified new message content and reply markup are exactly "
                "the same as a current content and reply markup of the message",
            )
        self.throttle(Rate("all", burst=30, per_s=30))
        message.show(raw | {"edit_date": int(time.time())}, self.draw(room, raw))
        return message.raw

    def _delete_message(self, params: Json) -> bool:
        message = self._room(params).messages.get(str(params.get("message_id")))
        if message is None or message.deleted:
            raise refuse(400, "message to delete not found")
        self.remove(message)
        return True

    def _set_reaction(self, params: Json) -> bool:
        message = self._writable(params).messages.get(str(params.get("message_id")))
        if message is None or message.deleted:
            raise refuse(400, "message to react not found")
        self.react(message, next((each["emoji"] for each in params.get("reaction") or ()), None))
        return True

    def _send_action(self, params: Json) -> bool:
        self.show_typing(self._writable(params))
        return True

    def _answer_query(self, params: Json) -> bool:
        query_id, text = str(params.get("callback_query_id")), params.get("text", "")
        if query_id not in self.queries:
            raise refuse(400, "query is too old and response timeout expired or query ID is invalid")
        if len(text) > 200:
            raise refuse(400, "MESSAGE_TOO_LONG")
        pressed, user = self.queries.pop(query_id)
        if text and pressed and user:
            toast = Message(
                self, pressed.room, f"toast-{query_id}", self.bot, thread=pressed.thread, private_to=user.name
            )
            self.publish(toast, params, Shown(text))
        return True

    # Updates

    def _set_webhook(self, params: Json) -> bool:
        url, secret = params.get("url"), params.get("secret_token", "")
        if not url:
            return self._delete_webhook(params)
        if not url.startswith(("http://", "https://")) or not self.verify(url):
            raise refuse(400, "bad webhook: An HTTPS URL on port 80, 88, 443 or 8443 must be provided")
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,256}", secret):
            raise refuse(400, "secret token contains unallowed characters")
        self.webhook_url, self.secrets["webhook_secret"], self.last_error = url, secret, {}
        self.allowed_updates = params.get("allowed_updates", self.allowed_updates)
        waiting, self.pending = self.pending, []
        self.send_later([] if params.get("drop_pending_updates") else waiting)
        return True

    def _webhook_info(self, params: Json) -> Json:
        info = {"url": self.webhook_url or "", "has_custom_certificate": False}
        extras = present(max_connections=self.webhook_url and 40, allowed_updates=self.allowed_updates)
        return info | {"pending_update_count": len(self.pending)} | extras | self.last_error

    def _delete_webhook(self, params: Json) -> bool:
        self.webhook_url, self.last_error = None, {}
        if params.get("drop_pending_updates"):
            self.pending = []
        return True

    def _get_updates(self, params: Json) -> list[Json]:
        if self.webhook_url:
            raise refuse(
                409,
                "can't use getUpdates method while webhook is active; use deleteWebhook to delete it first",
            )
        self.allowed_updates = params.get("allowed_updates", self.allowed_updates)
        offset = int(params.get("offset") or 0)
        self.pending = (
            self.pending[offset:] if offset < 0 else [u for u in self.pending if u["update_id"] >= offset]
        )
        self.polls = this_poll = self.polls + 1
        self.changes.bump()
        timeout_s = min(float(params.get("timeout") or 0), 50)
        self.changes.lock.wait_for(lambda: self.pending or self.polls > this_poll, timeout_s)
        if self.polls > this_poll:
            raise refuse(
                409, "terminated by other getUpdates request; make sure that only one bot instance is running"
            )
        return self.pending[: int(params.get("limit") or 100)]


def _keyboard(params: Json) -> Json:
    """Check the markup, and return what is stored with the message: only an inline keyboard is."""
    markup = params.get("reply_markup") or {}
    check_markup(markup)
    return {"reply_markup": markup} if any(markup.get("inline_keyboard", [])) else {}
