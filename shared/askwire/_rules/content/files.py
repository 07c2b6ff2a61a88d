"""Files: one to send, one that the stack holds, and one that is still on a chat platform."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import Field

from askwire._rules import limits
from askwire._rules.errors import RequestError
from askwire._rules.model import Model, Plain

UNKNOWN_TYPE = "application/octet-stream"
MEDIA_TYPE_PATTERN = r"[A-Za-z0-9][A-Za-z0-9.+_-]{0,40}/[A-Za-z0-9][A-Za-z0-9.+_-]{0,100}"

# File systems allow 255 bytes, and a download may add a number to the name.
_MAX_NAME_BYTES = 200
_MAX_SUFFIX_CHARS = 12
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@dataclass(frozen=True, init=False)
class File:
    """A file to send. Text is encoded as UTF-8, and `media_type` is guessed from the name if left out."""

    name: str
    content: bytes = field(repr=False)
    media_type: str | None

    def __init__(self, name: str, content: bytes | str, media_type: str | None = None) -> None:
        if not isinstance(content, bytes | bytearray | memoryview | str):
            raise RequestError("content: must be bytes or text. For a file on disk, use File.from_path.")
        try:
            data = content.encode() if isinstance(content, str) else bytes(content)
        except UnicodeEncodeError:
            raise RequestError("content: is not valid Unicode. Pass the file's bytes instead.") from None
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "content", data)
        object.__setattr__(self, "media_type", media_type)

    @classmethod
    def from_path(cls, path: str | Path) -> Self:
        """Read a file from disk. One that is too large to send is refused without being read."""
        path, limit = Path(path), limits.MAX_CONTENT_BYTES
        with path.open("rb") as opened:
            # A pipe or a device reports no size, so the read is limited too.
            size = path.stat().st_size
            data = opened.read(limit + 1) if size <= limit else b""
        if max(size, len(data)) > limit:
            raise RequestError(f"{path.name}: {too_large(max(size, len(data)), limit)}")
        return cls(path.name, data)


class Attachment(Plain):
    """A file that the stack holds. `download` returns its bytes."""

    id: str = Field(repr=False, description="Whoever has this can download the file.")
    name: str = Field(description="Only a name, never a path.")
    media_type: str
    size: int | None = Field(default=None, description="In bytes. Absent if it is not known yet.")


class InboundFile(Model):
    """A file in a person's message, as the webhook describes it. Its bytes are still on the platform."""

    # What the channel needs to download it. It never reaches a caller.
    handle: str = Field(repr=False)
    name: str
    media_type: str
    size: int | None = None
    # True once the stack has its own copy.
    stored: bool = False

    @classmethod
    def of(cls, handle: str, name: str | None, media_type: str | None, size: int | None) -> Self | None:
        """Describe a file with a safe name and a plain media type. None if the handle cannot be real."""
        if not re.fullmatch(r"[!-~]{1,1000}", handle):
            return None
        bare = (media_type or "").partition(";")[0].strip().lower()
        return cls(
            handle=handle,
            name=safe_name(name or ""),
            media_type=bare if re.fullmatch(MEDIA_TYPE_PATTERN, bare) else UNKNOWN_TYPE,
            size=size if size and 0 < size < 2**53 else None,
        )


def safe_name(name: str) -> str:
    """Return a name that stays inside any folder that it is joined to, and that reads as what it is."""
    last = re.split(r"[/\\]", name[-1_000:])[-1]
    shown = "".join(char for char in last if unicodedata.category(char) not in ("Cc", "Cf", "Cs"))
    name = " ".join(re.sub(r'[<>:"|?*]', "_", shown).split()).strip(". ") or "file"
    if _WINDOWS_DEVICE.match(name):
        name = f"_{name}"
    if len(name.encode()) <= _MAX_NAME_BYTES:
        return name
    suffix = "…" + Path(name).suffix[:_MAX_SUFFIX_CHARS]
    return name.encode()[: _MAX_NAME_BYTES - len(suffix.encode())].decode(errors="ignore") + suffix


def size_text(size: int) -> str:
    """Return a size as people write it, such as `12 KB`."""
    if size < 1024:
        return f"{size} byte{'s' * (size != 1)}"
    return f"{round(size / 1024)} KB" if size < 1024**2 else f"{round(size / 1024**2, 1):g} MB"


def size_over(size: int, limit: int) -> str:
    """Like `size_text`, for a size that is over a limit and must not read the same as that."""
    return f"just over {size_text(size)}" if size_text(size) == size_text(limit) else size_text(size)


def too_large(size: int, limit: int) -> str:
    return f"has {size} bytes, and the limit is {size_text(limit)} ({limit} bytes)."
