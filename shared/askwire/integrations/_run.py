"""The run that an `approval.run()` block stands for."""

import secrets
from contextvars import ContextVar


class Run:
    def __init__(self) -> None:
        self._id = secrets.token_hex(16)
        self._seen: dict[int, object] = {}

    def id_for(self, *owners: object) -> str:
        """Return an id of this run for these very objects, since two tools can have the same name."""
        # Python gives a new object the id of one that is gone, so these are kept until the run ends.
        self._seen.update({id(owner): owner for owner in owners})
        return f"{self._id}/{[id(owner) for owner in owners]}"


current: ContextVar[Run | None] = ContextVar("askwire_run", default=None)
