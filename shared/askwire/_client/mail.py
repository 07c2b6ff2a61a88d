"""A mailbox's requests and responses, for both `Mailbox` and `AsyncMailbox`."""

import math
import os
import secrets
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from askwire._client.calls import Calls
from askwire._client.inbox_watch import InboxSignal, InboxWatch
from askwire._client.options import Duration
from askwire._client.poller import pace_s
from askwire._client.transport import is_retryable
from askwire._rules import ids
from askwire._rules.agents.agent import registration_of
from askwire._rules.agents.mail import Message, MessageStatus
from askwire._rules.agents.requests import (
    AsAgent,
    GetMessageStatus,
    ListOpenQuestions,
    ReadConversation,
    ReadInbox,
    Register,
)
from askwire._rules.asks.requests import Lookup
from askwire._rules.errors import Unavailable

# (until this far into the wait, check this often). A check reads the inbox's signal, or else the inbox.
_PACE_S = ((5, 0.15), (60, 0.5), (math.inf, 1.0))


class MailCalls:
    def __init__(self, calls: Calls, name: str, agent_key: str) -> None:
        self.calls = calls.acting_as(agent_key=agent_key)
        self.name = name
        self.agent_key = agent_key
        self.fingerprint = registration_of(agent_key)
        self.signal = InboxSignal(calls.connection, self.fingerprint)
        # Idempotency keys of reads that returned no mail, by process id so that a fork does not share them.
        self._reusable_keys: defaultdict[int, deque[str]] = defaultdict(deque)

    @classmethod
    def register(cls, calls: Calls, name: str, bio: str, key: str | None) -> Self:
        # The secret is made here, so that a lost response cannot leave the name taken and its key unknown.
        proof = {"secret": secrets.token_hex(24)} if key is None else {"agent_key": key}
        response = calls.call(Register, "register", name=name, bio=bio, **proof)
        return cls(calls, response["name"], response["agent_key"])

    @classmethod
    def resume(cls, calls: Calls, agent_key: str) -> Self:
        return cls(calls, calls.call(AsAgent, "whoami", agent_key=agent_key)["name"], ids.unwrap(agent_key))

    def unregister(self) -> None:
        self.calls.call(AsAgent, "unregister", agent_key=self.agent_key)

    @contextmanager
    def reading(self, limit: int, timeout_s: Duration | None) -> Iterator["Reading"]:
        """Read the inbox, reusing one idempotency key until the caller has received mail under it.

        A read that failed or was cancelled may have marked mail as read, or may still do so. The same key
        returns that mail again.
        """
        max_wait_s = self.calls.wait_at_most("timeout_s", timeout_s)
        reusable = self._reusable_keys[os.getpid()]
        try:
            idempotency_key = reusable.popleft()
        except IndexError:
            idempotency_key = secrets.token_hex(16)
        reading, received = Reading(self, idempotency_key, limit, max_wait_s), False
        try:
            yield reading
            received = reading.found_mail
        finally:
            if not received:
                reusable.append(idempotency_key)

    def has_unread(self) -> bool:
        response = self.calls.call(ReadInbox, "read_inbox", agent_key=self.agent_key, limit=1, peek=True)
        return bool(response["messages"])

    def read_answer(self, ask_id: str) -> Message | None:
        """Return the mail that answered this agent's ask, if any, and mark it as read."""
        response = self.calls.call(Lookup, "get", id=ask_id, agent_key=self.agent_key)
        return Message.model_validate(response["message"]) if "message" in response else None

    def open_questions(self, limit: int) -> list[Message]:
        fields = {"agent_key": self.agent_key, "limit": limit}
        return _messages(self.calls.call(ListOpenQuestions, "open_questions", **fields))

    def conversation(self, name: str, limit: int, before: str | None) -> list[Message]:
        fields = {"agent_key": self.agent_key, "name": name, "limit": limit, "before": before}
        return _messages(self.calls.call(ReadConversation, "read_conversation", **fields))

    def status(self, id: str) -> MessageStatus:
        return MessageStatus.model_validate(
            self.calls.call(GetMessageStatus, "message_status", agent_key=self.agent_key, id=id)
        )


class Reading:
    """One wait for mail. `poll` returns the mail, or the seconds to pause before calling it again."""

    def __init__(self, mail: MailCalls, idempotency_key: str, limit: int, max_wait_s: float) -> None:
        self._calls = mail.calls
        self._fields = {"agent_key": mail.agent_key, "limit": limit, "key": idempotency_key}
        self._began_at = time.monotonic()
        self._stop_at = self._began_at + max_wait_s
        self._watch = InboxWatch(mail.signal) if max_wait_s else None
        self.found_mail = False

    def poll(self) -> list[Message] | float:
        try:
            messages = (self._watch.if_changed(self._look) if self._watch else self._look()) or []
        except Unavailable as error:
            if not is_retryable(error) or time.monotonic() >= self._stop_at or math.isinf(self._stop_at):
                raise
            messages = []
        now = time.monotonic()
        if messages or now >= self._stop_at:
            self.found_mail = bool(messages)
            return messages
        return min(mail_pace_s(now - self._began_at), self._stop_at - now)

    def _look(self) -> list[Message]:
        return _messages(self._calls.call(ReadInbox, "read_inbox", **self._fields))


def mail_pace_s(waited_s: float) -> float:
    """Return the pause between two checks of an inbox, this far into a wait."""
    return pace_s(_PACE_S, waited_s)


def _messages(response: dict[str, Any]) -> list[Message]:
    return [Message.model_validate(message) for message in response["messages"]]
