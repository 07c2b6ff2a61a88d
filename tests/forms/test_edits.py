"""The values that are approved are exactly those that every counted voter was shown."""

import json

import pytest
from pydantic import BaseModel

from tests.forms.refunds import GROUPS, PLATFORMS, PROPOSED, newest_question
from tests.reliability.sim import Fault

OPS = "slack:#ops"


def approval(room, target, **options):
    return room.ask(target, "Refund?", **{"form": PROPOSED, "approval": True, **options})


def voters(outcome):
    return [vote.by.name for vote in outcome.votes]


@pytest.mark.parametrize("target", PLATFORMS)
@pytest.mark.parametrize("how", ["press", "save unchanged"])
def test_approving_unchanged_values_is_no_edit(room, target, how):
    ask, question = approval(room, target)

    question.press("Approve") if how == "press" else question.submit({"amount": "120.00"})

    outcome = room.state(ask)
    assert (outcome.approved, outcome.edited, outcome.parse(type(PROPOSED))) == (True, False, PROPOSED)


def test_a_rejection_has_no_values(room):
    ask, question = approval(room, OPS)

    question.press("Reject")

    assert room.state(ask).data is None
    with pytest.raises(ValueError, match="has no form data"):
        room.state(ask).parse(type(PROPOSED))


@pytest.mark.parametrize("target", GROUPS)
def test_an_edit_withdraws_earlier_votes_and_asks_again(room, target):
    ask, old = approval(room, target, quorum=2)
    old.press("Approve", user="ben")

    old.submit({"amount": "80"}, user="ana")

    new = newest_question(room, target)
    assert room.state(ask).status == "pending"
    assert "Amount: 80\n" in new.text
    assert "1 of 2 approvals: ana. ana changed Amount from 120 to 80" in new.text
    assert ("Amount: 120\n" in old.text, "Outdated" in old.text, old.buttons) == (True, True, [])

    new.press("Approve", user="ben")
    outcome = room.state(ask)
    assert (outcome.approved, outcome.data["amount"], voters(outcome)) == (True, 80, ["ana", "ben"])
    assert "Approved by ana, ben. ana changed Amount" in new.text


@pytest.mark.parametrize("target", GROUPS)
@pytest.mark.parametrize("wait_s", [0, 10])
def test_nothing_that_was_done_on_older_values_counts(room, target, wait_s):
    ask, old = approval(room, target, quorum=2)
    late = [
        old.press("Approve", user="ben", send=False),
        old.submit({"reason": "damaged"}, user="cy", send=False),
    ]
    if target != "discord":
        late.append(old.reply("yes", user="ben", send=False))
    old.submit({"amount": "80"}, user="ana")
    room.wait(wait_s)

    for webhook in late:
        webhook.send()
    old.press("Approve", user="ben")
    old.press("Reject", user="ben")

    assert room.state(ask).status == "pending"
    newest_question(room, target).press("Approve", user="cy")
    outcome = room.state(ask)
    assert (outcome.data["amount"], outcome.data["reason"], voters(outcome)) == (80, "late", ["ana", "cy"])


def test_a_modal_that_was_opened_on_older_values_says_so(room):
    _, question = approval(room, OPS, quorum=2)
    question.press("Edit", user="ben")
    question.submit({"amount": "80"}, user="ana")

    assert "values have been changed" in question.submit({"amount": "90"}, user="ben").problem


def test_a_yes_to_the_old_message_is_not_taken_for_one_to_the_post_in_flight(room):
    ask, old = approval(room, OPS, quorum=2)
    room.world.door.faults.append(Fault("stall before", "lifecycle slack:chat.postMessage", seconds=5))
    old.submit({"amount": "80"}, user="ana")
    room.wait(2)

    old.reply("yes", user="ben")

    room.wait(10)
    assert room.state(ask).status == "pending"
    newest_question(room, OPS).reply("yes", user="ben")
    assert room.state(ask).data["amount"] == 80


def test_an_old_message_that_cannot_be_marked_still_approves_nothing(room):
    ask, old = approval(room, OPS, quorum=2)
    room.chats.fail("slack", "chat.update", 503, times=50)
    old.submit({"amount": "80"}, user="ana")
    room.wait(5)
    assert "Approve" in old.buttons

    old.press("Approve", user="ben")

    assert room.state(ask).status == "pending"


