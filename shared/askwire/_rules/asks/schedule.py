"""What an ask's execution has to do next, and when it must be woken to do it."""

import math
from typing import Literal, NamedTuple

from askwire._rules import limits
from askwire._rules.asks import approval_record, form_edits
from askwire._rules.asks.ask import Ask
from askwire._rules.chats.backoff import backoff_s

# After this many failures, an open question keeps its old tally until the next change.
_MAX_FAILED_EDITS = 6
_FIRST_EDIT_RETRY_S = 5


class Step(NamedTuple):
    at: float
    action: Literal["ask again", "check", "expire", "post", "refresh", "remind", "settle"]
    delivery: int = 0


def next_step(ask: Ask, now: float) -> Step:
    """The earliest thing to do for an open ask. Once it is overdue, only ending it is left."""
    if ask.accepted:
        return Step(min(ask.accepted.settle_at, ask.deadline), "settle")
    steps = [Step(ask.deadline, "expire")]
    if now < ask.deadline:
        for index, delivery in enumerate(ask.deliveries):
            if delivery.state == "queued":
                steps.append(Step(delivery.due_at, "post", index))
            elif delivery.state == "unconfirmed" and delivery.check_at is not None:
                steps.append(Step(delivery.check_at, "check", index))
            elif form_edits.is_outdated(ask, index):
                steps.append(Step(0, "ask again", index))
        steps += [Step(ask.deliveries[index].edit_at, "refresh", index) for index in stale_deliveries(ask)]
        if ask.remind_at is not None and ask.reminders_left:
            steps.append(Step(ask.remind_at, "remind"))
    return min(steps)


def stale_deliveries(ask: Ask) -> list[int]:
    """The posted deliveries that don't yet show the tally, or how the ask ended."""
    return [
        index
        for index, delivery in enumerate(ask.deliveries)
        if delivery.state == "posted" and delivery.shown != ask.stage
    ]


def edited(ask: Ask, index: int) -> Ask:
    """Record that a delivery shows the ask as it is, or never will."""
    return ask.with_delivery(index, shown=ask.stage, failed_edits=0)


def edit_failed(ask: Ask, index: int, now: float, *, retry_after_s: float) -> Ask:
    """Schedule another edit. Close has its own retries, so only an open ask backs off here."""
    failures = ask.deliveries[index].failed_edits + 1
    if not ask.ended and failures >= _MAX_FAILED_EDITS:
        return edited(ask, index)
    pause_s = retry_after_s or (0 if ask.ended else _FIRST_EDIT_RETRY_S * backoff_s(failures))
    return ask.with_delivery(index, edit_at=now + pause_s, failed_edits=failures)


def with_edits(ask: Ask, edited: Ask) -> Ask:
    """Copy the results of edits from the version that they were made for to the current one."""
    deliveries = tuple(
        delivery.but(shown=done.shown, edit_at=done.edit_at, failed_edits=done.failed_edits)
        if done.state == "posted"
        else delivery
        for delivery, done in zip(ask.deliveries, edited.deliveries, strict=True)
    )
    return ask if deliveries == ask.deliveries else ask.but(deliveries=deliveries)


def reminded(ask: Ask, now: float) -> Ask:
    """Count a reminder before it is sent, so that a crash loses one and never doubles one."""
    if ask.decided or not ask.reminders_left or ask.remind_at is None or now < ask.remind_at:
        return ask
    ask = ask.but(reminders_left=ask.reminders_left - 1, remind_at=now + (ask.remind_every_s or 0))
    return ask.noting("reminded", now)


def told(ask: Ask) -> Ask:
    """Record that everyone has the outcome, and drop the tokens, which are of no further use."""
    return ask if ask.told and ask.token is None else ask.but(told=True, token=None, waiters=())


def key_lapses_at(ask: Ask) -> float:
    """A tool call keeps its key, so that it can be resumed days later. Redeeming is what stops a replay."""
    return max(ask.ends_at + limits.KEY_JOINS_FOR_S, ask.created_at + ask.retention_s if ask.tool else 0)


def needs_starting(ask: Ask) -> bool:
    """True until an execution has left a mark on the ask."""
    return ask.alarm is None and not any(delivery.claimed_at for delivery in ask.deliveries)


def needs_waking(ask: Ask) -> bool:
    """Whether something is due before the waiting execution would notice by itself."""
    return ask.sleeps_past(-math.inf if ask.ended else next_step(ask, ask.created_at).at)


def is_closed(ask: Ask) -> bool:
    """Whether Close has nothing left to do."""
    return ask.told and not stale_deliveries(ask) and not approval_record.is_due(ask)


def redeemed_after_closing(ask: Ask) -> bool:
    """Whether Close has to run again, to show and to record that the approval was used."""
    return ask.told and ask.redemption is not None and approval_record.is_due(ask)


def found_after_closing(ask: Ask) -> list[int]:
    """The deliveries that turned out to be posted after Close had run, and that nothing has tried to edit."""
    never_edited = (index for index in stale_deliveries(ask) if ask.deliveries[index].shown >= 0)
    return [index for index in never_edited if ask.told and not ask.deliveries[index].failed_edits]
