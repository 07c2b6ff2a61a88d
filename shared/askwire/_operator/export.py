"""Writing the records of approvals for an auditor, one row at a time."""

import csv
import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from askwire._store.approvals import Approvals

Row = dict[str, Any]

COLUMNS = (
    *("asked_at", "ended_at", "id", "ref", "caller", "agent", "claimed_by", "gate", "subject", "question"),
    *("content", "form_data", "rule", "votes", "outcome", "reason", "redeemed_at", "redeemed_by"),
    *("tool", "grant"),
)
# A spreadsheet runs a cell that starts with one of these as a formula. The last four are full-width.
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def rows(approvals: Approvals, *, since: float | None, gate: str | None) -> Iterator[Row]:
    return (row for row in approvals.since(since) if gate is None or row["gate"] == gate)


def write_jsonl(found: Iterable[Row], out: TextIO) -> None:
    for row in found:
        out.write(json.dumps(row) + "\n")


def write_csv(found: Iterable[Row], out: TextIO) -> None:
    # Every cell is quoted, so that a spreadsheet that splits at semicolons finds no new cell in a text.
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for row in found:
        writer.writerow(_cell(row.get(column)) for column in COLUMNS)


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    is_formula = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))
    return f"'{value}" if is_formula else value
