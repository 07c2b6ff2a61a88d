"""`Asking` as coroutines. Each AWS call runs briefly on a thread, and no thread is held between them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, Unpack

from askwire._client.calls import Calls, Prepared, require_outcome
from askwire._client.invocation import LambdaContext
from askwire._client.options import AskOptions, Duration, SendOptions
from askwire._client.waiting import Wait
from askwire._client.withdrawal import WithdrawOnInterrupt
from askwire._rules.agents.agent import Agent, AgentMatches, AgentPage
from askwire._rules.agents.requests import PAGE
from askwire._rules.asks.outcomes import Outcome, Pending, Receipt, Reply
from askwire._rules.content.files import Attachment

T = TypeVar("T")


class AsyncAsking:
    _calls: Calls

    async def ask(
        self, target: str, text: str, timeout_s: Duration | None = None, **options: Unpack[AskOptions]
    ) -> Outcome:
        fields = {"target": target, "text": text, "timeout_s": timeout_s, **options}
        return await self._ask(self._calls.prepare("ask", fields, blocking=True))

    async def approve(
        self, target: str, text: str, timeout_s: Duration | None = None, **options: Unpack[AskOptions]
    ) -> Outcome:
        fields = {"target": target, "text": text, "timeout_s": timeout_s, **options}
        return await self._ask(self._calls.prepare("approve", fields, blocking=True))

    async def start(
        self, target: str, text: str, timeout_s: Duration | None = None, **options: Unpack[AskOptions]
    ) -> Outcome | Pending:
        fields = {"target": target, "text": text, "timeout_s": timeout_s, **options}
        async with WithdrawOnInterrupt(
            self._calls, self._calls.prepare("start", fields, blocking=False)
        ) as ask:
            return (await asyncio.to_thread(ask.start))[0]

    async def get(self, id: str) -> Outcome | Pending:
        return await asyncio.to_thread(self._calls.look_up, "get", id)

    async def wait(
        self, id: str, max_wait_s: Duration | None = None, *, lambda_context: LambdaContext | None = None
    ) -> Outcome | Pending:
        state = await _wait_until_done(self._calls.wait(id, max_wait_s, lambda_context))
        return await asyncio.to_thread(self._calls.mark_answer_read, state)

    async def cancel(self, id: str) -> Outcome:
        return await asyncio.to_thread(self._calls.cancel, id)

    async def redeem(
        self, id: str, *, gate: str | None = None, subject: str | None = None, key: str | None = None
    ) -> Reply:
        return await asyncio.to_thread(self._calls.redeem, id, gate, subject, key)

    async def send(self, target: str, text: str, **options: Unpack[SendOptions]) -> Receipt:
        request = self._calls.prepare_send({"target": target, "text": text, **options})
        return await asyncio.to_thread(self._calls.send, request)

    async def download(self, file: Attachment | str) -> bytes:
        return await asyncio.to_thread(self._calls.download, file)

    async def get_agent(self, name: str) -> Agent | None:
        return await asyncio.to_thread(self._calls.get_agent, name)

    async def list_agents(self, limit: int = PAGE, cursor: str | None = None) -> AgentPage:
        return await asyncio.to_thread(self._calls.list_agents, limit, cursor)

    async def search_agents(self, query: str) -> AgentMatches:
        return await asyncio.to_thread(self._calls.search_agents, query)

    async def _ask(self, prepared: Prepared) -> Outcome:
        async with WithdrawOnInterrupt(self._calls, prepared) as ask:
            state, wait = await asyncio.to_thread(ask.start)
            if isinstance(state, Pending):
                state = await _wait_until_done(wait)
            return require_outcome(await asyncio.to_thread(self._calls.mark_answer_read, state))


async def _wait_until_done(wait: Wait) -> Outcome | Pending:
    loop, woken = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        # The loop may have been closed with this task still pending.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(woken.set)

    with wait.woken_by(wake):
        while isinstance(result := await asyncio.to_thread(wait.poll), float):
            with suppress(TimeoutError):
                async with asyncio.timeout(result):
                    await woken.wait()
            woken.clear()
    return result


async def poll_until_done(poll: Callable[[], T | float]) -> T:
    while isinstance(result := await asyncio.to_thread(poll), float):
        await asyncio.sleep(result)
    return result
