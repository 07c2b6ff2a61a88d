"""Receipts for messages that were sent under a key."""

import hashlib
import secrets
from typing import NamedTuple

from askwire._rules import limits
from askwire._rules.asks.outcomes import Receipt
from askwire._store.table import ConditionFailed, Item, Table


class EarlierSend(NamedTuple):
    fingerprint: str
    # None while it is in flight, or if its function died.
    receipt: Receipt | None


class Sends:
    def __init__(self, table: Table) -> None:
        self._table = table

    def claim(self, key: str, fingerprint: str) -> EarlierSend | None:
        """Claim a key for one send, and return None. If it is already claimed, return the earlier send."""
        item = self._item(key, fingerprint)
        free = "attribute_not_exists(#pk) OR #expires_at <= :now OR #write = :write"
        try:
            self._table.put(item, free, now=int(self._table.clock()), write=item["write"])
        except ConditionFailed as taken:
            earlier = taken.current or item
            receipt = Receipt.model_validate_json(earlier["receipt"]) if "receipt" in earlier else None
            return EarlierSend(earlier["fingerprint"], receipt)
        return None

    def record(self, key: str, fingerprint: str, receipt: Receipt) -> None:
        self._table.put({**self._item(key, fingerprint), "receipt": receipt.to_json()})

    def release(self, key: str, fingerprint: str) -> None:
        """Free the key of a message that surely was not sent, so that it can be tried again."""
        self._table.put({**self._item(key, fingerprint), "expires_at": self._table.already_expired()})

    def _item(self, key: str, fingerprint: str) -> Item:
        return {
            "pk": f"send#{hashlib.sha256(key.encode()).hexdigest()}",
            "fingerprint": fingerprint,
            "write": secrets.token_hex(8),
            "expires_at": int(self._table.clock()) + limits.KEY_JOINS_FOR_S,
        }
