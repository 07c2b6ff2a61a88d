"""Stream and EventBridge triggers, with their retries and failure destinations."""

import json
import threading
import time
from types import SimpleNamespace
from typing import Any

from ministack.core.concurrency import esm_wake, spawn_background
from ministack.services import dynamodb, eventbridge, lambda_svc

from . import iam

Json = dict[str, Any]

STREAM_ACTIONS = ("dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator")
DESTINATION_ACTIONS = {"sqs": "sqs:SendMessage", "sns": "sns:Publish", "lambda": "lambda:InvokeFunction"}
FIRST_RETRY_S = 0.1
SLOWEST_RETRY_S = 2.0

_ministack = SimpleNamespace(**vars(lambda_svc))
_busy_mappings: set[str] = set()
_windows: dict[str, threading.Event] = {}


def install() -> None:
    lambda_svc._poll_dynamodb_streams = _poll_streams
    lambda_svc._match_esm_filter = _matches
    lambda_svc._route_async_failure = _route_async_failure
    eventbridge._dispatch_to_lambda = _invoke_from_rule


def busy() -> bool:
    """Return whether a stream holds records that its function has yet to finish with."""
    behind = (_position(m) < dynamodb.stream_end_position(_table(m)) for m in _stream_mappings())
    return any(behind) or bool(_busy_mappings)


def close_windows() -> None:
    """Send each batch that is still gathering records now."""
    for window in _windows.copy().values():
        window.set()


def _stream_mappings() -> list[Json]:
    mappings = (mapping for _, _, mapping in lambda_svc._iter_all_esms())
    return [m for m in mappings if ":dynamodb:" in m["EventSourceArn"] and m["Enabled"]]


def _table(mapping: Json) -> str:
    return str(mapping["EventSourceArn"].split("/")[1])


def _invoke_from_rule(arn: str, payload: str) -> None:
    """Invoke a rule's function asynchronously, with retries and then the failure destination."""
    function, config, _ = lambda_svc._get_func_record_for_ref(arn)
    if function and config:
        lambda_svc.invoke_async_with_retry({**function, "config": config}, json.loads(payload))


def _route_async_failure(destination: str, name: str, event: object, result: Json) -> None:
    if _may_send(lambda_svc._functions[name], destination):
        _ministack._route_async_failure(destination, name, event, result)


def _may_send(function: Json, destination: str) -> bool:
    action = DESTINATION_ACTIONS.get(destination.split(":")[2], "events:PutEvents")
    return iam.allows(function["config"]["Role"], action, destination)


def _matches(record: Json, pattern: Json) -> bool:
    """Match a pattern. As on AWS, `exists` tests only leaves, and is false if the parent is missing."""
    visible = {}
    for key, rule in pattern.items():
        if isinstance(rule, dict):
            visible[key] = record.get(key, {})
        elif key in record and not isinstance(record[key], dict):
            visible[key] = record[key]
    return bool(_ministack._match_esm_filter(visible, pattern))


def _poll_streams() -> bool:
    """Give each idle mapping its next batch. A stream has one shard, so batches keep their order."""
    progressed = False
    for mapping in _stream_mappings():
        function, _, _ = lambda_svc._get_func_record_for_ref(mapping["FunctionArn"])
        if function and mapping["UUID"] not in _busy_mappings:
            progressed |= _take_batch(mapping, function)
    return progressed


def _take_batch(mapping: Json, function: Json) -> bool:
    key, role = mapping["UUID"], function["config"]["Role"]
    if _position(mapping) >= dynamodb.stream_end_position(_table(mapping)):
        return False
    if not all(iam.allows(role, action, mapping["EventSourceArn"]) for action in STREAM_ACTIONS):
        return False

    def gather_and_deliver(batch: list[Json]) -> None:
        try:
            if len(batch) < mapping["BatchSize"]:
                _windows[key] = threading.Event()
                _windows[key].wait(mapping["MaximumBatchingWindowInSeconds"])
            _deliver(mapping, function, _fill(mapping, batch))
        finally:
            _busy_mappings.discard(key)
            esm_wake.set()

    _busy_mappings.add(key)
    if batch := _fill(mapping, []):
        spawn_background(gather_and_deliver, batch)
    else:
        _busy_mappings.discard(key)
    return True


def _fill(mapping: Json, batch: list[Json]) -> list[Json]:
    """Add the records that pass the filter, until the batch is full or the stream is at its end."""
    while True:
        position = _position(mapping)
        records = dynamodb.stream_records_since(_table(mapping), position, mapping["BatchSize"] - len(batch))
        if not records:
            return batch
        lambda_svc._dynamodb_stream_positions[mapping["UUID"]] = position + len(records)
        batch = batch + lambda_svc._apply_filter_criteria(records, mapping)


def _position(mapping: Json) -> int:
    reached = lambda_svc._dynamodb_stream_positions.get(mapping["UUID"], 0)
    return int(max(reached, dynamodb.stream_start_position(_table(mapping))))


def _deliver(mapping: Json, function: Json, batch: list[Json]) -> None:
    retries = 0
    while True:
        result = lambda_svc._execute_function(function, {"Records": batch})
        batch = _unprocessed(mapping, batch, result)
        if not batch:
            return
        if len(batch) > 1 and result.get("error") and mapping.get("BisectBatchOnFunctionError"):
            _deliver(mapping, function, batch[: len(batch) // 2])
            _deliver(mapping, function, batch[len(batch) // 2 :])
            return
        if condition := _reason_to_give_up(mapping, batch, retries):
            destination = mapping.get("DestinationConfig", {}).get("OnFailure", {}).get("Destination")
            if destination and _may_send(function, destination):
                stream = mapping["EventSourceArn"]
                lambda_svc._send_ddb_stream_failure_record(
                    mapping, function, batch, stream, result, condition
                )
            return
        time.sleep(min(FIRST_RETRY_S * 2 ** min(retries, 10), SLOWEST_RETRY_S))
        retries += 1


def _unprocessed(mapping: Json, batch: list[Json], result: Json) -> list[Json]:
    """Return the records from the first failed one on. An unknown identifier fails them all."""
    if result.get("error"):
        return batch
    body = result.get("body")
    if "ReportBatchItemFailures" not in mapping["FunctionResponseTypes"] or not isinstance(body, dict):
        return []
    numbers = [record["dynamodb"]["SequenceNumber"] for record in batch]
    failed = [failure.get("itemIdentifier") for failure in body.get("batchItemFailures") or []]
    positions = [numbers.index(number) if number in numbers else 0 for number in failed]
    return batch[min(positions, default=len(batch)) :]


def _reason_to_give_up(mapping: Json, batch: list[Json], retries: int) -> str | None:
    if 0 <= int(mapping.get("MaximumRetryAttempts", -1)) <= retries:
        return "RetryAttemptsExhausted"
    age_s = time.time() - batch[0]["dynamodb"]["ApproximateCreationDateTime"]
    if 0 <= int(mapping.get("MaximumRecordAgeInSeconds", -1)) < age_s:
        return "RecordAgeExceeded"
    return None
