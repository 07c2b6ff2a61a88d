"""A registered agent's asyncio client."""

import asyncio
from typing import Unpack

from askwire._client.async_asking import AsyncAsking, poll_until_done
from askwire._client.mail import MailCalls
from askwire._client.options import Duration, SendOptions
from askwire._rules.agents.mail import Message, MessageStatus
from askwire._rules.agents.requests import PAGE
from askwire._rules.asks.outcomes import Receipt


class AsyncMailbox(AsyncAsking):
    """`Mailbox`, with every method a coroutine. If a read is cancelled, the next one returns its mail."""

    def __init__(self, mail: MailCalls) -> None:
        self._mail = mail
        self._calls = mail.calls
        self.name = mail.name
        self.key = mail.agent_key
        self.fingerprint = mail.fingerprint

    async def send(
        self, target: str, text: str, *, in_reply_to: str | None = None, **options: Unpack[SendOptions]
    ) -> Receipt:
        fields = {"target": target, "text": text, "in_reply_to": in_reply_to, **options}
        return await asyncio.to_thread(self._calls.send, self._calls.prepare_send(fields))

    async def read_inbox(self, limit: int = PAGE) -> list[Message]:
        return await self.wait_for_mail(0, limit)

    async def wait_for_mail(self, timeout_s: Duration | None = 50, limit: int = PAGE) -> list[Message]:
        with self._mail.reading(limit, timeout_s) as reading:
            return await poll_until_done(reading.poll)

    async def open_questions(self, limit: int = PAGE) -> list[Message]:
        return await asyncio.to_thread(self._mail.open_questions, limit)

    async def read_conversation(
        self, name: str, limit: int = PAGE, before: str | None = None
    ) -> list[Message]:
        return await asyncio.to_thread(self._mail.conversation, name, limit, before)

    async def message_status(self, id: str) -> MessageStatus:
        return await asyncio.to_thread(self._mail.status, id)

    async def unregister(self) -> None:
        await asyncio.to_thread(self._mail.unregister)
