"""Drop what ministack keeps only as a record: ended executions, logs, metrics, events and read streams.

Tests read all of it. A stack that runs for weeks would fill the memory with it. The extra workers
that a burst started are closed too.
"""

import time

from ministack.services import cloudwatch, cloudwatch_logs, dynamodb, eventbridge, lambda_svc, stepfunctions

from . import faults, functions, iam, triggers

# An ended execution keeps its name taken, so that a late start of the same one is still refused.
KEEP_EXECUTIONS_S = 30
# A token comes again only in the SDK's retry of the same call, which follows within seconds.
KEEP_TRANSACTION_TOKENS_S = 30
KEEP_LOG_STREAMS = 100
KEEP_SPARE_WORKERS_S = 30

_ended_at: dict[str, float] = {}


def limit() -> None:
    """From now on, drop history on the thread that polls the streams, which wakes at least every second."""
    poll = lambda_svc._poll_dynamodb_streams

    def trim_and_poll() -> bool:
        _trim()
        return bool(poll())

    lambda_svc._poll_dynamodb_streams = trim_and_poll


def _trim() -> None:
    _trim_executions()
    _trim_streams()
    _trim_transaction_tokens()
    functions.close_spare_workers(KEEP_SPARE_WORKERS_S)
    for group in cloudwatch_logs._log_groups.values():
        for name in list(group["streams"])[:-KEEP_LOG_STREAMS]:
            del group["streams"][name]
    for record in (cloudwatch._metrics, eventbridge._events_log, faults._calls, iam._calls):
        record.clear()


def _trim_executions() -> None:
    now = time.monotonic()
    for arn, execution in stepfunctions._executions.items():
        if execution["status"] != "RUNNING" and now - _ended_at.setdefault(arn, now) > KEEP_EXECUTIONS_S:
            del stepfunctions._executions[arn], _ended_at[arn]


def _trim_transaction_tokens() -> None:
    """ministack keeps each transaction's whole request with its token, for 10 minutes."""
    oldest = time.time() - KEEP_TRANSACTION_TOKENS_S
    for token, transaction in dynamodb._txn_idempotency.items():
        if transaction["completed_at"] < oldest:
            dynamodb._txn_idempotency.pop(token, None)


def _trim_streams() -> None:
    """Drop the records that every reader has passed. A busy reader may be reading, so its table waits."""
    mappings = triggers._stream_mappings()
    for table in {triggers._table(mapping) for mapping in mappings}:
        readers = [mapping for mapping in mappings if triggers._table(mapping) == table]
        if triggers._busy_mappings.isdisjoint(mapping["UUID"] for mapping in readers):
            start, end = dynamodb.stream_start_position(table), min(map(triggers._position, readers))
            del dynamodb._stream_records.get(table, [])[: end - start]
            dynamodb._stream_trimmed[table] = end
