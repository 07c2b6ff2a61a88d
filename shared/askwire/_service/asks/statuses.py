"""News of a question's delivery, from channels that learn only after the post whether it arrived."""

from askwire._rules.asks import deliver, match
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._service.asks import changes
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import logger


def record(services: Services, ref: str, chat: Chat, news: Posted | Failure, now: float) -> None:
    ask = services.asks.get(ref)
    index = match.sent_delivery(ask, chat) if ask else None
    if ask is None or index is None:
        return
    logger.set_correlation_id(ref)
    if isinstance(news, Failure):
        changes.change(services, ask, lambda ask: deliver.failed(ask, index, news, now))
        return
    updated = changes.change(services, ask, lambda ask: deliver.posted(ask, index, news, now))
    changes.list_under_new_ids(services, ask.deliveries[index], updated.ask, index)


def record_failure_of(services: Services, chat: Chat, message: str, failure: Failure, now: float) -> None:
    """For news that names only the message, and not its ask."""
    for ask in services.asks.get_many(entry.ref for entry in services.chats.open_in(chat).entries):
        for delivery in ask.deliveries:
            if delivery.chat and message in delivery.messages:
                untried = failure.fallback and not delivery.chat.fallback
                record(services, ask.ref, delivery.chat, failure.but(fallback=untried), now)
