"""Presses, modals and commands: all that Discord sends over HTTP."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import httpx

from askwire._rules.content.files import File

from ..modals import Modal
from ..model import Media, Message, Room, Shown, User
from ..server import Json
from ..traffic import Refused
from ..webhooks import Signature, Webhook
from . import modals
from .forms import (
    FILE_UPLOAD,
    LABEL,
    MAX_INPUT_CHARS,
    TEXT_DISPLAY,
    TEXT_INPUT,
    check_modal,
    invalid,
    refuse,
    text_input,
)
from .guild import APPLICATION_ID, EPHEMERAL, GUILD_ID, Guild, channel_json, user_json

PING, COMMAND, PRESS, SUBMIT = 1, 2, 3, 5
POST, DEFER_POST, DEFER_UPDATE, UPDATE, MODAL = 4, 5, 6, 7, 9
RESPONSES = {
    COMMAND: (POST, DEFER_POST, MODAL),
    PRESS: (POST, DEFER_POST, DEFER_UPDATE, UPDATE, MODAL),
    SUBMIT: (POST, DEFER_POST, DEFER_UPDATE, UPDATE),
}
FORM_PREFIX = "af1:"
PERMISSIONS = "2248473465835073"

logger = logging.getLogger(__name__)


@dataclass
class Interaction:
    kind: int
    room: Room
    thread: str | None
    user: User
    source: Message | None
    response: Json | None = None
    original: Message | None = None  # what `@original` names


class Interactions(Guild):
    def populate(self) -> None:
        super().populate()
        self.interactions: dict[str, Interaction] = {}  # by token

    # What people do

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
        if media:
            raise ValueError(f"Discord sends no {media} over HTTP.")
        if reply_to is None:
            return super().write(room, thread, name, text)
        return self._reply(reply_to, name, text, ())

    def write_files(
        self,
        room: Room,
        thread: str | None,
        name: str | None,
        text: str,
        reply_to: Message | None,
        files: Sequence[File],
    ) -> Webhook:
        if reply_to:
            return self._reply(reply_to, name, text, files)
        if len(files) > 1 or not text.strip():
            raise ValueError("On Discord, /ask takes a text and one file.")
        with self.changes.lock:
            return self._command(room, thread, self.speaker(room, name), text, files)

    def _reply(self, reply_to: Message, name: str | None, text: str, files: Sequence[File]) -> Webhook:
        press = reply_to.press("Reply", name, text, send=False)
        press.then = None  # so that the caller decides when the modal is submitted
        press.send()
        return self.submit(press, text, files) or press

    def written(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        media: Media | None,
    ) -> Webhook:
        return self._command(room, thread, user, text, ())

    def _command(
        self, room: Room, thread: str | None, user: User, text: str, files: Sequence[File]
    ) -> Webhook:
        attachments = {each["id"]: each for each in map(self.attachment, files)}
        options = [{"name": "text", "type": 3, "value": text.strip()}]
        options += [{"name": "file", "type": 11, "value": id} for id in attachments]
        data: Json = {"id": "1000000000000000003", "name": "ask", "type": 1, "options": options}
        data |= {"resolved": {"attachments": attachments}} if files else {}
        interaction = Interaction(COMMAND, room, thread, user, None)
        return self._webhook(interaction, data, text=text.strip(), files=files)

    def pressed(self, message: Message, seen: Json, button: Json, user: User, text: str) -> Webhook:
        interaction = Interaction(PRESS, message.room, message.thread, user, message)
        press = self._webhook(interaction, {"component_type": 2, "custom_id": button["custom_id"]}, seen)
        press.then = lambda sent: self.submit(sent, text)
        return press

    def submit(self, press: Webhook, text: str, files: Sequence[File] = ()) -> Webhook | None:
        """Fill in the modal that a press opened, if it opened one and the app would let `text` go."""
        with self.changes.lock:
            opened = self.interactions.get(press.payload["token"])
            if not (opened and opened.response and opened.response["type"] == MODAL):
                return None
            # A form with named fields stays open, for `Modal.submit`.
            if opened.response["data"]["custom_id"].startswith(FORM_PREFIX):
                return None
            modal, filled, left = opened.response["data"], [], text
            attachments = {each["id"]: each for each in map(self.attachment, files)}
            room_for = sum(_most_files(part) for part in modal["components"])
            if len(files) > room_for:
                raise ValueError(f"This modal takes {room_for} files, not {len(files)}.")
            for number, part in enumerate(modal["components"], 1):
                entry: Json = {"type": part["type"], "id": 2 * number - 1}
                if _most_files(part):
                    chosen = {"custom_id": part["component"]["custom_id"], "values": list(attachments)}
                    entry["component"] = {"type": FILE_UPLOAD, "id": 2 * number, **chosen}
                elif part["type"] != TEXT_DISPLAY:
                    field = text_input(part)
                    if len(left) > (limit := field.get("max_length", MAX_INPUT_CHARS)):
                        raise ValueError(f"This modal takes {limit} characters, not {len(left)}.")
                    if field.get("required", True) and not left.strip():
                        return None
                    value = {
                        "type": TEXT_INPUT,
                        "id": 2 * number,
                        "custom_id": field["custom_id"],
                        "value": left,
                    }
                    entry |= {"component": value} if part["type"] == LABEL else {"components": [value]}
                    left = ""
                filled.append(entry)
            submit = Interaction(SUBMIT, opened.room, opened.thread, opened.user, opened.source)
            data = {"custom_id": modal["custom_id"], "components": filled}
            data |= {"resolved": {"attachments": attachments}} if files else {}
            return self._webhook(submit, data, press.payload["message"], text, files)

    def _webhook(
        self,
        interaction: Interaction,
        data: Json,
        seen: Json | None = None,
        text: str = "",
        files: Sequence[File] = (),
    ) -> Webhook:
        room, thread, user = interaction.room, interaction.thread, interaction.user
        payload: Json = self._envelope(interaction.kind) | {
            "channel": channel_json(room, thread),
            "channel_id": thread or room.id,
            "data": data,
            "locale": "en-US",
        }
        if room.owner:
            payload |= {"context": 1, "user": user_json(user)}
        else:
            joined = {
                "joined_at": "2026-01-04T20:21:10.139000+00:00",
                "flags": 0,
                "deaf": False,
                "mute": False,
            }
            member = {
                "user": user_json(user),
                "roles": [],
                "nick": None,
                "permissions": PERMISSIONS,
                **joined,
            }
            guild = {"id": GUILD_ID, "features": [], "locale": "en-US"}
            payload |= {"context": 0, "guild_id": GUILD_ID, "guild": guild, "member": member}
        if seen:
            payload["message"] = seen
        self.interactions[payload["token"]] = interaction
        typed = None
        if text or files:  # nobody else sees what goes into a modal or a command
            typed = Message(
                self,
                room,
                payload["id"],
                user,
                thread=thread,
                reply_to=interaction.source,
                private_to=user.name,
            )
            self.publish(typed, data, Shown(text, files=list(files)))
        return Webhook(self, payload, message=typed, retried=False)

    def _envelope(self, kind: int) -> Json:
        return {
            "type": kind,
            "id": self.snowflake(),
            "token": secrets.token_urlsafe(48),
            "application_id": APPLICATION_ID,
            "app_permissions": PERMISSIONS,
            "attachment_size_limit": 10_485_760,
            "authorizing_integration_owners": {"0": GUILD_ID},
            "entitlements": [],
            "version": 1,
        }

    def deliver(self, url: str, payload: Json | bytes, signature: Signature) -> httpx.Response:
        token = None if isinstance(payload, bytes) else self._adopt(payload)
        response = super().deliver(url, payload, signature)
        if token:
            self._take(token, response)
        return response

    def _adopt(self, payload: Json) -> str | None:
        """Track an interaction that was built elsewhere, if it names a chat and a user of this world."""
        with self.changes.lock:
            try:
                room, thread = self.locate(payload["channel_id"], None)
                user = self.users_by_id[payload.get("member", payload)["user"]["id"]]
                if room is None or payload["type"] not in RESPONSES:
                    return None
                source = room.messages.get(payload.get("message", {}).get("id"))
                self.interactions[payload["token"]] = Interaction(payload["type"], room, thread, user, source)
            except (AttributeError, LookupError, TypeError):
                return None
            return str(payload["token"])

    def verify(self, url: str) -> bool:
        with self.changes.lock:
            ping = self._envelope(PING) | {"user": user_json(self.user("ana"))}
        try:
            good, bad = self.post(url, ping), self.post(url, ping, "wrong")
            is_json = "json" in good.headers.get("content-type", "")
            return (
                (good.status_code, bad.status_code) == (200, 401) and is_json and good.json()["type"] == PING
            )
        except (httpx.InvalidURL, httpx.TransportError, LookupError, TypeError, ValueError):
            return False

    # How the bot responds

    def delivered(self, webhook: Webhook) -> None:
        if webhook.response is not None:
            webhook.rejection = self._take(webhook.payload["token"], webhook.response)

    def _take(self, token: str, response: httpx.Response) -> Json | None:
        """Act on the body of a webhook's response. Returns the error, if Discord would reject it."""
        with self.changes.lock:
            interaction = self.interactions.get(token)
            if response.status_code != 200 or interaction is None or interaction.response:
                return None
            try:
                self.respond(interaction, response.json())
            except Refused as refusal:
                rejection: Json = refusal.response.body
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                rejection = invalid("data", repr(error)).response.body
            else:
                return None
        logger.warning("Discord would show 'This interaction failed': %s", rejection)
        return rejection

    def respond(self, interaction: Interaction, response: Json) -> None:
        if interaction.response:
            raise refuse(400, 40060, "Interaction has already been acknowledged.")
        kind, data = response["type"], response.get("data") or {}
        if kind not in RESPONSES[interaction.kind]:
            raise invalid("type", f"Value must be one of {RESPONSES[interaction.kind]}.")
        if kind == POST:
            interaction.original = self.follow_up(interaction, data)
        elif kind == MODAL:
            check_modal(data)
            if data["custom_id"].startswith(FORM_PREFIX):
                self._show_modal(interaction, data)
        elif kind != DEFER_POST:
            if interaction.source is None:
                raise refuse(404, 10008, "Unknown Message")
            interaction.original = (
                self.edit(interaction.source, data) if kind == UPDATE else interaction.source
            )
        interaction.response = response

    def _show_modal(self, press: Interaction, data: Json) -> None:
        def submission(modal: Modal) -> Webhook:
            with self.changes.lock:
                modal.close()
                submit = Interaction(SUBMIT, press.room, press.thread, press.user, press.source)
                filled = {"custom_id": data["custom_id"], "components": modals.submitted(modal)}
                return self._webhook(submit, filled, press.source.raw if press.source else None)

        inputs = modals.inputs_of(data)
        self.modals[press.user.name] = Modal(
            self.snowflake(), data["title"], "Submit", inputs, press.source, submission
        )
        self.changes.bump()

    def follow_up(self, interaction: Interaction, body: Json) -> Message:
        response = interaction.response or {}
        # The first message after "thinking…" takes its place, and is as private as that was.
        fills = response.get("type") == DEFER_POST and interaction.original is None
        flags = ((response.get("data") or {}) if fills else body).get("flags") or 0
        message = self.create(
            interaction.room,
            interaction.thread,
            body | {"flags": flags},
            parse=("users",),
            reply_to=interaction.source,
            private_to=interaction.user.name if flags & EPHEMERAL else None,
        )
        if fills:
            interaction.original = message
        return message


def _most_files(part: Json) -> int:
    """Return how many files a part of a modal takes."""
    field = part.get("component", {})
    return int(field.get("max_values", 1)) if field.get("type") == FILE_UPLOAD else 0
