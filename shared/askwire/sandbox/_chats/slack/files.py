"""Slack's files: the three steps of an upload, the share that follows later, and downloads."""

from __future__ import annotations

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from askwire._rules.content.files import File

from ..model import Media, Message, Room, Shown, User
from ..server import Json, Request, Response
from ..standin import media_type_of, present
from ..traffic import Call, Refused
from ..webhooks import Webhook
from .workspace import Workspace

# The methods that are not under /api/, by the first part of their path.
TRANSFERS = {"upload": "files.uploadBytes", "files-pri": "files.download"}


def refuse(error: str, **details: Any) -> Refused:
    return Refused(Response(200, {"ok": False, "error": error, **details}))


@dataclass
class _Stored:
    name: str
    size: int
    owner: User
    file: File | None = None  # once its bytes have arrived
    completed: bool = False
    shares: Json = field(default_factory=dict)


class Files(Workspace):
    def populate(self) -> None:
        super().populate()
        self._files: dict[str, _Stored] = {}
        # While this is set, uploads are not shared. `finish_scans` shares them.
        self.scanning = False
        self._unshared: list[tuple[Room, str | None, str, list[str]]] = []

    def finish_scans(self) -> None:
        """Share every completed upload, as Slack does once it has scanned them."""
        with self.changes.lock:
            self.scanning = False
            while self._unshared:
                room, thread, comment, ids = self._unshared.pop(0)
                message = Message(self, room, self.next_ts(), self.bot, thread=thread)
                raw = self._with_files(message, self.bot, ids) | {"text": comment, "upload": True}
                self.publish(message, raw, self.drawing().message(comment, []))
                self.echo_back(room, raw)

    def written(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        media: Media | None,
    ) -> Webhook:
        webhook = super().written(room, thread, user, text, reply_to, media)
        for listed in webhook.payload["event"].get("files", ()):
            file = File(listed["name"], bytes(6448), listed["mimetype"])
            self._files[listed["id"]] = _Stored(file.name, len(file.content), user, file, completed=True)
        return webhook

    def files_sent(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        files: Sequence[File],
    ) -> Webhook:
        if reply_to and not reply_to.private_to:
            thread = thread or reply_to.id
        message = Message(self, room, self.next_ts(), user, thread=thread)
        ids = [self._add(_Stored(file.name, len(file.content), user, file, completed=True)) for file in files]
        words: Json = self._typed(text) if text.strip() else {"text": ""}
        shown = self.drawing().message("", words["blocks"]) if text.strip() else Shown()
        return self._announce(
            message, self._with_files(message, user, ids) | words | {"upload": False}, shown
        )

    def transfer(self, call: Call, request: Request) -> Response:
        stored = self._files.get(call.params["file"])
        if stored is None:
            return Response(404, "Not Found")
        if call.method == "files.download":
            is_bot = request.headers.get("authorization") == f"Bearer {self.secrets['token']}"
            if not (is_bot and "files:read" in self.scopes and stored.file):
                return Response(200, "<!DOCTYPE html><title>Sign in | Slack</title>")
            return Response(200, stored.file.content, {"Content-Type": media_type_of(stored.file)})
        if len(request.body) != stored.size or stored.completed:
            return Response(400, "Bad Request")
        stored.file = File(stored.name, request.body)
        return Response(200, f"OK - {stored.size}")

    def _upload_url(self, params: Json) -> Json:
        self._need("files:write")
        if not params.get("filename") or int(params.get("length") or 0) < 1:
            raise refuse("invalid_arguments")
        id = self._add(_Stored(params["filename"], int(params["length"]), self.bot))
        return {"upload_url": f"{self.base_url}/upload/{id}", "file_id": id}

    def _complete_upload(self, params: Json) -> Json:
        self._need("files:write")
        ids = [entry["id"] for entry in params["files"]]
        uploads = [self._files.get(id) for id in ids]
        if not all(each and each.file and not each.completed for each in uploads):
            raise refuse("file_not_found")
        if "channel_id" in params:
            room = self.rooms.get(params["channel_id"])
            if room is None or not room.has_bot:
                raise refuse("channel_not_found" if room is None or room.private else "not_in_channel")
            self._unshared.append((room, params.get("thread_ts"), params.get("initial_comment") or "", ids))
            if not self.scanning:
                # The courier tells jobs apart by equality, so each gets its own object.
                self.courier.later(partial(self.finish_scans))
        for id in ids:
            self._files[id].completed = True
        return {"files": [self._file_json(id) for id in ids]}

    def _file_info(self, params: Json) -> Json:
        self._need("files:read")
        if params.get("file") not in self._files:
            raise refuse("file_not_found")
        return {"file": self._file_json(params["file"])}

    def _need(self, scope: str) -> None:
        if scope not in self.scopes:
            raise refuse("missing_scope", needed=scope, provided=",".join(self.scopes))

    def _add(self, stored: _Stored) -> str:
        id = f"F0{secrets.token_hex(5).upper()}"
        self._files[id] = stored
        return id

    def _with_files(self, message: Message, author: User, ids: list[str]) -> Json:
        """Put the files in a new message, and return its fields other than the text."""
        room = message.room
        for stored in map(self._files.__getitem__, ids):
            share = {"ts": message.id} | present(thread_ts=message.thread)
            stored.shares = {"private" if room.owner or room.private else "public": {room.id: [share]}}
            message.files += [stored.file] if stored.file else []
        return self.envelope_of(message, author) | {
            "subtype": "file_share",
            "files": [*map(self._file_json, ids)],
        }

    def _file_json(self, id: str) -> Json:
        stored, url = self._files[id], f"{self.base_url}/files-pri/{id}"
        return {
            "id": id,
            "created": int(time.time()),
            "name": stored.name,
            "title": stored.name,
            "mimetype": media_type_of(stored.file) if stored.file else "",
            "user": stored.owner.id,
            "size": stored.size,
            "mode": "hosted",
            "is_external": False,
            "url_private": url,
            "url_private_download": f"{url}/download",
            "shares": stored.shares,
        }
