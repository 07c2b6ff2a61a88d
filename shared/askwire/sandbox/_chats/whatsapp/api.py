"""The WhatsApp Cloud API."""

from __future__ import annotations

import hmac
import re
import secrets
import time

from ..model import Message, Room, Shown, User
from ..server import Json, Request, Response
from ..standin import decode_fields
from ..traffic import Call, Rate
from .business import ACCOUNT_ID, PHONE_NUMBER_ID, scoped_id, token_of, wamid
from .content import draw, refuse
from .media import Media

CODES = {400: 131009, 401: 190, 403: 10, 404: 100, 429: 130429, 503: 131016}
UNDELIVERABLE, WINDOW_CLOSED = 131026, 131047

_PATH = re.compile(r"/whatsapp/v\d+\.\d+/(?P<id>[^/]+)(?P<edge>/\w+)?")


class WhatsApp(Media):
    def read(self, request: Request) -> Call:
        path = _PATH.fullmatch(request.path)
        if download := re.fullmatch(r"/whatsapp/attachments/(\d+)", request.path):
            return Call("download", {"id": download[1]})
        if path and path["id"] in self.hosted and (request.verb, path["edge"]) == ("GET", None):
            return Call("media_url", request.params() | {"id": path["id"]})
        routes = {
            ("POST", "/media"): "media",
            ("POST", "/messages"): "messages",
            ("GET", None): "phone_number",
            ("GET", "/message_templates"): "message_templates",
        }
        method = routes.get((request.verb, path["edge"])) if path else None
        params = decode_fields(
            request.params(), ("text", "document", "interactive", "template", "reaction", "context")
        )
        return Call(method or f"{request.verb} {request.path}", params)

    @property
    def methods(self) -> tuple[str, ...]:
        return ("messages", "phone_number", "message_templates", "media", "media_url", "download")

    def perform(self, call: Call, request: Request) -> Response:
        if request.headers.get("authorization") != f"Bearer {self.secrets['token']}":
            raise refuse(190, status=401)
        if call.method == "download":
            return self.download(call.params["id"])
        proof = hmac.new(self.secrets["app_secret"].encode(), self.secrets["token"].encode(), "sha256")
        if self.requires_proof and "appsecret_proof" not in call.params:
            error = {"message": "API calls from the server require an appsecret_proof argument", "code": 100}
            return Response(400, {"error": error | {"type": "GraphMethodException"}})
        if call.params.get("appsecret_proof", proof.hexdigest()) != proof.hexdigest():
            error = {"message": "Invalid appsecret_proof provided in the API argument", "code": 100}
            return Response(400, {"error": error | {"type": "GraphMethodException"}})
        if call.method == "media_url":
            return Response(200, self.media_url(call.params["id"]))
        path = _PATH.fullmatch(request.path)
        owner = ACCOUNT_ID if call.method == "message_templates" else PHONE_NUMBER_ID
        if not path or path["id"] != owner or call.method not in self.methods:
            raise refuse(100, "Unsupported request. The object does not exist, or does not support this.")
        if call.method == "media":
            return Response(200, self.upload(call.params))
        if call.method == "message_templates":
            return Response(200, self._templates(call.params.get("name", "")))
        return Response(
            200, self._messages(call.params) if call.method == "messages" else self._phone_number()
        )

    def error(self, status: int, retry_after_s: float = 1) -> Response:
        """Return the usual error. Meta's rate limit errors do not say how long to wait."""
        return refuse(CODES.get(status, 131000), status=status).response

    def status_of(self, error: Json) -> int:
        return {190: 401, 131000: 500, 131016: 503}.get(error.get("error", {}).get("code"), 400)

    def _phone_number(self) -> Json:
        names = {"verified_name": self.bot.name, "display_phone_number": "+1 555-010-0001"}
        state = {"quality_rating": "GREEN", "platform_type": "CLOUD_API"}
        webhooks = {"webhook_configuration": {"application": self.webhook_url}} if self.webhook_url else {}
        ids = {"PHONE_NUMBER": PHONE_NUMBER_ID, "WABA": ACCOUNT_ID}
        entities = [
            {"entity_type": kind, "id": id, "can_send_message": "AVAILABLE"} for kind, id in ids.items()
        ]
        health = {"health_status": {"can_send_message": "AVAILABLE", "entities": entities}}
        return {"id": PHONE_NUMBER_ID, **names, **state, **webhooks, **health}

    def _templates(self, wanted: str) -> Json:
        found = [
            {"name": name, "language": language, "status": template.status, "category": template.category}
            for (name, language), template in self.templates.items()
            if wanted in name
        ]
        return {"data": found}

    def _messages(self, params: Json) -> Json:
        if params.get("messaging_product") != "whatsapp":
            raise refuse(100, "The parameter messaging_product is required.")
        if params.get("status") == "read":
            read = next(
                filter(None, (_message(each, params["message_id"]) for each in self.rooms.values())), None
            )
            if read and "typing_indicator" in params:
                self.show_typing(read.room)
            return {"success": True}
        if len(params.get("biz_opaque_callback_data", "")) > 512:
            raise refuse(100, "Param biz_opaque_callback_data must be at most 512 characters long.")
        user, contact = self._recipient(params)
        room = self.direct_room(user)
        if params.get("type") == "document":
            shown: Shown | None = self.draw_document(params["document"])
        else:
            shown = None if params.get("type") == "reaction" else draw(params, self.templates)
        self.throttle(Rate("all", burst=80, per_s=80))
        if self.buckets and self.buckets.take((Rate(room.id, burst=3, per_s=1 / 6),), time.monotonic()):
            raise refuse(131056)

        failure = None
        if not user.has_written and params.get("type") != "template":
            if self.refuses_at_once:
                raise refuse(WINDOW_CLOSED)
            failure = WINDOW_CLOSED
        elif user.blocks_bot:
            failure = UNDELIVERABLE
        address = contact.get("wa_id") or contact["user_id"]
        id = wamid(address, secrets.token_hex(9).upper(), from_bot=True)
        if failure is None and shown:
            quoted = _message(room, params.get("context", {}).get("message_id"))
            self.publish(Message(self, room, id, self.bot, reply_to=quoted), params, shown)
        elif failure is None:
            failure = self._react(room, params["reaction"])
        self.report(user, id, params, failure)
        return {"messaging_product": "whatsapp", "contacts": [contact], "messages": [{"id": id}]}

    def _recipient(self, params: Json) -> tuple[User, Json]:
        """`to` takes a phone number and `recipient` a business-scoped id, never the other way round."""
        given = str(params.get("to") or params.get("recipient") or "")
        if not re.fullmatch(r"[\d\s+().-]+" if params.get("to") else r"[A-Z]{2}\.[A-Za-z0-9.]{1,132}", given):
            raise refuse(131009, "The parameter to must be a phone number, or recipient a user id.")
        room = self.find(given)
        if room is None or room.owner is None:
            raise refuse(131030)
        user = room.owner
        known = {"wa_id": self.phone(user)} if params.get("to") else {"user_id": scoped_id(user)}
        return user, {"input": given, **known}

    def _react(self, room: Room, reaction: Json) -> int | None:
        message = _message(room, reaction["message_id"])
        if message is None:
            return 131009
        self.react(message, reaction["emoji"] or None)
        return None


def _message(room: Room, id: str | None) -> Message | None:
    """Find a message by its id, which may embed either the phone number or the business-scoped id."""
    if id is None or id in room.messages:
        return room.messages.get(id or "")
    try:
        token = token_of(id)
    except (LookupError, ValueError):
        return None
    return next((message for message in room.messages.values() if token_of(message.id) == token), None)
