"""Step Functions' timeouts, retries, roles and execution names, as on AWS."""

import contextvars
import json
import random
import re
import threading
import time
from collections import Counter
from types import SimpleNamespace
from typing import Any

from ministack.core.concurrency import spawn_background
from ministack.core.responses import error_response_json, json_response, now_iso
from ministack.services import lambda_svc
from ministack.services import stepfunctions as sfn

from . import iam, sizes, task_tokens
from .task_tokens import Attempt, TaskError

Json = dict[str, Any]

CALLBACK = ".waitForTaskToken"
# These end the execution, even if the state retries or catches States.ALL.
TERMINAL_ERRORS = ("States.Runtime", "States.DataLimitExceeded")
HURRIED_PAUSE_S = 0.5
DEFAULT_TIMEOUT_S = 99_999_999
EXECUTION_NAME = re.compile(r'[^\s<>{}\[\]?*"#%\\^|~`$&,;:/\x00-\x1f\x7f-\x9f]{1,80}')

# Set while someone waits for all work to end. It cuts retries' pauses short.
hurry = threading.Event()
_role: contextvars.ContextVar[str] = contextvars.ContextVar("role")
_invoked_arn: contextvars.ContextVar[str] = contextvars.ContextVar("invoked_arn")
_ministack_execution_record = lambda_svc._execution_record_for_config
_ministack = SimpleNamespace(**vars(sfn))


def install() -> None:
    sfn._start_execution = _start_execution
    sfn._stop_execution = stop
    sfn._run_execution = _run_execution
    sfn._fail_execution = _fail_execution
    sfn._execute_task = _execute_task
    sfn._call_lambda = _call_lambda
    lambda_svc._execution_record_for_config = _execution_record
    # ministack idles for 150 ms before each execution. Wait states go through _scaled_sleep.
    sfn.time = SimpleNamespace(**{**vars(time), "sleep": lambda seconds: None})
    sfn._scaled_sleep = lambda seconds: time.sleep(max(0, seconds))


def running() -> list[str]:
    return [arn for arn, execution in list(sfn._executions.items()) if execution["status"] == "RUNNING"]


def _start_execution(request: Json) -> Any:
    if (name := request.get("name")) is not None:
        if not EXECUTION_NAME.fullmatch(name):
            return error_response_json("InvalidName", f"Invalid Name: '{name}'", 400)
        arn = request.get("stateMachineArn", "").replace(":stateMachine:", ":execution:") + f":{name}"
        twin = sfn._executions.get(arn)
        if twin and twin["status"] == "RUNNING" and twin["input"] == request.get("input", "{}"):
            return json_response({"executionArn": arn, "startDate": twin["startDate"]})
    return _ministack._start_execution(request)


def stop(request: Json) -> Any:
    response = _ministack._stop_execution(request)
    task_tokens.abandon(request.get("executionArn", ""))
    return response


def _run_execution(arn: str) -> None:
    execution = sfn._executions[arn]
    machine = sfn._state_machines[execution["stateMachineArn"]]
    _role.set(machine["roleArn"])
    timeout_s = json.loads(machine["definition"]).get("TimeoutSeconds", DEFAULT_TIMEOUT_S)
    timer = threading.Timer(timeout_s, contextvars.copy_context().run, [_time_out, execution])
    timer.start()
    try:
        _ministack._run_execution(arn)
    finally:
        timer.cancel()


def _time_out(execution: Json) -> None:
    if execution["status"] == "RUNNING":
        execution.update(status="TIMED_OUT", stopDate=now_iso())
        sfn._add_event(execution, "ExecutionTimedOut")
        task_tokens.abandon(execution["executionArn"])
        sfn._emit_execution_status_event(execution)


def _fail_execution(execution: Json, error: str, cause: str) -> None:
    if execution["status"] == "RUNNING":
        _ministack._fail_execution(execution, error, cause)


def _call_lambda(reference: str, event: object) -> Any:
    _, config, _ = lambda_svc._get_func_record_for_ref(reference)
    role = _role.get(None)
    if not config:
        return _ministack._call_lambda(reference, event)
    arn = config["FunctionArn"].rpartition(":function:")[0] + ":function:" + reference.split(":function:")[-1]
    if role and not iam.allows(role, "lambda:InvokeFunction", arn):
        cause = f"{role} is not authorized to perform: lambda:InvokeFunction on resource: {arn}"
        raise TaskError("Lambda.AWSLambdaException", cause)
    before = _invoked_arn.set(arn)
    try:
        return _ministack._call_lambda(reference, event)
    finally:
        _invoked_arn.reset(before)


def _execution_record(function: Json, config: Json) -> Any:
    """Give a task's function the ARN that the task invoked. ministack leaves its alias out."""
    arn = _invoked_arn.get(None)
    return _ministack_execution_record(function, {**config, "FunctionArn": arn} if arn else config)


