"""One turn of a conversation, and all of its transitions.

    new ─▶ invoking ─▶ invoked ─▶ running ─▶ finished
     └───▶ routing ─────────────────────────────▲

Any state may go straight to `finished`. A finished turn stays current until its answer has been delivered.
Each method returns a new turn, and nothing else changes a turn's state.
"""

import hashlib
import hmac
from typing import Annotated, Literal, Self

from pydantic import Field

from askwire._rules import limits
from askwire._rules.content.files import Attachment
from askwire._rules.conversations.traces import Check, Trace
from askwire._rules.conversations.transcript import Line
from askwire._rules.model import Model, stored_as
from askwire._rules.parties import ROUTER
from askwire._rules.queued_turn import Principal, QueuedTurn, ToChat

_MAX_ATTEMPTS = 5
# How long Lambda has to run an agent that was invoked.
_BEGIN_WITHIN_S = 60
# Allows for a function that finishes in its last moment, and for clock skew.
_GRACE_S = 3
# Later messages wait behind an answer, so its retries have to end.
POST_WITHIN_S = 900
# A part of an answer that may have been lost is posted once more, marked as a repeat.
_MAX_POSTS = 2


class Output(Model):
    """How a turn ended, and its answer."""

    status: Literal["answered", "handed_over", "refused", "failed"]
    text: str | None = None
    # Set if `text` is only the beginning. The record is rewritten often, so a long answer is kept out of it.
    whole_text: Attachment | None = None
    files: tuple[Attachment, ...] = ()
    # The agents to show as buttons.
    offered: tuple[str, ...] = ()
    refused_by: str | None = None
    # What askwire adds after the text. It is not kept in the history.
    postscript: str | None = None
    # The agent has started an ask, and will continue when that ends.
    to_be_continued: bool = False

    @property
    def in_full(self) -> str | None:
        return "\n\n".join(filter(None, (self.text, self.postscript))) or None


