"""The alarm and the task token of an execution, for asks and conversations alike."""

from typing import Self

from pydantic import Field

from askwire._rules.model import Model, Record


class Alarm(Model):
    """When the execution will wake by itself, and when it decided so."""

    at: float
    set_at: float


class ExecutedRecord(Record):
    """A record for which a Step Functions execution keeps time."""

    token: str | None = Field(default=None, repr=False)
    alarm: Alarm | None = None

    def next_alarm(self, at: float, now: float) -> Alarm:
        """An alarm dated after the last one, even if a faster clock set that, so that its token is stored."""
        return Alarm(at=at, set_at=max(now, self.alarm.set_at + 0.001) if self.alarm else now)

    def with_token(self, token: str, alarm: Alarm) -> Self:
        """Store the execution's token, unless this is a slow call from a wait that is already over."""
        if self.alarm is not None and alarm.set_at < self.alarm.set_at:
            return self
        return self.but(token=token, alarm=alarm)

    def sleeps_past(self, due_at: float) -> bool:
        """Whether the execution is waiting, and would not wake by itself until after `due_at`."""
        return self.token is not None and self.alarm is not None and due_at < self.alarm.at
