"""The state of one server process, and of one tool call."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

import anyio

from askwire import AsyncClient, AsyncMailbox, Message, RequestError
from askwire._client.embedding import unchecked_mailbox

_PROGRESS_EVERY_S = 2.0


class Busy(Exception):
    """The limit on waiting calls has been reached."""


class Session:
    def __init__(self, client: AsyncClient, *, agent_key: str | None, hold_s: float, max_held: int) -> None:
        self.anonymous = client
        self.hold_s = hold_s
        self.max_held = max_held
        self.held = 0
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

    @contextmanager
    def held(self) -> Iterator[None]:
        """Count this as a waiting call, or raise `Busy`. Enter it before anything is sent."""
        session = self.session
        if session.held >= session.max_held:
            raise Busy(
                f"This server is at its limit of {session.max_held} waiting calls. "
                "Nothing was sent. Try again shortly."
            )
        session.held += 1
        try:
            yield
        finally:
            session.held -= 1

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
