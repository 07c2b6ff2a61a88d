"""A request's fields, code and files, in the form in which they are stored and shown."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import Field

from askwire._rules.chats.card import Card, CodeFile
from askwire._rules.chats.gate_mark import without_locks
from askwire._rules.chats.visible import visible
from askwire._rules.content.files import Attachment, File
from askwire._rules.content.folder import Folder
from askwire._rules.content.wire import OutgoingFile
from askwire._rules.model import Model

# As much as the most messages can show. The rest is read only to be uploaded.
_BEGINNING_CHARS = 100_000
# Mail is stored in the table, so longer code reaches an agent as a file.
MAX_MAILED_CODE_CHARS = 8_000


class Code(Model):
    # These three are of the code as people see it, with its invisible characters spelled out.
    beginning: str = Field(repr=False)
    lines: int
    file: Attachment
    is_longer: bool
    # For agents, which get the characters themselves. `exact` is None if the code is too long for mail.
    exact: str | None = Field(default=None, repr=False)
    exact_file: Attachment


class Content(Model):
    """All that is needed to lay out a message. It is small, however large the code and the files are."""

    fields: tuple[tuple[str, str], ...] = Field(default=(), repr=False)
    code: Code | None = None
    files: tuple[Attachment, ...] = ()

    def on(self, card: Card) -> Card:
        """Return the card with this content, for people."""
        fields = tuple((_label(label), _shown(value)) for label, value in self.fields)
        card = card._replace(fields=fields, files=self.files)
        if (code := self.code) is None:
            return card
        return card._replace(code=code.beginning, code_file=CodeFile(code.file, code.lines, code.is_longer))

    def for_agent(self, card: Card) -> Card:
        """Return the card with this content exactly as it was given."""
        code = self.code
        as_file = (code.exact_file,) if code and code.exact is None else ()
        return card._replace(
            fields=self.fields, code=code.exact if code else None, files=(*as_file, *self.files)
        )


def prepare(
    fields: Mapping[str, str], code: str | None, files: Iterable[OutgoingFile], folder: Folder
) -> tuple[Content, dict[str, bytes]]:
    """Return the content, and the bytes of each file that it names, by id."""
    data: dict[str, bytes] = {}

    def add(file: File) -> Attachment:
        attachment = folder.describe(file)
        data[attachment.id] = file.content
        return attachment

    content = Content(fields=tuple(fields.items()), files=tuple(add(file.to_file()) for file in files))
    if code is None:
        return content, data
    # Named after its digest, so that two plans in one chat are not mistaken for each other.
    name, shown = f"code-{hashlib.sha256(code.encode()).hexdigest()[:8]}.txt", _shown(code)
    described = Code(
        beginning=shown[:_BEGINNING_CHARS],
        lines=shown.count("\n") + (not shown.endswith("\n")),
        file=add(File(name, visible(code))),
        is_longer=len(shown) > _BEGINNING_CHARS,
        exact=code if len(code) <= MAX_MAILED_CODE_CHARS else None,
        exact_file=add(File(name, code)),
    )
    return content.but(code=described), data


def mail_fields(card: Card) -> dict[str, Any]:
    """Return the fields of a `Message` that hold a card's content."""
    return {"fields": dict(card.fields) or None, "code": card.code, "files": card.files}


def _label(text: str) -> str:
    """Return a label as one line. It is shown in bold, as a gate's lines are on Slack."""
    return " ".join(without_locks(visible(text)).split())


def _shown(text: str) -> str:
    return visible(text).replace("\r\n", "\n")
