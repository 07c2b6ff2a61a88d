"""The arguments that add fields, code and files to a message, and the tool that reads a file."""

import json
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from askwire._mcp.session import Call
from askwire._mcp.tool import LISTENS, NOT_AN_INSTRUCTION, Result, tool
from askwire._rules import limits
from askwire._rules.content.wire import OutgoingFile
from askwire._rules.errors import RequestError
from askwire._rules.request import Request, limited

_PAGE_CHARS = 40_000


def _parsed(value: Any) -> Any:
    """Parse a list or an object that was sent as JSON text, as some MCP clients do."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


FromJsonText = BeforeValidator(_parsed)


class WithContent(Request):
    fields: Annotated[dict[str, str | int | float | bool] | None, FromJsonText] = Field(
        default=None, description="Labelled values, shown after the text."
    )
    code: Annotated[str, limited(limits.MAX_CONTENT_BYTES)] | None = Field(
        default=None, description="A diff, plan or command, shown whole in monospace."
    )
    files: Annotated[tuple[OutgoingFile, ...] | None, FromJsonText] = None

    def content(self) -> dict[str, Any]:
        return {"fields": self.fields, "code": self.code, "files": self.files}


class WithMarkdown(WithContent):
    markdown: bool | None = Field(default=None, description="Format the text, which is Markdown.")

    def content(self) -> dict[str, Any]:
        return {"markdown": self.markdown, **super().content()}


class Position(Request):
    id: str = Field(description="From the `files` of an answer or of mail.")
    offset: int = Field(default=0, ge=0, description="The `next_offset` of the previous call.")


class Page(Result):
    text: str
    next_offset: int | None = Field(default=None, description="Set if there is more.")


@tool("Read a file", LISTENS, NOT_AN_INSTRUCTION)
async def read_attachment(call: Call, given: Position) -> Page:
    """Read a text file that came with an answer or with mail."""
    try:
        text = (await call.session.client.download(given.id)).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RequestError("This file is not UTF-8 text. `askwire download ID > FILE` saves it.") from None
    end = given.offset + _PAGE_CHARS
    return Page(text=text[given.offset : end], next_offset=end if end < len(text) else None)


TOOLS = (read_attachment,)
