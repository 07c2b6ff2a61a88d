"""Printing an outcome, and choosing its exit code."""

from typing import NoReturn

import typer

from askwire._cli import output
from askwire._cli.output import Part
from askwire._rules.asks.outcomes import Outcome, Pending, Receipt, Reply, Timeout, Undelivered

NOT_APPROVED = 7
_CODES = {
    **dict.fromkeys(("reply", "approved", "sent"), 0),
    "timeout": 3,
    "undelivered": 4,
    "no_route": 5,
    "cancelled": 6,
    "rejected": NOT_APPROVED,
    "pending": 8,
}
_HEADLINES = {
    "reply": ("✓ Answered", "green"),
    "approved": ("✓ Approved", "green"),
    "sent": ("✓ Sent.", "green"),
    "rejected": ("✗ Rejected", "red"),
    "timeout": ("✗ Nobody answered in time", "yellow"),
    "undelivered": ("✗ Not delivered", "red"),
    "no_route": ("✗ No such chat.", "red"),
    "cancelled": ("✗ Cancelled.", "yellow"),
    "pending": ("… Open", "cyan"),
}


def verdict(result: Outcome | Pending | Receipt) -> str:
    """Return the status, or `approved` or `rejected` for an approval's reply. Only that has votes."""
    if isinstance(result, Reply) and result.votes is not None:
        return "approved" if result.approved else "rejected"
    return result.status


def exit_code(result: Outcome | Pending | Receipt) -> int:
    return _CODES[verdict(result)]


def coloured(result: Outcome | Pending) -> Part:
    return verdict(result), _HEADLINES[verdict(result)][1]


def summary(result: Outcome | Pending | Receipt) -> list[Part]:
    parts: list[Part] = [_HEADLINES[verdict(result)]]
    if isinstance(result, Reply):
        people = [vote.by for vote in result.votes or ()] if result.approved else [result.by]
        parts.append(f" by {', '.join(f'{who.name} ({who.id})' for who in people)} in {result.from_}.")
        if result.reason:
            parts.append(f" Reason: {' '.join(result.reason.split())}")
    elif isinstance(result, Timeout):
        parts.append(f" in {result.from_}.")
        if result.votes:
            parts[0] = ("✗ Too few approved in time", "yellow")
            parts.append(f" So far: {', '.join(vote.by.name for vote in result.votes)}.")
    elif isinstance(result, Pending):
        parts.append(f" until {output.local_time(result.deadline)}.")
    elif isinstance(result, Undelivered | Receipt) and result.status == "undelivered":
        parts.append(f" ({result.reason}).")
    return [*parts, f" {result.detail}"] if result.detail else parts


def show(state: Outcome | Pending, *, as_json: bool) -> None:
    if as_json:
        output.print_json(state.to_dict())
        return
    output.note(*summary(state))
    if state.data is not None:
        output.print_json(state.data)
    elif isinstance(state, Reply) and state.votes is None:
        # A typed " EU " is printed as the choice that it matched, which is what a script compares with.
        output.plain(state.choice or state.text)
        if names := ", ".join(file.name for file in state.files):
            output.note(f"It has files: {names}. Save them with: askwire download {state.id}")


def leave_with(state: Outcome | Pending, *, as_json: bool) -> NoReturn:
    show(state, as_json=as_json)
    raise typer.Exit(exit_code(state))
