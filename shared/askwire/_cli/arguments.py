"""The positional arguments of an ask, and parsers for values as they are typed."""

import json
import math
import re
import sys
from typing import Annotated, Any

import typer

from askwire._cli import output
from askwire._operator.text_files import decode
from askwire._rules import durations, limits
from askwire._rules.errors import RequestError


def seconds(typed: str) -> float:
    try:
        return durations.to_seconds(typed)
    except ValueError as error:
        raise typer.BadParameter(f"{typed[:80]!r} {error}") from None


def timeout(typed: str) -> float:
    if not 0 < (value := seconds(typed)) < math.inf:
        output.warn(f"--timeout {typed} is no length of time, so it is {limits.DEFAULT_TIMEOUT_S:g} seconds.")
    return limits.timeout_or_default(value)


Target = Annotated[
    str,
    typer.Argument(
        metavar="TARGET", help="A chat such as `slack:#ops`, a platform's home chat, or an alias."
    ),
]
Text = Annotated[str, typer.Argument(metavar="TEXT", help="The text to post. `-` reads standard input.")]
AskId = Annotated[str, typer.Argument(metavar="ID", help="The id that `askwire start` printed.")]


def text(typed: str, *, max_chars: int = limits.MAX_TEXT_CHARS) -> str:
    if typed != "-":
        return typed
    # Four bytes for each character, and room for a byte order mark and line ends.
    max_bytes = max_chars * 4 + 1024
    data = sys.stdin.buffer.read(max_bytes + 1) if sys.stdin else b""
    if len(data) > max_bytes:
        raise RequestError(f"text: standard input is over {max_chars:,} characters. Shorten it.")
    return decode(data, "Standard input").rstrip("\n")


def links(typed: list[str]) -> list[tuple[str, str]]:
    found = []
    for each in typed:
        # Both halves may hold a "=", so the split is where the address begins.
        parts = re.fullmatch(r"(?!https?://)(.+?)=\s*(https?://.*)", each, re.IGNORECASE | re.DOTALL)
        if parts is None:
            raise typer.BadParameter(
                "write LABEL=URL, as in Diff=https://example.com/1.", param_hint="--link"
            )
        found.append((parts[1], parts[2]))
    return found


def escalations(typed: list[str]) -> list[tuple[float, str]]:
    return [_escalation(each) for each in typed]


def _escalation(typed: str) -> tuple[float, str]:
    after, equals, target = typed.partition("=")
    if not equals:
        raise typer.BadParameter("write SECONDS=TARGET, as in 600=telegram.", param_hint="--escalate")
    return seconds(after), target


def context(typed: str) -> Any:
    try:
        return json.loads(typed)
    except (ValueError, RecursionError):
        message = f"""write JSON at most {limits.MAX_CONTEXT_DEPTH} levels deep, as in '{{"build": 42}}'."""
        raise typer.BadParameter(message, param_hint="--context") from None
