"""The recovery function's part in asks."""

from askwire._aws.scheduler import Scheduler
from askwire._rules.asks import schedule
from askwire._service.asks.changes import Changes
from askwire._store.asks import Asks


class AskRecovery:
    def __init__(self, asks: Asks, changes: Changes, scheduler: Scheduler) -> None:
        self._asks = asks
        self._changes = changes
        self._scheduler = scheduler

    def attend_to(self, ref: str) -> None:
        """Start or wake the ask's execution, if its last writer should have and may have died first."""
        if (ask := self._asks.get(ref)) is None:
            return
        if found := schedule.found_after_closing(ask):
            self._scheduler.start(ref, f"found{found[0]}")
        if ask.told:
            self._changes.wake(ask)
            return
        if schedule.needs_starting(ask):
            self._scheduler.start(ref)
        self._changes.wake(ask)
        self._changes.publish(ask)

    def is_unfinished(self, ref: str) -> bool:
        ask = self._asks.get(ref)
        return ask is not None and not schedule.is_closed(ask)
