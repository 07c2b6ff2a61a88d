"""Mail between agents."""

from datetime import datetime
from typing import Any

from pydantic import Field

from askwire._rules.content.files import Attachment
from askwire._rules.model import Model, Plain
from askwire._rules.parties import Party


class Message(Plain):
    """Mail. `sender` and `to` are agents' names."""

    id: str
    sender: str
    to: str
    text: str
    at: datetime
    in_reply_to: str | None = None
    deadline: datetime | None = Field(default=None, description="Set on a question: answer it before then.")
    choices: tuple[str, ...] | None = Field(
        default=None, description="If set, the answer must be one of these."
    )
    form: dict[str, Any] | None = Field(
        default=None, description="If set, the answer is a JSON object that fits this JSON Schema."
    )
    links: tuple[tuple[str, str], ...] | None = None
    fields: dict[str, str] | None = None
    code: str | None = Field(
        default=None, description="Code of over 8,000 characters is the first of `files`."
    )
    files: tuple[Attachment, ...] = Field(default=(), exclude_if=lambda files: not files)


class MessageStatus(Plain):
    id: str
    read: bool


class StoredMessage(Model):
    """A message as it is stored."""

    message: Message
    sender: Party
    to: Party
    # Sorts by time, and is unique.
    order: str
    # The correlation id of the ask that this is the question of, or a reminder for.
    asks: str | None = None

    def involves(self, registration: str | None) -> bool:
        return registration is not None and registration in (self.sender.registration, self.to.registration)


def question_id(ref: str, delivery: int = 0) -> str:
    """The id of the message that carries an ask to an agent."""
    return f"{ref}-{delivery}0"
