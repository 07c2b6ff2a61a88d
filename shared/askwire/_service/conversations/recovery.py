"""The recovery function's part in conversations."""

from askwire._rules.conversations import conversation as rules
from askwire._rules.conversations.conversation import Conversation
from askwire._service.conversations.queue import TurnQueue, new_execution_id
from askwire._service.conversations.traces import Traces
from askwire._store.conversations import Conversations


class ConversationRecovery:
    def __init__(self, conversations: Conversations, queue: TurnQueue, traces: Traces) -> None:
        self._conversations = conversations
        self._queue = queue
        self._traces = traces

    def attend_to(self, conversation_id: str) -> None:
        """Start or wake the execution, if the last writer should have and may have died first."""
        self._queue.wake(self._conversations.get(conversation_id))

    def is_unfinished(self, ref: str) -> bool:
        return self._conversations.get(rules.id_in(ref)).ref == ref

    def abandon(self, ref: str) -> None:
        """Give up on an execution that keeps dying, so that the person is told and can continue."""
        conversation, execution = self._conversations.get(rules.id_in(ref)), new_execution_id()
        if conversation.ref == ref and conversation.turn and conversation.turn.output:
            self._traces.write(conversation.turn.not_posted("its execution kept dying"))

        def rule(stored: Conversation) -> Conversation:
            return rules.abandoned(stored, execution=execution) if stored.ref == ref else stored

        self._queue.change(conversation, rule)
