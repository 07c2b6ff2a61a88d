"""Asks and their idempotency keys."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from askwire._rules.asks import schedule
from askwire._rules.asks.ask import Ask
from askwire._store.compare_and_swap import stamped, swap
from askwire._store.table import ConditionFailed, Item, Put, Table


class Updated(NamedTuple):
    ask: Ask
    written: bool


class KeyUse(NamedTuple):
    ref: str
    fingerprint: str


class Asks:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, ref: str) -> Ask | None:
        item = self._table.get(f"ask#{ref}")
        return _ask(item) if item else None

    def get_many(self, refs: Iterable[str]) -> list[Ask]:
        return list(_readable(self._table.get_many(f"ask#{ref}" for ref in refs)))

    def scan(self) -> Iterator[Ask]:
        return _readable(self._table.scan("ask#"))

    def under_key(self, key: str) -> KeyUse | None:
        item = self._table.get(_key_pk(key))
        return KeyUse(item["ref"], item["fingerprint"]) if item else None

    def create(self, ask: Ask, *, key: str | None, fingerprint: str, replacing: KeyUse | None) -> bool:
        """Store a new ask under its key. False if another request took the key first."""
        item = stamped(_item(ask), ask)
        if key is None:
            self._table.put(item, "attribute_not_exists(#pk) OR #write = :write", write=item["write"])
            return True
        use = {
            "pk": _key_pk(key),
            "ref": ask.ref,
            "fingerprint": fingerprint,
            "expires_at": int(schedule.key_lapses_at(ask)) + 1,
        }
        free = "attribute_not_exists(#pk) OR #expires_at <= :now OR #ref = :lapsed"
        values = {"now": int(self._table.clock()), "lapsed": replacing.ref if replacing else "none"}
        try:
            self._table.put_all([Put(use, free, values), Put(item, "attribute_not_exists(#pk)")])
        except ConditionFailed:
            return False
        return True

    def update(self, ask: Ask, rule: Callable[[Ask], Ask]) -> Updated:
        """Apply `rule` to the stored ask, reading it again if `ask` is stale. No change means no write."""
        return Updated(*swap(self._table, ask, rule, to_item=_item, from_item=_ask))


def expires_at(ask: Ask) -> int:
    return int(ask.ended_at or ask.deadline) + ask.retention_s


def _item(ask: Ask) -> Item:
    unattended = not ask.told and (schedule.needs_starting(ask) or schedule.needs_waking(ask))
    to_close_again = schedule.found_after_closing(ask) or schedule.redeemed_after_closing(ask)
    return {
        "pk": f"ask#{ask.ref}",
        "ask": ask.model_dump_json(exclude_none=True),
        # The table's stream passes such a write to the recovery function, in case its writer dies next.
        "attention": "yes" if unattended or to_close_again else None,
        "expires_at": expires_at(ask),
    }


def _ask(item: Item) -> Ask:
    return Ask.model_validate_json(item["ask"])


def _readable(items: Iterable[Item]) -> Iterator[Ask]:
    """Parse the items and skip damaged ones, so that they break no other ask and no listing."""
    for item in items:
        with suppress(ValidationError):
            yield _ask(item)


def _key_pk(key: str) -> str:
    return f"key#{hashlib.sha256(key.encode()).hexdigest()}"
