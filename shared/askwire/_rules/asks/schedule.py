"""What an ask's execution has to do next, and when it must be woken to do it."""

from typing import Literal, NamedTuple

from askwire._rules.asks.ask import Ask
from askwire._rules.execution import Alarm


class Step(NamedTuple):
    at: float
    action: Literal["expire", "post", "refresh", "remind"]
    delivery: int = 0


def next_step(ask: Ask, now: float) -> Step:
    """The earliest thing to do for an open ask. Once it is overdue, only ending it is left."""
    steps = [Step(ask.deadline, "expire")]
    if now < ask.deadline:
        steps += [
            Step(delivery.due_at, "post", i)
            for i, delivery in enumerate(ask.deliveries)
            if delivery.state == "queued"
        ]
        steps += [Step(ask.deliveries[index].edit_at, "refresh", index) for index in stale_deliveries(ask)]
        if ask.remind_at is not None and ask.reminders_left:
            steps.append(Step(ask.remind_at, "remind"))
    return min(steps)


def stale_deliveries(ask: Ask) -> list[int]:
    """The posted copies that don't yet show the tally, or how the ask ended."""
    return [
        index
        for index, delivery in enumerate(ask.deliveries)
        if delivery.state == "posted" and delivery.shown != ask.stage
    ]


def reminded(ask: Ask, now: float) -> Ask:
    """Count a reminder before it is sent, so that a crash loses one and never doubles one."""
    if ask.ended or not ask.reminders_left or ask.remind_at is None or now < ask.remind_at:
        return ask
    ask = ask.but(reminders_left=ask.reminders_left - 1, remind_at=now + (ask.remind_every_s or 0))
    return ask.noting("reminded", now)


def alarm(ask: Ask, at: float, now: float) -> Alarm:
    """Dated after the last alarm, even if that was set by a faster clock, so that its token is stored."""
    return Alarm(at=at, set_at=max(now, ask.alarm.set_at + 0.001) if ask.alarm else now)


def waiting(ask: Ask, token: str, alarm: Alarm) -> Ask:
    """Store the execution's token, unless this is a slow call from a wait that is already over."""
    if ask.alarm is not None and alarm.set_at < ask.alarm.set_at:
        return ask
    return ask.but(token=token, alarm=alarm)


def closing(ask: Ask, edited: Ask, *, told: bool) -> Ask:
    """Store what Close has done, `edited` being the version that it worked on."""
    told = told or ask.told
    deliveries = tuple(
        delivery.but(shown=done.shown, edit_at=done.edit_at)
        for delivery, done in zip(ask.deliveries, edited.deliveries, strict=True)
    )
    if (deliveries, told) == (ask.deliveries, ask.told):
        return ask
    # Tokens are of no further use, so they are not kept.
    return ask.but(deliveries=deliveries, told=told, **({"token": None, "waiters": ()} if told else {}))


def needs_starting(ask: Ask) -> bool:
    """True until an execution has left a mark on the ask."""
    return ask.alarm is None and not any(delivery.claimed_at for delivery in ask.deliveries)


def needs_waking(ask: Ask) -> bool:
    """Whether something is due before the waiting execution would notice by itself."""
    if ask.token is None or ask.alarm is None:
        return False
    return ask.ended or next_step(ask, ask.created_at).at < ask.alarm.at
