"""After an edit, every chat shows the values that were approved, and the caller is told that they differ."""

import pytest

from tests.forms.refunds import PLATFORMS, PROPOSED, newest_question
from tests.forms.test_edits import Letter, approval
from tests.reliability.sim import Fault

LONG = Letter(**dict.fromkeys(Letter.model_fields, "a" * 900))


def restatements(room, target):
    room.wait(120)
    return [each for each in room.posts(target) if "The approved values:" in each.text]


@pytest.mark.parametrize("target", ["telegram", "discord", "whatsapp"])
def test_values_that_do_not_fit_the_question_follow_it(room, target):
    approval(room, target, form=LONG)
    question = newest_question(room, target)

    question.submit({"first": "b" * 1000})

    (first,) = restatements(room, target)
    shown = "".join(each.text for each in room.posts(target) if each.key >= first.key).replace("\n", "")
    assert "ana changed First" in first.text
    assert (f"First: {'b' * 1000}" in shown, shown.count("a" * 900)) == (True, 5)
    assert target == "whatsapp" or "These values are outdated" in question.text


@pytest.mark.parametrize("target", PLATFORMS)
def test_a_chat_shows_an_edit_that_was_approved_in_another(room, target):
    _, question = approval(room, "telegram:-1002000", escalate=[(1, target)])
    room.wait(5)

    question.submit({"amount": "80"}, user="ben")

    assert len(restatements(room, target)) == (target == "whatsapp")
    assert "Amount: 80\n" in room.posts(target)[-1].text
    assert "ben changed Amount from 120 to 80" in room.posts(target)[-1].text


@pytest.mark.parametrize("trouble", ["rate limit", "lost response"])
def test_the_approved_values_are_posted_once(room, trouble):
    _, question = approval(room, "slack:#ops", escalate=[(1, "whatsapp")])
    room.wait(5)
    if trouble == "rate limit":
        room.chats.fail("whatsapp", "messages", 429)
    else:
        room.world.door.faults.append(Fault("error after", "lifecycle whatsapp:messages"))

    question.submit({"amount": "80"}, user="ben")

    assert len(restatements(room, "whatsapp")) == 1


@pytest.mark.parametrize(("amount", "edited"), [("80", True), ("120", False)])
def test_a_redemption_says_if_other_values_were_approved(room, amount, edited):
    ask, question = approval(room, "slack:#ops", form=PROPOSED, subject="refund of 120")
    question.submit({"amount": amount})
    room.wait(5)

    reply = room.client.redeem(ask.id, subject="refund of 120")

    assert (reply.edited, "Only those in `data` are approved" in (reply.detail or "")) == (edited, edited)
