"""The Advance, Wait and Close steps, which keep time for asks and for conversations alike.

Each step may be run again, at any point, without harm.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from askwire._aws.scheduler import Scheduler
from askwire._rules.execution import Alarm, ExecutedRecord
from askwire._service.telemetry import logger
from askwire._store.table import Clock

R = TypeVar("R", bound=ExecutedRecord)

# The last Wait wakes itself at once, so this only bounds a failure to do that.
_LAST_WAIT_S = 5
# Begin starts nothing new after this long, so that it ends before its own wait does.
_BEGIN_WORK_S = 5


@dataclass(kw_only=True)
class Execution(ABC, Generic[R]):
    """`ref` names the work of one execution: an ask, or one run of a conversation's turns."""

    # Advance starts nothing new after this long, so that it ends well inside the function's timeout.
    work_for_s: ClassVar[float]

    scheduler: Scheduler
    clock: Clock

    def run(self, event: dict[str, Any]) -> dict[str, Any] | None:
        """Run the step that the state machine's payload names."""
        ref = event["ref"]
        if event["step"] == "advance":
            return self._advance(ref)
        if event["step"] == "wait":
            self._wait(self.load(ref), ref, event["token"], Alarm.model_validate(event["alarm"]))
            return None
        if event["step"] == "begin":
            self._begin(ref, event["token"], event["wait_s"])
            return None
        return self.close(ref)

    @abstractmethod
    def load(self, ref: str) -> R: ...

    @abstractmethod
    def update(self, record: R, rule: Callable[[R], R]) -> R: ...

    @abstractmethod
    def due_at(self, record: R, ref: str) -> float | None:
        """When there is next something to do. None once this execution's work is finished."""

    @abstractmethod
    def step(self, record: R) -> R:
        """Do the one thing that is due."""

    @abstractmethod
    def close(self, ref: str) -> dict[str, Any]:
        """Finish, and return the execution's output."""

    def before_steps(self, record: R) -> R:
        return record

    def after_steps(self, record: R) -> R:
        return record

    def _do_what_is_due(self, ref: str, for_s: float) -> R:
        stop_at = self.clock() + for_s
        record = self.before_steps(self.load(ref))
        while (due_at := self.due_at(record, ref)) is not None and due_at <= self.clock() < stop_at:
            record = self.step(record)
        return self.after_steps(record)

    def _begin(self, ref: str, token: str, wait_s: float) -> None:
        """Advance and wait in one invocation. That suits work whose first wait is known to be short."""
        # It is dated before all others, so that a slow call cannot replace the token of a later wait.
        alarm = Alarm(at=self.clock() + wait_s, set_at=0)
        record = self._do_what_is_due(ref, _BEGIN_WORK_S)
        if record.alarm is None:
            self._wait(record, ref, token, alarm)
        else:
            self.scheduler.wake(token, finished=False)

    def _advance(self, ref: str) -> dict[str, Any]:
        """Do all that is due, and say how long the execution may wait."""
        record = self._do_what_is_due(ref, self.work_for_s)
        due_at, now = self.due_at(record, ref), self.clock()
        wake_at = now + _LAST_WAIT_S if due_at is None else max(due_at, now)
        wait_s = max(math.ceil(wake_at - now), 1)
        logger.info("advanced", finished=due_at is None, wait_s=wait_s)
        result = {"ref": ref, "wait_s": wait_s, "alarm": record.next_alarm(wake_at, now).model_dump()}
        return result | {"finished": True} if due_at is None else result

    def _wait(self, record: R, ref: str, token: str, alarm: Alarm) -> None:
        """Store the token. Whoever changed the record before that could not wake it, so check now."""

        def store_token(record: R) -> R:
            return record if self.due_at(record, ref) is None else record.with_token(token, alarm)

        record = self.update(record, store_token)
        if (due_at := self.due_at(record, ref)) is None:
            self.scheduler.wake(token, finished=True)
        elif record.sleeps_past(due_at):
            self.scheduler.wake(record.token, finished=False)
        logger.info("waiting")
