"""`askwire export`."""

import io
import sys
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from askwire._cli import output
from askwire._cli.options import StackName
from askwire._operator import export as records
from askwire._operator.stack import Stack
from askwire._rules.chats.targets import gate_named
from askwire._rules.model import did_you_mean
from askwire._store.approvals import Approvals


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


def _moment(text: str) -> float:
    try:
        given = datetime.fromisoformat(text.strip())
    except ValueError:
        raise typer.BadParameter("must be a date such as 2026-12-01, or 2026-12-01T09:30+01:00.") from None
    return max(given.replace(tzinfo=given.tzinfo or UTC).timestamp(), 0)


def export(
    since: Annotated[
        float | None,
        typer.Option(metavar="DATE", parser=_moment, help="Only those asked from then on, in UTC."),
    ] = None,
    gate: Annotated[str | None, typer.Option(metavar="NAME", help="Only those at this gate.")] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="CSV, or JSON Lines.")] = Format.CSV,
    as_json: Annotated[bool, typer.Option("--json", help="The same as `--format jsonl`.")] = False,
    stack: StackName = None,
) -> None:
    """Print one row for each approval that has ended, oldest first: its rule, votes, outcome and use.

    It covers approvals with a gate, a subject or a named caller, and any that was redeemed.
    """
    name = None if gate is None else gate_named(gate) or gate.strip().lower()
    deployed = Stack(stack)
    # A gate that was removed still has its records, so an unknown name is no error.
    if name is not None and name not in (known := deployed.read_config().gates):
        output.warn(f"{name[:80]!r} is not a gate in the live config.{did_you_mean(name[:80], known)}")
    found = records.rows(Approvals(deployed.table), since=since, gate=name)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    write = records.write_jsonl if as_json or format is Format.JSONL else records.write_csv
    write(found, sys.stdout)
