"""Printing. Results go to standard output and all else to standard error, and no text is read as markup."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from rich.console import Console
from rich.text import Text

# Control characters, and those that reorder the text around them. Tabs and line feeds are harmless.
_CONTROL_CHARS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)

# A string, or a string and its Rich style.
Part = str | tuple[str, str]


def escaped(text: str) -> str:
    """Return the text with each control character escaped, as in `\\x1b`."""
    return _CONTROL_CHARS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def styled(*parts: Part) -> Text:
    return Text.assemble(
        *(escaped(part) if isinstance(part, str) else (escaped(part[0]), part[1]) for part in parts)
    )


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(*parts: Part) -> None:
    """Print a line of the result. It is never wrapped, so that links and ids can be copied."""
    console().print(styled(*parts), soft_wrap=True)


def plain(text: str) -> None:
    """Print a result for a script to read, without Rich, which would turn its tabs into spaces."""
    sys.stdout.write(escaped(text) + "\n")
    sys.stdout.flush()


def note(*parts: Part) -> None:
    """Print a line to standard error, for the person at the terminal."""
    console(stderr=True).print(styled(*parts), soft_wrap=True)


def warn(message: str) -> None:
    note(("warning: ", "bold yellow"), message)


def error(message: str) -> None:
    note(("error: ", "bold red"), message)


def print_json(data: Any) -> None:
    """Print JSON as one line of ASCII, which is safe in every locale and terminal."""
    sys.stdout.write(json.dumps(data) + "\n")
    sys.stdout.flush()


def table(headings: Sequence[str], rows: Iterable[Sequence[Part]], *, cut: bool = True) -> None:
    """Print aligned columns, one row on each line. On a terminal the last column may be cut to fit."""
    lines = [[styled((heading, "dim")) for heading in headings]]
    lines += [[Text(" ").join(styled(cell).split("\n")) for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    out = console()
    for cells in lines:
        for cell, width in zip(cells[:-1], widths, strict=False):
            cell.align("left", width)
        line = Text("  ").join(cells)
        line.rstrip()
        if cut and out.is_terminal:
            line.truncate(max(out.width, sum(widths[:-1]) + 2 * len(widths) + 20), overflow="ellipsis")
        out.print(line, soft_wrap=True)


def duration(seconds: float) -> str:
    """Format a duration in its two largest units, as in `4m 05s`."""
    minutes, seconds = divmod(max(round(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def fields(row: NamedTuple) -> dict[str, Any]:
    """Return a row as a dict for JSON, without absent fields."""
    return {name: value for name, value in row._asdict().items() if value is not None}
