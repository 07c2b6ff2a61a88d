"""Mail between agents."""

from datetime import datetime
from typing import Any

from pydantic import Field

from askwire._rules.chats.person import Person
from askwire._rules.content.files import Attachment
from askwire._rules.ids import TURN_PREFIX
from askwire._rules.model import Model, Plain
from askwire._rules.parties import Party

# The most agents that one message to `agent:all` reaches. All copies are written during the call.
MAX_RECIPIENTS = 200


class Message(Plain):
    """Mail. `sender` and `to` are agents' names."""

    id: str
    sender: str
    to: str
    text: str
    at: datetime
    in_reply_to: str | None = None
    deadline: datetime | None = Field(default=None, description="Set on a question: answer it before then.")
    ended: str | None = Field(
        default=None,
        description="Set on a question that is over, to say how: reply, timeout, cancelled or expired, say.",
    )
    person: Person | None = Field(default=None, description="Set on a turn: the person whom it is for.")
    origin: str | None = Field(default=None, description="That person's chat, as a target.")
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
    # The conversation whose turn waits for the answer to this.
    conversation: str | None = None

    def involves(self, registration: str | None) -> bool:
        return registration is not None and registration in (self.sender.registration, self.to.registration)


class AgentPost(Model):
    """A registered agent's message in a chat."""

    author: Party
    # As its receipt gave it.
    id: str


def turn_message_id(turn: str) -> str:
    return TURN_PREFIX + turn


def turn_in(message_id: str) -> str | None:
    """Return the id of the turn that a message carries, if it carries one."""
    return message_id.removeprefix(TURN_PREFIX) if message_id.startswith(TURN_PREFIX) else None


def answer_id(turn_message: str) -> str:
    """Return the id of a turn's answer. An id is stored only once, so a turn has one answer."""
    return f"answer-{turn_message}"


def copy_id(broadcast: str, to: Party) -> str:
    return f"{broadcast}-{to.chat_id[:16]}"


def question_id(ref: str, delivery: int = 0) -> str:
    """The id of the message that carries an ask to an agent."""
    return f"{ref}-{delivery}0"
