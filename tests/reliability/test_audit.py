"""The audit behind the crash, race and soak tests finds each kind of broken promise."""

import pytest

from askwire import Cancelled
from tests.reliability.audit import audit
from tests.reliability.play import Play
from tests.reliability.sim import Fault


def withdrawn_instead(play, story, record):
    story.cancelled, story.outcomes = True, []
    record = record.but(outcome=Cancelled(**record.outcome_fields()), ended_at=play.time.now)
    story.note(record.outcome)
    return record


def posted_twice(play, story, record):
    question = story.questions("slack")[0]
    question.room.messages["again"] = question


def replied_to_by_nobody(play, story, record):
    story.attempts[0].says = "us"


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("lost", lambda play, story, record: story.outcomes.clear()),
        ("lost", withdrawn_instead),
        ("doubled", posted_twice),
        ("doubled", lambda play, story, record: story.ids.add("another")),
        ("wrong", lambda play, story, record: story.outcomes[0].update(text="us")),
        ("wrong", replied_to_by_nobody),
        ("wrong", lambda play, story, record: setattr(story, "allowed", ["ben"])),
        ("wrong", lambda play, story, record: story.questions("slack")[0].buttons.append("eu")),
        ("overdue", lambda play, story, record: setattr(story, "known_at", story.known_at + 6)),
    ],
)
def test_the_audit_finds(kind, spoil):
    with Play() as play:
        story = play.ask("slack", choices=["eu", "us"])
        play.answer(story, "eu")
        play.check()
        record = play.record(story)

        record = spoil(play, story, record) or record

        assert kind in {finding.kind for finding in audit(story, record, grace_s=5)}


def test_a_webhook_over_3_s_fails_the_check_unless_a_fault_stalled_it():
    with Play() as play:
        story = play.ask("slack", approval=True)
        play.door.faults.append(Fault("stall before", "webhook dynamodb:PutItem ask", seconds=3.5))
        play.answer(story, "Approve")
        play.check()

        play.door.stalls.clear()

        with pytest.raises(AssertionError, match="a slack webhook took 3"):
            play.check_stack()
