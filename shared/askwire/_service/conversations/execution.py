"""The steps of a conversation's execution, which lasts while there are turns to work through.

It has the Advance and Wait steps of an ask, and starts with Begin, which does both. Each is safe to repeat.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from askwire._rules.conversations import conversation as rules
from askwire._rules.conversations.conversation import Conversation
from askwire._service.conversations.turns import Turns
from askwire._service.execution import Execution
from askwire._service.telemetry import logger
from askwire._store.conversations import Conversations


@dataclass(kw_only=True)
class ConversationExecution(Execution[Conversation]):
    # A model call may follow this, and both must fit the function's timeout.
    work_for_s: ClassVar[float] = 60

    conversations: Conversations
    turns: Turns

    def load(self, ref: str) -> Conversation:
        return self.conversations.get(rules.id_in(ref))

    def update(self, record: Conversation, rule: Callable[[Conversation], Conversation]) -> Conversation:
        return self.conversations.update(record, rule)

    def due_at(self, record: Conversation, ref: str) -> float | None:
        return record.due_at if record.ref == ref else None

    def step(self, record: Conversation) -> Conversation:
        if record.turn is None:
            return self.update(record, lambda record: rules.take_next(record, self.clock()))
        logger.set_correlation_id(record.turn.id)
        return self.turns.step(record, record.turn)

    def close(self, ref: str) -> dict[str, Any]:
        """Do nothing. Only an execution that version 0.1.0 started has this step."""
        return {}
