"""The stored record of a conversation: what waits, the one turn in hand, and what was said.

It is one item, changed by compare-and-swap like an ask, which is what keeps turns in order and
once each. A task for an agent that is part of no chat is a conversation of one turn.
"""

import math
from collections.abc import Iterable

from pydantic import Field

from askwire._rules.conversations.traces import Trace
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.execution import ExecutedRecord
from askwire._rules.model import Model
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


class Conversation(ExecutedRecord):
    id: str
    agent: str | None = None
    # Changes when the person starts afresh.
    chapter: str = ""
    history: tuple[Remark, ...] = ()
    waiting: tuple[QueuedTurn, ...] = ()
    seen: tuple[str, ...] = ()
    turn: Turn | None = None
    # What has come back for the router's turn, by `ToRouter.key`.
    results: dict[str, Output] = Field(default_factory=dict)
    shown: tuple[Shown, ...] = ()
    # True if `askwire run` began it. The operator can continue no other, since its history is the chat's.
    from_terminal: bool = False

    # Names the execution that works through the turns. None while there is nothing to do.
    shift: str | None = None

    @property
    def ref(self) -> str:
        return f"{self.id}_{self.shift}"

    @property
    def ended(self) -> bool:
        return self.shift is None

    @property
    def due_at(self) -> float:
        """When the execution next has something to do."""
        turn = self.turn
        if turn is None or turn.awaiting in self.results:
            return -math.inf
        return turn.due_at

    @property
    def needs_starting(self) -> bool:
        return self.shift is not None and self.alarm is None

    @property
    def needs_waking(self) -> bool:
        return self.sleeps_past(self.due_at)


def stored_bytes(values: Iterable[Model]) -> int:
    return sum(len(value.model_dump_json(exclude_none=True).encode()) for value in values)


def turn_id(conversation_id: str, prompt_key: str) -> str:
    return derived_id(conversation_id, prompt_key)[:12]


def has_room(conversation: Conversation, prompt: QueuedTurn) -> bool:
    waiting = conversation.waiting
    return len(waiting) < MAX_WAITING and stored_bytes((*waiting, prompt)) <= _MAX_WAITING_BYTES


def has_seen(conversation: Conversation, prompt: QueuedTurn) -> bool:
    return turn_id(conversation.id, prompt.key) in conversation.seen


def submit(conversation: Conversation, prompt: QueuedTurn, *, shift: str) -> Conversation:
    """Queue a prompt, once. Webhooks can overtake each other, so those that wait keep the chat's order."""
    if has_seen(conversation, prompt):
        return conversation
    later = (i for i, each in enumerate(conversation.waiting) if prompt.order and each.order > prompt.order)
    place = next(later, len(conversation.waiting))
    return conversation.but(
        waiting=(*conversation.waiting[:place], prompt, *conversation.waiting[place:]),
        seen=(*conversation.seen, turn_id(conversation.id, prompt.key))[-_KEYS_REMEMBERED:],
        shift=conversation.shift or shift,
    )


def take_next(conversation: Conversation, now: float) -> Conversation:
    """Take up the next prompt, or end the shift if there is none."""
    if conversation.turn is not None or conversation.ended:
        return conversation
    if not conversation.waiting:
        return conversation.but(shift=None, token=None, alarm=None)
    prompt = conversation.waiting[0]
    trace = Trace(
        turn=turn_id(conversation.id, prompt.key), at=now, how=prompt.how, came_from=prompt.came_from
    )
    return conversation.but(
        waiting=conversation.waiting[1:], turn=Turn(prompt=prompt, trace=trace), results={}
    )


def abandoned(conversation: Conversation, *, shift: str) -> Conversation:
    """End a shift that keeps dying. Its turn fails, and is dropped if even saying so was what failed.

    The next `shift` says so, or goes on with what waits. Each uses up a turn, so they come to an end.
    """
    turn = conversation.turn
    failed = turn.failed("its execution kept dying") if turn and turn.output is None else None
    goes_on = failed or (turn and conversation.waiting)
    return conversation.but(turn=failed, shift=shift if goes_on else None, token=None, alarm=None)


def afresh(conversation: Conversation, turn: Turn) -> Conversation:
    return conversation.but(agent=None, history=(), chapter=turn.id)


def archive(conversation: Conversation, turn: Turn) -> Conversation:
    """Put a finished turn behind. After a hand-over the person's words are next, before anything later."""
    output = turn.output or Output(status="failed")
    if isinstance(turn.prompt.answer_to, ToTerminal):
        shown = Shown(turn=turn.id, agent=turn.agent, came_from=turn.trace.came_from, output=output)
        conversation = conversation.but(shown=(*conversation.shown[-2:], shown))
    if turn.hand_over and output.status == "handed_over":
        conversation = conversation.but(waiting=(turn.hand_over, *conversation.waiting))
    elif turn.in_conversation and output.status == "answered":
        said = [Remark(text=turn.text), Remark(text=output.text or "", agent=turn.agent)]
        history = [*conversation.history, *(remark for remark in said if remark.text)][-MAX_HISTORY:]
        while stored_bytes(history) > _MAX_HISTORY_BYTES:
            del history[0]
        conversation = conversation.but(history=tuple(history))
    return conversation.but(turn=None, results={})


def with_result(conversation: Conversation, key: str, output: Output) -> Conversation:
    """Keep what has come back for the router, if that turn is still in hand. The first result stands."""
    turn = conversation.turn
    if turn is None or not key.startswith(turn.id) or key in conversation.results:
        return conversation
    return conversation.but(results={**conversation.results, key: output})
