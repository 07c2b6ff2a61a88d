"""Small items in the outcome table that tell a waiting process when to look.

They are only hints: what they point to is read and checked as usual. Installed clients read them, so
fields may be added and never changed.
"""

import hashlib
from typing import Any, NamedTuple

# How many ended asks a process's signal names. With these, the item takes one write unit.
RECENT = 32
_REF_CHARS = 8
_KEEP_CLOSED_S = 86_400
# Each field takes the value of the one before it, so that one write both adds a ref and drops the oldest.
_SHIFT = ", ".join(f"r{place} = if_not_exists(r{place - 1}, :none)" for place in range(RECENT - 1, 0, -1))


class Ended(NamedTuple):
    """The signal by which a waiting process learns that some of its asks have ended."""

    # How often one of its asks has been reported as ended. An ask can be reported more than once.
    reports: int = 0
    # The short refs of the latest reports, newest first.
    recent: tuple[str, ...] = ()


class Inbox(NamedTuple):
    """The signal of new mail. Its fields are opaque, and change when a message or a hidden one arrives."""

    latest: str
    latest_hidden: str | None = None


class Signals:
    def __init__(self, dynamodb: Any, table: str) -> None:
        self._dynamodb = dynamodb
        self._table = table

    def report_ended(self, signal: str, ref: str, *, expires_at: int) -> None:
        self._dynamodb.update_item(
            **self._address(f"signal#{signal}"),
            UpdateExpression=f"SET {_SHIFT}, r0 = :ref, expires_at = :expires_at ADD reports :one",
            ExpressionAttributeValues={
                ":ref": {"S": short_ref(ref)},
                ":none": {"S": ""},
                ":one": {"N": "1"},
                ":expires_at": {"N": str(expires_at)},
            },
        )

    def read_ended(self, signal: str) -> Ended:
        if not (item := self._read(f"signal#{signal}")):
            return Ended()
        return Ended(int(item["reports"]["N"]), tuple(item[f"r{place}"]["S"] for place in range(RECENT)))

    def open_inbox(self, registration: str) -> None:
        self._dynamodb.update_item(
            **self._address(_inbox_id(registration)),
            UpdateExpression="SET latest = :opened REMOVE expires_at",
            ExpressionAttributeValues={":opened": {"S": "opened"}},
        )

    def mail_arrived(self, registration: str, message_id: str, *, hidden: bool) -> dict[str, Any]:
        """Return the write that signals a message, for the transaction that stores the message."""
        # Hashed, since whoever knows a message's id can download its files.
        mark = hashlib.sha256(f"signal:{message_id}".encode()).hexdigest()[:16]
        update = {
            **self._address(_inbox_id(registration)),
            "UpdateExpression": "SET latest = :mark" + (", latest_hidden = :mark" if hidden else ""),
            "ExpressionAttributeValues": {":mark": {"S": mark}},
        }
        return {"Update": update}

    def close_inbox(self, registration: str, *, now: float) -> None:
        """Empty the signal, so that a waiting agent calls the API function and learns that it was removed."""
        item = {"id": {"S": _inbox_id(registration)}, "expires_at": {"N": str(int(now) + _KEEP_CLOSED_S)}}
        self._dynamodb.put_item(TableName=self._table, Item=item)

    def delete_inbox(self, registration: str) -> None:
        self._dynamodb.delete_item(**self._address(_inbox_id(registration)))

    def read_inbox(self, registration: str) -> Inbox | None:
        """Return None if the inbox has no signal, as in a stack of an earlier version."""
        item = self._read(_inbox_id(registration))
        if "latest" not in item:
            return None
        return Inbox(item["latest"]["S"], item.get("latest_hidden", {}).get("S"))

    def _read(self, id: str) -> dict[str, Any]:
        item: dict[str, Any] = self._dynamodb.get_item(**self._address(id)).get("Item", {})
        return item

    def _address(self, id: str) -> dict[str, Any]:
        return {"TableName": self._table, "Key": {"id": {"S": id}}}


def short_ref(ref: str) -> str:
    return ref[:_REF_CHARS]


def _inbox_id(registration: str) -> str:
    return f"inbox#{registration}"
