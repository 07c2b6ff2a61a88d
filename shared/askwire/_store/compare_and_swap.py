"""Optimistic locking, through which every change to an ask or a conversation is written.

A pure rule makes the next version from the one that was read, and the write succeeds only if that
is still the stored one. The loser of a race applies its rule again, to the winner's version.
"""

import secrets
from collections.abc import Callable
from typing import TypeVar

from askwire._rules.model import Record
from askwire._store.table import MAX_RACES, ConditionFailed, Contended, Item, Table

R = TypeVar("R", bound=Record)

# `write` is a random id of one write. With it, the SDK's retry succeeds if only the response was lost.
STILL_AS_READ = "#revision = :read OR #write = :write"
_STILL_ABSENT = "attribute_not_exists(#pk) OR #expires_at <= :now"


def stamped(item: Item, record: Record) -> Item:
    return {**item, "revision": record.revision, "write": secrets.token_hex(8)}


def swap(
    table: Table,
    record: R,
    rule: Callable[[R], R],
    *,
    to_item: Callable[[R], Item],
    from_item: Callable[[Item], R],
    blank: R | None = None,
) -> tuple[R, bool]:
    """Apply `rule` to the stored record, and return the result and whether it was written.

    `record` is the last version that was read, and may be stale. `blank` stands for a record that is
    not stored. Without it, the record has to exist.
    """
    condition = STILL_AS_READ if blank is None else f"{_STILL_ABSENT} OR {STILL_AS_READ}"
    for _ in range(MAX_RACES):
        if (changed := rule(record)) is record:
            return record, False
        changed = changed.but(revision=record.revision + 1)
        item = stamped(to_item(changed), changed)
        try:
            table.put(item, condition, read=record.revision, write=item["write"], now=int(table.clock()))
        except ConditionFailed as lost:
            if (current := from_item(lost.current) if lost.current else blank) is None:
                raise
            record = current
        else:
            return changed, True
    raise Contended(f"A record changed {MAX_RACES} times during one write.")
