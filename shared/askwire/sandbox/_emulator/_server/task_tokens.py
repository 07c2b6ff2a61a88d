"""Task tokens as on AWS: long, valid for one attempt, and accepting only the first callback."""

import base64
import json
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from typing import Any

from ministack.core.responses import error_response_json, json_response
from ministack.services import stepfunctions

Request = dict[str, Any]
TaskError = stepfunctions._ExecutionError

TOKEN_PREFIX = "AQCEAAAA"


class Attempt:
    """One try at a task. Its result, a callback, a timeout or a stop ends it: whichever is first."""

    def __init__(self, execution_arn: str) -> None:
        self.token = TOKEN_PREFIX + base64.b64encode(secrets.token_bytes(600)).decode()
        self.execution_arn = execution_arn
        self.last_heartbeat = time.monotonic()
        self._end: Future[Any] = Future()
        with _lock:
            _open[self.token] = self

    def settle(self, result: object) -> bool:
        """End with a result or an exception. False if the attempt had ended already."""
        with _lock:
            _open.pop(self.token, None)
        try:
            if isinstance(result, Exception):
                self._end.set_exception(result)
            else:
                self._end.set_result(result)
        except InvalidStateError:
            return False
        return True

    def wait(self, timeout_s: float, heartbeat_s: float) -> Any:
        deadline = time.monotonic() + timeout_s
        while (left := min(deadline, self.last_heartbeat + heartbeat_s) - time.monotonic()) > 0:
            try:
                return self._end.result(left)
            except TimeoutError:
                continue
        self.settle(TaskError("States.Timeout", ""))
        return self._end.result()


_open: dict[str, Attempt] = {}
_lock = threading.Lock()


def abandon(execution_arn: str) -> None:
    with _lock:
        attempts = [attempt for attempt in _open.values() if attempt.execution_arn == execution_arn]
    for attempt in attempts:
        attempt.settle(TaskError("States.Runtime", "The execution has ended."))


def install() -> None:
    stepfunctions._send_task_success = _callback(_succeed, stepfunctions._send_task_success)
    stepfunctions._send_task_failure = _callback(_fail, stepfunctions._send_task_failure)
    stepfunctions._send_task_heartbeat = _callback(_beat, stepfunctions._send_task_heartbeat)


def _succeed(attempt: Attempt, request: Request) -> bool:
    return attempt.settle(json.loads(request["output"]))


def _fail(attempt: Attempt, request: Request) -> bool:
    return attempt.settle(TaskError(request.get("error", ""), request.get("cause", "")))


def _beat(attempt: Attempt, request: Request) -> bool:
    attempt.last_heartbeat = time.monotonic()
    return True


def _callback(apply: Callable[[Attempt, Request], bool], for_activities: Any) -> Callable[[Request], Any]:
    def handle(request: Request) -> Any:
        token = request.get("taskToken", "")
        if token in stepfunctions._task_tokens:
            return for_activities(request)
        if not token.startswith(TOKEN_PREFIX):
            return error_response_json("InvalidToken", "Invalid Token: 'Invalid token'", 400)
        try:
            if (attempt := _open.get(token)) and apply(attempt, request):
                return json_response({})
        except json.JSONDecodeError as error:
            return error_response_json("InvalidOutput", f"Invalid Output: '{error}'", 400)
        return error_response_json(
            "TaskTimedOut", "Task Timed Out: 'Provided task does not exist anymore'", 400
        )

    return handle
