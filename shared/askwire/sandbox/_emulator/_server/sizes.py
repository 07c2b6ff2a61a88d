"""The size limits of Step Functions and EventBridge, which ministack does not enforce."""

import json
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from ministack.core.responses import error_response_json
from ministack.services import eventbridge, stepfunctions

Request = dict[str, Any]

MAX_PAYLOAD_BYTES = 256 * 1024
MAX_CAUSE_CHARS = 32_768
MAX_ERROR_CHARS = 256
MAX_EVENTS_BYTES = 1024 * 1024
_EVENT_TIME_BYTES = 14


def install() -> None:
    """Enforce the limits. Call this after the other modules' `install`, because it wraps their handlers."""
    # ministack escapes non-ASCII text in an execution's data, which makes it up to three times as long.
    stepfunctions.json = SimpleNamespace(**{**vars(json), "dumps": partial(json.dumps, ensure_ascii=False)})
    _limit("_start_execution", "input", MAX_PAYLOAD_BYTES, _utf8_size)
    _limit("_send_task_success", "output", MAX_PAYLOAD_BYTES, _utf8_size)
    _limit("_send_task_failure", "cause", MAX_CAUSE_CHARS, len)
    _limit("_send_task_failure", "error", MAX_ERROR_CHARS, len)
    put_events = eventbridge._put_events

    def put_events_within_limit(request: Request, **options: Any) -> Any:
        if sum(map(_entry_size, request.get("Entries", []))) >= MAX_EVENTS_BYTES:
            message = "Total size of the entries in the request is over the limit."
            return error_response_json("ValidationException", message, 400)
        return put_events(request, **options)

    eventbridge._put_events = put_events_within_limit


def check_payload(data: object) -> None:
    """Fail the task if this input, result or output is larger than Step Functions allows."""
    if _utf8_size(json.dumps(data, ensure_ascii=False, separators=(",", ":"))) > MAX_PAYLOAD_BYTES:
        cause = f"The state's data is larger than the limit of {MAX_PAYLOAD_BYTES} bytes."
        raise stepfunctions._ExecutionError("States.DataLimitExceeded", cause)


def _limit(operation: str, field: str, limit: int, measure: Callable[[str], int]) -> None:
    handle = getattr(stepfunctions, operation)

    def handle_within_limit(request: Request) -> Any:
        if measure(request.get(field) or "") > limit:
            message = f"Value at '{field}' failed to satisfy constraint: its size must be at most {limit}"
            return error_response_json("ValidationException", message, 400)
        return handle(request)

    setattr(stepfunctions, operation, handle_within_limit)


def _entry_size(entry: Request) -> int:
    texts = [entry.get(name) or "" for name in ("Source", "DetailType", "Detail")]
    return sum(map(_utf8_size, [*texts, *entry.get("Resources", [])])) + _EVENT_TIME_BYTES * ("Time" in entry)


def _utf8_size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))
