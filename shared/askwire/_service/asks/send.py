"""Sending a message that wants no answer to a chat. It is posted during the call, and tried once."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from askwire._channels.errors import Ambiguous, ChannelError
from askwire._channels.registry import Channels
from askwire._rules.asks.outcomes import Receipt
from askwire._rules.asks.receipts import receipt_for
from askwire._rules.asks.requests import Send
from askwire._rules.chats import card as cards
from askwire._rules.chats import content
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._rules.chats.markdown import formatted
from askwire._rules.chats.policy import Policy
from askwire._rules.chats.visible import ZERO_WIDTH
from askwire._rules.content.folder import Folder
from askwire._rules.errors import RequestError
from askwire._service.asks.threads import Threads
from askwire._service.people import People
from askwire._service.post import Poster, Redirect
from askwire._service.targets import Targets
from askwire._service.telemetry import best_effort, logger
from askwire._store.sends import Sends

_IN_FLIGHT = Failure(
    reason="unconfirmed",
    detail="An earlier call with this key did not finish. It may have posted, so this one did not.",
)


@dataclass(kw_only=True)
class ChatSends:
    sends: Sends
    channels: Channels
    people: People
    targets: Targets
    threads: Threads
    poster: Poster

    def send(
        self,
        request: Send,
        chat: Chat,
        narrowing: Sequence[Policy],
        on_sent: Callable[[Chat, str, str], None] | None = None,
    ) -> Receipt:
        """Post a message, unless an earlier call with its idempotency key has.

        `on_sent` gets each part's chat, the id by which replies quote that part, and the receipt's id.
        """
        parts: list[tuple[Chat, str]] = []
        receipt = self._send_once(request, chat, narrowing, parts)
        if on_sent and receipt.id:
            # A retry posts nothing, and knows only the last part.
            for where, part in parts or [(chat, receipt.id)]:
                on_sent(where, self.channels.get(where.platform).quoted_as(part), receipt.id)
        return receipt

    def _send_once(
        self, request: Send, chat: Chat, narrowing: Sequence[Policy], posted: list[tuple[Chat, str]]
    ) -> Receipt:
        mentions = self.people.mentions(request.notify, platforms=[chat.platform])
        self.threads.before_posting(chat)
        key, fingerprint = request.key, request.fingerprint()
        if key and (earlier := self.sends.claim(key, fingerprint)):
            if earlier.fingerprint != fingerprint:
                raise RequestError("key: was used with another request. Use a new key for a new message.")
            return receipt_for(_IN_FLIGHT) if earlier.receipt is None else earlier.receipt
        card = cards.message(chat.platform, request.text, mentions, request.links, keeping=ZERO_WIDTH)
        if request.markdown:
            card = formatted(card, request.text)
        # The files go straight to the chat, so nothing is stored.
        described, data = content.prepare(request.fields, request.code, request.files, Folder("", 0))
        receipt = self._post(chat, described.on(card), data, request.target, narrowing, posted)
        if key:
            with best_effort("store the receipt"):
                if receipt.status == "sent" or receipt.reason == "unconfirmed":
                    self.sends.record(key, fingerprint, receipt)
                else:
                    self.sends.release(key, fingerprint)
        logger.info("sent", status=receipt.status, reason=receipt.reason)
        return receipt

    def _post(
        self,
        chat: Chat,
        card: Card,
        data: Mapping[str, bytes],
        target: str,
        narrowing: Sequence[Policy],
        posted: list[tuple[Chat, str]],
    ) -> Receipt:
        """Post every part of a card, adding each to `posted`, and follow the chat if it has a new id."""
        try:
            parts = self.channels.get(chat.platform).all_parts(chat, card)
        except ChannelError as error:
            return receipt_for(error.failure)
        last = None
        for part in parts:
            loaded = part._replace(
                nonce=secrets.token_hex(12), data=data[part.upload.id] if part.upload else b""
            )
            result = self.poster.post(chat, loaded)
            if isinstance(result, Posted):
                last = result.message
                posted.append((chat, last))
            elif last:
                return receipt_for(
                    Ambiguous(f"Only the beginning was surely posted. {result.failure.detail}").failure
                )
            elif isinstance(result, Redirect):
                found = self.targets.permitted(result.chat, target, narrowing)
                return (
                    self._post(found, card, data, target, narrowing, posted)
                    if isinstance(found, Chat)
                    else receipt_for(found)
                )
            elif result.failure.fallback and not chat.fallback:
                return self._post(chat.but(fallback=True), card, data, target, narrowing, posted)
            else:
                return receipt_for(result.failure)
        return Receipt(status="sent", id=last)
