"""Removing an agent, for the API function and for the operator."""

from collections.abc import Callable
from functools import partial

from askwire._rules.asks import deliver, expire
from askwire._rules.asks.ask import Ask
from askwire._rules.chats.chat import Failure
from askwire._store.asks import Asks
from askwire._store.chats import Chats
from askwire._store.directory import Directory
from askwire._store.mail import Mail
from askwire._store.signals import Signals
from askwire._store.table import Table


def remove_agent(
    table: Table,
    signals: Signals,
    name: str,
    registration: str,
    change: Callable[[Ask, Callable[[Ask], Ask]], object],
) -> None:
    """Free the name, then end the asks to and from the agent through `change`. It is safe to repeat.

    An ask is listed before it is posted, and posting checks the registration, so no ask is missed.
    """
    Directory(table).remove(name, registration)
    signals.close_inbox(registration, now=table.clock())
    asks, address = Asks(table), f"agent:{registration}"
    gone = Failure(reason="no_route", detail=f"The agent {name!r} was removed before it answered.")
    for ask in asks.get_many(entry.ref for entry in Chats(table).open_asks(address).entries):
        for index, delivery in enumerate(ask.deliveries):
            if delivery.chat and delivery.chat.address == address:
                change(ask, partial(_fail, index=index, failure=gone, now=table.clock()))
    for ask in asks.get_many(Mail(table).asks_of(registration)):
        change(ask, partial(expire.cancel, now=table.clock()))


def _fail(ask: Ask, index: int, failure: Failure, now: float) -> Ask:
    # An overdue ask ends as a timeout, even if its timer has not fired yet.
    return deliver.failed(expire.expire(ask, now), index, failure, now)
