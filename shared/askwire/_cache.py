"""Remembering look-ups for as long as a warm function may trust them."""

import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    def __init__(self, max_age_s: float, *, size: int = 2_000) -> None:
        self._max_age_s = max_age_s
        self._size = size
        self._entries: dict[Hashable, tuple[float, T]] = {}

    def get(self, key: Hashable, load: Callable[[], T], *, max_age_s: float | None = None) -> T:
        """The remembered value, or else a loaded one. A load that raises is not remembered."""
        asked_at = time.monotonic()
        entry = self._entries.get(key)
        if entry and asked_at - entry[0] < (self._max_age_s if max_age_s is None else max_age_s):
            return entry[1]
        value = load()
        if len(self._entries) >= self._size:
            self._entries.clear()
        self._entries[key] = (asked_at, value)
        return value

    def peek(self, key: Hashable) -> T | None:
        """Return the cached value if it is still fresh, without loading one."""
        entry = self._entries.get(key)
        return entry[1] if entry and time.monotonic() - entry[0] < self._max_age_s else None
