"""The records of approvals, in one partition and in the order in which they were asked."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from askwire._rules.asks import approval_record
from askwire._rules.asks.ask import Ask
from askwire._rules.times import timestamp
from askwire._store.table import ConditionFailed, Table

_PARTITION = "approvals"
_PAGE = 200


class Approvals:
    def __init__(self, table: Table) -> None:
        self._table = table

    def put(self, ask: Ask) -> None:
        """Store the record of an ask that has ended, unless that of a later revision is stored."""
        item = {
            "pk": _PARTITION,
            "sk": f"{timestamp(ask.created_at)}#{ask.ref}",
            "record": json.dumps(approval_record.of(ask), ensure_ascii=False),
            "revision": ask.revision,
            "expires_at": approval_record.expires_at(ask),
        }
        with suppress(ConditionFailed):
            self._table.put(item, "attribute_not_exists(#pk) OR #revision < :new", new=ask.revision)

    def since(self, start: float | None) -> Iterator[dict[str, Any]]:
        """Yield the records of approvals that were asked from `start` on, reading a page at a time."""
        after = None if start is None else timestamp(start)
        for item in self._table.query(_PARTITION, after=after, page=_PAGE):
            yield json.loads(item["record"])
