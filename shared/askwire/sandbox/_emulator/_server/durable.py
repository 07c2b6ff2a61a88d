"""Run a durable execution one invocation at a time, however it was started.

After an asynchronous invoke, ministack returns no execution ARN and drops the function's result.
It also resumes an execution whose callback is answered early beside the invocation that still runs,
and takes a callback timeout of 0, which means none, to mean at once.
"""

import threading
from typing import Any

from ministack.core.concurrency import spawn_background
from ministack.services import lambda_durable, lambda_svc

_ARN_HEADER = "X-Amz-Durable-Execution-Arn"
# One lock for each execution, held while an invocation of it runs.
_locks: dict[str, threading.Lock] = {}


def install() -> None:
    create = lambda_durable.create_execution_for_invoke
    resume = lambda_durable._resume_execution
    apply_update = lambda_durable._apply_update
    invoke = lambda_svc._invoke
    invoke_later = lambda_svc.invoke_async_with_retry

    def create_and_take_turn(*arguments: Any, **options: Any) -> Any:
        execution = create(*arguments, **options)
        _locks.setdefault(execution["DurableExecutionArn"], threading.Lock()).acquire()
        return execution

    async def invoke_and_name(*arguments: Any, **options: Any) -> Any:
        lambda_svc._durable_ctx.set(None)
        status, headers, body = await invoke(*arguments, **options)
        if execution := lambda_svc._durable_ctx.get():
            headers = {**headers, _ARN_HEADER: execution["arn"]}
            if status != 202:
                _locks[execution["arn"]].release()
        return status, headers, body

    def invoke_and_record(function: dict[str, Any], event: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(event, dict) and event.get("DurableExecutionArn") in _locks:
            return spawn_background(
                _run_first, function["config"]["FunctionName"], event["DurableExecutionArn"]
            )
        return invoke_later(function, event, *arguments, **options)

    def resume_in_turn(arn: str, *scope: Any) -> None:
        with _locks[arn]:
            resume(arn, *scope)

    def apply_without_zeros(execution: dict[str, Any], update: dict[str, Any]) -> None:
        timeouts = {
            name: seconds for name, seconds in (update.get("CallbackOptions") or {}).items() if seconds
        }
        apply_update(execution, {**update, "CallbackOptions": timeouts})

    lambda_durable._apply_update = apply_without_zeros
    lambda_durable.create_execution_for_invoke = create_and_take_turn
    lambda_durable._resume_execution = lambda *arguments: spawn_background(resume_in_turn, *arguments)
    lambda_svc._invoke = invoke_and_name
    lambda_svc.invoke_async_with_retry = invoke_and_record


def _run_first(function: str, arn: str) -> None:
    try:
        lambda_svc.invoke_durable_resume(function, arn, {})
    finally:
        _locks[arn].release()
