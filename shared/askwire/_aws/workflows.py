"""Signals to workflows: an ask's own execution, callers' executions, and the outcome bus."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from botocore.exceptions import ClientError

from askwire._rules.asks.ask import Waiter
from askwire._rules.asks.outcomes import Outcome, Reply

EVENT_SOURCE = "askwire"
EVENT_TYPE = "Ask Outcome"
_MAX_CAUSE_BYTES = 32_768
# Even with every character escaped, two of these and a full set of votes fit in a cause.
_EXCERPT_CHARS = 1_500
# Whoever held the token has stopped waiting, or never did. Trying again would change nothing.
_NOBODY_WAITS = {
    "TaskTimedOut",
    "TaskDoesNotExist",
    "InvalidToken",
    "ValidationException",
    "CallbackTimeoutException",
    "ResourceNotFoundException",
    "InvalidParameterValueException",
}


class EventRefused(Exception):
    """EventBridge answered 200 but did not take the event."""


class Waiting(Protocol):
    """An ask, or a conversation."""

    @property
    def ended(self) -> bool: ...

    @property
    def token(self) -> str | None: ...


class Workflows:
    def __init__(self, aws: Callable[[str], Any], *, machine_arn: str, bus: str) -> None:
        self._aws = aws
        self._machine_arn = machine_arn
        self._bus = bus

    def start(self, ref: str, run: int = 1) -> None:
        """The name makes this safe to repeat."""
        with _ignoring({"ExecutionAlreadyExists"}):
            self._aws("stepfunctions").start_execution(
                stateMachineArn=self._machine_arn,
                name=ref if run == 1 else f"{ref}-{run}",
                input=json.dumps({"ref": ref}),
            )

    def wake(self, ask: Waiting) -> None:
        """Send the waiting execution on to Close if the ask has ended, and back to Advance if not."""
        with _ignoring(_NOBODY_WAITS):
            if ask.ended:
                self._aws("stepfunctions").send_task_success(taskToken=ask.token, output="{}")
            else:
                self._aws("stepfunctions").send_task_failure(taskToken=ask.token, error="Askwire.Changed")

    def tell(self, waiter: Waiter, outcome: Outcome, *, approval: bool) -> None:
        """An approval succeeds only when approved, so that no workflow can go on by omission."""
        error = error_name(outcome) if approval and not outcome.approved else None
        text = _cause(outcome) if error else outcome.to_json()
        with _ignoring(_NOBODY_WAITS):
            if waiter.kind == "task_token" and error:
                self._aws("stepfunctions").send_task_failure(taskToken=waiter.token, error=error, cause=text)
            elif waiter.kind == "task_token":
                self._aws("stepfunctions").send_task_success(taskToken=waiter.token, output=text)
            elif error:
                failure = {"ErrorType": error, "ErrorMessage": text, "ErrorData": text}
                self._aws("lambda").send_durable_execution_callback_failure(
                    CallbackId=waiter.token, Error=failure
                )
            else:
                self._aws("lambda").send_durable_execution_callback_success(
                    CallbackId=waiter.token, Result=text.encode()
                )

    def announce(self, outcome: Outcome, context: Any) -> None:
        detail = {"outcome": outcome.to_dict(), **({} if context is None else {"context": context})}
        entry = {
            "EventBusName": self._bus,
            "Source": EVENT_SOURCE,
            "DetailType": EVENT_TYPE,
            "Detail": json.dumps(detail, ensure_ascii=False),
        }
        response = self._aws("events").put_events(Entries=[entry])
        if response.get("FailedEntryCount"):
            raise EventRefused(response["Entries"][0].get("ErrorCode"))


def error_name(outcome: Outcome) -> str:
    return "Askwire.Rejected" if isinstance(outcome, Reply) else f"Askwire.{type(outcome).__name__}"


def _cause(outcome: Outcome) -> str:
    """The outcome's JSON. One that is too long has its texts cut, so that it still parses."""
    if len((whole := outcome.to_json()).encode()) <= _MAX_CAUSE_BYTES:
        return whole
    cut = {
        name: f"{value[:_EXCERPT_CHARS]}…"
        if isinstance(value, str) and len(value) > _EXCERPT_CHARS
        else value
        for name, value in outcome.to_dict().items()
    }
    return json.dumps(cut, ensure_ascii=False)


@contextmanager
def _ignoring(codes: set[str]) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if error.response["Error"]["Code"] not in codes:
            raise
