"""Changing an ask from outside its execution, and what must follow a change."""

from collections.abc import Callable

from askwire._aws.scheduler import Scheduler
from askwire._rules.asks import approval_record, deliver, match, schedule
from askwire._rules.asks.ask import Ask
from askwire._service.asks.hints import Hints
from askwire._service.asks.places import Places
from askwire._service.telemetry import best_effort
from askwire._store.approvals import Approvals
from askwire._store.asks import Asks, Updated, expires_at
from askwire._store.outcomes import Outcomes


class Changes:
    def __init__(
        self,
        asks: Asks,
        outcomes: Outcomes,
        approvals: Approvals,
        scheduler: Scheduler,
        places: Places,
        hints: Hints,
    ) -> None:
        self._asks = asks
        self._outcomes = outcomes
        self._approvals = approvals
        self._scheduler = scheduler
        self._places = places
        self._hints = hints

    def apply(self, ask: Ask, rule: Callable[[Ask], Ask]) -> Updated:
        """Apply a rule to the stored ask, and pass on any change."""
        updated = self.store(ask, rule)
        if updated.written:
            self.pass_on(updated.ask)
        return updated

    def store(self, ask: Ask, rule: Callable[[Ask], Ask], *, indexed: bool = False) -> Updated:
        """Apply a rule to the stored ask, and finish what follows from any post that it records.

        An answer or a status can record a post too. `indexed` says that the caller has indexed it.
        """
        before = ask

        def decide(ask: Ask) -> Ask:
            nonlocal before
            return rule(before := ask)

        updated = self._asks.update(ask, decide)
        if not indexed:
            with best_effort("index the post"):
                self._places.index_new_posts(before, updated.ask)
        for answer, refusal in deliver.refused_when_released(before, updated.ask):
            if not match.may_be_for_agent(answer.message, updated.ask, refusal):
                self._hints.send(answer.message, match.Refused(refusal, updated.ask), answer.at)
        return updated

    def pass_on(self, ask: Ask) -> None:
        """Tell the caller, the execution and the chats' lists about a change that has been stored.

        The write alone decides, so each step may fail by itself. The table's stream brings the write to
        the recovery function, and the execution's Close does all of them again.
        """
        with best_effort("record the approval"):
            self.record(ask)
        with best_effort("publish the outcome"):
            self.publish(ask)
        self.signal(ask)
        with best_effort("wake the execution"):
            self.wake(ask)
        with best_effort("free the ask's place in its chats"):
            self._places.free(ask)

    def record(self, ask: Ask) -> None:
        if approval_record.is_due(ask):
            self._approvals.put(ask)

    def publish(self, ask: Ask) -> None:
        if ask.outcome is not None:
            self._outcomes.publish(ask.outcome, expires_at=expires_at(ask))

    def signal(self, ask: Ask) -> None:
        """Tell the processes that wait for the ask that it has ended. They also look by themselves."""
        for signal in ask.signals if ask.ended else ():
            with best_effort("signal the outcome"):
                self._outcomes.signals.report_ended(signal, ask.ref, expires_at=expires_at(ask))

    def wake(self, ask: Ask) -> None:
        if schedule.needs_waking(ask):
            self._scheduler.wake(ask.token, finished=ask.ended)
        elif schedule.redeemed_after_closing(ask):
            self._scheduler.start(ask.ref, "used")
