"""Writing a turn's trace, and its refusals to the audit log."""

from collections.abc import Callable

from askwire._rules.conversations.traces import AuditEntry
from askwire._rules.conversations.turn import Turn
from askwire._rules.parties import ROUTER
from askwire._store.journal import Journal


class Traces:
    def __init__(self, journal: Journal, keep_s: Callable[[], int]) -> None:
        self._journal = journal
        self._keep_s = keep_s

    def write(self, turn: Turn) -> None:
        self._journal.put_trace(turn.trace, keep_s=self._keep_s())

    def audit(self, turn: Turn, *, after: int) -> None:
        """Audit the refusals that come after this many of the turn's checks. Safe to repeat."""
        trace, principal = turn.trace, turn.principal
        via_router = turn.agent == ROUTER or turn.queued.how in ("handed_over", "delegated")
        person = principal.person.id if principal.person else None
        who = "operator" if principal.operator else principal.agent or person
        for number, check in enumerate(trace.checks):
            if number >= after and check.refused_by:
                entry = AuditEntry(
                    at=trace.at, turn=turn.id, by=None if via_router else who, **check.model_dump()
                )
                self._journal.audit(entry, id=f"{turn.id}-{number:03}")
