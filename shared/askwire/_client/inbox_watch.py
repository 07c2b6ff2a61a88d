"""Deciding from an inbox's signal whether reading the inbox, which runs a function, can find anything."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from askwire._client.connection import Connection
from askwire._client.transport import is_retryable
from askwire._rules import limits
from askwire._rules.errors import Unavailable
from askwire._store.signals import Inbox

T = TypeVar("T")

# For what no signal reports, such as a restored table or a name that the config has taken over.
_SAFETY_LOOK_EVERY_S = 600
# For the difference between the clocks of two functions.
_SKEW_S = 0.25


class InboxSignal:
    """One inbox's signal. It is kept between waits, to remember when hidden mail appears."""

    def __init__(self, connection: Connection, registration: str) -> None:
        self._connection = connection
        self._registration = registration
        self._latest_hidden: str | None = None
        # When all the hidden mail that has been signalled is visible.
        self.visible_at = -math.inf

    def read(self) -> Inbox | None:
        if not self._connection.reads_outcome_table:
            return None
        inbox = self._connection.read_inbox_signal(self._registration)
        if inbox and inbox.latest_hidden != self._latest_hidden:
            self.visible_at = time.monotonic() + limits.HIDE_ANSWER_S + _SKEW_S
            self._latest_hidden = inbox.latest_hidden
        return inbox


class InboxWatch:
    """One wait's use of the signal. Without a signal that can be read, every look is made."""

    def __init__(self, signal: InboxSignal) -> None:
        self._signal = signal
        self._refused = False
        # The signal as it was before the last look, if that found nothing.
        self._empty_at: Inbox | None = None
        self._looked_at = -math.inf

    def if_changed(self, look: Callable[[], T]) -> T | None:
        """Return the result of `look`, or None if nothing can have arrived since it last found nothing."""
        # Read before the look, so that mail that arrives during it still shows as a change.
        inbox, now = self._read(), time.monotonic()
        is_due = (
            self._looked_at < self._signal.visible_at <= now or now - self._looked_at >= _SAFETY_LOOK_EVERY_S
        )
        if inbox and inbox == self._empty_at and not is_due:
            return None
        found = look()
        self._empty_at, self._looked_at = None if found else inbox, now
        return found

    def _read(self) -> Inbox | None:
        try:
            return None if self._refused else self._signal.read()
        except Unavailable as error:
            self._refused = not is_retryable(error)
            return None
