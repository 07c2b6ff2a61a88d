"""What begins a turn, and where its answer goes."""

import hashlib
from typing import Annotated, Any, Literal

from askwire._rules.chats.person import Person
from askwire._rules.content.files import Attachment, InboundFile
from askwire._rules.model import Model, stored_as
from askwire._rules.parties import Party

# How many turns in all may follow from the first turn of one message. It ends loops between agents.
MAX_HOPS = 20


def derived_id(*parts: str) -> str:
    """Return an id that depends only on `parts`, so that every retry computes the same one."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:20]


class Principal(Model):
    """On whose authority a turn runs. It comes from a verified webhook, a key or a turn, never from text."""

    person: Person | None = None
    # The person's accounts.
    accounts: tuple[str, ...] = ()
    # The agent that asks, if one does.
    agent: str | None = None
    operator: bool = False
    # The chat that the person wrote in, as a target.
    origin: str | None = None
    # The length of the chain of agents' calls that led here, and the id of the turn that began it all.
    hops: int = 0
    root: str | None = None


class ToChat(Model):
    kind: Literal["chat"] = "chat"
    reply_to: str | None = None
    # The person's message, which gets a reaction while the agent works.
    message: str | None = None


class ToMail(Model):
    """To whoever wrote to the agent. If that was a question, the answer settles its ask."""

    kind: Literal["mail"] = "mail"
    to: Party
    in_reply_to: str
    ask: str | None = None


class ToRouter(Model):
    """To a router turn that waits under `key`, for a task that it delegated or for an approval."""

    kind: Literal["router"] = "router"
    conversation: str
    key: str


class ToTerminal(Model):
    kind: Literal["terminal"] = "terminal"


class Quoted(Model):
    """A registered agent's message in a chat, which a person has replied to."""

    agent: str
    message: str
    # False for talk in the message's thread that does not mention the bot. It gets no refusal.
    addressed: bool = True


class QueuedTurn(Model):
    # The same for a redelivery, so that the turn runs once.
    key: str
    how: Literal["said", "run", "handed_over", "delegated", "mailed", "resumed"]
    principal: Annotated[Principal, stored_as("starter")]
    answer_to: ToChat | ToMail | ToRouter | ToTerminal
    text: str = ""
    # None means whichever agent has the conversation.
    agent: str | None = None
    note: str | None = None
    # Set if `text` replies to a message of `agent`. It then goes to that agent's inbox, and needs no answer.
    quoted: Quoted | None = None
    choices: tuple[str, ...] = ()
    fields: dict[str, str] | None = None
    code: str | None = None
    files: tuple[Attachment, ...] = ()
    # The files that a person sent. Once the turn is admitted, each is fetched and moves to `files`.
    unfetched: tuple[InboundFile, ...] = ()
    form: dict[str, Any] | None = None
    # The turn that led to this one.
    came_from: str | None = None
    # For "resumed": the ask whose outcome it brings, and the history that the asking turn was part of.
    outcome_of: str | None = None
    history_id: Annotated[str | None, stored_as("chapter")] = None
    order: float = 0
    # A message that may have been split waits until then, in case more of it arrives.
    not_before: float = 0


class FollowUpTurn(Model):
    """The turn that an ask's outcome is to begin."""

    conversation: str
    queued: Annotated[QueuedTurn, stored_as("prompt")]
