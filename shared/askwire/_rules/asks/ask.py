"""The stored record of one ask. It is the authority: every change to an ask makes a new one of these."""

import hashlib
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from askwire._rules.asks.outcomes import Outcome, Pending, Reply, TaggedOutcome, Vote
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.chats.people import Audience
from askwire._rules.chats.policy import Policy
from askwire._rules.content.files import Attachment, InboundFile
from askwire._rules.content.folder import Folder
from askwire._rules.execution import ExecutedRecord
from askwire._rules.forms.form import Form, Values
from askwire._rules.model import Model, stored_as, unless_empty
from askwire._rules.parties import Party
from askwire._rules.queued_turn import FollowUpTurn, Principal, ToRouter
from askwire._rules.times import moment

APPROVE, REJECT, ALLOW = "Approve", "Reject", "Allow for this run"
MAX_NOTES = 60

_UNCONFIRMED = "Delivery is unconfirmed: the platform did not say whether it posted the question."


def ref_of(ask_id: str) -> str:
    """The correlation id. Chats and logs may show it, since the ask's id cannot be worked out from it."""
    return hashlib.sha256(ask_id.encode()).hexdigest()[:20]


class Answer(Model):
    """A message that has been matched with one delivery of an ask."""

    message: Annotated[InboundMessage, stored_as("answer")]
    # When it reached the stack.
    at: float
    # True if it quotes nothing, and was matched only by its chat.
    bare: bool = False
    # The index of the delivery.
    delivery: int = 0


class Accepted(Model):
    """An answer that has won, but whose outcome waits for the sender's name or the rest of the text."""

    answer: Answer
    settle_at: float
    # The keys of the messages that have been joined to it.
    continued_by: tuple[str, ...] = ()
    # The place in the chat of the last of those.
    last_order: float = 0


class Delivery(Model):
    """The question in one chat. An ask has one delivery, and one more for each escalation.

    queued ─▶ posting ─▶ posted
       ▲         ├─────▶ unconfirmed ─▶ posted, if it is found in the chat or someone answers it
       │         │            └───────▶ queued, if it is surely absent or may be repeated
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
    # Where the search for the chat was interrupted, as its channel describes it.
    search_progress: str | None = None
    any_message: bool = False
    bots: tuple[str, ...] = ()
    attempts: int = 0
    claimed_at: float = 0
    # When the current part was first claimed, and whether any attempt at it may have been posted.
    first_claimed_at: float = 0
    in_doubt: bool = False
    # When to look for an unconfirmed post, and whether it has been posted again, marked as a repeat.
    check_at: float | None = None
    repeated: bool = unless_empty(False)
    failure: Failure | None = None
    # How many messages the question takes, and those posted so far. The last carries the buttons.
    parts: int = 0
    messages: tuple[str, ...] = ()
    # The messages that may still fail after their post, and those that have reached the person's device.
    awaited: tuple[str, ...] = unless_empty(())
    arrived: tuple[str, ...] = unless_empty(())
    order: float | None = None
    reminders: tuple[str, ...] = ()
    # Answers that came before the post call returned. They are judged when it does.
    held: Annotated[tuple[Answer, ...], stored_as("early")] = ()
    # True once anything but votes has been said in the question's thread.
    discussed: bool = unless_empty(False)
    # The `Ask.stage` that the chat shows, and the time before which an edit must not be tried.
    shown: int = 0
    edit_at: float = 0
    failed_edits: int = unless_empty(0)
    # The `Ask.version` whose values it shows, and the messages that showed older ones.
    version: int = unless_empty(0)
    outdated: tuple[str, ...] = unless_empty(())
    # How many messages have been claimed to show approved values that the closed question cannot show.
    restated: int = unless_empty(0)

    @property
    def thread(self) -> str | None:
        return self.chat.thread if self.chat else None

    @property
    def takes_bare_messages(self) -> bool:
        return self.chat is not None and (
            self.chat.direct or self.chat.thread is not None or self.any_message
        )

    @property
    def is_unidentified(self) -> bool:
        """Whether the current part may be in the chat under an id that is not known."""
        return self.state in ("posting", "unconfirmed") or (self.state == "queued" and self.in_doubt)

    @property
    def is_on_last_part(self) -> bool:
        return len(self.messages) + 1 >= self.parts

    @property
    def may_be_visible(self) -> bool:
        """False only if surely no part of the question is in the chat."""
        return bool(self.messages or self.outdated) or self.repeated or self.is_unidentified


class StoredVote(Model):
    # The key of the message or press that cast it.
    answer: str
    sender: Sender
    approved: bool
    at: float
    # What was typed, for a typed approval.
    text: str | None = None
    # For a vote typed in the question's thread: the delivery's index, and the message's order.
    place_in_thread: tuple[int, float] | None = None
    # True if it also allows the tool's later calls.
    grants: bool = unless_empty(False)


class FormEdit(Model):
    """A change that an approver has made to a form's values."""

    # The key of the message that made it.
    answer: str
    sender: Sender
    # All of the values after it.
    values: Values = Field(repr=False)


