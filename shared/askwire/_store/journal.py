"""Traces of turns, and the audit log."""

import secrets
from collections.abc import Iterator

from askwire._rules.conversations.traces import AuditEntry, Trace
from askwire._store.readable import readable
from askwire._store.table import Table

AUDIT_DAYS = 90


class Journal:
    def __init__(self, table: Table) -> None:
        self._table = table

    def put_trace(self, trace: Trace, *, keep_s: int) -> None:
        text = trace.model_dump_json(exclude_none=True)
        self._table.put({"pk": f"trace#{trace.turn}", "trace": text, "expires_at": int(trace.at) + keep_s})

    def trace(self, turn: str) -> Trace | None:
        item = self._table.get(f"trace#{turn}")
        return Trace.model_validate_json(item["trace"]) if item else None

    def audit(self, entry: AuditEntry, *, id: str | None = None) -> None:
        """Add an entry to the audit log. A repeat with the same `at` and `id` adds no second entry."""
        self._table.put(
            {
                "pk": "audit",
                "sk": f"{round(entry.at * 1000):015}#{id or secrets.token_hex(6)}",
                "entry": entry.model_dump_json(exclude_none=True),
                "expires_at": int(entry.at) + AUDIT_DAYS * 86_400,
            }
        )

    def audit_log(self) -> Iterator[AuditEntry]:
        """Return the entries, newest first."""
        items = self._table.query("audit", backwards=True, page=200)
        return readable(items, lambda item: AuditEntry.model_validate_json(item["entry"]))
