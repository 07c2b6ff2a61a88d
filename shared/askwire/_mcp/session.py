"""What one server process remembers, and how its calls wait."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import ParamSpec, TypeVar

import anyio

from askwire._client.calls import Calls, Prepared
from askwire._client.mail import MailCalls
from askwire._rules.agents.mail import Message
from askwire._rules.errors import RequestError

P = ParamSpec("P")
T = TypeVar("T")

_PROGRESS_EVERY_S = 2.0
_SPARE_THREADS = 8


class Busy(Exception):
    """As many calls are being held as may be."""


class Session:
    def __init__(self, calls: Calls, *, key: str | None, hold_s: float, max_held: int) -> None:
        self.anonymous = calls
        self.hold_s = hold_s
        self.max_held = max_held
        self.held = 0
        # Held calls can never take every thread.
        self.threads = anyio.CapacityLimiter(max_held + _SPARE_THREADS)
        self.registering = anyio.Lock()
        # The stack is not reached before the first call, so that the server starts whatever its state.
        self.become(MailCalls(calls, key.partition(".")[0], key) if key else None)

    def become(self, agent: MailCalls | None) -> None:
        self.agent = agent
        # Answers that were marked read for a call which was cancelled just then.
        self.unclaimed: list[Message] = []

    @property
    def me(self) -> MailCalls:
        if self.agent is None:
            raise RequestError("This agent is not registered. Call register first.")
        return self.agent

    @property
    def calls(self) -> Calls:
        """As the agent, if there is one."""
        return self.agent.calls if self.agent else self.anonymous


class Call:
    """One call of a tool."""

    def __init__(self, session: Session, report: Callable[[float, float, str], Awaitable[None]]) -> None:
        self.session = session
        self._report = report
        self._began_at = time.monotonic()

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._began_at

    async def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Reach the stack from a thread. Once that has begun, cancelling the call waits for its end."""
        bound = partial(function, *args, **kwargs)
        return await anyio.to_thread.run_sync(bound, limiter=self.session.threads)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Take one of the places for calls that wait, before anything is sent."""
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

    async def wait(self, poll: Callable[[], T | float], *, up_to_s: float, doing: str) -> T:
        """Poll to the end, with progress reports. A call that was cancelled meanwhile never returns."""
        report_at_s = 0.0
        while isinstance(result := await self.run(poll), float):
            if report_at_s <= (elapsed_s := self.elapsed_s) < up_to_s:
                report_at_s = elapsed_s + _PROGRESS_EVERY_S
                await self._report(round(elapsed_s, 2), up_to_s, doing)
            await anyio.sleep(result)
        await anyio.lowlevel.checkpoint_if_cancelled()
        return result

    async def withdraw(self, calls: Calls, prepared: Prepared, ask_id: str) -> None:
        with anyio.CancelScope(shield=True):
            await self.run(calls.withdraw, prepared, ask_id)
