"""People fill in forms on each platform, in the simulator through signed webhooks."""

import json
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from tests.asks.scene import hints
from tests.forms.refunds import FILLED, GROUPS, PLATFORMS, Refund

TOPPINGS = tuple(f"Topping {number}" for number in range(1, 26))


class Order(BaseModel):
    name: str = Field(title="Who is it for?", description="As on the doorbell.")
    email: str = Field(json_schema_extra={"format": "email"})
    count: int = Field(ge=1)
    size: Literal[TOPPINGS]
    extras: list[Literal[TOPPINGS]] = Field(min_length=1, max_length=3)
    urgent: bool
    tip: float | None = 2.5
    note: str = "Ring twice"
    day: date | None = None
    floor: Literal[1, 2, 3] = 2


ORDER = {
    "name": "*Zoë* <@all>",
    "email": "zoe@example.com",
    "count": "1 200",
    "size": "Topping 25",
    "extras": ["Topping 2", "Topping 11"],
    "urgent": False,
    "tip": None,
    "note": "",
}


@pytest.mark.parametrize("target", PLATFORMS)
def test_a_refund_with_a_wrong_value_a_correction_and_an_approvers_edit(room, target):
    ask, question = room.ask(target, "Refund order 1041?", form=Refund)

    wrong = question.submit({"amount": "900", "reason": "late", "on": "1 Dec 2026"})
    assert "Must be at most 500." in wrong.problem
    assert room.state(ask).status == "pending"
    assert question.submit({"amount": " 120,50 "}).problem is None
    refund = room.state(ask).parse(Refund)
    assert refund == Refund(amount=120.5, reason="late", on=date(2026, 12, 1))

    ask, question = room.ask(target, "Pay it?", form=refund, approval=True)
    assert "Amount: 120.5\nReason: late\nOn: 2026-12-01" in question.text
    assert question.buttons == ["Approve", "Edit", "Reject"]
    question.submit({"amount": "80"})

    outcome = room.state(ask)
    assert (outcome.approved, outcome.edited) == (True, True)
    assert outcome.data == {"amount": 80.0, "reason": "late", "on": "2026-12-01"}
    if target == "whatsapp":
        assert question.reaction == "✅"
    else:
        assert "Amount: 80\n" in question.text
        assert "Approved by ana. ana changed Amount from 120.5 to 80" in question.text


@pytest.mark.parametrize("target", PLATFORMS)
def test_ten_fields_of_every_kind(room, target):
    ask, question = room.ask(target, form=Order)

    assert "e-mail address" in question.submit(ORDER | {"email": "zoe"}).problem
    assert "two ways" in question.submit({"email": "zoe@example.com", "day": "03/04/2026"}).problem
    assert room.state(ask).status == "pending"
    question.submit({"day": "3 April 2026"})

    reply = room.state(ask)
    assert reply.data == ORDER | {"count": 1200, "day": "2026-04-03", "floor": 2}
    assert json.loads(reply.to_json())["data"] == json.loads(reply.text) == reply.data
    assert reply.parse(Order).tip is None
    assert not any(message.mentions for message in question.chat.messages if message.from_bot)


@pytest.mark.parametrize("target", GROUPS)
def test_two_people_do_not_disturb_each_other(room, target):
    ask, question = room.ask(target, form=Refund)
    question.submit({"amount": "10", "reason": "damaged", "on": "soon"}, user="ana")
    question.submit({"amount": "20", "reason": "late", "on": "later"}, user="ben")

    question.submit({"on": "2026-12-02"}, user="ana")
    question.submit({"on": "2026-12-03"}, user="ben")

    reply = room.state(ask)
    assert (reply.by.name, reply.data) == ("ana", {"amount": 10, "reason": "damaged", "on": "2026-12-02"})


@pytest.mark.parametrize("target", GROUPS)
def test_someone_who_may_not_answer_gets_no_form(room, target):
    ana = room.chats.person("ana", target.partition(":")[0])
    ask, question = room.ask(target, form=Refund, responders=[ana])

    question.submit(FILLED, user="ben")

    assert question.modal("ben") is None
    assert room.posts(target) == [question]
    assert room.state(ask).status == "pending"


@pytest.mark.parametrize("target", PLATFORMS)
def test_a_form_that_is_saved_after_the_deadline_does_not_count(room, target):
    ask, question = room.ask(target, timeout_s=60, form=Refund)
    late = question.submit(FILLED, send=False)
    room.wait(61)

    late.send()

    assert (room.state(ask).status, room.state(ask).data) == ("timeout", None)


