"""Passing an outcome to a caller's workflow, through its task token or durable callback."""

import json

from aws_lambda_powertools import Logger
from botocore.exceptions import ClientError

from askwire._aws.clients import Clients
from askwire._aws.errors import NOBODY_WAITS
from askwire._rules.asks.ask import Waiter
from askwire._rules.asks.outcomes import Outcome, Reply

# Loggers of one service share their handler, and with it the correlation id.
_logger = Logger(service="askwire")

_MAX_CAUSE_BYTES = 32_768
# Even with every character escaped, two of these and a full set of votes fit in a cause.
_EXCERPT_CHARS = 1_500


class Callbacks:
    def __init__(self, aws: Clients) -> None:
        self._aws = aws

    def tell(self, waiter: Waiter, outcome: Outcome, *, approval: bool) -> None:
        """Finish the waiter's task. An approval fails it unless approved, so that no workflow goes on."""
        error = error_name(outcome) if approval and not outcome.approved else None
        try:
            self._finish(waiter, error, _cause(outcome) if error else outcome.to_json())
        except ClientError as refusal:
            if (code := refusal.response["Error"]["Code"]) not in NOBODY_WAITS:
                raise
            _logger.warning(
                "a caller's workflow was not told: its token is spent, wrong, or from another account",
                kind=waiter.kind,
                cause=code,
            )

    def _finish(self, waiter: Waiter, error: str | None, text: str) -> None:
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
