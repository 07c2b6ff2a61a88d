"""`askwire doctor`."""

from typing import Annotated

import typer

from askwire._cli import output
from askwire._cli.options import AsJson, StackName
from askwire._operator.doctor import examine
from askwire._operator.findings import Finding
from askwire._operator.stack import Stack

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "bold yellow"), "fault": ("✗", "bold red")}
_SUBJECT_WIDTH = 19


def doctor(
    live: Annotated[
        bool, typer.Option("--live", help="Also run real asks, and call the public webhook URL.")
    ] = False,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Check the stack, credentials, scopes, webhooks, channel membership and every alias.

    It posts in no chat, and gives the fix for each fault. It exits 1 if there is a fault, and 0 if
    there are only warnings. With `--live` a temporary agent receives the asks, and is then removed.
    """
    findings = []
    for finding in examine(Stack(stack), live=live):
        findings.append(finding)
        if not as_json:
            _show(finding)
    faults, warnings = (sum(each.status == status for each in findings) for status in ("fault", "warning"))
    if as_json:
        output.print_json({"ok": not faults, "checks": [output.fields(finding) for finding in findings]})
    elif faults or warnings:
        output.say(f"\n{output.counted(faults, 'fault')}, {output.counted(warnings, 'warning')}.")
    else:
        output.say("\nAll is well.")
    raise typer.Exit(1 if faults else 0)


def _show(finding: Finding) -> None:
    output.say(
        _MARKS[finding.status], " ", (finding.subject.ljust(_SUBJECT_WIDTH), "bold"), " ", finding.detail
    )
    if finding.fix:
        output.say(" " * (_SUBJECT_WIDTH + 3), ("Fix: ", "cyan"), finding.fix)
