"""Recorded API calls, injected faults, held responses and rate limits."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from .server import Json, Response


@dataclass
class Call:
    """One API call. `status` and `response` are None where the connection was dropped."""

    method: str
    params: Json
    response: Any = None
    status: int | None = None
    at: float = field(default_factory=time.time)


class Refused(Exception):
    """Ends an API call with the platform's error."""

    def __init__(self, response: Response) -> None:
        super().__init__(response.body)
        self.response = response


@dataclass(eq=False)
class Fault:
    method: str
    response: Response | None
    times: float
    skip: int
    after: bool

    def strikes(self, method: str) -> bool:
        if method != self.method or self.times <= 0:
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.times -= 1
        return True


@dataclass(eq=False)
class Hold:
    method: str
    times: float
    calls: list[Call] = field(default_factory=list)
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def catches(self, call: Call) -> bool:
        if call.method != self.method or len(self.calls) >= self.times:
            return False
        self.calls.append(call)
        self.reached.set()
        return True

    def wait(self, timeout_s: float = 10) -> Call:
        """The first call that is being held."""
        if not self.reached.wait(timeout_s):
            raise TimeoutError(f"Nobody called {self.method} within {timeout_s:g} s.")
        return self.calls[0]


@dataclass(frozen=True)
class Rate:
    """A token bucket: `burst` calls at once, then `per_s` a second."""

    key: str
    burst: int
    per_s: float


class Buckets:
    def __init__(self) -> None:
        self._full_at: dict[Rate, float] = {}

    def take(self, rates: tuple[Rate, ...], now: float) -> float:
        """Take a token from every bucket and return 0, or take none and return the wait."""
        full_at = {rate: max(self._full_at.get(rate, now), now) for rate in rates}
        wait_s = max(at - now - (rate.burst - 1) / rate.per_s for rate, at in full_at.items())
        if wait_s > 0:
            return wait_s
        self._full_at |= {rate: at + 1 / rate.per_s for rate, at in full_at.items()}
        return 0
