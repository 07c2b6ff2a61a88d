"""Run Python functions on a few warm workers each.

ministack starts a process for every concurrent invocation, which overloads a laptop. It
also drops an exception's name, discards the worker after any error, and waits 50 ms for logs.
"""

import json
import threading
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ministack.core.concurrency import spawn_background
from ministack.core.responses import get_account_id, get_region
from ministack.services import cloudwatch_logs, lambda_svc

from . import iam
from .worker import Result, Worker, log_group

# Enough for real races between invocations.
EAGER_WORKERS = 3
# When no worker has come free for this long, all are blocked, perhaps on a queued invocation.
STALL_S = 0.75


class Pool:
    """One function's workers, and its queue of invocations. It grows past a few workers only if all block."""

    def __init__(self, config: dict[str, Any], code: bytes) -> None:
        self.revision = _revision(config, code)
        self._config, self._code = config, code
        self._lock = threading.RLock()
        self._idle: list[Worker] = []
        self._queue: deque[Future[Worker]] = deque()
        self._size = 0
        self._starting = False
        self._retired = False
        self._last_progress = time.monotonic()

    def acquire(self) -> Worker:
        turn: Future[Worker] = Future()
        with self._lock:
            if self._idle:
                self._last_progress = time.monotonic()
                return self._idle.pop()
            self._queue.append(turn)
        while True:
            self._grow()
            try:
                return turn.result(STALL_S / 3)
            except TimeoutError:
                continue

    def release(self, worker: Worker) -> None:
        with self._lock:
            self._last_progress = time.monotonic()
            usable = worker.alive and not worker.init_error
            if usable and self._queue:
                self._queue.popleft().set_result(worker)
            elif usable and not self._retired:
                self._idle.append(worker)
            else:
                worker.close()
                self._size -= 1
                self._grow()

    def retire(self) -> None:
        """Close every worker, each once its current invocation has finished."""
        with self._lock:
            self._retired = True
            while self._idle:
                self.release(self._idle.pop())

    def shrink(self, unused_for_s: float) -> None:
        """Close all idle workers but one, if the function has not been invoked for this long."""
        with self._lock:
            while len(self._idle) > 1 and time.monotonic() - self._last_progress > unused_for_s:
                self._idle.pop(0).close()
                self._size -= 1

    def _grow(self) -> None:
        with self._lock:
            stalled = time.monotonic() - self._last_progress > STALL_S
            if self._queue and not self._starting and (self._size < EAGER_WORKERS or stalled):
                self._starting = True
                spawn_background(self._start_worker)

    def _start_worker(self) -> None:
        try:
            worker = Worker(self._config, self._code)
        except Exception as error:
            with self._lock:
                self._starting = False
                if self._queue:
                    self._queue.popleft().set_exception(RuntimeError(f"No worker could start: {error}"))
            return
        with self._lock:
            self._starting = False
            self._size += 1
            if worker.init_error and self._queue:
                self._queue.popleft().set_result(worker)
            else:
                self.release(worker)


_pools: dict[tuple[str, str], Pool] = {}
_pools_lock = threading.Lock()


def install() -> None:
    run_on_ministack = lambda_svc._execute_function_warm

    def run(function: dict[str, Any], event: object, request_id: str) -> Any:
        config = function["config"]
        _note_logging(config)
        if not _is_python(function):
            return run_on_ministack(function, event, request_id)
        return _invoke(function, event, request_id)

    lambda_svc._execute_function_warm = run


def warm(names: list[str]) -> None:
    """Return once each of these functions has a worker."""

    def start(name: str) -> None:
        pool = _pool(lambda_svc._functions[name])
        pool.release(pool.acquire())

    with ThreadPoolExecutor() as threads:
        list(threads.map(start, names))


def retire_workers(names: list[str]) -> None:
    """Make the next invocation of each of these functions a cold start."""
    with _pools_lock:
        for key in [key for key in _pools if key[0] in names]:
            _pools.pop(key).retire()


def close_spare_workers(unused_for_s: float) -> None:
    with _pools_lock:
        for pool in _pools.values():
            pool.shrink(unused_for_s)


def logs(name: str) -> list[str]:
    group = cloudwatch_logs._log_groups.get(log_group(lambda_svc._functions[name]["config"]), {})
    streams = list(group.get("streams", {}).values())
    return [event["message"] for stream in streams for event in stream["events"]]


def _invoke(function: dict[str, Any], event: object, request_id: str) -> Result:
    pool = _pool(function)
    worker = pool.acquire()
    try:
        return worker.init_error or worker.invoke(event, request_id, function["config"]["FunctionArn"])
    finally:
        pool.release(worker)


def _pool(function: dict[str, Any]) -> Pool:
    config, code = function["config"], function["code_zip"]
    key = (config["FunctionName"], config["Version"])
    with _pools_lock:
        pool = _pools.get(key)
        if pool is None or pool.revision != _revision(config, code):
            if pool:
                pool.retire()
            pool = _pools[key] = Pool(dict(config), code)
        return pool


def _revision(config: dict[str, Any], code: bytes) -> tuple[str, bytes]:
    settings = ("Environment", "Handler", "Layers", "MemorySize", "Role", "Timeout")
    return json.dumps([config.get(name) for name in settings]), code


def _is_python(function: dict[str, Any]) -> bool:
    return bool(function["config"]["Runtime"].startswith("python") and function.get("code_zip"))


def _note_logging(config: dict[str, Any]) -> None:
    """Record the role's use of CloudWatch Logs. The logs are kept even if IAM denies it."""
    stream = f"arn:aws:logs:{get_region()}:{get_account_id()}:log-group:{log_group(config)}:log-stream:*"
    for action in ("logs:CreateLogStream", "logs:PutLogEvents"):
        iam.allows(config["Role"], action, stream)
