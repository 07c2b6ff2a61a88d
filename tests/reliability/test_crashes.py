"""The outside calls of every function fail in turn, and the promises still hold."""

import pytest

from tests.reliability.play import NeverShown, Play
from tests.reliability.scenarios import SCENARIOS
from tests.reliability.sim import Fault
from tests.reliability.sweep import faults_in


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


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_no_single_failure_breaks_a_promise(name):
    clean = perform(SCENARIOS[name])
    assert not clean.errors

    for number, call, how in faults_in(clean.door.calls):
        fault = Fault(how, skip=number)
        try:
            perform(SCENARIOS[name], fault)
            assert fault.struck == call, "the run did not repeat the clean one"
        except Exception as error:
            error.add_note(f"Call {number} ({call}) was made to: {how}.")
            raise
