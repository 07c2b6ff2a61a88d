"""Changing a conversation from outside its execution, and starting or waking that execution."""

import secrets
from collections.abc import Callable

from askwire._aws.scheduler import Scheduler
from askwire._rules.asks.ask import Ask
from askwire._rules.conversations import conversation as rules
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.turn import Output
from askwire._rules.queued_turn import FollowUpTurn, QueuedTurn, ToRouter
from askwire._service.telemetry import best_effort
from askwire._store.conversations import Conversations


def new_execution_id() -> str:
    return secrets.token_hex(6)


class TurnQueue:
    def __init__(self, conversations: Conversations, scheduler: Scheduler) -> None:
        self._conversations = conversations
        self._scheduler = scheduler

    def change(
        self, conversation: Conversation, rule: Callable[[Conversation], Conversation]
    ) -> Conversation:
        """Apply a rule, and wake the execution. If waking fails, the recovery function does it."""
        conversation = self._conversations.update(conversation, rule)
        with best_effort("wake a conversation"):
            self.wake(conversation)
        return conversation

    def wake(self, conversation: Conversation) -> None:
        if conversation.needs_starting:
            self._scheduler.start(conversation.ref)
        elif conversation.needs_waking:
            self._scheduler.wake(conversation.token, finished=conversation.ended)

    def submit(self, conversation_id: str, queued: QueuedTurn) -> None:
        """Queue a turn. Safe to repeat."""
        conversation, execution = self._conversations.get(conversation_id), new_execution_id()
        self.change(conversation, lambda stored: rules.submit(stored, queued, execution=execution))

    def report(self, to: ToRouter, output: Output) -> None:
        """Give a result to the router's turn that waits for it."""
        conversation = self._conversations.get(to.conversation)
        self.change(conversation, lambda stored: rules.with_result(stored, to.key, output))

    def follow_up(self, ask: Ask) -> None:
        """Give an ask's outcome to the turn that follows it, or that waits for it. Safe to repeat."""
        if isinstance(ask.then, FollowUpTurn):
            self.submit(
                ask.then.conversation, ask.then.queued.but(key=f"outcome:{ask.ref}", outcome_of=ask.ref)
            )
        elif ask.then is not None:
            self.report(ask.then, Output(status="answered" if ask.state.approved else "refused"))
