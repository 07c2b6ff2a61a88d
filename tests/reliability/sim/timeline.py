"""Simulated time. Each task is a greenlet, and runs until it sleeps or waits."""

import heapq
import itertools
import math

from greenlet import getcurrent, greenlet

EPOCH = 1_800_000_000.0


class Timeline:
    """A clock and a scheduler. It also replaces the `time` module."""

    def __init__(self):
        self.now = EPOCH
        self._due = []
        self._order = itertools.count()
        self._main = getcurrent()

    def time(self):
        return self.now

    monotonic = time

    def time_ns(self):
        return round(self.now * 1e6) * 1000

    def spawn(self, work, *args):
        """Start a task. If it raises, `run` raises."""
        self.at(self.now, greenlet(lambda: work(*args), self._main).switch)

    def at(self, when, action):
        heapq.heappush(self._due, (when, next(self._order), action))

    def sleep(self, seconds):
        if getcurrent() is self._main:
            self.run(seconds)
        else:
            self.at(self.now + seconds, getcurrent().switch)
            self._main.switch()

    def wait(self, promise, timeout_s):
        """Sleep until the promise is kept, or for `timeout_s`."""
        task, woken = getcurrent(), False

        def wake():
            nonlocal woken
            if not woken:
                woken = True
                task.switch()

        promise.on_kept = lambda: self.at(self.now, wake)
        self.at(self.now + timeout_s, wake)
        self._main.switch()

    def run(self, seconds=math.inf):
        """Let time pass, by default until nothing is left to happen."""
        until = self.now + seconds
        while self._due and self._due[0][0] <= until:
            self.now, _, action = heapq.heappop(self._due)
            action()
            assert self.now < EPOCH + 7 * 86_400, "Something never stops."
        if until < math.inf:
            self.now = until


class Promise:
    """A result that is set once."""

    def __init__(self):
        self.kept, self.result, self.on_kept = False, None, lambda: None

    def keep(self, result):
        if self.kept:
            return False
        self.kept, self.result = True, result
        self.on_kept()
        return True
