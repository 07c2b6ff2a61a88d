"""Every outside call of every function fails in turn, in every way, and the promises still hold."""

import pytest

from tests.reliability.play import NeverShown, Play
from tests.reliability.scenarios import SCENARIOS
from tests.reliability.sim import FAILURES, Fault
from tests.reliability.stories import PLATFORMS


def perform(flow, fault=None):
    with Play() as play:
        play.door.faults += [fault] if fault else []
        try:
            expected = flow(play)
        except NeverShown:
            expected = [*[{}] * (len(play.stories) - 1), {"status": "undelivered"}]
        play.check()
    for story, fields in zip(play.stories, expected, strict=True):
        record = play.record(story)
        # A crash between claiming a post and recording it leaves the post in doubt, and it is not repeated.
        excused = fault and fault.struck.function == "lifecycle"
        if not (excused and any(delivery.state == "unconfirmed" for delivery in record.deliveries)):
            assert {name: record.outcome.to_dict().get(name) for name in fields} == fields
    return play


def ways_to_fail(call):
    # Dying before this call leaves the same state as dying after the one just before it, which is tried.
    ways = [how for how in FAILURES if not (how == "die before" and call.follows_a_call)]
    if call.service in PLATFORMS:
        # No adapter repeats a call by itself.
        return [how for how in ways if how != "repeat"]
    # A read has no effect to come before or after.
    is_read = call.operation.startswith(("Get", "BatchGet", "Query"))
    return [how for how in ways if not is_read or how.endswith("before")]


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_no_single_failure_breaks_a_promise(name):
    clean = perform(SCENARIOS[name])
    assert not clean.errors

    for number, call in enumerate(clean.door.calls):
        for how in ways_to_fail(call):
            fault = Fault(how, skip=number)
            try:
                perform(SCENARIOS[name], fault)
                assert fault.struck == call, "the run did not repeat the clean one"
            except Exception as error:
                error.add_note(f"Call {number} ({call}) was made to: {how}.")
                raise
