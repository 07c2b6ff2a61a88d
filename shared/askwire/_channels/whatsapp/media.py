"""Sending and receiving files on WhatsApp."""

from typing import Any
from urllib.parse import quote

from askwire._channels import http
from askwire._channels.errors import FileTooLarge, Rejected, Transient, nothing_shown
from askwire._channels.payloads import Payload
from askwire._channels.whatsapp.api import Api
from askwire._rules import limits
from askwire._rules.content.files import Attachment, InboundFile

_OFFICE = "application/vnd.openxmlformats-officedocument"
# The types that WhatsApp takes for a document. It refuses an upload of any other type.
_DOCUMENT_TYPES = {
    *("application/pdf", "application/msword", "application/vnd.ms-excel", "application/vnd.ms-powerpoint"),
    f"{_OFFICE}.wordprocessingml.document",
    f"{_OFFICE}.spreadsheetml.sheet",
    f"{_OFFICE}.presentationml.presentation",
    *("image/jpeg", "image/png"),
}
# Only a document comes with a name. A sticker is not passed on.
_NAMES = {"document": "file", "image": "photo", "video": "video", "audio": "audio"}
_SUFFIXES = {
    "image/jpeg": ".jpg",
    "image/png": ".png",
    "video/mp4": ".mp4",
    "video/3gpp": ".3gp",
    "audio/ogg": ".ogg",
    "audio/mpeg": ".mp3",
    "audio/mp4": ".m4a",
    "audio/aac": ".aac",
}


class _Media(Payload):
    id: str
    mime_type: str = ""
    filename: str | None = None


def file_in(type: str, content: Any) -> InboundFile | None:
    """Return the file in a message's content. The webhook does not give its size."""
    if type not in _NAMES or (media := _Media.try_read(content)) is None:
        return None
    name = media.filename or _NAMES[type] + _SUFFIXES.get(media.mime_type.partition(";")[0], "")
    return InboundFile.of(media.id, name, media.mime_type, None)


def document(api: Api, phone_number_id: str, file: Attachment, data: bytes, caption: str) -> dict[str, Any]:
    """Upload a file, and return the message that sends it. As a document, an image is not recompressed."""
    # The person's app opens a document by its name, so any other type travels as text/plain.
    media_type = file.media_type if file.media_type in _DOCUMENT_TYPES else "text/plain"
    with nothing_shown():
        stored = api.upload(f"/{phone_number_id}/media", file.name, data, media_type)
    if "id" not in stored:
        raise Transient("WhatsApp's answer did not name the file.")
    content = {"id": stored["id"], "filename": file.name} | ({"caption": caption} if caption else {})
    return {"type": "document", "document": content}


def download(api: Api, file: InboundFile) -> bytes:
    found = api.call("GET", f"/{quote(file.handle, safe='')}", timeout_s=http.LOOKUP_TIMEOUT_S)
    if (size := int(found.get("file_size") or 0)) > limits.MAX_INBOUND_FILE_BYTES:
        raise FileTooLarge(size)
    if "url" not in found:
        raise Rejected("WhatsApp has no copy of the file to download.")
    return api.download(found["url"])
