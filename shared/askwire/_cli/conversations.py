"""`askwire run`, `trace` and `audit`."""

import re
from itertools import islice
from typing import Annotated, Any

import typer

from askwire._cli import arguments, output
from askwire._cli.options import AsJson, StackName
from askwire._cli.output import Part
from askwire._cli.switches import Agent
from askwire._operator import switches
from askwire._operator.running import Run
from askwire._operator.stack import Stack
from askwire._rules.conversations.conversation import Shown
from askwire._rules.conversations.traces import AuditEntry, Check, Trace
from askwire._rules.errors import RequestError
from askwire._rules.times import moment, timestamp
from askwire._store.journal import Journal

_EXIT_CODES = {"answered": 0, "failed": 1, "running": 3, "refused": 4}
# As long as a function can run, and time to start it.
_WAIT_S = 1_000.0


def run(
    agent: Agent,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What to say. `-` reads standard input.")],
    conversation: Annotated[
        str | None, typer.Option("--conversation", metavar="ID", help="Continue one that `run` printed.")
    ] = None,
    max_wait: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", parser=arguments.seconds, help="How long to wait. Default: 1000."),
    ] = None,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Run a turn as the operator and print its answer, following a hand-over or an ask that it starts.

    It exits 0 for an answer, 1 for a failure, 3 if the turn is still running, and 4 for a refusal.
    """
    deployed = Stack(stack)
    running = Run(deployed, switches.known_agent(deployed, agent), arguments.text(text), conversation)
    output.note(("conversation ", "dim"), running.conversation)
    turns = []
    for shown in running.follow(_WAIT_S if max_wait is None else max_wait):
        turns.append(shown)
        if not as_json:
            _show_turn(shown)
    status = turns[-1].output.status if running.finished else "running"
    if as_json:
        entries = [_entry(shown) for shown in turns]
        output.print_json({"conversation": running.conversation, "status": status, "turns": entries})
    elif not running.finished:
        output.note(f"It is still running. See how it ends with: askwire trace {running.turn}")
    raise typer.Exit(_EXIT_CODES[status])


def trace(
    id: Annotated[str, typer.Argument(metavar="ID", help="A turn's id, from a chat, `run` or `audit`.")],
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Print a turn: the lists that the router saw, each check, tokens and cost, and the turns around it.

    A trace names no person and holds nobody's words.
    """
    if not re.fullmatch(r"[0-9a-f]{12}", id := id.strip().lower()):
        raise RequestError("ID must be a turn's id (12 hexadecimal digits). For an ask, use `askwire show`.")
    found = Journal(Stack(stack).table).trace(id)
    if found is None:
        raise RequestError("No turn has this id. It may not have begun yet, or be past its retention.")
    if as_json:
        output.print_json(_dated(found))
        return
    for label, value in _facts(found):
        if value:
            output.say((label.ljust(12), "dim"), value)
    if found.checks:
        output.say()
        rows = ((check.action, check.agent or "", *_verdict(check)) for check in found.checks)
        output.table(("CHECK", "AGENT", "RESULT", ""), rows, cut=False)


def audit(
    limit: Annotated[int, typer.Option("--limit", "-n", metavar="N", min=1, help="How many at most.")] = 50,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """List refusals and switch changes, newest first. What came through the router names nobody."""
    entries = list(islice(Journal(Stack(stack).table).audit_log(), limit + 1))
    if as_json:
        output.print_json([_dated(entry) for entry in entries[:limit]])
    elif entries:
        rows = (
            (
                output.local_time(moment(entry.at)),
                entry.action,
                entry.agent or "",
                (entry.refused_by or "", "red"),
                entry.turn or "",
                " ".join(filter(None, (entry.detail, entry.by and f"({entry.by})"))),
            )
            for entry in entries[:limit]
        )
        output.table(("WHEN", "WHAT", "AGENT", "REFUSED BY", "TURN", "DETAIL"), rows, cut=False)
    else:
        output.note("The audit log is empty.")
    if len(entries) > limit:
        output.note("There are more. Raise --limit to see them.")


def _show_turn(shown: Shown) -> None:
    """Print a turn's output. Only an agent's answer goes to standard output."""
    said = shown.output
    output.note((f"turn {shown.turn} ", "dim"), f"{shown.agent}: ", said.status.replace("_", " "))
    if said.text:
        (output.plain if said.status == "answered" else output.note)(said.text)
    for file in said.files:
        output.note(f"File {file.name}. Save it with: askwire download {file.id}")
    if said.postscript:
        output.note((said.postscript, "dim"))


def _entry(shown: Shown) -> dict[str, Any]:
    return {"turn": shown.turn, "agent": shown.agent, **shown.output.model_dump(exclude_defaults=True)}


def _dated(record: Trace | AuditEntry) -> dict[str, Any]:
    return record.model_dump(mode="json", exclude_none=True) | {"at": timestamp(record.at)}


def _facts(trace: Trace) -> list[tuple[str, str | None]]:
    calls = output.counted(trace.model_calls, "call")
    return [
        ("Turn", trace.turn),
        ("Agent", trace.agent),
        ("Began", f"{output.local_time(moment(trace.at))}, {trace.how.replace('_', ' ')}"),
        ("Status", ": ".join(filter(None, (trace.status.replace("_", " "), trace.detail)))),
        ("Came from", trace.came_from),
        ("Handed to", trace.handed_to),
        ("Children", ", ".join(trace.children)),
        *(("Listed", ", ".join(names) or "(none)") for names in trace.lists),
        ("Model", trace.model and f"{trace.model}, {calls}"),
        ("Tokens", trace.model and f"{trace.input_tokens:,} in, {trace.output_tokens:,} out"),
        ("Cost", f"${trace.cost_usd:.6f}"),
    ]


def _verdict(check: Check) -> tuple[Part, Part]:
    if check.refused_by is None:
        return ("passed", "green"), ""
    return (f"refused by {check.refused_by}", "red"), check.detail or ""