class Turn(Model):
    queued: Annotated[QueuedTurn, stored_as("prompt")]
    trace: Trace
    state: Literal["new", "invoking", "invoked", "running", "routing", "finished"] = "new"
    # What the agent gets: the queued text, without any command before it.
    text: str = ""
    # Whether it sees the history and adds to it.
    in_conversation: bool = False
    # Whether its agent was allowed to run, and whether that agent's answers are Markdown.
    is_admitted: bool = False
    markdown: bool = False
    # When it times out, or when to retry.
    due_at: float = 0
    secret_hash: str | None = Field(default=None, repr=False)
    # Tells the invocation that took the turn from a duplicate invocation.
    taken_by: str | None = None
    output: Output | None = None
    attempts: int = 0

    # Posting the answer: the index of its current part, and how many posts of it may have reached the chat.
    part: int = 0
    posts: int = 0
    post_until: float | None = None

    # The router's transcript, the key of the result that it waits for, and the turn that it hands over to.
    lines: tuple[Line, ...] = ()
    awaiting: str | None = None
    next_turn: Annotated[QueuedTurn | None, stored_as("hand_over")] = None

    @classmethod
    def new(cls, id: str, queued: QueuedTurn, now: float) -> Self:
        """Create a turn. One that follows from no other is the root of all that follow from it."""
        principal = queued.principal.but(root=queued.principal.root or id)
        trace = Trace(turn=id, at=now, how=queued.how, came_from=queued.came_from)
        return cls(queued=queued.but(principal=principal), trace=trace, due_at=queued.not_before)

    @property
    def id(self) -> str:
        return self.trace.turn

    @property
    def agent(self) -> str | None:
        return self.trace.agent

    @property
    def principal(self) -> Principal:
        return self.queued.principal

    @property
    def working_on(self) -> str | None:
        """The person's message for which a reaction or a typing indicator is shown, if there is one."""
        to = self.queued.answer_to
        is_shown = (self.is_admitted or self.queued.how == "handed_over") and self.queued.quoted is None
        return to.message if is_shown and isinstance(to, ToChat) else None

    # --- The trace

    def tracing(self, **changes: object) -> Self:
        return self.but(trace=self.trace.but(**changes))

    def checked(self, *checks: Check) -> Self:
        return self.tracing(checks=(*self.trace.checks, *checks))

    # --- Admission, and retries

    def admitted(self, *, in_conversation: bool, markdown: bool = False) -> Self:
        state = "routing" if self.agent == ROUTER else "invoking"
        turn = self.but(is_admitted=True, in_conversation=in_conversation, markdown=markdown)
        return turn.but(state=state, attempts=0, due_at=0)

    def fetched(self, file: Attachment) -> Self:
        """Replace the first of the person's files with its copy in the bucket."""
        queued = self.queued.but(files=(*self.queued.files, file), unfetched=self.queued.unfetched[1:])
        return self.but(queued=queued, attempts=0)

    def retried_or_failed(self, why: str, now: float) -> Self:
        """Retry the current step after a pause, or fail if it has had all of its attempts."""
        if self.attempts >= _MAX_ATTEMPTS:
            return self.failed_in_askwire(why)
        return self.but(attempts=self.attempts + 1, due_at=now + 2**self.attempts)

    # --- An agent's function

    @property
    def is_ready(self) -> bool:
        """Whether its agent can be given it now: it has been admitted, and has the person's files."""
        return self.state == "invoking" and not self.queued.unfetched

    def with_secret(self, secret: str) -> Self:
        """Store the hash of a new secret, which voids the secret of any earlier invocation."""
        return self.but(secret_hash=_digest(secret))

    def has_secret(self, secret: str) -> bool:
        return hmac.compare_digest(self.secret_hash or "", _digest(secret))

    def invoked(self, now: float) -> Self:
        return self.but(state="invoked", due_at=now + _BEGIN_WITHIN_S)

    def begun(self, key: str, *, ends_at: float, killed: bool) -> Self:
        """Give the turn to the invocation with this key. Only the first invocation gets it."""
        if self.state not in ("invoking", "invoked"):
            return self
        if killed:
            return self.failed("its kill switch was thrown before it ran")
        return self.but(state="running", taken_by=key, due_at=ends_at + _GRACE_S)

    def returned(self, output: Output | None, *, cost_usd: float, killed: bool, cause: str = "error") -> Self:
        """Finish with what the function returned. `output` is None if it failed, for this `cause`."""
        turn = self.tracing(cost_usd=self.trace.cost_usd + cost_usd)
        if output is None and cause == "askwire":
            return turn.failed_in_askwire("a call from the agent to the stack did not get through")
        if output is None and cause == "answer":
            limit = f"{limits.MAX_ANSWER_CHARS:,} characters, and {limits.MAX_FILES} files of 4 MB in all"
            return turn.failed(f"its answer was invalid or over the limit ({limit}), as its own log says")
        if output is None:
            return turn.failed("its function raised an error, which its own log has")
        return turn.failed("its kill switch was thrown while it ran") if killed else turn.finished(output)

    def timed_out(self) -> Self:
        never_began = self.state == "invoked"
        return self.failed("its function never took the turn" if never_began else "it ran out of time")

    # --- A registered agent

    def mailed(self, deadline: float) -> Self:
        """Wait for the agent to answer the mail that holds this turn."""
        return self.but(state="running", due_at=deadline + _GRACE_S)

    @property
    def awaits_mail(self) -> bool:
        """Whether a reply would count. One can come before `mailed` has been stored."""
        return self.state in ("invoking", "running") and self.secret_hash is None

    # --- The router

    def with_model_line(self, line: Line) -> Self:
        return self.but(lines=(*self.lines, line))

    def waiting_for(self, key: str, *, until: float) -> Self:
        """Wait for a delegated task or an approval."""
        return self.but(awaiting=key, due_at=until)

    def with_tool_result(self, line: Line) -> Self:
        return self.but(lines=(*self.lines, line), awaiting=None, due_at=0)

    def handing_over(self, next_turn: QueuedTurn, next_id: str) -> Self:
        return self.but(next_turn=next_turn).tracing(handed_to=next_id)

    # --- Finishing

    def finished(self, output: Output, detail: str | None = None) -> Self:
        """Finish with this output. `detail` goes into the operator's trace."""
        handed_to = self.trace.handed_to if output.status == "handed_over" else None
        turn = self.tracing(status=output.status, detail=detail, handed_to=handed_to)
        return turn.but(state="finished", output=output, due_at=0, attempts=0, lines=(), awaiting=None)

    def failed(self, why: str) -> Self:
        """Finish as failed. The trace gets `why`, and the person gets the turn's id."""
        return self._failed(f"Agent {self.agent}" if self.agent else "askwire", why)

    def failed_in_askwire(self, why: str) -> Self:
        """Like `failed`, for a failure that is not the agent's."""
        return self._failed("askwire", f"askwire's own failure: {why}")

    def _failed(self, who: str, why: str) -> Self:
        text = f"{who} failed, and may not have finished. The operator can look up turn {self.id}."
        return self.finished(Output(status="failed", text=text), why)

    def labelled(self, label: str) -> Self:
        """Add the label and the turn's id to the output, if a model was called."""
        return self.adding(f"{label} · turn {self.id}") if self.trace.model_calls else self

    def adding(self, paragraph: str | None) -> Self:
        """Add a paragraph after a finished turn's output."""
        if self.output is None or paragraph is None:
            return self
        postscript = "\n\n".join(filter(None, (self.output.postscript, paragraph)))
        return self.but(output=self.output.but(postscript=postscript))

    # --- Posting the answer

    @property
    def may_post_part(self) -> bool:
        return self.posts < _MAX_POSTS

    def post_deadline(self, now: float) -> float:
        return self.post_until or now + POST_WITHIN_S

    def posting(self) -> Self:
        """Count a post before it is made, so that the step after a crash knows that the chat may have it."""
        return self.but(posts=self.posts + 1)

    def part_posted(self) -> Self:
        return self.but(part=self.part + 1, posts=0, attempts=0)

    def part_unconfirmed(self) -> Self:
        """Go on to the next part, although no post of this one was confirmed."""
        return self._noting("its answer may not have been posted (unconfirmed)").part_posted()

    def file_not_posted(self, reason: str) -> Self:
        return self._noting(f"a file of its answer was not posted ({reason})").part_posted()

    def posting_again(self, at: float, now: float) -> Self:
        return self.but(attempts=self.attempts + 1, due_at=at, post_until=self.post_deadline(now))

    def not_posted(self, reason: str) -> Self:
        what = "the rest of its answer" if self.part else "its answer"
        return self._noting(f"{what} was not posted ({reason})")

    def _noting(self, note: str) -> Self:
        detail = self.trace.detail or ""
        return self if note in detail else self.tracing(detail=f"{detail}; {note}" if detail else note)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
