"""The operation that returns a stored file, a piece at a time."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictInt, StringConstraints

from askwire._rules import limits
from askwire._rules.content.files import Attachment
from askwire._rules.content.folder import ID_PATTERN
from askwire._rules.model import Plain
from askwire._rules.request import Request

# In base64, this fits in a Lambda response.
PIECE_BYTES = 4_000_000


def _id_of(file: Any) -> Any:
    return file.id if isinstance(file, Attachment) else file.strip() if isinstance(file, str) else file


class Download(Request):
    """Read a file of a reply or of mail. While the response has `next_offset`, call again with that."""

    op: Literal["download"]
    file: Annotated[
        str, StringConstraints(strict=True, max_length=64, pattern=ID_PATTERN), BeforeValidator(_id_of)
    ] = Field(description="The file's `id`.")
    offset: StrictInt = Field(default=0, ge=0, le=limits.MAX_INBOUND_FILE_BYTES)


class Piece(Plain):
    base64: str = Field(repr=False)
    size: int = Field(description="Of the whole file, in bytes.")
    next_offset: int | None = None
