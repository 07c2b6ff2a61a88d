"""The ids of stored files. Whoever holds an id may download that file, so no id can be guessed."""

import hashlib
import mimetypes
from typing import NamedTuple

from askwire._rules.content.files import UNKNOWN_TYPE, Attachment, File, InboundFile

ID_PATTERN = r"^([0-9a-f]{20}|file)-[0-9a-f]{32}$"
_NO_ASK = "file"


class Folder(NamedTuple):
    """The files of one ask, message or turn. The same file always gets the same id, so a retry is safe."""

    # Known only to those who may have the files, such as the ask's id. No file's id reveals it.
    secret: str
    keep_until: float
    # The correlation id of the ask that they expire with, if any.
    ref: str | None = None

    def describe(self, file: File) -> Attachment:
        media_type = file.media_type or _guess_type(file.name)
        return Attachment(
            id=self._id(file.content), name=file.name, media_type=media_type, size=len(file.content)
        )

    def describe_inbound(self, file: InboundFile) -> Attachment:
        id = self._id(b"inbound:" + file.handle.encode())
        return Attachment(id=id, name=file.name, media_type=file.media_type, size=file.size)

    def _id(self, data: bytes) -> str:
        digest = hashlib.sha256(self.secret.encode() + hashlib.sha256(data).digest()).hexdigest()[:32]
        return f"{self.ref or _NO_ASK}-{digest}"


def ref_in(file_id: str) -> str | None:
    prefix = file_id.partition("-")[0]
    return None if prefix == _NO_ASK else prefix


def _guess_type(name: str) -> str:
    media_type, compression = mimetypes.guess_type(name)
    return media_type if media_type and not compression else UNKNOWN_TYPE
