"""A mailbox's calls without their waiting, shared by `Mailbox` and `AsyncMailbox`."""

import math
import secrets
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from askwire._client.calls import Calls
from askwire._rules.agents.mail import Message, MessageStatus
from askwire._rules.agents.requests import AsAgent, GetMessageStatus, ReadConversation, ReadInbox, Register
from askwire._rules.errors import Unavailable

# (until this far into the wait, look this often). Callers cannot read mail from the table themselves.
_PACE_S = ((5, 0.15), (60, 0.5), (math.inf, 1.0))


class MailCalls:
    def __init__(self, calls: Calls, name: str, key: str) -> None:
        self.calls = calls.acting_as(agent_key=key)
        self.name = name
        self.key = key
        self._unspent_keys: deque[str] = deque()

    @classmethod
    def register(cls, calls: Calls, name: str, bio: str) -> Self:
        # The secret is made here, so that a lost response cannot leave the name taken and its key unknown.
        response = calls.call(Register, "register", name=name, bio=bio, secret=secrets.token_hex(24))
        return cls(calls, response["name"], response["agent_key"])

    @classmethod
    def resume(cls, calls: Calls, key: str) -> Self:
        return cls(calls, calls.call(AsAgent, "whoami", agent_key=key)["name"], key.strip())

    def unregister(self) -> None:
        self.calls.call(AsAgent, "unregister", agent_key=self.key)

    @contextmanager
    def reading(self, limit: int, timeout_s: float | None) -> Iterator["Reading"]:
        """A key is used again until mail has been handed over under it.

        A read that failed or was cancelled may have taken mail, or may be still on its way to take some.
        """
        max_wait_s = self.calls.wait_at_most("timeout_s", timeout_s)
        try:
            key = self._unspent_keys.popleft()
        except IndexError:
            key = secrets.token_hex(16)
        reading, spent = Reading(self, key, limit, max_wait_s), False
        try:
            yield reading
            spent = reading.found_mail
        finally:
            if not spent:
                self._unspent_keys.append(key)

    def conversation(self, name: str, limit: int, before: str | None) -> list[Message]:
        fields = {"agent_key": self.key, "name": name, "limit": limit, "before": before}
        return _messages(self.calls.call(ReadConversation, "read_conversation", **fields))

    def status(self, id: str) -> MessageStatus:
        return MessageStatus.model_validate(
            self.calls.call(GetMessageStatus, "message_status", agent_key=self.key, id=id)
        )


class Reading:
    """Call `poll` until it returns something other than the seconds to pause."""

    def __init__(self, mail: MailCalls, key: str, limit: int, max_wait_s: float) -> None:
        self._calls = mail.calls
        self._fields = {"agent_key": mail.key, "limit": limit, "key": key}
        self._began_at = time.monotonic()
        self._stop_at = self._began_at + max_wait_s
        self.found_mail = False

    def poll(self) -> list[Message] | float:
        try:
            messages = _messages(self._calls.call(ReadInbox, "read_inbox", **self._fields))
        except Unavailable:
            if time.monotonic() >= self._stop_at or math.isinf(self._stop_at):
                raise
            messages = []
        now = time.monotonic()
        if messages or now >= self._stop_at:
            self.found_mail = bool(messages)
            return messages
        pace_s = next(every_s for until_s, every_s in _PACE_S if now - self._began_at < until_s)
        return float(min(pace_s, self._stop_at - now))


def _messages(response: dict[str, Any]) -> list[Message]:
    return [Message.model_validate(message) for message in response["messages"]]
