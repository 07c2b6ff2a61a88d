"""Starting an ask so that it is withdrawn if the caller is interrupted."""

import asyncio
import threading
from contextlib import suppress
from typing import Self

from askwire._client.calls import Calls, Prepared
from askwire._client.waiting import Wait
from askwire._rules.asks.outcomes import Outcome, Pending
from askwire._rules.errors import AskwireError

# How long an interrupt is delayed. A withdrawal that takes longer goes on in the background.
_WAIT_S = 3


class WithdrawOnInterrupt:
    """A `with` or `async with` block in which Ctrl-C or task cancellation withdraws the ask.

    Call `start` inside the block. An ask under the caller's own idempotency key is left open, because
    other callers may be waiting for it.
    """

    def __init__(self, calls: Calls, prepared: Prepared) -> None:
        self._calls = calls
        self._prepared = prepared
        self._starting = threading.Lock()
        self._sent = False
        self._interrupted = False
        self._ask_id: str | None = None

    def start(self) -> tuple[Outcome | Pending, Wait]:
        with self._starting:
            if self._interrupted:
                # The task was cancelled before a worker thread got to this call.
                raise asyncio.CancelledError
            self._sent = True
            state, wait = self._calls.start(self._prepared)
            self._ask_id = state.id
        return state, wait

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if thread := self._begin_withdrawal(error):
            thread.join(_WAIT_S)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if thread := self._begin_withdrawal(error):
            await asyncio.to_thread(thread.join, _WAIT_S)

    def _begin_withdrawal(self, error: BaseException | None) -> threading.Thread | None:
        if not isinstance(error, KeyboardInterrupt | asyncio.CancelledError) or self._prepared.has_own_key:
            return None
        self._interrupted = True
        # A second interrupt cannot stop a thread, and Python waits for this one before it exits.
        thread = threading.Thread(target=self._withdraw, name="askwire-withdraw", daemon=False)
        thread.start()
        return thread

    def _withdraw(self) -> None:
        connection = self._calls.connection
        # The lock waits for a start call that is still running on another thread.
        with self._starting, suppress(AskwireError):
            if self._sent:
                # If the response was lost, the same request with the same idempotency key returns the id.
                ask_id = self._ask_id or connection.call(self._prepared.request.to_wire())["id"]
                connection.call({"op": "cancel", "id": ask_id}, within_s=10)
