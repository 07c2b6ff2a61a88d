"""Fault injection. Every call that a function makes to AWS or a chat platform passes through here."""

from dataclasses import dataclass
from typing import NamedTuple

from greenlet import getcurrent

LATENCY_S = 0.005
# "repeat": the response is lost, and the SDK sends the request again by itself.
FAILURES = ("error before", "error after", "die before", "die after", "repeat")


class Died(BaseException):
    """The function's process is gone. No `except Exception` sees this."""


class Call(NamedTuple):
    function: str
    service: str
    operation: str
    # Whether it comes straight after a call of the same invocation, with no fault and no other call near.
    follows_a_call: bool = False

    def __str__(self):
        return f"{self.function} {self.service}:{self.operation}"


@dataclass
class Fault:
    """Affects the matching calls that come after the first `skip`.

    `how` is one of FAILURES, or "stall before" or "stall after", which last `seconds`.
    """

    how: str
    match: str = ""
    skip: int = 0
    times: float = 1
    seconds: float = 0
    struck: Call | None = None

    def strikes(self, call):
        if self.times <= 0 or self.match not in str(call):
            return False
        self.skip -= 1
        if self.skip >= 0:
            return False
        self.times, self.struck = self.times - 1, call
        return True


_NO_FAULT = Fault("none")


class Door:
    """Records each outside call, gives it latency, and applies the first fault that matches it."""

    def __init__(self, timeline):
        self._timeline = timeline
        self.calls = []
        self.faults = []
        # Each is (function, when it began, seconds).
        self.stalls = []
        self._running = 0

    def through(self, call, effect, error):
        """Other tasks run on both sides of the effect. `error(took_effect)` makes the exception."""
        task = getcurrent()
        is_alone = not self._running
        call = call._replace(follows_a_call=is_alone and task.call_ended_at == self._timeline.now)
        self.calls.append(call)
        fault = next((fault for fault in self.faults if fault.strikes(call)), _NO_FAULT)
        self._running += 1
        try:
            return self._perform(call, fault, effect, error)
        finally:
            self._running -= 1
            undisturbed = is_alone and self.calls[-1:] == [call] and fault is _NO_FAULT
            task.call_ended_at = self._timeline.now if undisturbed else None

    def _perform(self, call, fault, effect, error):
        self._side(call, fault, "before", error)
        try:
            if fault.how == "repeat":
                effect()
                # Long enough for anything else that is under way to come between the two.
                self._timeline.sleep(0.1)
            return effect()
        finally:
            self._side(call, fault, "after", error)

    def stalled_s(self, function, since, until):
        """How long faults stalled a function's calls in this period."""
        return sum(seconds for name, at, seconds in self.stalls if name == function and since <= at <= until)

    def _side(self, call, fault, side, error):
        if fault.how == f"stall {side}":
            self.stalls.append((call.function, self._timeline.now, fault.seconds))
        self._timeline.sleep(fault.seconds if fault.how == f"stall {side}" else LATENCY_S)
        if fault.how == f"die {side}":
            raise Died
        if fault.how == f"error {side}":
            raise error(side == "after")
