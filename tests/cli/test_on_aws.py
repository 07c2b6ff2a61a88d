"""What goes wrong only on AWS, where a stream can be slow and TTL has a limit."""

import time

from askwire._operator.running import Run
from askwire._operator.stack import Stack
from askwire._store.homes import Homes
from askwire._store.sends import Sends


def test_a_run_starts_its_own_execution_and_does_not_wait_for_the_stream(box, operator_session):
    calls, stack = [], Stack(session=operator_session)

    def note(http_response, **_):
        calls.append(http_response.status_code)

    operator_session.events.register("after-call.sfn.StartExecution", note)
    try:
        run = Run(stack, "router", "Hello", None)
    finally:
        operator_session.events.unregister("after-call.sfn.StartExecution", note)

    # 400 is ExecutionAlreadyExists, if the stream was quicker.
    assert calls in ([200], [400])
    assert list(run.follow(60))


def test_an_item_that_is_removed_by_expiry_has_a_time_that_ttl_accepts(box):
    table = Stack(session=box.session).table

    Sends(table).release("key", "fingerprint")
    Homes(table).forget("slack")

    items = box.session.client("dynamodb").scan(TableName="askwire-state")["Items"]
    removed = [item for item in items if item["pk"]["S"].startswith(("send#", "home#slack"))]
    ages_s = [time.time() - int(item["expires_at"]["N"]) for item in removed]
    assert len(ages_s) == 2
    assert all(0 < age_s < 5 * 365 * 86_400 for age_s in ages_s)
