"""The asyncio client."""

import asyncio
from collections.abc import Mapping
from typing import Any

from askwire._client.async_asking import AsyncAsking
from askwire._client.async_mailbox import AsyncMailbox
from askwire._client.calls import Calls
from askwire._client.invocation import LambdaContext
from askwire._client.mail import MailCalls
from askwire._client.routing import transport_for


class AsyncClient(AsyncAsking):
    """`Client`, with every method a coroutine. Cancelling an `ask` withdraws it, unless it has a `key`."""

    def __init__(
        self,
        stack: str | None = None,
        *,
        caller: str | None = None,
        session: Any = None,
        url: str | None = None,
        token: str | None = None,
        origin: str | None = None,
        policy: Mapping[str, Any] | None = None,
        lambda_context: LambdaContext | None = None,
    ) -> None:
        transport = transport_for(stack=stack, session=session, caller=caller, url=url, token=token)
        self._calls = Calls(transport, origin=origin, policy=policy, lambda_context=lambda_context)

    async def register(self, name: str, bio: str = "", *, key: str | None = None) -> AsyncMailbox:
        return AsyncMailbox(await asyncio.to_thread(MailCalls.register, self._calls, name, bio, key))

    async def mailbox(self, key: str) -> AsyncMailbox:
        return AsyncMailbox(await asyncio.to_thread(MailCalls.resume, self._calls, key))
