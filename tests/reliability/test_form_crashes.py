"""Every outside call fails in turn while a form is filled in or edited, and the values stay right."""

from contextlib import contextmanager

import pytest

from tests.reliability.play import Play
from tests.reliability.sim import Fault
from tests.reliability.sweep import faults_in

AMOUNT = {"amount": {"type": "number", "maximum": 500, "default": 120}}


def questions(play, target):
    play.time.sleep(25)
    return [each for each in play.chats.chat(target).messages if each.from_bot and "Refund?" in each.text]


def save(play, question, user, amount):
    """Save as a person would, who tries again until it has counted."""
    for _ in range(3):
        question.submit({"amount": amount}, user=user)
        play.time.sleep(1)
        if any(record[-1].votes or record[-1].decided for record in play.history.values()):
            return


def a_wrong_value_is_corrected(play, target, swept):
    ask = play.client.start(target, "Refund?", 300, form={"properties": AMOUNT})
    (question,) = questions(play, target)
    question.submit({"amount": "900"})
    with swept():
        save(play, question, None, "80")
    return ask


def an_edit_is_asked_again(play, target, swept):
    ask = play.client.start(target, "Refund?", 300, form={"properties": AMOUNT}, approval=True, quorum=2)
    (old,) = questions(play, target)
    with swept():
        save(play, old, "ana", "80")
    old.press("Approve", user="cy")
    _, *new = questions(play, target)
    assert len(new) <= 1, "the question was posted again twice"
    for question in new * 2:
        assert "Amount: 80" in question.text
        question.press("Approve", user="ben")
        play.time.sleep(1)
    return ask


def perform(flow, target, number=None, how=None):
    """Play a flow, and return the calls that it made in its `swept` block."""
    with Play() as play:
        calls = []

        @contextmanager
        def swept():
            first = len(play.door.calls)
            play.door.faults += [Fault(how, skip=number)] if how else []
            yield
            calls.extend(play.door.calls[first:])

        ask = flow(play, target, swept)
        play.check_stack()
        record = play.history[ask.id][-1]
        outcome = play.operator.outcomes.read(ask.id)
    # A crash between claiming a post and recording it leaves the post in doubt, and it is not repeated.
    if not any(delivery.state == "unconfirmed" for delivery in record.deliveries):
        assert outcome.data == {"amount": 80}
    assert outcome.data in (None, {"amount": 80})
    assert "cy" not in [vote.by.name for vote in outcome.votes or ()]
    return calls


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flow", "target"),
    [
        (a_wrong_value_is_corrected, "discord"),
        (a_wrong_value_is_corrected, "telegram"),
        (a_wrong_value_is_corrected, "whatsapp"),
        (an_edit_is_asked_again, "slack"),
    ],
)
def test_no_single_failure_changes_or_loses_the_values(flow, target):
    for number, call, how in faults_in(perform(flow, target)):
        # Closing an ask is the same as without a form, and the main sweep covers it.
        if flow is not a_wrong_value_is_corrected or call.function == "webhook":
            try:
                perform(flow, target, number, how)
            except Exception as error:
                error.add_note(f"Call {number} ({call}) was made to: {how}.")
                raise