class Waiter(Model):
    """A caller's own workflow, which waits for the outcome."""

    kind: Literal["task_token", "callback_id"]
    token: str = Field(repr=False)


class Gate(Model):
    """The gate that an ask is for, with its people as the config and the caller named them."""

    name: str
    responders: tuple[str, ...]
    exclude: tuple[str, ...] = ()
    # How long the approval's record is kept.
    retention_s: int


class Tool(Model):
    """The tool whose call an ask approves."""

    name: str
    # Set if the question offers a grant: a hash of what the grant would cover.
    scope: str | None = None


class Grant(Model):
    scope: str
    # The correlation id of the approval that gave it, and that approval's votes.
    approval: str
    votes: tuple[StoredVote, ...]
    # The correlation ids of the calls that it has approved.
    uses: tuple[str, ...] = ()


class Digests(Model):
    """The SHA-256 of an approval's content. Its record keeps them after the content has expired."""

    # By label.
    fields: dict[str, str] = Field(default_factory=dict)
    code: str | None = None
    # Each file's name and digest.
    files: tuple[tuple[str, str], ...] = ()


class Redemption(Model):
    at: float
    caller: str | None = None
    # The hash of the key under which it may be repeated.
    key: str | None = None


class Quota(Model):
    """The cap on the open asks of one named caller or agent."""

    holder: str
    max_open: int


class Note(Model):
    at: float
    what: str


