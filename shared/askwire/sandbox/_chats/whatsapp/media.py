"""WhatsApp's media: uploads, the documents that name them, and downloads."""

from __future__ import annotations

import base64
import hashlib
import secrets
from collections.abc import Sequence

from askwire._rules.content.files import File

from ..model import Message, Room, Shown, User
from ..server import Json, Response
from ..standin import media_type_of, present
from ..webhooks import Webhook, in_order
from .business import Business
from .content import MAX_BODY_CHARS, refuse

_OFFICE = "application/vnd.openxmlformats-officedocument"
# The most megabytes for each type that can be uploaded.
_MAX_MB = {
    **dict.fromkeys(("audio/aac", "audio/amr", "audio/mp4", "audio/mpeg", "audio/ogg"), 16),
    **dict.fromkeys(("video/3gpp", "video/mp4"), 16),
    **dict.fromkeys(("image/jpeg", "image/png"), 5),
    **dict.fromkeys(("text/plain", "application/pdf", "application/msword"), 100),
    **dict.fromkeys(("application/vnd.ms-excel", "application/vnd.ms-powerpoint"), 100),
    f"{_OFFICE}.wordprocessingml.document": 100,
    f"{_OFFICE}.spreadsheetml.sheet": 100,
    f"{_OFFICE}.presentationml.presentation": 100,
}


class Media(Business):
    def files_sent(
        self,
        room: Room,
        thread: str | None,
        user: User,
        text: str,
        reply_to: Message | None,
        files: Sequence[File],
    ) -> Webhook:
        """Send each file as a document of its own. The words are the caption of the first."""
        webhooks = []
        for index, file in enumerate(files):
            caption = text.strip() if index == 0 else ""
            document = self._described(self._add(file)) | present(filename=file.name, caption=caption)
            content = {"type": "document", "document": document}
            webhooks.append(self._incoming(user, content, caption, reply_to, None, files=[file]))
        return in_order(webhooks)

    def upload(self, params: Json) -> Json:
        file = params.get("file")
        if params.get("messaging_product") != "whatsapp" or not isinstance(file, File):
            raise refuse(100, "The parameters messaging_product and file are required.")
        if file.media_type not in _MAX_MB:
            raise refuse(
                100, f"Param file must be a file with one of the following types: {', '.join(_MAX_MB)}."
            )
        if not 0 < len(file.content) <= _MAX_MB[file.media_type] * 1024**2:
            raise refuse(100, "File Too Large" if file.content else "The file is empty.")
        return {"id": self._add(file)}

    def media_url(self, id: str) -> Json:
        found = {"url": f"{self.base_url}/attachments/{id}", "file_size": len(self.hosted[id].content)}
        return {"messaging_product": "whatsapp", **self._described(id), **found}

    def download(self, id: str) -> Response:
        return Response(200, self.hosted[id].content, {"Content-Type": media_type_of(self.hosted[id])})

    def draw_document(self, document: Json) -> Shown:
        if (file := self.hosted.get(document.get("id", ""))) is None:
            raise refuse(131009, "Param document['id'] is not a valid media attachment ID.")
        if len(caption := document.get("caption", "")) > MAX_BODY_CHARS:
            raise refuse(100, f"Param document['caption'] must be at most {MAX_BODY_CHARS} characters long.")
        return Shown(
            caption, files=[File(document.get("filename", "Untitled"), file.content, file.media_type)]
        )

    def _add(self, file: File) -> str:
        id = str(10**15 + secrets.randbelow(10**15))
        self.hosted[id] = file
        return id

    def _described(self, id: str) -> Json:
        digest = base64.b64encode(hashlib.sha256(self.hosted[id].content).digest()).decode()
        return {"id": id, "mime_type": media_type_of(self.hosted[id]), "sha256": digest}
