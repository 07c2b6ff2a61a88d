"""What a server that asks on a model's behalf needs from `AsyncClient` beyond its public methods."""

import asyncio
import copy
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from askwire._client.async_asking import AsyncAsking
from askwire._client.async_client import AsyncClient
from askwire._client.async_mailbox import AsyncMailbox
from askwire._client.inbox_watch import InboxWatch
from askwire._client.mail import MailCalls
from askwire._client.withdrawal import WithdrawOnInterrupt
from askwire._rules import ids
from askwire._rules.agents.mail import Message
from askwire._rules.asks.outcomes import Outcome, Pending


@asynccontextmanager
async def asking(client: AsyncAsking, op: str, **fields: Any) -> AsyncIterator[Outcome | Pending]:
    """Start an ask and yield its state. It is withdrawn if the task is cancelled before the block ends."""
    calls = client._calls
    async with WithdrawOnInterrupt(calls, calls.prepare(op, fields, blocking=True)) as ask:
        yield (await asyncio.to_thread(ask.start))[0]


def unchecked_mailbox(client: AsyncClient, agent_key: str) -> AsyncMailbox:
    """Return the mailbox for an agent key without calling the stack. A wrong key fails at its first use."""
    agent_key = ids.unwrap(agent_key)
    return AsyncMailbox(MailCalls(client._calls, agent_key.partition(".")[0], agent_key))


def with_policy(client: AsyncAsking, policy: Mapping[str, Any]) -> AsyncAsking:
    """Return a copy of the client or mailbox that has this send policy in place of its own."""
    narrowed = copy.copy(client)
    narrowed._calls = client._calls.acting_as(policy=policy)
    return narrowed


async def read_answer(mailbox: AsyncMailbox, ask_id: str) -> Message | None:
    """Return the mail that answered the mailbox's ask, if any, and mark it as read."""
    return await asyncio.to_thread(mailbox._mail.read_answer, ask_id)


def unread_check(mailbox: AsyncMailbox) -> Callable[[], Awaitable[bool | None]]:
    """Return a check for unread mail that marks none as read, and is cheap to repeat during one wait."""
    mail = mailbox._mail
    watch = InboxWatch(mail.signal)
    return lambda: asyncio.to_thread(watch.if_changed, mail.has_unread)
