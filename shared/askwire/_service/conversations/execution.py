"""The steps of a conversation's execution, which lasts while there are turns to work through.

It runs the same state machine as an ask does. Each step may be run again without harm.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from askwire._rules.conversations import conversation
from askwire._rules.conversations.conversation import Conversation
from askwire._service.conversations import turns
from askwire._service.entry.wiring import Services
from askwire._service.execution import Execution
from askwire._service.telemetry import logger


@dataclass(kw_only=True)
class ConversationExecution(Execution[Conversation]):
    # A model call may follow this, and both must fit the function's timeout.
    work_for_s: ClassVar[float] = 60

    services: Services

    def load(self, ref: str) -> Conversation:
        return self.services.conversations.get(ref.partition("_")[0])

    def update(self, record: Conversation, rule: Callable[[Conversation], Conversation]) -> Conversation:
        return self.services.conversations.update(record, rule)

    def due_at(self, record: Conversation, ref: str) -> float | None:
        return record.due_at if record.ref == ref else None

    def step(self, record: Conversation) -> Conversation:
        if record.turn is None:
            return self.update(record, lambda record: conversation.take_next(record, self.clock()))
        logger.set_correlation_id(record.turn.id)
        return turns.step(self.services, record, record.turn)

    def close(self, ref: str) -> dict[str, Any]:
        return {}


def run(services: Services, event: dict[str, Any]) -> dict[str, Any] | None:
    return ConversationExecution(
        scheduler=services.conversation_scheduler, clock=services.clock, services=services
    ).run(event)
