"""Changing an ask, and what must follow a change."""

from collections.abc import Callable

from askwire._rules.asks import schedule
from askwire._rules.asks.ask import Ask, Delivery
from askwire._rules.asks.match import ClosedAsk, OpenAsk
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import best_effort
from askwire._store.asks import Updated, expires_at


def change(services: Services, ask: Ask, rule: Callable[[Ask], Ask]) -> Updated:
    """Apply a rule from outside the ask's execution, and pass the news on.

    The write alone decides. Each step after it may fail by itself: the table's stream brings the
    write to the recovery function, and the execution's Close does all of them again.
    """
    updated = services.asks.update(ask, rule)
    if updated.written:
        with best_effort("publish the outcome"):
            publish(services, updated.ask)
        with best_effort("wake the execution"):
            wake(services, updated.ask)
        with best_effort("free the ask's place in its chats"):
            unlist(services, updated.ask)
    return updated


def publish(services: Services, ask: Ask) -> None:
    if ask.outcome is not None:
        services.outcomes.publish(ask.outcome, expires_at=expires_at(ask))


def wake(services: Services, ask: Ask) -> None:
    if schedule.needs_waking(ask):
        services.workflows.wake(ask)


def unlist(services: Services, ask: Ask) -> None:
    for delivery in ask.deliveries if ask.ended else ():
        for address in delivery.chat.addresses if delivery.chat else ():
            services.chats.leave(address, OpenAsk.of(ask, delivery), _departure(ask, delivery))


def list_under_new_ids(services: Services, before: Delivery, ask: Ask, index: int) -> None:
    """A platform may turn out to know a chat by further ids, under which its messages will come."""
    delivery = ask.deliveries[index]
    known = before.chat.addresses if before.chat else ()
    for address in delivery.chat.addresses if delivery.chat and not ask.ended else ():
        if address not in known:
            services.chats.enter(address, OpenAsk.of(ask, delivery), cap=None)


def _departure(ask: Ask, delivery: Delivery) -> ClosedAsk | None:
    was_visible = delivery.chat is not None and delivery.state not in ("queued", "failed")
    timed_out = ask.state.status == "timeout"
    return ClosedAsk(delivery.thread, delivery.claimed_at, ask.ends_at, timed_out) if was_visible else None
