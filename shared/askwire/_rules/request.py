"""The base class of every request, and the types of field that several features' requests share."""

import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
)

from askwire._rules import ids, limits, oversize
from askwire._rules.chats.gate_mark import has_lock
from askwire._rules.errors import RequestError
from askwire._rules.model import Input, describe


def _readable(text: str) -> str:
    if all(char.isspace() or unicodedata.category(char) == "Cf" for char in text):
        raise ValueError("is empty. Give some text.")
    if "\0" in text:
        raise ValueError("holds a NUL character, which no chat can show. Remove it.")
    return text


def check_subject(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line, with no tabs or invisible characters.")
    # A subject is shown among askwire's own lines, and could wrap so that its end looks like a gate's line.
    if has_lock(text):
        raise ValueError("holds a lock symbol, which marks a gate. Remove it.")
    return text


def limited(chars: int, *, strip: bool = False) -> StringConstraints:
    return StringConstraints(strict=True, strip_whitespace=strip, max_length=chars)


Readable = AfterValidator(_readable)
Text = Annotated[str, limited(limits.MAX_TEXT_CHARS), Readable]
Answer = Annotated[str, limited(limits.MAX_ANSWER_CHARS), Readable]
TargetText = Annotated[str, limited(limits.MAX_TARGET_CHARS, strip=True), Readable]
Key = Annotated[str, limited(limits.MAX_KEY_CHARS), Readable]
Subject = Annotated[str, limited(200, strip=True), Readable, AfterValidator(check_subject)]
AgentKey = Annotated[
    str,
    limited(200, strip=True),
    Field(description="The key that `register` returned."),
    BeforeValidator(ids.unwrap),
]
TurnSecret = Annotated[str, limited(200), Field(description="The `turn` of the event that an agent got.")]
MessageId = Annotated[
    str, limited(64, strip=True), Field(pattern=r"^[0-9A-Za-z-]+$"), BeforeValidator(ids.as_text)
]
AskId = Annotated[str, limited(64), AfterValidator(ids.ask_id), BeforeValidator(ids.as_text)]


class Request(Input):
    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        """Validate a request, or raise RequestError. Null means the same as leaving a field out."""
        data = oversize.checked(data, cls)
        try:
            return cls.model_validate({name: value for name, value in data.items() if value is not None})
        except ValidationError as error:
            raise RequestError(" ".join(_sentence(line) for line in describe(error, cls))) from None

    def to_wire(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def _sentence(line: str) -> str:
    return line if line.endswith((".", "?")) else f"{line}."
