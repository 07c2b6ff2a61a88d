"""Finishing what a crash left undone, without relying on a retry by the platform or the caller."""

from collections.abc import Callable
from typing import Any

from askwire._rules.conversations import conversation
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
    """Start or wake the execution of each changed record, in case its writer died before doing so."""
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
    """Replace an execution that failed or was stopped. Its record holds all that the new one needs."""
    ref, _, run = execution_name.partition("-")
    logger.set_correlation_id(ref)
    is_conversation = conversation.is_ref(ref)
    if not (services.conversation_recovery if is_conversation else services.ask_recovery).is_unfinished(ref):
        return
    runs = int(run) if run.isdecimal() else 1
    if runs >= MAX_RUNS and is_conversation:
        # The person is told that the turn failed, so nothing is left for a dead letter to keep.
        services.conversation_recovery.abandon(ref)
        logger.error("gave up on a turn", runs=runs)
        return
    if runs >= MAX_RUNS:
        raise GaveUp(f"{runs} executions of {ref} have died.")
    (services.conversation_scheduler if is_conversation else services.ask_scheduler).start(ref, runs + 1)
    logger.warning("restarted", run=runs + 1)


_ATTENDANTS: dict[str, Callable[[Services, str], None]] = {
    "ask": lambda services, ref: services.ask_recovery.attend_to(ref),
    "conversation": lambda services, id: services.conversation_recovery.attend_to(id),
}
