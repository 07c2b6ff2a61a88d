"""`Asking` as coroutines. Each AWS call runs briefly on a thread, and no thread is held between them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, Unpack

from askwire._client.calls import Calls, Prepared, finished
from askwire._client.invocation import LambdaContext
from askwire._client.options import AskOptions, SendOptions
from askwire._rules.agents.agent import Agent, AgentMatches, AgentPage
from askwire._rules.agents.requests import PAGE
from askwire._rules.asks.outcomes import Outcome, Pending, Receipt
from askwire._rules.errors import AskwireError

T = TypeVar("T")


class AsyncAsking:
    _calls: Calls

    async def ask(
        self, target: str, text: str, timeout_s: float | None = None, **options: Unpack[AskOptions]
    ) -> Outcome:
        fields = {"target": target, "text": text, "timeout_s": timeout_s, **options}
        return await self._ask(self._calls.prepare("ask", fields, blocking=True))

    async def approve(
        self, target: str, text: str, timeout_s: float | None = None, **options: Unpack[AskOptions]
    ) -> Outcome:
        fields = {"target": target, "text": text, "timeout_s": timeout_s, **options}
        return await self._ask(self._calls.prepare("approve", fields, blocking=True))

    async def start(
        self, target: str, text: str, timeout_s: float | None = None, **options: Unpack[AskOptions]
    ) -> Outcome | Pending:
        fields = {"target": target, "text": text, "timeout_s": timeout_s, **options}
        return (
            await asyncio.to_thread(self._calls.start, self._calls.prepare("start", fields, blocking=False))
        )[0]

    async def get(self, id: str) -> Outcome | Pending:
        return await asyncio.to_thread(self._calls.look_up, "get", id)

    async def wait(
        self, id: str, max_wait_s: float | None = None, *, lambda_context: LambdaContext | None = None
    ) -> Outcome | Pending:
        state = await run(self._calls.wait(id, max_wait_s, lambda_context).poll)
        return await asyncio.to_thread(self._calls.hand_over, state)

    async def cancel(self, id: str) -> Outcome:
        return await asyncio.to_thread(self._calls.cancel, id)

    async def send(self, target: str, text: str, **options: Unpack[SendOptions]) -> Receipt:
        request = self._calls.prepare_send({"target": target, "text": text, **options})
        return await asyncio.to_thread(self._calls.send, request)

    async def get_agent(self, name: str) -> Agent | None:
        return await asyncio.to_thread(self._calls.get_agent, name)

    async def list_agents(self, limit: int = PAGE, cursor: str | None = None) -> AgentPage:
        return await asyncio.to_thread(self._calls.list_agents, limit, cursor)

    async def search_agents(self, query: str) -> AgentMatches:
        return await asyncio.to_thread(self._calls.search_agents, query)

    async def _ask(self, prepared: Prepared) -> Outcome:
        # A thread cannot be stopped, so a start that is cancelled is finished and then withdrawn.
        starting = asyncio.ensure_future(asyncio.to_thread(self._calls.start, prepared))
        try:
            state, wait = await asyncio.shield(starting)
            if isinstance(state, Pending):
                state = await run(wait.poll)
            return finished(await asyncio.to_thread(self._calls.hand_over, state))
        except asyncio.CancelledError:
            with suppress(AskwireError):
                await asyncio.to_thread(self._calls.withdraw, prepared, (await starting)[0].id)
            raise


async def run(poll: Callable[[], T | float]) -> T:
    while isinstance(result := await asyncio.to_thread(poll), float):
        await asyncio.sleep(result)
    return result