@pytest.mark.parametrize("target", ["slack", "telegram", "whatsapp"])
def test_words_are_no_answer_to_a_form(room, target):
    ask, question = room.ask(target, form=Refund)

    question.reply("let me check with Ben first")
    question.reply(json.dumps(FILLED))

    assert room.state(ask).status == "pending"
    assert "Press Fill in" in hints(question.chat)[0]


@pytest.mark.parametrize("target", ["slack", "discord"])
def test_a_modal_opens_after_one_read_and_before_any_other_call(room, target):
    _, question = room.ask(target, form=Refund)
    before = len(room.world.door.calls)

    question.press("Fill in")

    calls = [each for each in room.world.door.calls[before:] if each.service != "ssm"]
    assert [each.operation for each in calls] == ["GetItem ask", "views.open"][
        : 2 if target == "slack" else 1
    ]
    assert [each.label for each in question.modal().inputs] == ["Amount", "Reason", "On"]


def test_a_press_that_missed_slacks_three_seconds_asks_for_another(room):
    _, question = room.ask("slack", form=Refund)
    press = question.press("Fill in", send=False)
    room.wait(4)

    press.send()

    assert question.modal() is None
    assert "press the button again" in question.chat.messages[-1].text


@pytest.mark.parametrize("target", ["telegram", "whatsapp"])
def test_in_a_direct_chat_values_need_no_quote_and_count_once(room, target):
    ask, question = room.ask(target, form=Refund)
    question.reply("fill in")

    amount = question.chat.say("80")
    amount.send()
    question.chat.say("Late")
    question.chat.say("Dec 1st, 2026")
    summary = room.posts(target)[-1]
    assert "Amount: 80\nReason: late\nOn: 2026-12-01" in summary.text
    assert room.state(ask).status == "pending"
    summary.press("Submit")

    assert room.state(ask).data["amount"] == 80
    assert room.posts(target)[-1].text.count("⚠️") == 0


@pytest.mark.parametrize("target", ["telegram", "whatsapp"])
def test_a_summary_confirms_only_the_values_that_it_shows(room, target):
    ask, question = room.ask(target, form=Refund)
    confirmation = question.submit(FILLED, send=False)
    first_prompt = room.posts(target)[1]
    first_prompt.reply("90")

    confirmation.send()

    assert room.state(ask).status == "pending"
    assert "Amount: 90" in room.posts(target)[-1].text
    room.posts(target)[-1].press("Submit")
    assert room.state(ask).data["amount"] == 90


def test_nobody_can_answer_or_confirm_another_persons_prompts(room):
    group = "telegram:-1002000"
    ask, question = room.ask(group, form=Refund)
    question.submit(FILLED, user="ana", send=False)
    _, first_prompt, *_, summary = room.posts(group)
    question.submit(FILLED, user="ben", send=False)

    first_prompt.reply("499", user="ben")
    summary.press("Submit", user="ben")
    assert room.state(ask).status == "pending"
    summary.press("Submit", user="ana")

    assert room.state(ask).data["amount"] == 80


def test_a_bare_message_is_not_guessed_between_a_form_and_another_question(room):
    _, form = room.ask("telegram", form=Refund)
    other, _ = room.ask("telegram", "Which colour?")
    form.press("Fill in")

    form.chat.say("80")

    assert room.state(other).status == "pending"
    assert "Several questions" in room.posts("telegram")[-1].text


def test_a_prompt_that_was_lost_comes_again_with_the_values_kept(room):
    ask, question = room.ask("telegram", form=Refund)
    question.press("Fill in")
    room.chats.fail("telegram", "sendMessage", 500)
    question.chat.say("80")

    question.submit({"reason": "late", "on": "2026-12-01"})

    assert room.state(ask).data["amount"] == 80


def test_an_agent_answers_with_json_and_is_told_what_is_wrong(room):
    asker, clerk = room.client.register("asker"), room.client.register("clerk")
    ask = asker.start("agent:clerk", "Refund?", 600, form=Refund)
    room.wait(2)
    (question,) = clerk.read_inbox()
    assert question.form["properties"]["amount"]["maximum"] == 500

    def answer(text):
        return clerk.send("agent:asker", text, in_reply_to=question.id).detail

    assert "one JSON object" in answer("eighty")
    assert "'amount': Must be a number." in answer(json.dumps(FILLED))
    assert "Did you mean 'amount'" in answer('{"amuont": 80}')
    assert "given twice" in answer('{"amount": 80, "amount": 90}')
    assert answer(json.dumps(FILLED | {"amount": 80})) is None

    assert room.state(ask).parse(Refund).amount == 80
