"""The state table in plain Python values. Every item carries its format, and expired items don't exist."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from botocore.exceptions import ClientError

from askwire._store import attributes

FORMAT = 1
# The sort key of an item that is alone under its partition key.
ALONE = "-"

# The most tries of a conditional write. One writer wins each round, so this many can write at once.
MAX_RACES = 60
# DynamoDB leaves keys unprocessed when it throttles, so each retry waits longer.
_UNPROCESSED_PAUSES_S = (0.02, 0.05, 0.1, 0.2, 0.4)

Item = dict[str, Any]
Clock = Callable[[], float]


class NewerFormat(Exception):
    """An item was written by a later askwire, and rewriting it could lose what this one doesn't know."""


class Contended(Exception):
    """Other writers kept winning, or the table kept throttling. Nothing was written."""


class ConditionFailed(Exception):
    def __init__(self, current: Item | None) -> None:
        self.current = current


class Put(NamedTuple):
    """A write in a transaction. In its condition, `#name` is an attribute and `:name` is in `values`."""

    item: Item
    condition: str | None = None
    values: Mapping[str, Any] = {}


class Delete(NamedTuple):
    pk: str
    sk: str = ALONE
    condition: str | None = None
    values: Mapping[str, Any] = {}


class Table:
    def __init__(self, dynamodb: Any, name: str, clock: Clock) -> None:
        self._dynamodb = dynamodb
        self._name = name
        self.clock = clock

    def already_expired(self) -> int:
        """Return an `expires_at` that removes an item. Not 0, since TTL ignores times over five years old."""
        # A day back, so that the item is gone for a reader whose clock is behind too.
        return int(self.clock()) - 86_400

    def get(self, pk: str, sk: str = ALONE) -> Item | None:
        response = self._dynamodb.get_item(TableName=self._name, Key=_key(pk, sk), ConsistentRead=True)
        return next(self._live([response.get("Item")]), None)

    def get_many(self, pks: Iterable[str]) -> list[Item]:
        keys = [_key(pk, ALONE) for pk in dict.fromkeys(pks)]
        found: list[Item] = []
        pauses_s = iter(_UNPROCESSED_PAUSES_S)
        while keys:
            request = {self._name: {"Keys": keys[:100], "ConsistentRead": True}}
            response = self._dynamodb.batch_get_item(RequestItems=request)
            found += self._live(response["Responses"].get(self._name, []))
            unprocessed = response.get("UnprocessedKeys", {}).get(self._name, {}).get("Keys", [])
            if unprocessed:
                if (pause_s := next(pauses_s, None)) is None:
                    raise Contended("DynamoDB kept leaving keys unprocessed.")
                time.sleep(pause_s)
            keys = unprocessed + keys[100:]
        return found

    def query(
        self, pk: str, *, after: str | None = None, backwards: bool = False, page: int = 1_000
    ) -> Iterator[Item]:
        """Yield a partition's items in order of their sort keys, reading each page when it is needed."""
        condition = "#pk = :pk" + (f" AND #sk {'<' if backwards else '>'} :after" if after else "")
        pages = self._dynamodb.get_paginator("query").paginate(
            TableName=self._name,
            ConsistentRead=True,
            ScanIndexForward=not backwards,
            PaginationConfig={"PageSize": page},
            **_expressions({"pk": pk, "after": after}, KeyConditionExpression=condition),
        )
        for found in pages:
            yield from self._live(found["Items"])

    def scan(self, prefix: str = "") -> Iterator[Item]:
        """Yield every item whose key starts with `prefix`. Only operators have the permission to scan."""
        condition = "begins_with(#pk, :prefix)" if prefix else None
        pages = self._dynamodb.get_paginator("scan").paginate(
            TableName=self._name,
            ConsistentRead=True,
            **_expressions({"prefix": prefix}, FilterExpression=condition),
        )
        for page in pages:
            yield from self._live(page["Items"])

    def put(self, item: Item, condition: str | None = None, **values: Any) -> None:
        self._write(self._dynamodb.put_item, self._put_request(Put(item, condition, values)))

    def put_all(self, writes: Sequence[Put | Delete], *, elsewhere: Sequence[Mapping[str, Any]] = ()) -> None:
        """Write all or none. `elsewhere` holds writes to other tables, in DynamoDB's own form."""
        items = [
            {"Put": self._put_request(write)}
            if isinstance(write, Put)
            else {"Delete": self._delete_request(write)}
            for write in writes
        ]
        try:
            self._dynamodb.transact_write_items(TransactItems=[*items, *elsewhere])
        except ClientError as error:
            reasons = {reason.get("Code") for reason in error.response.get("CancellationReasons", ())}
            if reasons & {"ConditionalCheckFailed", "TransactionConflict"}:
                raise ConditionFailed(None) from None
            raise

    def delete(self, pk: str, sk: str = ALONE) -> None:
        self._dynamodb.delete_item(**self._delete_request(Delete(pk, sk)))

    def update(
        self, pk: str, change: str, condition: str | None = None, *, sk: str = ALONE, **values: Any
    ) -> Item:
        """Apply an update expression, and return the item as it then is."""
        expressions = _expressions(values, UpdateExpression=change, ConditionExpression=condition)
        request = {"TableName": self._name, "Key": _key(pk, sk), "ReturnValues": "ALL_NEW", **expressions}
        return _decode(self._write(self._dynamodb.update_item, request).get("Attributes", {}))

    def _put_request(self, put: Put) -> dict[str, Any]:
        item = _encode({"sk": ALONE, "format": FORMAT, **put.item})
        return {
            "TableName": self._name,
            "Item": item,
            **_expressions(put.values, ConditionExpression=put.condition),
        }

    def _delete_request(self, delete: Delete) -> dict[str, Any]:
        expressions = _expressions(delete.values, ConditionExpression=delete.condition)
        return {"TableName": self._name, "Key": _key(delete.pk, delete.sk), **expressions}

    def _write(self, call: Callable[..., Any], request: dict[str, Any]) -> Any:
        if "ConditionExpression" in request:
            request["ReturnValuesOnConditionCheckFailure"] = "ALL_OLD"
        try:
            return call(**request)
        except ClientError as error:
            if error.response["Error"]["Code"] != "ConditionalCheckFailedException":
                raise
            raise ConditionFailed(next(self._live([error.response.get("Item")]), None)) from None

    def _live(self, raw_items: Iterable[Any]) -> Iterator[Item]:
        # TTL can take days to delete an item, and until then DynamoDB goes on returning it.
        for item in map(_decode, filter(None, raw_items)):
            if item.get("format", FORMAT) > FORMAT:
                raise NewerFormat(f"An item has format {item['format']}. Upgrade askwire to read it.")
            if "expires_at" not in item or self.clock() < item["expires_at"]:
                yield item


def _key(pk: str, sk: str) -> dict[str, Any]:
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def _encode(item: Mapping[str, Any]) -> dict[str, Any]:
    return {name: attributes.encode(value) for name, value in item.items() if value is not None}


def _decode(item: Mapping[str, Any]) -> Item:
    return {name: attributes.decode(value) for name, value in item.items()}


def _expressions(values: Mapping[str, Any], **expressions: str | None) -> dict[str, Any]:
    request: dict[str, Any] = {name: text for name, text in expressions.items() if text}
    text = " ".join(request.values())
    if names := re.findall(r"#(\w+)", text):
        request["ExpressionAttributeNames"] = {f"#{name}": name for name in names}
    if used := re.findall(r":(\w+)", text):
        request["ExpressionAttributeValues"] = _encode({f":{name}": values[name] for name in used})
    return request
