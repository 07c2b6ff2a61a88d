"""Telling people why their message did not count, without letting them flood the chat with hints."""

import hashlib

from askwire._channels.base import Handled
from askwire._channels.registry import Channels
from askwire._rules.asks.ask import MAX_NOTES
from askwire._rules.asks.match import Refused
from askwire._rules.asks.refusals import ABOUT_EDITS, FINAL, WITHDRAWALS
from askwire._rules.chats.inbound import InboundMessage
from askwire._service.telemetry import best_effort, logger
from askwire._store.asks import Asks
from askwire._store.chats import Chats

# For each person and ask. Hints share the chat's rate limit with questions.
_MAX_HINTS = 10


class Hints:
    def __init__(self, asks: Asks, chats: Chats, channels: Channels) -> None:
        self._asks = asks
        self._chats = chats
        self._channels = channels

    def explain(self, message: InboundMessage, refused: Refused, now: float) -> Handled:
        """Return the hint, unless this person has had it. A private response to a press always carries it."""
        # A bot might answer the hint, for ever.
        if message.sender.kind == "bot":
            return Handled()
        refusal, ask, is_new = refused.refusal, refused.ask, False
        with best_effort("count a hint"):
            is_new = self._is_new(message, refused)
        if is_new:
            logger.info("refused", refusal=refusal.name)
        if is_new and ask and len(ask.notes) < MAX_NOTES // 2:
            note = f"refused {message.sender.id}: {refusal.name.lower().replace('_', ' ')}"
            with best_effort("note a refusal"):
                self._asks.update(ask, lambda ask: ask.noting(note, now))
        is_shown = is_new or message.awaits_response
        return Handled(hint=refusal.hint(message.largest_file_bytes) if is_shown else None)

    def send(self, message: InboundMessage, refused: Refused, now: float) -> None:
        """Show the hint for a message that is refused after its own webhook has been answered."""
        if hint := self.explain(message, refused, now).hint:
            with best_effort("show a hint"):
                self._channels.get(message.chat.platform).show_hint(message, hint)

    def _is_new(self, message: InboundMessage, refused: Refused) -> bool:
        """Someone who cannot answer is told once. Someone who can is told about each different mistake."""
        about = refused.ask.ref if refused.ask else refused.about or message.quoted
        said = (message.text, message.quoted, message.choice, *(file.name for file in message.files))
        attempt = () if refused.refusal in FINAL else said
        mistake = message.key if refused.refusal in WITHDRAWALS else attempt
        hint = hashlib.sha256(repr((refused.refusal.name, mistake)).encode()).hexdigest()[:12]
        if not self._chats.count_hint(
            f"{message.chat.address}:{message.sender.id}:{about}", hint, limit=_MAX_HINTS
        ):
            return False
        # A redelivery may be refused for a new reason, yet gets no second hint. An edit has the same key.
        return refused.refusal in ABOUT_EDITS or self._chats.first_time(message.key)
