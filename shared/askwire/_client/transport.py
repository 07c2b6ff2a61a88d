"""The interface between the client and the way in which it reaches a stack."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from askwire._rules.asks.outcomes import Outcome, Pending
from askwire._rules.config.gates import NAME_PATTERN
from askwire._rules.errors import RequestError, Unavailable
from askwire._store.signals import Signals

T = TypeVar("T")


class Retryable(Unavailable):
    """A failure that may not happen again, such as a timeout."""


class Throttled(Retryable):
    """The account or the function has no concurrency left. That passes as soon as other calls end."""


class NeverSent(Unavailable):
    """The request cannot have left this machine, as when there is no region or no credentials."""


class Transport(Protocol):
    """Each method makes one attempt. It must be safe to call from many threads, and after a fork.

    A failure is `Retryable`, or a plain `Unavailable` if trying again cannot help.
    """

    # Whether `read_outcome` reads the table directly, which is cheaper than running a function.
    reads_outcome_table: bool

    def call(self, request: Mapping[str, Any], *, timeout_s: float) -> dict[str, Any]:
        """Run one operation of the JSON API. Raise `RequestError` if the stack refuses the request."""
        ...

    def read_outcome(self, ask_id: str) -> Outcome | Pending | None:
        """Return the outcome, or None while the ask is open. Waits call this often, so it must be cheap."""
        ...

    def read_signal(self, read: Callable[[Signals], T]) -> T:
        """Run one read of the outcome table's signals. It needs `reads_outcome_table`."""
        ...


def caller_name(given: str | None) -> str | None:
    """Return the named caller to act as: the one given, or else ASKWIRE_CALLER."""
    name = str(given or os.environ.get("ASKWIRE_CALLER", "")).strip().lower()
    if name and not re.fullmatch(NAME_PATTERN, name):
        raise RequestError("caller: must be a name under [callers] in askwire.toml, such as 'ci'.")
    return name or None


def was_never_sent(error: Exception) -> bool:
    """Whether a call surely had no effect. An error that has an id comes from an ask that exists."""
    return isinstance(error, Unavailable) and error.id is None and isinstance(error.__cause__, NeverSent)


def is_retryable(error: Unavailable) -> bool:
    return isinstance(error, Retryable) or isinstance(error.__cause__, Retryable)
