"""One turn of a conversation, and its transitions."""

from typing import Literal, Self

from pydantic import Field

from askwire._rules.conversations.traces import Check, Trace
from askwire._rules.conversations.transcript import Line
from askwire._rules.model import Model
from askwire._rules.queued_turn import QueuedTurn


class Output(Model):
    """How a turn ended, and what is to be said."""

    status: Literal["answered", "handed_over", "refused", "failed"]
    text: str | None = None
    refused_by: str | None = None
    # What askwire adds after it, which is no part of the history.
    postscript: str | None = None
    # The agent has started an ask, and will go on when that ends.
    to_be_continued: bool = False

    @property
    def in_full(self) -> str | None:
        return "\n\n".join(filter(None, (self.text, self.postscript))) or None


class Turn(Model):
    """new ─▶ invoking ─▶ invoked ─▶ running ─▶ finished
    └────▶ routing ─────────────────────────────▲
    """

    prompt: QueuedTurn
    trace: Trace
    state: Literal["new", "invoking", "invoked", "running", "routing", "finished"] = "new"
    # What the agent gets: the prompt's text, less any command before it.
    text: str = ""
    # Whether it sees the history and adds to it.
    in_conversation: bool = False
    # When it has failed if nothing is heard, or when to try again.
    due_at: float = 0
    secret_hash: str | None = Field(default=None, repr=False)
    # Tells the agent's invocation that took the turn from a duplicate of it.
    taken_by: str | None = None
    output: Output | None = None
    attempts: int = 0
    # How many posts of the answer may have reached the chat.
    posts: int = 0

    # The router's own.
    lines: tuple[Line, ...] = ()
    awaiting: str | None = None
    hand_over: QueuedTurn | None = None

    @property
    def id(self) -> str:
        return self.trace.turn

    @property
    def agent(self) -> str | None:
        return self.trace.agent

    def tracing(self, **changes: object) -> Self:
        return self.but(trace=self.trace.but(**changes))

    def checked(self, *checks: Check) -> Self:
        return self.tracing(checks=(*self.trace.checks, *checks))

    def finished(self, output: Output, detail: str | None = None) -> Self:
        """`detail` is for the operator's trace."""
        handed_to = self.trace.handed_to if output.status == "handed_over" else None
        turn = self.tracing(status=output.status, detail=detail, handed_to=handed_to)
        return turn.but(state="finished", output=output, due_at=0, attempts=0, lines=(), awaiting=None)

    def labelled(self, label: str) -> Self:
        """Whatever a model had a hand in says so, and names the turn for the operator to trace."""
        return self.adding(f"{label} · turn {self.id}") if self.trace.model_calls else self

    def adding(self, paragraph: str | None) -> Self:
        """Say this too, after a finished turn's output."""
        if self.output is None or paragraph is None:
            return self
        postscript = "\n\n".join(filter(None, (self.output.postscript, paragraph)))
        return self.but(output=self.output.but(postscript=postscript))

    def failed(self, why: str) -> Self:
        """`why` is for the operator. The person is told where to point them."""
        who = f"Agent {self.agent}" if self.agent else "askwire"
        text = f"{who} failed, and may not have finished. The operator can look up turn {self.id}."
        return self.finished(Output(status="failed", text=text), why)
