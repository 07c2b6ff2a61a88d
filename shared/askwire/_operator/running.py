"""Running a turn as the operator. It goes through the table, which callers cannot write."""

import re
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress

from botocore.exceptions import BotoCoreError, ClientError

from askwire._client.client import Client
from askwire._operator.stack import Stack
from askwire._rules import limits
from askwire._rules.conversations import conversation as rules
from askwire._rules.conversations.conversation import Conversation, Shown
from askwire._rules.conversations.turn import Output
from askwire._rules.errors import RequestError
from askwire._rules.queued_turn import Principal, QueuedTurn, ToTerminal
from askwire._store.conversations import Conversations

_POLL_S = 0.2
_NOT_OURS = (
    "--conversation: `askwire run` began no conversation with this id, or it is past its retention. "
    "A chat's conversation can be continued only in that chat."
)


class Run:
    """Creating a run queues its turn, and starts the conversation's execution."""

    def __init__(self, stack: Stack, agent: str, text: str, conversation_id: str | None) -> None:
        _check(text)
        keep_s = stack.read_config().limits.retention_days * 86_400
        self._stack = stack
        self._store = Conversations(stack.table, lambda: keep_s)
        conversation = self._find(conversation_id)
        queued = QueuedTurn(
            key=secrets.token_hex(8),
            how="run",
            principal=Principal(operator=True),
            answer_to=ToTerminal(),
            agent=agent,
            text=text,
        )
        if not rules.has_room(conversation, queued):
            raise RequestError("Several turns of this conversation are still waiting. Try again later.")
        execution = secrets.token_hex(6)
        conversation = self._store.update(
            conversation, lambda conversation: rules.submit(conversation, queued, execution=execution)
        )
        _start(stack, conversation)
        self.conversation = conversation.id
        self.turn = rules.turn_id(conversation.id, queued.key)
        self.finished = False

    def follow(self, timeout_s: float) -> Iterator[Shown]:
        """Yield the turn's output, then that of each turn that it hands over to or that its ask begins."""
        stop_at, seen = time.monotonic() + timeout_s, set[str]()
        while time.monotonic() < stop_at:
            for shown in self._store.get(self.conversation).shown:
                if shown.turn not in seen and (shown.turn == self.turn or shown.came_from in seen):
                    seen.add(shown.turn)
                    self.finished = shown.output.status != "handed_over" and not shown.output.to_be_continued
                    yield shown.but(output=self._whole(shown.output))
            if self.finished:
                return
            time.sleep(_POLL_S)

    def _whole(self, output: Output) -> Output:
        """Return the output with all of its text. A conversation holds only the beginning of a long one."""
        if output.whole_text is None:
            return output
        text = Client(self._stack.name, session=self._stack.session).download(output.whole_text).decode()
        return output.but(text=text, whole_text=None)

    def _find(self, id: str | None) -> Conversation:
        if id is None:
            return Conversation(id=secrets.token_hex(10), from_terminal=True)
        id = id.strip().lower()
        if not re.fullmatch(r"[0-9a-f]{20}", id) or not (conversation := self._store.get(id)).from_terminal:
            raise RequestError(_NOT_OURS)
        return conversation


def _start(stack: Stack, conversation: Conversation) -> None:
    """Start the execution now. The table's stream does it too, but can take minutes after a deployment."""
    # An operator who may not start executions just waits for the stream.
    with suppress(BotoCoreError, ClientError):
        if conversation.needs_starting:
            stack.scheduler("conversation").start(conversation.ref)


def _check(text: str) -> None:
    if not text.strip():
        raise RequestError("text: is empty. Say what the agent is to do.")
    if len(text) > limits.MAX_TEXT_CHARS:
        raise RequestError(f"text: is over {limits.MAX_TEXT_CHARS:,} characters. Shorten it.")
    if re.search("[\0\ud800-\udfff]", text):
        raise RequestError("text: has bytes that are not text. Give it as UTF-8.")
