"""Finishing what a crash left undone, with no second chance from the platform or the caller."""

from collections.abc import Callable
from typing import Any

from askwire._service.conversations import recovery as conversations
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import log_failure, logger

MAX_RUNS = 3


class GaveUp(Exception):
    """Raised so that the event lands in the dead-letter queue."""


def run(services: Services, event: dict[str, Any]) -> dict[str, Any] | None:
    if "Records" in event:
        return attend(services, event["Records"])
    restart(services, event["detail"]["name"])
    return None


def attend(services: Services, records: list[dict[str, Any]]) -> dict[str, Any]:
    """Look at asks whose last writer should have started or woken an execution, and may have died first."""
    failed, seen = [], set()
    for record in records:
        kind, _, ref = record["dynamodb"]["Keys"]["pk"]["S"].partition("#")
        if kind not in _ATTENDANTS or ref in seen:
            continue
        seen.add(ref)
        logger.set_correlation_id(ref)
        try:
            _ATTENDANTS[kind](services, ref)
        except Exception as error:
            log_failure("could not attend to an ask", error)
            failed.append({"itemIdentifier": record["dynamodb"]["SequenceNumber"]})
    logger.set_correlation_id(None)
    logger.info("attended", asks=len(seen), failed=len(failed))
    return {"batchItemFailures": failed}


def restart(services: Services, execution_name: str) -> None:
    """Replace an execution that failed or was stopped. The ask holds all that the new one needs."""
    ref, _, run = execution_name.partition("-")
    logger.set_correlation_id(ref)
    is_shift = conversations.is_shift(ref)
    if not (
        conversations.is_unfinished(services, ref) if is_shift else services.ask_recovery.is_unfinished(ref)
    ):
        return
    runs = int(run) if run.isdecimal() else 1
    if runs >= MAX_RUNS and is_shift:
        # The person is told that the turn failed, so nothing is left for a dead letter to keep.
        conversations.abandon(services, ref)
        logger.error("gave up on a turn", runs=runs)
        return
    if runs >= MAX_RUNS:
        raise GaveUp(f"{runs} executions of {ref} have died.")
    (services.conversation_scheduler if is_shift else services.ask_scheduler).start(ref, runs + 1)
    logger.warning("restarted", run=runs + 1)


_ATTENDANTS: dict[str, Callable[[Services, str], None]] = {
    "ask": lambda services, ref: services.ask_recovery.attend_to(ref),
    "conversation": conversations.attend_to,
}
