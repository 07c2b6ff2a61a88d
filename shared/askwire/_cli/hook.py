"""`askwire hook`.

Claude Code goes on as usual when a hook crashes or runs out of time, so every failure here prints a denial.
"""

import asyncio
import json
import os
import shlex
import shutil
import signal
import sys
import threading
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from askwire._cli.options import AsJson, StackName
from askwire._client.client import Client
from askwire._rules import durations, limits
from askwire._rules.errors import NotApproved, RequestError
from askwire.integrations import _claude, _wording
from askwire.integrations._approver import ApprovalOptions, Approver, denying

# Claude Code's default limit for a hook is 600 s. The default ask and this margin together stay under it.
_TIMEOUT = "9m"
_MARGIN_S = 30
# How much longer than its ask the hook itself may take, whatever the stack does.
_OVERRUN_S = 20
# The only exit code that blocks a call without a decision on standard output.
_BLOCK = 2
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_PARENT = os.getppid()

app = typer.Typer(help="Answer a coding agent's permission prompts from a chat.")


class Event(StrEnum):
    PERMISSION_REQUEST = "PermissionRequest"
    PRE_TOOL_USE = "PreToolUse"


@app.command("claude-code", short_help="Be a hook of Claude Code.")
def claude_code(
    target: Annotated[str, typer.Option("--target", metavar="TARGET", help="The chat or gate to ask.")],
    timeout: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help=f"How long to wait. Default: `{_TIMEOUT}`, or less at a gate."),
    ] = None,
    responders: Annotated[
        list[str] | None, typer.Option("--responder", metavar="PERSON", help="Who may answer. Repeatable.")
    ] = None,
    quorum: Annotated[int | None, typer.Option(metavar="N", help="How many people must approve.")] = None,
    secret: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An argument to mask in the chat. Repeatable.")
    ] = None,
    grants: Annotated[
        bool, typer.Option("--grants", help="Also offer to allow a tool for the rest of the session.")
    ] = False,
    print_settings: Annotated[
        bool, typer.Option("--print-settings", help="Print the lines for Claude Code's settings, and exit.")
    ] = False,
    event: Annotated[
        Event, typer.Option(help="The event that the printed settings are for.")
    ] = Event.PERMISSION_REQUEST,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Read a `PermissionRequest` or `PreToolUse` event on standard input, ask, and print the decision.

    Anything but an approval denies the call. To install it, add what `--print-settings` prints to
    `.claude/settings.json`.
    """
    options: ApprovalOptions = {"responders": responders or None, "secret": secret or (), "grants": grants}
    if quorum is not None:
        options["quorum"] = quorum
    # A gate refuses a timeout that is longer than its own.
    if timeout is not None or not target.strip().lower().startswith("gate:"):
        options["timeout_s"] = timeout or _TIMEOUT
    if print_settings:
        Approver(target, options)
        words = [*_program(), "hook", "claude-code", f"--target={target}"]
        given = {"timeout": [timeout], "responder": responders, "quorum": [quorum], "secret": secret}
        for name, values in (given | {"stack": [stack]}).items():
            words += [f"--{name}={value}" for value in values or () if value is not None]
        print(json.dumps(_settings(event, words + ["--grants"] * grants, _seconds(timeout)), indent=2))
        return

    try:
        request = json.loads(sys.stdin.buffer.read())
        event = Event(request["hook_event_name"])
    except (ValueError, TypeError, KeyError, RecursionError):
        print("askwire: denied. The input is no PermissionRequest or PreToolUse event.", file=sys.stderr)
        raise typer.Exit(_BLOCK) from None
    name = str(request.get("tool_name", "The tool"))
    try:
        with denying(name):
            approver = Approver(target, {**options, "client": Client(stack)})
            approved = _decide(approver, request, event, within_s=_seconds(timeout) + _OVERRUN_S)
    except NotApproved as refusal:
        _print(_denial(event, str(refusal)))
    else:
        _print(_allowance(event, approved, request["tool_input"]))


def _decide(approver: Approver, request: dict[str, Any], event: Event, *, within_s: float) -> _claude.Input:
    match request:
        case {"tool_name": str(name), "tool_input": dict(given)} if name:
            pass
        case _:
            raise RequestError("The event has no tool_name or no tool_input.")
    setting = {"Working directory": request["cwd"]} if request.get("cwd") else {}

    async def until_stopped() -> _claude.Input:
        loop = asyncio.get_running_loop()
        decision = _claude.decide(approver, name, given, run=request.get("session_id"), setting=setting)
        task = loop.create_task(decision)
        # Cancelling the task withdraws its question.
        loop.call_later(within_s, task.cancel)
        watcher = loop.create_task(_until_orphaned())
        watcher.add_done_callback(lambda _: task.cancel())
        for number in _SIGNALS:
            with suppress(NotImplementedError, RuntimeError):
                loop.add_signal_handler(number, task.cancel)
        try:
            return await task
        except asyncio.CancelledError:
            _give_up(_denial(event, _wording.of_interrupted_approval(name)))

    return asyncio.run(until_stopped())


async def _until_orphaned() -> None:
    """Return when the parent process is gone. A shell that is killed passes no signal to its command."""
    while os.getppid() == _PARENT:
        await asyncio.sleep(0.2)


def _give_up(denial: dict[str, Any]) -> NoReturn:
    """Deny and exit now. A normal exit would wait for calls to a stack that does not answer."""
    with suppress(OSError):
        _print(denial)
    for thread in threading.enumerate():
        if thread.name == "askwire-withdraw":
            thread.join(2)
    os._exit(0)


def _allowance(event: Event, approved: _claude.Input, given: _claude.Input) -> dict[str, Any]:
    changed = {"updatedInput": approved} if approved != given else {}
    if event is Event.PERMISSION_REQUEST:
        return {"hookEventName": event, "decision": {"behavior": "allow", **changed}}
    return {"hookEventName": event, "permissionDecision": "allow", **changed}


def _denial(event: Event, message: str) -> dict[str, Any]:
    if event is Event.PERMISSION_REQUEST:
        return {"hookEventName": event, "decision": {"behavior": "deny", "message": message}}
    return {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": message}


def _print(decision: dict[str, Any]) -> None:
    print(json.dumps({"hookSpecificOutput": decision}), flush=True)


def _settings(event: Event, words: list[str], timeout_s: float) -> dict[str, Any]:
    # The last part blocks the call if the program is missing, or fails before it can deny.
    command = f"{shlex.join(words)} || exit {_BLOCK}"
    hook = {"type": "command", "command": command, "timeout": round(timeout_s + _MARGIN_S)}
    return {"hooks": {event: [{"matcher": "*", "hooks": [hook]}]}}


def _program() -> list[str]:
    """Return this installation's command, since Claude Code's PATH may not have it."""
    found = shutil.which("askwire", path=Path(sys.executable).parent)
    return [found] if found else [sys.executable, "-m", "askwire"]


def _seconds(timeout: str | None) -> float:
    try:
        seconds = durations.to_seconds(timeout or _TIMEOUT)
    except ValueError as error:
        raise RequestError(f"--timeout: {error}") from None
    if not 0 < seconds <= limits.LONGEST_TIMEOUT_S:
        raise RequestError("--timeout: must be more than zero, and at most 30 days.")
    return seconds
