"""The three steps of an ask's execution. Each may be run again, at any point, without harm."""

import math
from functools import partial
from typing import Any

from askwire._channels.errors import Ambiguous, ChannelError, RateLimited, Transient
from askwire._rules.asks import cards, deliver, expire, schedule
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.outcomes import Reply
from askwire._rules.execution import Alarm
from askwire._service.asks import changes
from askwire._service.asks import delivery as posting
from askwire._service.conversations import queue
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import best_effort, count, logger
from askwire._store.secrets import SecretsUnavailable

# Advance stops starting things after this long, well inside the function's timeout.
_WORK_FOR_S = 40
# The Wait after the end wakes itself at once, so this only bounds a failure to.
_LAST_WAIT_S = 5
_EDIT_AGAIN_S = 5


class NotClosedYet(Exception):
    """Something is left to do, so Step Functions should run Close again."""


def run(services: Services, event: dict[str, Any]) -> dict[str, Any] | None:
    logger.set_correlation_id(event["ref"])
    ask = services.asks.get(event["ref"])
    if ask is None:
        raise LookupError("The ask is gone from the table.")
    if event["step"] == "advance":
        return advance(services, ask)
    if event["step"] == "wait":
        wait(services, ask, event["token"], Alarm.model_validate(event["alarm"]))
        return None
    return close(services, ask)


def advance(services: Services, ask: Ask) -> dict[str, Any]:
    """Do all that is due, and say how long the execution may wait."""
    began_at = services.clock()
    for index, delivery in enumerate(ask.deliveries):
        if delivery.state == "posting" and not ask.ended:
            ask = posting.recover(services, ask, index)
    while not ask.ended and (now := services.clock()) < began_at + _WORK_FOR_S:
        if (step := schedule.next_step(ask, now)).at > now:
            break
        ask = _take(services, ask, step)
    with best_effort("publish the outcome"):
        changes.publish(services, ask)
    # A post can outlive its execution, and return after another execution has closed the ask.
    for index in schedule.stale_deliveries(ask) if ask.told else ():
        ask = _refresh(services, ask, index)
    now = services.clock()
    wake_at = now + _LAST_WAIT_S if ask.ended else schedule.next_step(ask, now).at
    wait_s = max(math.ceil(wake_at - now), 1)
    logger.info("advanced", status=ask.state.status, wait_s=wait_s)
    return {"ref": ask.ref, "wait_s": wait_s, "alarm": schedule.alarm(ask, wake_at, now).model_dump()}


def wait(services: Services, ask: Ask, token: str, alarm: Alarm) -> None:
    """Store the token. Whoever changed the ask before that could not wake it, so look now."""
    ask = services.asks.update(ask, lambda ask: schedule.waiting(ask, token, alarm)).ask
    changes.wake(services, ask)
    logger.info("waiting")


def close(services: Services, ask: Ask) -> dict[str, Any]:
    """Tell whoever waits, and make each question show how it ended. No failure holds up the rest."""
    if (outcome := ask.outcome) is None:
        raise NotClosedYet("The ask has not ended.")
    told = ask.told or _tell(services, ask)
    shown = ask
    for index in schedule.stale_deliveries(ask):
        if ask.deliveries[index].edit_at <= services.clock():
            shown = _edit(services, shown, index)
    closed = services.asks.update(ask, lambda current: schedule.closing(current, shown, told=told)).ask
    if told and not ask.told:
        count("Outcomes", status=outcome.status)
        if isinstance(outcome, Reply):
            count("TimeToAnswer", ask.ends_at - ask.created_at, "Seconds")
    if not closed.told or schedule.stale_deliveries(closed):
        raise NotClosedYet("A waiter has not been told, or a question has not been edited.")
    logger.info("closed", status=outcome.status)
    return outcome.to_dict()


def _take(services: Services, ask: Ask, step: schedule.Step) -> Ask:
    if step.action == "expire":
        return services.asks.update(ask, lambda ask: expire.expire(ask, services.clock())).ask
    if step.action == "post":
        return posting.post_next_part(services, ask, step.delivery)
    if step.action == "remind":
        return _remind(services, ask)
    ask = _refresh(services, ask, step.delivery)
    # If the ask ended meanwhile, this tally may have overwritten an ending that another execution showed.
    return _refresh(services, ask, step.delivery) if ask.ended else ask


def _refresh(services: Services, ask: Ask, index: int) -> Ask:
    edited = _edit(services, ask, index).deliveries[index]
    return services.asks.update(
        ask, lambda ask: ask.with_delivery(index, shown=edited.shown, edit_at=edited.edit_at)
    ).ask


def _edit(services: Services, ask: Ask, index: int) -> Ask:
    """Bring a question up to date, and return the ask with the result, not yet stored.

    Only the execution edits an open ask's questions, so a slow tally cannot overwrite the ending.
    """
    delivery = ask.deliveries[index]
    try:
        if chat := delivery.chat:
            card = posting.last_part(services, ask, index, chat)
            services.channels.use(
                chat.platform, lambda channel: channel.edit(chat, delivery.messages[-1], card)
            )
    except (Transient, Ambiguous, SecretsUnavailable) as error:
        logger.warning("not edited yet", cause=str(error))
        # Close is paced by its own retries. An open ask has only this.
        wait_s = error.retry_after_s if isinstance(error, RateLimited) else 0 if ask.ended else _EDIT_AGAIN_S
        return ask.with_delivery(index, edit_at=services.clock() + wait_s)
    except ChannelError as error:
        logger.warning("cannot be edited", cause=str(error))
    return ask.with_delivery(index, shown=ask.stage)


def _remind(services: Services, ask: Ask) -> Ask:
    ask, due = services.asks.update(ask, lambda ask: schedule.reminded(ask, services.clock()))
    for index, delivery in enumerate(ask.deliveries):
        if due and delivery.state == "posted" and not ask.ended:
            with best_effort("post a reminder"):
                ask = _remind_in(services, ask, index)
    return ask


def _remind_in(services: Services, ask: Ask, index: int) -> Ask:
    if (chat := ask.deliveries[index].chat) is None:
        return ask
    card = cards.reminder(ask, index, services.clock())
    post = services.channels.use(chat.platform, lambda channel: channel.post(chat, card))
    return services.asks.update(ask, lambda ask: deliver.reminder_posted(ask, index, post)).ask


def _tell(services: Services, ask: Ask) -> bool:
    """True if everyone has been told. Each may be told again, which only the event bus will notice."""
    if (outcome := ask.outcome) is None:
        return False
    workflows = services.workflows
    jobs = [
        partial(changes.publish, services, ask),
        *(partial(workflows.tell, waiter, outcome, approval=ask.approval) for waiter in ask.waiters),
        partial(queue.follow_up, services, ask),
        partial(changes.unlist, services, ask),
        partial(workflows.announce, outcome, ask.context),
    ]
    done = 0
    for job in jobs:
        with best_effort("pass the outcome on"):
            job()
            done += 1
    return done == len(jobs)
