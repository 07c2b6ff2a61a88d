"""Forms at a gate, in an agent's turn, beside other content, and through the JSON API."""

import pytest

from tests.forms.refunds import FILLED, GROUPS, PROPOSED, Refund, newest_question
from tests.reliability.test_conversations import Stage


def test_a_gate_takes_an_edit_and_its_redemption_has_the_new_values():
    with Stage() as stage:
        stage.configure({"gates": {"pay": {"target": "slack:#ops", "responders": ["slack:ana@example.com"]}}})
        ask = stage.client.start("gate:pay", "Refund?", 600, form=PROPOSED, subject="order 1041")
        stage.time.run(2)

        stage.chats.chat("slack:#ops").next_message().submit({"amount": "80"}, user="ana")
        stage.time.run(5)

        assert stage.client.redeem(ask.id, gate="pay", subject="order 1041").data["amount"] == 80


def test_an_agents_function_gets_the_schema_and_answers_with_a_dict():
    with Stage() as stage:
        stage.agents(lambda turn: FILLED | {"amount": turn.form["properties"]["amount"]["maximum"]})

        ask = stage.client.start("agent:echo", "Refund?", 600, form=Refund)
        stage.time.run(10)

        assert stage.client.get(ask.id).parse(Refund).amount == 500


@pytest.mark.parametrize("target", GROUPS)
def test_a_question_with_fields_and_code_can_be_edited_and_asked_again(room, target):
    content = {"fields": {"Order": "1041"}, "code": "\n".join(f"line {number}" for number in range(1000))}
    ask = room.client.start(target, "Refund?", 600, form=PROPOSED, approval=True, quorum=2, **content)
    room.wait(20)

    newest_question(room, target).submit({"amount": "80"}, user="ana")
    room.wait(20)
    newest_question(room, target).press("Approve", user="ben")

    assert room.state(ask).data["amount"] == 80
    assert any("Amount: 80\n" in message.text for message in room.posts(target) if not message.reply_to)
