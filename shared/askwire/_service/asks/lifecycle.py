"""An ask's execution: it posts, reminds, shows the tally, times the ask out, and closes it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from askwire._aws.callbacks import Callbacks
from askwire._aws.events import OutcomeBus
from askwire._channels.errors import Ambiguous, ChannelError, RateLimited, Transient
from askwire._channels.registry import Channels
from askwire._channels.styled import or_plain
from askwire._rules.asks import accept, approval_record, expire, form_edits, schedule
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.outcomes import Outcome, Reply
from askwire._service.asks.changes import Changes
from askwire._service.asks.deliveries import Deliveries
from askwire._service.asks.places import Places
from askwire._service.asks.reply_files import ReplyFiles
from askwire._service.execution import Execution
from askwire._service.telemetry import best_effort, count, logger
from askwire._store.asks import Asks
from askwire._store.secrets import SecretsUnavailable


class NotClosedYet(Exception):
    """Something is left to do, so Step Functions should run Close again."""


@dataclass(kw_only=True)
class Lifecycle(Execution[Ask]):
    work_for_s: ClassVar[float] = 40

    asks: Asks
    channels: Channels
    deliveries: Deliveries
    reply_files: ReplyFiles
    changes: Changes
    places: Places
    callbacks: Callbacks
    bus: OutcomeBus
    # Passes an outcome to the turn that follows the ask, or that waits for it.
    follow_up: Callable[[Ask], None]

    def load(self, ref: str) -> Ask:
        logger.set_correlation_id(ref)
        if (ask := self.asks.get(ref)) is None:
            raise LookupError("The ask is gone from the table.")
        return ask

    def update(self, record: Ask, rule: Callable[[Ask], Ask]) -> Ask:
        return self.asks.update(record, rule).ask

    def due_at(self, record: Ask, ref: str) -> float | None:
        return None if record.ended else schedule.next_step(record, self.clock()).at

    def before_steps(self, record: Ask) -> Ask:
        """Recover the posts that an earlier invocation claimed and never recorded."""
        for index, delivery in enumerate(record.deliveries):
            if delivery.state == "posting" and not record.ended:
                record = self.deliveries.recover(record, index)
        return record

    def step(self, record: Ask) -> Ask:
        _, action, index = schedule.next_step(record, now := self.clock())
        if action == "expire":
            return self.update(record, lambda ask: expire.expire(ask, now))
        if action == "settle":
            return self._settle(record, now)
        if action == "post":
            return self.deliveries.post_next_part(record, index)
        if action == "check":
            return self.deliveries.check(record, index)
        if action == "ask again":
            # The old message is marked if that works at once. No answer to it counts either way.
            self._edit(record, index)
            return self.update(record, lambda ask: form_edits.asked_again(ask, index, now))
        if action == "remind":
            return self._remind(record)
        ask = self._refresh(record, index)
        # If the ask ended meanwhile, this tally may have overwritten an ending that another execution showed.
        return self._refresh(ask, index) if ask.ended else ask

    def after_steps(self, record: Ask) -> Ask:
        with best_effort("publish the outcome"):
            self.changes.publish(record)
        return record

    def close(self, ref: str) -> dict[str, Any]:
        """Tell whoever waits, and make each question show how it ended. No failure holds up the rest."""
        ask = self.load(ref)
        if (outcome := ask.outcome) is None:
            raise NotClosedYet("The ask has not ended.")
        told = ask.told or self._tell(ask, outcome)
        shown = ask
        for index in schedule.stale_deliveries(ask):
            if ask.deliveries[index].edit_at <= self.clock():
                shown = self._edit(shown, index)
        recorded = self._record(ask)

        def note_progress(current: Ask) -> Ask:
            current = schedule.with_edits(schedule.told(current) if told else current, shown)
            return current.but(recorded=ask.stage) if recorded else current

        closed = self.update(ask, note_progress)
        if told and not ask.told:
            count("Outcomes", status=outcome.status)
            if isinstance(outcome, Reply):
                count("TimeToAnswer", ask.ends_at - ask.created_at, "Seconds")
        if not schedule.is_closed(closed):
            raise NotClosedYet("A waiter has not been told, a question edited, or the approval recorded.")
        logger.info("closed", status=outcome.status)
        # No words and no id: Step Functions keeps an execution's history for 90 days, whatever the retention.
        return {"status": outcome.status, "approved": outcome.approved}

    def _record(self, ask: Ask) -> bool:
        """Store the approval's record if it is due, and say whether that was done."""
        with best_effort("record the approval"):
            self.changes.record(ask)
            return approval_record.is_due(ask)
        return False

    def _settle(self, ask: Ask, now: float) -> Ask:
        """Make the outcome from the accepted answer, once its files are in the bucket."""
        if ask.accepted and (file := accept.file_to_fetch(ask, now)):
            return self.reply_files.store(ask, ask.accepted.answer.message, file)

        def if_complete(ask: Ask) -> Ask:
            is_due = schedule.next_step(ask, now).at <= now and not accept.file_to_fetch(ask, now)
            return accept.settle(ask) if is_due else ask

        return self.update(ask, if_complete)

    def _refresh(self, ask: Ask, index: int) -> Ask:
        edited = self._edit(ask, index)
        # The write is made even if nothing differs, so that it shows whether the ask has ended meanwhile.
        return self.update(ask, lambda ask: schedule.with_edits(ask, edited).but())

    def _edit(self, ask: Ask, index: int) -> Ask:
        """Bring a question up to date, and return the ask with the result, not yet stored.

        Only the execution edits questions, so a slow tally cannot overwrite the ending.
        """
        delivery = ask.deliveries[index]
        try:
            if (retry_at := self.deliveries.show_approved_values(ask, index)) is not None:
                return schedule.edit_failed(ask, index, self.clock(), retry_after_s=retry_at - self.clock())
            if chat := delivery.chat:
                card = self.deliveries.last_part(ask, index)
                self.channels.use(
                    chat.platform,
                    lambda channel: or_plain(partial(channel.edit, chat, delivery.messages[-1]), card),
                )
        except (Transient, Ambiguous, SecretsUnavailable) as error:
            logger.warning("not edited yet", cause=str(error))
            retry_after_s = error.retry_after_s if isinstance(error, RateLimited) else 0
            return schedule.edit_failed(ask, index, self.clock(), retry_after_s=retry_after_s)
        except ChannelError as error:
            logger.warning("cannot be edited", cause=str(error))
        return schedule.edited(ask, index)

    def _remind(self, ask: Ask) -> Ask:
        ask, due = self.asks.update(ask, lambda ask: schedule.reminded(ask, self.clock()))
        for index, delivery in enumerate(ask.deliveries):
            if due and delivery.state == "posted" and not ask.decided:
                with best_effort("post a reminder"):
                    ask = self.deliveries.remind(ask, index)
        return ask

    def _tell(self, ask: Ask, outcome: Outcome) -> bool:
        """Pass the outcome on, and say whether everyone has it. Only the event bus notices a repeat."""
        jobs = [
            partial(self.changes.publish, ask),
            partial(self.changes.signal, ask),
            *(partial(self.callbacks.tell, waiter, outcome, approval=ask.approval) for waiter in ask.waiters),
            partial(self.follow_up, ask),
            partial(self.places.free, ask),
            partial(self.bus.announce, outcome, ask.context),
        ]
        done = 0
        for job in jobs:
            with best_effort("pass the outcome on"):
                job()
                done += 1
        return done == len(jobs)