class Ask(ExecutedRecord):
    id: str = Field(repr=False)
    created_at: float
    deadline: float
    retention_s: int
    asked_by: str | None = None
    # The named caller that asks, as IAM or a token proved it.
    caller: str | None = None
    caller_label: str | None = None
    quota: Quota | None = None
    # The agent that asks, if one does, and whether its call waits for the answer.
    asker: Party | None = None
    blocking: bool = False
    # For an ask made in a turn: on whose authority, and which turn its outcome begins or goes to.
    principal: Annotated[Principal | None, stored_as("starter")] = None
    then: FollowUpTurn | ToRouter | None = None

    text: str = Field(repr=False)
    markdown: bool = unless_empty(False)
    choices: tuple[str, ...] = ()
    links: tuple[tuple[str, str], ...] = ()
    mentions: tuple[str, ...] = ()
    # The file that describes its fields, code and files. They are kept out of the record, which is rewritten.
    content: Attachment | None = None
    digests: Digests | None = Field(default=None, repr=False)
    accept_files: bool = unless_empty(False)
    form: Form | None = Field(default=None, repr=False)
    form_edits: tuple[FormEdit, ...] = unless_empty(())
    approval: bool = False
    quorum: int = 1
    gate: Gate | None = None
    subject: str | None = None
    tool: Tool | None = None
    # Set on the ask that shows a grant, and that revokes it when it is answered.
    grant: Grant | None = None
    # How long an approval can be redeemed. A version that drops `redemption` when it rewrites the record
    # drops this too, and the approval then cannot be redeemed at all.
    valid_for_s: float | None = None
    redemption: Redemption | None = None
    # The `stage` that the approval's record shows.
    recorded: int | None = None
    audience: Audience = Field(default_factory=Audience)
    policies: tuple[Policy, ...] = ()
    context: Any = Field(default=None, repr=False)

    deliveries: Annotated[tuple[Delivery, ...], stored_as("copies")]
    remind_every_s: float | None = None
    remind_at: float | None = None
    reminders_left: int = 0
    votes: Annotated[tuple[StoredVote, ...], stored_as("ballots")] = ()
    # The keys of messages that can no longer vote, and how often a vote has been withdrawn or changed.
    retracted: tuple[str, ...] = unless_empty(())
    vote_changes: int = unless_empty(0)

    accepted: Accepted | None = Field(default=None, repr=False)
    outcome: TaggedOutcome | None = Field(default=None, repr=False)
    ended_at: float | None = None
    # The key of the message that settled it, and the index of the delivery that was answered.
    settled_by: str | None = None
    settled_in: int | None = None
    # The files of the reply that were still only on the platform when it had to be made.
    unfetched: tuple[InboundFile, ...] = unless_empty(())

    waiters: tuple[Waiter, ...] = ()
    # A digest of the workflow task or the turn that started it, if one waits for its outcome.
    started_for: str | None = None
    # The signals of the processes that wait for this ask among many others.
    signals: tuple[str, ...] = unless_empty(())
    # True once the outcome has been passed to everyone who waits for it.
    told: bool = False
    notes: tuple[Note, ...] = ()

    @property
    def ref(self) -> str:
        return ref_of(self.id)

    @property
    def folder(self) -> Folder:
        return Folder(self.id, self.deadline + self.retention_s, self.ref)

    @property
    def ended(self) -> bool:
        return self.outcome is not None

    @property
    def decided(self) -> bool:
        """Whether it has ended, or has accepted the answer that will end it."""
        return self.ended or self.accepted is not None

    @property
    def ends_at(self) -> float:
        """When it ended, or the latest that it will."""
        return self.deadline if self.ended_at is None else min(self.ended_at, self.deadline)

    @property
    def stage(self) -> int:
        """A number that changes whenever the question should look different."""
        if self.redemption:
            return -2
        return -1 if self.ended else len(self.votes) + 2 * self.vote_changes

    @property
    def version(self) -> int:
        """How often the form's values have been changed."""
        return len(self.form_edits)

    def values_at(self, version: int) -> Values:
        """The form's values after that many changes."""
        if version:
            return self.form_edits[version - 1].values
        return self.form.defaults if self.form else {}

    @property
    def state(self) -> Outcome | Pending:
        if self.outcome is not None:
            return self.outcome
        states = {delivery.state for delivery in self.deliveries}
        detail = _UNCONFIRMED if "unconfirmed" in states and "posted" not in states else None
        return Pending(detail=detail, **self._state_fields())

    def outcome_fields(self) -> dict[str, Any]:
        """What every outcome of this ask carries."""
        votes = tuple(
            Vote(by=vote.sender.person, approved=vote.approved, at=moment(vote.at)) for vote in self.votes
        )
        return {**self._state_fields(), "votes": votes if self.approval else None}

    def _state_fields(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "deadline": moment(self.deadline),
            "gate": self.gate and self.gate.name,
            "subject": self.subject,
            "caller": self.caller,
        }

    def replied(self, answer: Answer, **fields: Any) -> Self:
        """End the ask with this answer. `fields` are the `Reply`'s that depend on the kind of question."""
        message, target = answer.message, self.deliveries[answer.delivery].target
        text = message.text or fields.get("choice") or ""
        reply = Reply(
            from_=target,
            text=text,
            by=message.sender.person,
            at=moment(answer.at),
            **self.outcome_fields(),
            **fields,
        )
        ask = self.noting(f"answered by {message.sender.id} in {target}", answer.at)
        return ask.but(settled_by=message.key, settled_in=answer.delivery).settled(reply, answer.at)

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
