"""When to try a platform again."""

# Step Functions limits an execution's history, so a long outage is tried less often.
_CAP_S, _LONG_OUTAGE_CAP_S, _LONG_OUTAGE_ATTEMPTS = 30, 300, 40


def backoff_s(attempts: int) -> float:
    """The pause after this many failed attempts."""
    cap_s = _CAP_S if attempts < _LONG_OUTAGE_ATTEMPTS else _LONG_OUTAGE_CAP_S
    return float(min(2 ** min(max(attempts - 1, 0), 10), cap_s))


def retry_at(attempts: int, now: float, deadline: float) -> float:
    """The time of the next attempt. Near the deadline the pauses shrink, so that there is a last one.

    None is made in the last second, since nobody could answer. The result is then the deadline, or later.
    """
    at = now + max(min(backoff_s(attempts), (deadline - now) / 2), 1)
    return at if at <= deadline - 1 else max(at, deadline)
