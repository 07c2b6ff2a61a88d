"""A chat's list of open asks, which has enough about each to rule it out without reading it."""

from typing import NamedTuple

from askwire._rules.asks.ask import Ask, Delivery


class OpenAsk(NamedTuple):
    ref: str
    deadline: float
    thread: str | None
    takes_bare_messages: bool
    created_at: float = 0

    @classmethod
    def of(cls, ask: Ask, delivery: Delivery) -> "OpenAsk":
        return cls(
            ask.ref, ask.deadline, delivery.thread, delivery.takes_bare_messages, round(ask.created_at)
        )

    @property
    def name(self) -> str:
        return f"{self.ref}:{self.thread or ''}"


class ClosedAsk(NamedTuple):
    """When a question that has left the list was open."""

    # ANY_THREAD if this stands for several.
    thread: str | None
    since: float
    until: float
    timed_out: bool = False
    # The account that answered it in this chat, if one did.
    answered_by: str | None = None

    @classmethod
    def of(cls, ask: Ask, index: int) -> "ClosedAsk | None":
        """None if the question never appeared."""
        delivery, outcome = ask.deliveries[index], ask.state
        if delivery.state == "failed" or not delivery.may_be_visible:
            return None
        answered_by = outcome.by.id if outcome.status == "reply" and ask.settled_in == index else None
        return cls(
            delivery.thread, delivery.claimed_at, ask.ends_at, outcome.status == "timeout", answered_by
        )


ANY_THREAD = "*"


class OpenAsks(NamedTuple):
    entries: tuple[OpenAsk, ...] = ()
    last_closed: ClosedAsk | None = None
    # The asks that have closed since the list was last empty, while others stayed open.
    closed: tuple[ClosedAsk, ...] = ()
    # The names of the entries whose messages can all be looked up by their ids.
    indexed: frozenset[str] = frozenset()


def share_of(cap: int) -> int:
    """Return how many of `cap` places one caller or agent may hold. A fifth are kept for the others."""
    return cap - cap // 5


def asker_of(ask: Ask) -> str | None:
    """Return the named caller that asks, or else the agent. Unnamed callers cannot be told apart."""
    return f"caller:{ask.caller}" if ask.caller else agent_of(ask)


def agent_of(ask: Ask) -> str | None:
    return ask.asker.id if ask.asker else None
