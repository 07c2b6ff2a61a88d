"""Which client a model's tools use when they are given none: the bound one, or the running turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from askwire._rules.errors import RequestError

_bound: ContextVar[Any] = ContextVar("askwire_client", default=None)
# Frameworks run tools on pooled threads, which a context variable does not reach.
_running_turns: list[Any] = []


@contextmanager
def bound_to(client: Any) -> Iterator[None]:
    token = _bound.set(client)
    try:
        yield
    finally:
        _bound.reset(token)


@contextmanager
def in_turn(turn: Any) -> Iterator[None]:
    _running_turns.append(turn)
    try:
        with bound_to(turn):
            yield
    finally:
        _running_turns.remove(turn)


def current() -> Any:
    """Return the bound client, or else the one turn that this process is running, or else None."""
    if (client := _bound.get()) is not None:
        return client
    turns = list(_running_turns)
    return _Unknown() if len(turns) > 1 else next(iter(turns), None)


class _Unknown:
    """Stands for one of several turns. Guessing which could reach the wrong person."""

    def ask(self, *args: Any, **options: Any) -> Any:
        raise RequestError(
            "Several turns are running, and this thread belongs to none. "
            "Start it with contextvars.copy_context().run."
        )

    send = approve = ask
