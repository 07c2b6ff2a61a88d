"""The steps of a conversation's execution, which lasts while there are turns to work through.

It runs the same state machine as an ask does. Each step may be run again without harm.
"""

import math
from typing import Any

from askwire._rules.conversations import conversation
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.execution import Alarm
from askwire._service.conversations import turns
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import logger

# A model call may follow this, and both must fit the function's timeout.
_WORK_FOR_S = 60


def run(services: Services, event: dict[str, Any]) -> dict[str, Any] | None:
    ref = event["ref"]
    if event["step"] == "close":
        return {}
    talk = services.conversations.get(ref.partition("_")[0])
    if event["step"] == "advance":
        return advance(services, talk, ref)
    wait(services, talk, ref, event["token"], Alarm.model_validate(event["alarm"]))
    return None


def advance(services: Services, talk: Conversation, ref: str) -> dict[str, Any]:
    stop_at = services.clock() + _WORK_FOR_S
    while talk.ref == ref and talk.due_at <= services.clock() < stop_at:
        talk = _step(services, talk)
    now = services.clock()
    wake_at = max(talk.due_at, now) if talk.ref == ref else now + 5
    alarm = Alarm(at=wake_at, set_at=now)
    logger.info("advanced", busy=talk.ref == ref)
    return {"ref": ref, "wait_s": max(math.ceil(wake_at - now), 1), "alarm": alarm.model_dump()}


def wait(services: Services, talk: Conversation, ref: str, token: str, alarm: Alarm) -> None:
    talk = services.conversations.update(talk, lambda talk: conversation.waiting_on(talk, ref, token, alarm))
    if talk.ref != ref:
        services.shifts.wake(talk.but(shift=None, token=token))
    elif talk.needs_waking:
        services.shifts.wake(talk)
    logger.info("waiting")


def _step(services: Services, talk: Conversation) -> Conversation:
    turn = talk.turn
    if turn is None:
        return services.conversations.update(
            talk, lambda talk: conversation.take_next(talk, services.clock())
        )
    logger.set_correlation_id(turn.id)
    return turns.step(services, talk, turn)
