"""The files in Telegram's messages, and downloading them."""

from typing import Any

from askwire._channels import http
from askwire._channels.errors import FileTooLarge, Rejected
from askwire._channels.payloads import Payload
from askwire._channels.telegram.api import Api, TelegramRejected
from askwire._rules.content.files import InboundFile

# The name and media type of each kind of file, for those that come without. A sticker is not passed on.
_DEFAULTS = {
    # A message with an animation has the same file as its document too.
    "document": ("file", None),
    "animation": ("animation.mp4", "video/mp4"),
    "audio": ("audio.mp3", "audio/mpeg"),
    "photo": ("photo.jpg", "image/jpeg"),
    "video": ("video.mp4", "video/mp4"),
    "video_note": ("video.mp4", "video/mp4"),
    "voice": ("voice.ogg", "audio/ogg"),
}


class _File(Payload):
    file_id: str
    file_name: str | None = None
    mime_type: str | None = None
    file_size: int | None = None


def file_in(message: dict[str, Any]) -> InboundFile | None:
    """Return the file that a message holds, if it is of a kind that is passed on."""
    kind = next((kind for kind in _DEFAULTS if message.get(kind)), None)
    if kind is None or message.get("live_photo"):
        return None
    # A photo is a list of sizes, the largest last.
    file = _File.try_read(message[kind][-1] if isinstance(message[kind], list) else message[kind])
    name, media_type = _DEFAULTS[kind]
    if file is None:
        return None
    return InboundFile.of(file.file_id, file.file_name or name, file.mime_type or media_type, file.file_size)


def download(api: Api, file: InboundFile) -> bytes:
    try:
        found = api.call("getFile", timeout_s=http.LOOKUP_TIMEOUT_S, file_id=file.handle)
    except TelegramRejected as error:
        raise FileTooLarge if "file is too big" in error.description else error from None
    if not (path := found.get("file_path")):
        raise Rejected("Telegram has no copy of the file to download.")
    return api.download(path)
