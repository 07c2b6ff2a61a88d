"""Delivery statuses, from channels that learn only after the post whether a question arrived."""

from collections.abc import Callable

from askwire._rules.asks import deliver, match
from askwire._rules.asks.ask import Ask
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._service.asks.changes import Changes
from askwire._service.asks.places import Places
from askwire._service.telemetry import logger
from askwire._store.asks import Asks
from askwire._store.chats import Chats


class Statuses:
    def __init__(self, asks: Asks, chats: Chats, changes: Changes, places: Places) -> None:
        self._asks = asks
        self._chats = chats
        self._changes = changes
        self._places = places

    def posted(self, ref: str, chat: Chat, post: Posted, now: float) -> None:
        self._record(ref, chat, lambda ask, index: deliver.posted(ask, index, post, now))

    def arrived(self, ref: str, chat: Chat, message: str) -> None:
        self._record(ref, chat, lambda ask, index: deliver.arrived(ask, index, message))

    def failed(
        self, ref: str, chat: Chat, failure: Failure, now: float, *, message: str | None = None
    ) -> None:
        """Fail a delivery, unless the failed message has reached another of the person's devices."""

        def rule(ask: Ask, index: int) -> Ask:
            return (
                ask if message in ask.deliveries[index].arrived else deliver.failed(ask, index, failure, now)
            )

        self._record(ref, chat, rule)

    def message_failed(self, chat: Chat, message: str, failure: Failure, now: float) -> None:
        """Like `failed`, for a status that names only the message and not its ask."""
        for ask in self._asks.get_many(entry.ref for entry in self._chats.open_in(chat).entries):
            for delivery in ask.deliveries:
                if delivery.chat and message in delivery.messages:
                    untried = failure.fallback and not delivery.chat.fallback
                    self.failed(ask.ref, delivery.chat, failure.but(fallback=untried), now, message=message)

    def _record(self, ref: str, chat: Chat, rule: Callable[[Ask, int], Ask]) -> None:
        ask = self._asks.get(ref)
        index = match.sent_delivery(ask, chat) if ask else None
        if ask is not None and index is not None:
            logger.set_correlation_id(ref)
            updated = self._changes.apply(ask, lambda ask: rule(ask, index))
            self._places.take_under_new_ids(ask.deliveries[index], updated.ask, index)