def test_whatsapp_gets_the_new_values_in_a_new_message(room):
    ask, in_slack = approval(room, OPS, quorum=2, escalate=[(1, "whatsapp")])
    old = newest_question(room, "whatsapp")
    in_slack.submit({"amount": "80"}, user="ben")
    new = newest_question(room, "whatsapp")

    old.press("Approve")
    old.reply("yes")
    assert room.state(ask).status == "pending"
    assert ("Amount: 80\n" in new.text, old.reaction) == (True, "📝")
    new.reply("yes")

    assert room.state(ask).data["amount"] == 80


def test_a_later_escalation_shows_the_current_values_once(room):
    ask, question = approval(room, OPS, quorum=2, escalate=[(60, "telegram")])
    question.submit({"amount": "80"}, user="ben")
    room.wait(60)

    (escalated,) = room.posts("telegram")
    assert "Amount: 80\n" in escalated.text
    escalated.press("Approve")
    assert room.state(ask).approved


def test_a_second_edit_withdraws_the_first_editors_vote(room):
    ask, question = approval(room, OPS, quorum=2)
    question.submit({"amount": "80"}, user="ana")
    newest_question(room, OPS).submit({"amount": "120"}, user="ben")
    assert room.state(ask).status == "pending"

    newest_question(room, OPS).press("Approve", user="cy")

    outcome = room.state(ask)
    assert (outcome.data["amount"], outcome.edited, voters(outcome)) == (120, False, ["ben", "cy"])


class Letter(BaseModel):
    first: str
    second: str
    third: str
    fourth: str
    fifth: str
    sixth: str


@pytest.mark.parametrize("target", GROUPS)
def test_long_values_are_shown_whole_before_and_after_an_edit(room, target):
    values = {name: (name[:3] * 334)[:1000] for name in Letter.model_fields}
    ask, question = approval(room, target, form=Letter(**values), quorum=2)
    question = newest_question(room, target)
    question.submit({"sixth": "x" * 1000}, user="ana")
    new = newest_question(room, target)

    shown = "".join(each.text for each in room.posts(target) if each.key > question.key and not each.reply_to)
    assert all(value in shown.replace("\n", "") for value in (values | {"sixth": "x" * 1000}).values())
    new.press("Approve", user="ben")
    assert room.state(ask).data == values | {"sixth": "x" * 1000}


def test_a_closed_question_never_mixes_old_and_new_values(room):
    values = dict.fromkeys(Letter.model_fields, "a" * 900)
    ask, _ = approval(room, "discord", form=Letter(**values))
    question = newest_question(room, "discord")

    question.submit({"first": "short"})

    assert room.state(ask).data["first"] == "short"
    assert "".join(each.text for each in room.posts("discord")).count("a" * 100) >= 6 * 8
    assert "ana changed First" in question.text


def test_a_value_cannot_pass_for_another_field(room):
    _, question = approval(room, OPS, form=Letter(**dict.fromkeys(Letter.model_fields, "a\nSixth: b\u202e")))

    assert question.text.count("\nSixth: ") == 1
    assert "\u202e" not in question.text


def test_an_agent_approves_or_edits_with_json(room):
    clerk = room.client.register("clerk")
    ask = room.client.start("agent:clerk", "Refund?", 600, form=PROPOSED, approval=True)
    room.wait(2)
    (question,) = clerk.read_inbox()
    assert "Amount: 120" in question.text

    clerk.send(question.sender, json.dumps({"amount": 80}), in_reply_to=question.id)

    outcome = room.state(ask)
    assert (outcome.approved, outcome.edited, outcome.data["amount"]) == (True, True, 80)


def test_a_save_that_is_heard_twice_is_not_reported_as_failed(room):
    ask, question = approval(room, OPS, quorum=2)
    save = question.submit({"amount": "80"}, user="ana")

    assert save.send().content == b""

    newest_question(room, OPS).press("Approve", user="ben")
    assert voters(room.state(ask)) == ["ana", "ben"]
