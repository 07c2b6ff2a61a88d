"""The stored record of a conversation: its queued turns, its current turn, and its history.

It is one item, changed by compare-and-swap like an ask, which is what keeps turns in order and
once each. A task for an agent that is part of no chat is a conversation of one turn.
"""

import math
from collections.abc import Callable, Iterable
from typing import Annotated

from pydantic import Field

from askwire._rules.conversations.progress import ProgressLine
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.execution import ExecutedRecord
from askwire._rules.model import Model, stored_as
from askwire._rules.queued_turn import QueuedTurn, ToTerminal, derived_id

MAX_WAITING = 10
MAX_HISTORY = 20
# With the router's own limit, these keep the record inside DynamoDB's 400 KB.
_MAX_WAITING_BYTES = 48_000
_MAX_HISTORY_BYTES = 48_000
_KEYS_REMEMBERED = 200


class Remark(Model):
    """One entry of a conversation's history. `agent` is None for the person's own words."""

    text: str
    agent: str | None = None


class Shown(Model):
    """An output for `askwire run` to print."""

    turn: str
    output: Output
    agent: str | None = None
    came_from: str | None = None


class Refusals(Model):
    """How many messages got a reply in one period, although their sender could start no agent."""

    period: str
    count: int


class Conversation(ExecutedRecord):
    id: str
    agent: str | None = None
    # Changes when the person starts afresh.
    history_id: Annotated[str, stored_as("chapter")] = ""
    history: tuple[Remark, ...] = ()
    waiting: tuple[QueuedTurn, ...] = ()
    seen: tuple[str, ...] = ()
    turn: Turn | None = None
    # The current turn's status line.
    progress: ProgressLine | None = None
    # What has come back for the router's turn, by `ToRouter.key`.
    results: dict[str, Output] = Field(default_factory=dict)
    shown: tuple[Shown, ...] = ()
    # True if `askwire run` began it. The operator can continue no other, since its history is the chat's.
    from_terminal: bool = False
    refusals: Refusals | None = None
    # The Slack thread that it is in, and the person's conversation in the whole chat, which counts refusals.
    thread: str | None = None
    parent: str | None = None

    # Names the execution that works through the turns. None while there is nothing to do.
    execution: Annotated[str | None, stored_as("shift")] = None

    @property
    def ref(self) -> str:
        return f"{self.id}_{self.execution}"

    @property
    def ended(self) -> bool:
        return self.execution is None

    @property
    def due_at(self) -> float:
        """When the execution next has something to do."""
        turn = self.turn
        if turn is None or turn.awaiting in self.results:
            return -math.inf
        line = self.outdated_line
        return min(turn.due_at, line.not_before) if line else turn.due_at

    @property
    def outdated_line(self) -> ProgressLine | None:
        """The status line, if the chat has yet to show its latest text."""
        is_running = self.turn is not None and self.turn.state == "running"
        return self.progress if is_running and self.progress and self.progress.is_outdated else None

    @property
    def needs_starting(self) -> bool:
        return self.execution is not None and self.alarm is None

    @property
    def needs_waking(self) -> bool:
        return self.sleeps_past(self.due_at)


def is_ref(ref: str) -> bool:
    """Whether `ref` names a conversation's execution, and not an ask's."""
    return "_" in ref


def id_in(ref: str) -> str:
    return ref.partition("_")[0]


def stored_bytes(values: Iterable[Model]) -> int:
    return sum(len(value.model_dump_json(exclude_none=True).encode()) for value in values)


def turn_id(conversation_id: str, key: str) -> str:
    return derived_id(conversation_id, key)[:12]


def has_room(conversation: Conversation, queued: QueuedTurn) -> bool:
    waiting = conversation.waiting
    return len(waiting) < MAX_WAITING and stored_bytes((*waiting, queued)) <= _MAX_WAITING_BYTES


def has_seen(conversation: Conversation, queued: QueuedTurn) -> bool:
    return turn_id(conversation.id, queued.key) in conversation.seen


def submit(conversation: Conversation, queued: QueuedTurn, *, execution: str) -> Conversation:
    """Queue a turn once, in the chat's order, since webhooks can arrive out of order."""
    if has_seen(conversation, queued):
        return conversation
    later = (i for i, each in enumerate(conversation.waiting) if queued.order and each.order > queued.order)
    place = next(later, len(conversation.waiting))
    return conversation.but(
        waiting=(*conversation.waiting[:place], queued, *conversation.waiting[place:]),
        seen=(*conversation.seen, turn_id(conversation.id, queued.key))[-_KEYS_REMEMBERED:],
        execution=conversation.execution or execution,
    )