def _execute_task(state: Json, data: Any, execution: Json, context: Json) -> tuple[Any, str | None]:
    retries: Counter[int] = Counter()
    while True:
        context["State"]["RetryCount"] = retries.total()
        try:
            return _output(state, data, context, _attempt(state, data, execution, context))
        except TaskError as error:
            if error.error in TERMINAL_ERRORS or execution["status"] != "RUNNING":
                raise
            kind = "TimedOut" if error.error == "States.Timeout" else "Failed"
            _record(execution, kind, state, error=error.error, cause=error.cause)
            retrier, index = sfn._find_matching_retrier(state.get("Retry", []), error.error, retries)
            if retrier is None:
                return _catch(state, data, context, error)
            _pause(_backoff(retrier, retries[index]))
            retries[index] += 1


def _attempt(state: Json, data: Any, execution: Json, context: Json) -> Any:
    attempt = Attempt(execution["executionArn"])
    # Copy the context, because parallel branches share it and each needs its own token.
    context = {**context, "Task": {"Token": attempt.token}}
    try:
        if execution["status"] != "RUNNING":
            raise TaskError("States.Runtime", "The execution has ended.")
        if _is_jsonata(state, context):
            arguments = sfn._apply_jsonata_arguments(state, data, context)
        else:
            data = sfn._apply_input_path(state, data, context)
            _require_paths(state.get("Parameters"), data)
            arguments = sfn._apply_parameters(state, data, context)
        sizes.check_payload(arguments)
        timeout_s = _seconds("TimeoutSeconds", state, data, context)
        heartbeat_s = _seconds("HeartbeatSeconds", state, data, context)
    except TaskError as error:
        attempt.settle(error)
        raise

    def work() -> None:
        try:
            result = sfn._invoke_resource(state["Resource"].removesuffix(CALLBACK), arguments)
        except Exception as error:
            attempt.settle(error)
        else:
            if not state["Resource"].endswith(CALLBACK):
                attempt.settle(result)

    _record(execution, "Scheduled", state, timeoutInSeconds=timeout_s)
    spawn_background(work)
    result = attempt.wait(timeout_s, heartbeat_s)
    sizes.check_payload(result)
    _record(execution, "Succeeded", state, output=json.dumps(result, ensure_ascii=False))
    return result


def _require_paths(parameters: Any, data: Any) -> None:
    """Fail if a plain path such as `$.a.b` names a missing field, which ministack would read as null."""
    for name, value in parameters.items() if isinstance(parameters, dict) else ():
        _require_paths(value, data)
        if name.endswith(".$") and re.fullmatch(r"\$(\.\w+)+", value):
            found = data
            for field in value.split(".")[1:]:
                if not isinstance(found, dict) or field not in found:
                    raise TaskError(
                        "States.Runtime", f"The JSONPath '{value}' could not be found in the input."
                    )
                found = found[field]


def _seconds(field: str, state: Json, data: Any, context: Json) -> int:
    if path := state.get(f"{field}Path"):
        value = sfn._resolve_path_or_ctx(path, data, context)
    else:
        value = state.get(field, DEFAULT_TIMEOUT_S)
        if isinstance(value, str) and _is_jsonata(state, context):
            value = sfn._apply_jsonata_template(value, data, context)
    if type(value) not in (int, float) or value != int(value) or value <= 0:
        raise TaskError("States.Runtime", f"{field} must be a positive integer, not {value!r}.")
    return int(value)


def _backoff(retrier: Json, retries: int) -> float:
    delay = retrier.get("IntervalSeconds", 1) * retrier.get("BackoffRate", 2.0) ** retries
    delay = min(delay, retrier.get("MaxDelaySeconds", delay))
    return random.uniform(0, delay) if retrier.get("JitterStrategy") == "FULL" else float(delay)


def _pause(seconds: float) -> None:
    time.sleep(min(seconds, HURRIED_PAUSE_S))
    hurry.wait(max(0, seconds - HURRIED_PAUSE_S))


def _output(state: Json, data: Any, context: Json, result: Any) -> tuple[Any, str | None]:
    if _is_jsonata(state, context):
        output = sfn._apply_jsonata_output(state, data, context, result=result, default=result)
        sfn._apply_state_assign(state, data, context, result=result)
    else:
        output = sfn._apply_result_path(state, data, sfn._apply_result_selector(state, result))
        output = sfn._apply_output_path(state, output, context)
    sizes.check_payload(output)
    return output, sfn._next_or_end(state)


def _catch(state: Json, data: Any, context: Json, error: Any) -> tuple[Any, str]:
    catcher = sfn._find_matching_catcher(state.get("Catch", []), error.error)
    if catcher is None:
        raise error
    language = sfn._state_query_language(state, context)
    details = {"Error": error.error, "Cause": error.cause}
    return sfn._apply_catcher(catcher, data, context, language, details), catcher["Next"]


def _is_jsonata(state: Json, context: Json) -> bool:
    return bool(sfn._state_query_language(state, context) == "JSONata")


def _record(execution: Json, kind: str, state: Json, **details: object) -> None:
    resource_type, resource = state["Resource"].split(":")[-2:]
    details |= {"resourceType": resource_type, "resource": resource}
    sfn._add_event(execution, f"Task{kind}", {f"task{kind}EventDetails": details})
