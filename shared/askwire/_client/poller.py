"""One thread that polls for all of a client's waits, once there are more than a few.

Each wait names the client's signal to the stack, and then sleeps. The stack reports to that signal when
the ask ends. The thread reads only the signal, and wakes the waits that it names.
"""

import math
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from askwire._rules.errors import Unavailable
from askwire._store.signals import Ended

# Fewer waits than this read their own outcomes, which costs the stack nothing.
MANY_WAITS = 4
# (until this far into the wait, read this often). Each read costs half a read unit.
PACE_S = ((60, 0.08), (600, 0.25), (math.inf, 1.0))
AFTER_A_FAILURE_S = 0.5


@dataclass(eq=False)
class Listener:
    """What the poller knows of one wait."""

    # Ends the wait's pause. It is called on the poller's thread.
    wake: Callable[[], None]
    began_at: float
    # The ask's short ref, while the wait relies on the signal. The poller clears it when the ask has ended.
    ref: str | None = None
    # When the signal last held too many reports to say whether this ask was among them.
    unsure_at: float = -math.inf


class Poller:
    """It belongs to one process, and its thread runs only while a wait relies on it."""

    def __init__(self, read: Callable[[str], Ended]) -> None:
        self.signal = secrets.token_hex(16)
        self.is_failing = False
        self._read = read
        self._lock = threading.Lock()
        self._listeners: set[Listener] = set()
        self._running = False
        self._reports = 0
        self._newest_began_at = -math.inf
        self._hurry = threading.Event()

    @property
    def waits(self) -> int:
        return len(self._listeners)

    def add(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.add(listener)

    def remove(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.discard(listener)

    def listen(self, listener: Listener, ref: str) -> None:
        """Watch for the ask. Call this before naming the signal to the stack, so that no report is missed."""
        with self._lock:
            listener.ref = ref
            if not self._running:
                threading.Thread(target=self._run, name="askwire-poller", daemon=True).start()
                self._running = True
            elif self._pace_s() > PACE_S[0][1]:
                self._hurry.set()
            self._newest_began_at = max(self._newest_began_at, listener.began_at)

    def _run(self) -> None:
        try:
            while self._is_needed():
                self._hurry.clear()
                read_at = time.monotonic()
                self._poll()
                pace_s = AFTER_A_FAILURE_S if self.is_failing else self._pace_s()
                self._hurry.wait(max(read_at + pace_s - time.monotonic(), 0.01))
        except BaseException:
            with self._lock:
                self._running = False
            self._fail()
            raise

    def _is_needed(self) -> bool:
        with self._lock:
            self._running = any(listener.ref for listener in self._listeners)
            return self._running

    def _poll(self) -> None:
        try:
            ended = self._read(self.signal)
        except Unavailable:
            self._fail()
            return
        # The count goes back after a stale read, or once the item has expired.
        new, self._reports, self.is_failing = ended.reports - self._reports, ended.reports, False
        if new <= 0:
            return
        named = set(ended.recent[:new])
        for listener in self._listening():
            if listener.ref in named:
                listener.ref = None
                listener.wake()
            elif new > len(ended.recent):
                listener.unsure_at = time.monotonic()
                listener.wake()

    def _fail(self) -> None:
        """Have the waits read their own outcomes for now, and so handle the failure as one wait would."""
        if not self.is_failing:
            self.is_failing = True
            for listener in self._listening():
                listener.wake()

    def _listening(self) -> list[Listener]:
        with self._lock:
            return [listener for listener in self._listeners if listener.ref]

    def _pace_s(self) -> float:
        return pace_s(PACE_S, time.monotonic() - self._newest_began_at)


def pace_s(paces: tuple[tuple[float, float], ...], waited_s: float) -> float:
    """Return the time between two reads, this far into a wait."""
    return next(every_s for until_s, every_s in paces if waited_s < until_s)
