"""The state of one server process, of one agent in it, and of one tool call."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager

import anyio

from askwire import AsyncClient, AsyncMailbox, Message, RequestError
from askwire._client.embedding import unchecked_mailbox

_PROGRESS_EVERY_S = 2.0


class Busy(Exception):
    """The limit on waiting calls has been reached."""


class HeldCalls:
    """The count of a process's waiting calls, which all of its agents share."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.count = 0

    @contextmanager
    def one(self) -> Iterator[None]:
        """Count the block as a waiting call, or raise `Busy`."""
        if self.count >= self._limit:
            raise Busy(
                f"This server is at its limit of {self._limit} waiting calls. "
                "Nothing was sent. Try again shortly."
            )
        self.count += 1
        try:
            yield
        finally:
            self.count -= 1


class Session:
    def __init__(self, client: AsyncClient, *, agent_key: str | None, hold_s: float, held: HeldCalls) -> None:
        self.anonymous = client
        self.hold_s = hold_s
        self.held = held
        self.registering = anyio.Lock()
        # The stack is not reached before the first call, so that the server starts whatever its state.
        self.become(unchecked_mailbox(client, agent_key) if agent_key else None)

    def become(self, agent: AsyncMailbox | None) -> None:
        self.agent = agent
        # Mail that was marked as read for a call that was then cancelled. The next read returns it.
        self.unclaimed: list[Message] = []

    @property
    def me(self) -> AsyncMailbox:
        if self.agent is None:
            raise RequestError("This agent is not registered. Call register first.")
        return self.agent

    @property
    def client(self) -> AsyncClient | AsyncMailbox:
        """The agent's mailbox if it is registered, and otherwise the plain client."""
        return self.agent or self.anonymous


class Call:
    """One call of a tool."""

    def __init__(self, session: Session, report: Callable[[float, float, str], Awaitable[None]]) -> None:
        self.session = session
        self._report = report
        self._began_at = time.monotonic()

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._began_at

    def held(self) -> AbstractContextManager[None]:
        """Count this as a waiting call, or raise `Busy`. Enter it before anything is sent."""
        return self.session.held.one()

    @asynccontextmanager
    async def reporting(self, doing: str, *, up_to_s: float) -> AsyncIterator[None]:
        """Send progress reports to the MCP client while the block runs."""

        async def report() -> None:
            while (elapsed_s := self.elapsed_s) < up_to_s:
                await self._report(round(elapsed_s, 2), up_to_s, doing)
                await asyncio.sleep(_PROGRESS_EVERY_S)

        # Not in a task group, which would wrap the block's errors in an ExceptionGroup.
        reports = asyncio.create_task(report())
        try:
            yield
        finally:
            reports.cancel()
