"""The emulator's control API, under /_sandbox/."""

import asyncio
import json
import time
from collections.abc import Callable
from typing import Any

from ministack import app as ministack
from ministack.services import lambda_svc

from . import faults, functions, history, iam, state_machines, triggers

PREFIX = "/_sandbox/"


def drain(timeout_s: float) -> None:
    """Wait for all work to end. Executions that still run after the wait are stopped."""
    state_machines.hurry.set()
    if not _becomes_idle(timeout_s):
        for arn in state_machines.running():
            state_machines.stop({"executionArn": arn})
        _becomes_idle(timeout_s)
    state_machines.hurry.clear()


def _becomes_idle(timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while state_machines.running() or triggers.busy() or lambda_svc.executions_in_flight()[0]:
        if time.monotonic() > deadline:
            return False
        triggers.close_windows()
        time.sleep(0.01)
    return True


COMMANDS: dict[str, Callable[..., object]] = {
    "ping": lambda: None,
    "drain": drain,
    "fail": faults.add,
    "aws_calls": faults.calls,
    "reset_faults": faults.reset,
    "iam_calls": iam.calls,
    "limit_history": history.limit,
    "logs": functions.logs,
    "warm": functions.warm,
    "retire_workers": functions.retire_workers,
}


async def app(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] != "lifespan" and any(name == b"origin" for name, _ in scope["headers"]):
        # The emulator runs any code that it is given, so no web page may reach it.
        await _respond(send, 403, {"message": "The sandbox's emulator does not serve browsers."})
    elif scope["type"] == "http" and scope["path"].startswith(PREFIX):
        command = COMMANDS[scope["path"].removeprefix(PREFIX)]
        arguments = json.loads(await _read(receive))
        await _respond(send, 200, await asyncio.to_thread(command, **arguments))
    else:
        await ministack.app(scope, receive, send)


async def _read(receive: Any) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        body += message.get("body", b"")
        if not message.get("more_body"):
            return bytes(body)


async def _respond(send: Any, status: int, body: object) -> None:
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(body).encode()})
