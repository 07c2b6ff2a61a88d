"""Fields, code and files as a request carries them."""

import base64
import binascii
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from askwire._rules import limits
from askwire._rules.content.files import MEDIA_TYPE_PATTERN, File, safe_name, too_large
from askwire._rules.model import Input

_MAX_BASE64_CHARS = (limits.MAX_CONTENT_BYTES + 2) // 3 * 4
# JSON may take six bytes for one character. Up to this length, that still fits in a Lambda request.
_ESCAPES_FIT_CHARS = 30_000


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _from_base64(text: str) -> bytes:
    try:
        # The `base64` command breaks its output into lines.
        return base64.b64decode("".join(text.split()), validate=True)
    except (binascii.Error, ValueError):
        raise ValueError("is not valid base64.") from None


def _check_size(size: int) -> None:
    if size > limits.MAX_CONTENT_BYTES:
        raise ValueError(too_large(size, limits.MAX_CONTENT_BYTES))


class Encoded(Input):
    """UTF-8 text in base64, for text whose JSON escapes would make the request too large."""

    base64: Annotated[str, StringConstraints(strict=True, max_length=_MAX_BASE64_CHARS)] = Field(repr=False)


class OutgoingFile(Input):
    """A file. Give its content as either `text` or `base64`."""

    name: Annotated[str, StringConstraints(strict=True, max_length=1_000), AfterValidator(safe_name)]
    media_type: Annotated[str, StringConstraints(pattern=f"^{MEDIA_TYPE_PATTERN}$")] | None = None
    text: Annotated[str, StringConstraints(strict=True, max_length=limits.MAX_CONTENT_BYTES)] | None = Field(
        default=None, repr=False
    )
    # There is room for line breaks.
    base64: Annotated[str, StringConstraints(strict=True, max_length=6_000_000)] | None = Field(
        default=None, repr=False
    )

    def to_file(self) -> File:
        return File(self.name, self.text or _from_base64(self.base64 or ""), self.media_type)

    @model_validator(mode="before")
    @classmethod
    def _from_file(cls, value: Any) -> Any:
        if isinstance(value, File):
            _check_size(len(value.content))
            return {"name": value.name, "media_type": value.media_type, "base64": to_base64(value.content)}
        if not isinstance(value, Mapping | cls):
            raise ValueError('must be a File, or in JSON {"name": …, "text": …}. A path is not read.')
        return value

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if (self.text is None) == (self.base64 is None):
            raise ValueError("needs either text or base64.")
        if not (self.text or (self.base64 or "").strip()):
            raise ValueError("is empty, and chat platforms refuse an empty file. Leave it out.")
        return self


def code_from_wire(value: Any) -> Any:
    if isinstance(value, Mapping) and value.keys() == {"base64"} and isinstance(value["base64"], str):
        try:
            return _from_base64(value["base64"]).decode()
        except UnicodeDecodeError:
            raise ValueError("is not UTF-8 text. Send it as a file.") from None
    return value


def code_to_wire(code: str) -> str | dict[str, str]:
    return code if len(code) <= _ESCAPES_FIT_CHARS else {"base64": to_base64(code.encode())}


def check_total(code: str | None, files: tuple[OutgoingFile, ...]) -> None:
    """Refuse code and files that are too large together."""
    size = len((code or "").encode())
    for index, file in enumerate(files):
        try:
            size += len(file.to_file().content)
        except ValueError as error:
            raise ValueError(f"files[{index}].base64: {error}") from None
    if size > limits.MAX_CONTENT_BYTES:
        names = (
            "code and files: the content" if code and files else "files: the content" if files else "code:"
        )
        raise ValueError(f"{names} {too_large(size, limits.MAX_CONTENT_BYTES)}")


def _as_text(value: Any) -> Any:
    """Show a number or a boolean as JSON writes it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


FieldValue = Annotated[
    str,
    StringConstraints(strict=True, max_length=limits.MAX_FIELD_CHARS),
    BeforeValidator(
        _as_text,
        json_schema_input_type=Annotated[str, Field(max_length=limits.MAX_FIELD_CHARS)] | float | bool,
    ),
]
Files = Annotated[
    tuple[OutgoingFile, ...],
    Field(max_length=limits.MAX_FILES),
    BeforeValidator(lambda value: [value] if isinstance(value, File) else value),
]
