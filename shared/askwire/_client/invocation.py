"""Using the caller's Lambda context: its time limit, and idempotency keys that stay the same on a retry."""

import hashlib
import threading
from collections import Counter
from typing import Protocol

from askwire._rules.errors import RequestError


class LambdaContext(Protocol):
    @property
    def aws_request_id(self) -> str: ...

    def get_remaining_time_in_millis(self) -> int: ...


# Kept for the few latest contexts. A retry has the same request id but a new context, so its count restarts.
_calls: dict[int, tuple[LambdaContext, Counter[str]]] = {}
_counting = threading.Lock()
_CONTEXTS_KEPT = 256


def check(context: object) -> None:
    if context is not None and not (
        hasattr(context, "aws_request_id") and hasattr(context, "get_remaining_time_in_millis")
    ):
        raise RequestError("lambda_context: must be the `context` argument of your Lambda handler.")


def idempotency_key(context: LambdaContext, fingerprint: str) -> str:
    """Return a key that is the same for the nth identical request of an invocation and of its retries."""
    with _counting:
        if id(context) not in _calls and len(_calls) >= _CONTEXTS_KEPT:
            del _calls[next(iter(_calls))]
        counts = _calls.setdefault(id(context), (context, Counter()))[1]
        counts[fingerprint] += 1
        order = counts[fingerprint]
    return hashlib.sha256(f"{context.aws_request_id}:{fingerprint}:{order}".encode()).hexdigest()


def time_to_wait_s(context: LambdaContext) -> tuple[float, float]:
    """Return how long an ask may stay open and how long to wait, so that the handler has time left."""
    left_s = max(context.get_remaining_time_in_millis() / 1000, 0.002)
    spare_s = min(5.0, left_s / 2)
    return left_s - spare_s, left_s - spare_s / 5
