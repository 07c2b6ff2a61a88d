"""The stored record of one ask. It is the authority: every change to an ask makes a new one of these."""

import hashlib
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from askwire._rules.asks.outcomes import Outcome, Pending, TaggedOutcome, Vote
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.chats.people import Audience
from askwire._rules.chats.policy import Policy
from askwire._rules.execution import Alarm
from askwire._rules.model import Model, Record, stored_as
from askwire._rules.parties import Party
from askwire._rules.queued_turn import FollowUpTurn, Principal, ToRouter
from askwire._rules.times import moment

APPROVE, REJECT = "Approve", "Reject"
MAX_NOTES = 60


def ref_of(ask_id: str) -> str:
    """The correlation id. Chats and logs may show it, since the ask's id cannot be worked out from it."""
    return hashlib.sha256(ask_id.encode()).hexdigest()[:20]


class HeldAnswer(Model):
    """An answer that came while the post was in flight, kept until the post's id and place are known."""

    answer: InboundMessage
    at: float
    bare: bool


class Delivery(Model):
    """The question in one chat. An ask has one, and one more for each escalation.

    queued ─▶ posting ─▶ posted
       ▲         ├─────▶ unconfirmed ─▶ posted, if an answer shows that it arrived
       └─────────┼─────▶ failed
     safe to try again

    Only the writer who moves it to `posting` may post, which is why no question appears twice.
    """

    target: str
    # `target`, with `origin` replaced by the chat that it stands for.
    route: str
    due_at: float
    state: Literal["queued", "posting", "posted", "unconfirmed", "failed"] = "queued"
    chat: Chat | None = None
    any_message: bool = False
    bots: tuple[str, ...] = ()
    attempts: int = 0
    claimed_at: float = 0
    # When the part in hand was first claimed, and whether any try at it may have been posted.
    first_claimed_at: float = 0
    in_doubt: bool = False
    failure: Failure | None = None
    # Its parts so far. The last part of a posted copy carries the buttons.
    messages: tuple[str, ...] = ()
    order: float | None = None
    reminders: tuple[str, ...] = ()
    held: Annotated[tuple[HeldAnswer, ...], stored_as("early")] = ()
    # The `Ask.stage` that the chat shows, and the time before which an edit must not be tried.
    shown: int = 0
    edit_at: float = 0

    @property
    def thread(self) -> str | None:
        return self.chat.thread if self.chat else None

    @property
    def takes_bare_messages(self) -> bool:
        return self.chat is not None and (
            self.chat.direct or self.chat.thread is not None or self.any_message
        )


class StoredVote(Model):
    answer: str
    sender: Sender
    approved: bool
    at: float


class Waiter(Model):
    """A caller's own workflow, which waits for the outcome."""

    kind: Literal["task_token", "callback_id"]
    token: str = Field(repr=False)


class Note(Model):
    at: float
    what: str


class Ask(Record):
    id: str = Field(repr=False)
    created_at: float
    deadline: float
    retention_s: int
    asked_by: str | None = None
    # The agent that asks, if one does, and whether its call waits to be handed the answer.
    asker: Party | None = None
    blocking: bool = False
    # For an ask made in a turn: on whose authority, and which turn its outcome begins or goes to.
    principal: Annotated[Principal | None, stored_as("starter")] = None
    then: FollowUpTurn | ToRouter | None = None

    text: str = Field(repr=False)
    choices: tuple[str, ...] = ()
    links: tuple[tuple[str, str], ...] = ()
    mentions: tuple[str, ...] = ()
    approval: bool = False
    quorum: int = 1
    audience: Audience = Field(default_factory=Audience)
    policies: tuple[Policy, ...] = ()
    context: Any = Field(default=None, repr=False)

    deliveries: Annotated[tuple[Delivery, ...], stored_as("copies")]
    remind_every_s: float | None = None
    remind_at: float | None = None
    reminders_left: int = 0
    votes: Annotated[tuple[StoredVote, ...], stored_as("ballots")] = ()

    outcome: TaggedOutcome | None = Field(default=None, repr=False)
    ended_at: float | None = None
    # The `Answer.key` that settled it, and the index of the copy that was answered.
    settled_by: str | None = None
    settled_in: int | None = None

    token: str | None = Field(default=None, repr=False)
    alarm: Alarm | None = None
    waiters: tuple[Waiter, ...] = ()
    told: bool = False
    notes: tuple[Note, ...] = ()

    @property
    def ref(self) -> str:
        return ref_of(self.id)

    @property
    def ended(self) -> bool:
        return self.outcome is not None

    @property
    def ends_at(self) -> float:
        """When it ended, or the latest that it will."""
        return self.deadline if self.ended_at is None else min(self.ended_at, self.deadline)

    @property
    def stage(self) -> int:
        """Changes whenever the question should look different."""
        return -1 if self.ended else len(self.votes)

    @property
    def state(self) -> Outcome | Pending:
        return Pending(id=self.id, deadline=moment(self.deadline)) if self.outcome is None else self.outcome

    def outcome_fields(self) -> dict[str, Any]:
        """What every outcome of this ask carries."""
        votes = tuple(
            Vote(by=cast.sender.person, approved=cast.approved, at=moment(cast.at)) for cast in self.votes
        )
        return {"id": self.id, "deadline": moment(self.deadline), "votes": votes if self.approval else None}

    def settled(self, outcome: Outcome, now: float) -> Self:
        deliveries = tuple(delivery.but(held=()) for delivery in self.deliveries)
        return self.but(outcome=outcome, ended_at=now, deliveries=deliveries).noting(
            f"ended: {outcome.status}", now
        )

    def with_delivery(self, index: int, **changes: Any) -> Self:
        deliveries = list(self.deliveries)
        deliveries[index] = deliveries[index].but(**changes)
        return self.but(deliveries=tuple(deliveries))

    def noting(self, what: str, now: float) -> Self:
        """Add to the timeline. A long one keeps its beginning and its end."""
        notes = (*self.notes, Note(at=round(now, 3), what=what[:300]))
        if len(notes) > MAX_NOTES:
            notes = (*notes[: MAX_NOTES // 2], *notes[-MAX_NOTES // 2 :])
        return self.but(notes=notes)
