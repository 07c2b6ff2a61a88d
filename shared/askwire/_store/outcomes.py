"""The one item that installed clients read: `{id, format, outcome, expires_at}`, written when an ask ends.

Old clients go on reading it, so fields may be added and never changed.
"""

import json
from typing import Any

from askwire._rules.asks.outcomes import Outcome, Pending, parse_outcome
from askwire._store.signals import Signals

FORMAT = 1


class Outcomes:
    def __init__(self, dynamodb: Any, table: str) -> None:
        self._dynamodb = dynamodb
        self._table = table
        self.signals = Signals(dynamodb, table)

    def publish(self, outcome: Outcome, *, expires_at: int) -> None:
        item = {
            "id": {"S": outcome.id},
            "format": {"N": str(FORMAT)},
            "outcome": {"S": outcome.to_json()},
            "expires_at": {"N": str(expires_at)},
        }
        self._dynamodb.put_item(TableName=self._table, Item=item)

    def read(self, ask_id: str) -> Outcome | Pending | None:
        # An outcome never changes, so the cheaper, eventually consistent read can only be late.
        item = self._dynamodb.get_item(TableName=self._table, Key={"id": {"S": ask_id}}).get("Item")
        return parse_outcome(json.loads(item["outcome"]["S"])) if item else None

    def delete(self, ask_id: str) -> None:
        self._dynamodb.delete_item(TableName=self._table, Key={"id": {"S": ask_id}})