def submit_and_take(
    conversation: Conversation, queued: QueuedTurn, *, execution: str, now: float
) -> Conversation:
    """Queue a person's turn, and make the first in line the current one, which saves the execution a write.

    A current turn that has not been admitted yet gives way to a message that was sent before it.
    """
    turn = conversation.turn
    if turn and turn.state == "new" and 0 < queued.order < turn.queued.order:
        conversation = conversation.but(turn=None, waiting=(turn.queued, *conversation.waiting))
    return take_next(submit(conversation, queued, execution=execution), now)


def withdraw(conversation: Conversation, key: str) -> Conversation:
    """Drop the turn with this key, unless it has already been admitted."""
    turn = conversation.turn
    if turn and turn.queued.key == key:
        return conversation.but(turn=None) if turn.state == "new" else conversation
    waiting = tuple(each for each in conversation.waiting if each.key != key)
    return conversation if waiting == conversation.waiting else conversation.but(waiting=waiting)


def with_longer_turn(
    conversation: Conversation, key: str, extend: Callable[[QueuedTurn], QueuedTurn | None]
) -> Conversation | None:
    """Extend the turn with this key. None if it has been admitted already, or if `extend` returns None."""
    turn = conversation.turn
    unadmitted = (*conversation.waiting, *([turn.queued] if turn and turn.state == "new" else ()))
    if (queued := next((each for each in unadmitted if each.key == key), None)) is None:
        return None
    if (longer := extend(queued)) is None:
        return None
    if turn and turn.queued is queued:
        return conversation.but(turn=turn.but(queued=longer))
    return conversation.but(
        waiting=tuple(longer if each is queued else each for each in conversation.waiting)
    )


def with_line(
    conversation: Conversation, turn_id: str, change: Callable[[ProgressLine], ProgressLine]
) -> Conversation:
    """Change the status line, if this turn is still the current one."""
    if conversation.turn is None or conversation.turn.id != turn_id:
        return conversation
    line = change(conversation.progress or ProgressLine())
    return conversation if line == conversation.progress else conversation.but(progress=line)


def take_next(conversation: Conversation, now: float) -> Conversation:
    """Make the next queued turn the current one, or end the execution if there is none."""
    if conversation.turn is not None or conversation.ended:
        return conversation
    if not conversation.waiting:
        return conversation.but(execution=None, token=None, alarm=None)
    queued = conversation.waiting[0]
    turn = Turn.new(turn_id(conversation.id, queued.key), queued, now)
    return conversation.but(waiting=conversation.waiting[1:], turn=turn, results={}, progress=None)


def abandoned(conversation: Conversation, *, execution: str) -> Conversation:
    """End an execution that keeps dying. Its turn fails, or is dropped if it had already finished.

    A new `execution` tells the person, or runs the queued turns. Each uses up a turn, so this ends.
    """
    turn = conversation.turn
    failed = turn.failed_in_askwire("its execution kept dying") if turn and turn.output is None else None
    goes_on = failed or (turn and conversation.waiting)
    return conversation.but(turn=failed, execution=execution if goes_on else None, token=None, alarm=None)


def archive(conversation: Conversation, turn: Turn) -> Conversation:
    """Move a finished turn into the history. After a hand-over, the agent's turn is the next one."""
    output = turn.output or Output(status="failed")
    if isinstance(turn.queued.answer_to, ToTerminal):
        shown = Shown(turn=turn.id, agent=turn.agent, came_from=turn.trace.came_from, output=output)
        conversation = conversation.but(shown=(*conversation.shown[-2:], shown))
    if turn.next_turn and output.status == "handed_over":
        conversation = conversation.but(waiting=(turn.next_turn, *conversation.waiting))
    elif turn.in_conversation and output.status == "answered":
        said = [Remark(text=turn.text), Remark(text=output.text or "", agent=turn.agent)]
        history = [*conversation.history, *(remark for remark in said if remark.text)][-MAX_HISTORY:]
        while stored_bytes(history) > _MAX_HISTORY_BYTES:
            del history[0]
        conversation = conversation.but(history=tuple(history))
    return conversation.but(turn=None, results={}, progress=None)


def with_result(conversation: Conversation, key: str, output: Output) -> Conversation:
    """Store a result for the router, if its turn is still the current one. Only the first counts."""
    turn = conversation.turn
    if turn is None or not key.startswith(turn.id) or key in conversation.results:
        return conversation
    return conversation.but(results={**conversation.results, key: output})
