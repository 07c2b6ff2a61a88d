"""Which faults a crash sweep tries. `make crashes` tries them all, and `make test` a fixed share."""

import os

from tests.reliability.sim import FAILURES
from tests.reliability.stories import PLATFORMS

_ONE_IN = 1 if os.environ.get("EVERY_FAULT") else 5


def faults_in(calls):
    """Yield each call's number, the call, and a way for it to fail.

    The share has every death after a write, and every failure of a platform. The others take turns.
    """
    for number, call in enumerate(calls):
        for index, how in enumerate(_ways_to_fail(call)):
            if how == "die after" or call.service in PLATFORMS or (number + index) % _ONE_IN == 0:
                yield number, call, how


def _ways_to_fail(call):
    # Dying before this call leaves the same state as dying after the one just before it, which is tried.
    ways = [how for how in FAILURES if not (how == "die before" and call.follows_a_call)]
    if call.service in PLATFORMS:
        # No adapter repeats a call by itself.
        return [how for how in ways if how != "repeat"]
    # A read has no effect to come before or after.
    is_read = call.operation.startswith(("Get", "BatchGet", "Query"))
    return [how for how in ways if not is_read or how.endswith("before")]
