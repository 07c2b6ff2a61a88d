"""A question reaches its chat despite outages, and never twice. Played in the simulator."""

import pytest

from askwire import RequestError, Unavailable
from askwire._rules.asks.ask import ref_of
from askwire._rules.config.config import Config
from askwire._store.table import Contended, Table
from tests.reliability.sim import Fault

OPS = "slack:#ops"


def configure(room, **config):
    room.world.operator.config.put(Config.parse(room.chats.default_config() | config))
    room.wait(1)


@pytest.mark.parametrize("was_posted", [False, True])
def test_after_a_500_slack_is_searched_and_the_question_appears_once(room, was_posted):
    room.chats.fail("slack", "chat.postMessage", 500, after=was_posted)
    ask = room.client.start(OPS, "Deploy?", 30, approval=True)

    room.wait(60)

    assert (len(room.posts(OPS)), room.state(ask).status) == (1, "timeout")


def test_where_the_chat_cannot_be_searched_pending_says_that_delivery_is_unconfirmed(room):
    room.chats.fail("telegram", "sendMessage", 500)

    ask = room.client.start("telegram", "Deploy?", 60)

    assert "unconfirmed" in room.state(ask).detail
    assert room.posts("telegram") == []


def test_the_operator_can_have_an_unconfirmed_question_repeated_once_and_both_can_be_answered(room):
    configure(room, chats={"telegram:*": {"repeat_unconfirmed": True}})
    room.chats.fail("telegram", "sendMessage", 500, after=True, times=3)
    ask = room.client.start("telegram", "Deploy?", 600, approval=True)
    room.wait(120)

    first, repeat = room.posts("telegram")
    first.press("Approve")

    assert repeat.text.startswith("(Sent again")
    assert room.state(ask).approved


@pytest.mark.parametrize(("timeout_s", "failures"), [(30, 6), (600, 20)])
def test_a_platform_that_is_back_before_the_deadline_gets_the_question(room, timeout_s, failures):
    room.chats.fail("telegram", "sendMessage", 503, times=failures)
    ask = room.client.start("telegram", "Deploy?", timeout_s)

    room.wait(timeout_s)

    assert room.state(ask).status == "timeout"


@pytest.mark.parametrize(("status", "is_new"), [(403, True), (500, False)])
def test_a_key_is_free_again_only_if_its_ask_surely_posted_nothing(room, status, is_new):
    room.chats.fail("telegram", "sendMessage", status)
    first = room.client.start("telegram", "Deploy?", 10, key="deploy")
    room.wait(20)

    assert (room.client.start("telegram", "Deploy?", 10, key="deploy").id != first.id) == is_new


def test_a_key_that_is_seen_before_its_ask_makes_no_second_ask(room):
    ask = room.client.start(OPS, "Deploy?", key="deploy")
    room.wait(2)
    room.world.operator.table.delete(f"ask#{ref_of(ask.id)}")

    with pytest.raises(Unavailable):
        room.client.start(OPS, "Deploy?", key="deploy")

    assert len(room.posts(OPS)) == 1


@pytest.mark.parametrize(("how", "after_s"), [("error before", 0), ("die before", 40)])
def test_a_start_that_fails_frees_its_place_in_the_chat(room, how, after_s):
    configure(room, limits={"open_per_chat": 5})
    room.world.door.faults.append(Fault(how, "api dynamodb:TransactWriteItems", times=5))
    with pytest.raises(Unavailable):
        room.client.start(OPS, "Deploy?", 3600)
    room.wait(after_s)

    assert room.client.start(OPS, "Deploy?").status == "pending"


@pytest.mark.parametrize("reads_after_s", [0, 2])
def test_an_ask_that_has_just_ended_leaves_its_place_to_the_next(room, reads_after_s):
    configure(room, limits={"open_per_chat": 1})
    ask, question = room.ask(OPS)
    room.world.door.faults.append(Fault("stall before", "UpdateItem chat", seconds=1, times=2))
    room.world.time.spawn(question.reply("Green", send=False).send)
    assert room.client.wait(ask.id).status == "reply"
    room.world.door.faults[:] = [Fault("stall before", "api dynamodb:GetItem chat", seconds=reads_after_s)]

    assert room.client.start(OPS, "Next?").status == "pending"


def test_no_retry_posts_a_question_in_its_last_second(room):
    room.chats.fail("telegram", "sendMessage", 503, times=2)

    outcome = room.client.ask("telegram", "Deploy?", 3)

    assert (outcome.status, room.posts("telegram")) == ("undelivered", [])


def test_an_ask_that_would_leave_no_room_for_its_reply_is_refused(room):
    policy = {"deny": [f"slack:#{number:03}{'x' * 310}" for number in range(500)]}
    request = {"op": "start", "target": OPS, "text": "Deploy?", "policy": policy}

    with pytest.raises(RequestError, match=r"takes \d+ KB to store, and the limit is 110 KB"):
        room.client._calls.connection.call(request)


def test_a_damaged_record_breaks_no_other_ask(room, monkeypatch):
    (bad, _), (good, _) = room.ask(OPS), room.ask(OPS)
    monkeypatch.setattr(room.world.aws, "_on_record", lambda *_: None)
    room.world.operator.table.put({"pk": f"ask#{ref_of(bad.id)}", "ask": "{}"})

    found = room.world.operator.asks.get_many([ref_of(bad.id), ref_of(good.id)])

    assert [ask.id for ask in found] == [good.id]


def test_a_chat_that_the_policy_has_since_denied_gets_no_reminder(room):
    room.ask(OPS, remind_every_s=20)
    room.wait(25)
    assert len(room.posts(OPS)) == 2

    configure(room, policy={"deny": [OPS]})
    room.wait(120)

    assert len(room.posts(OPS)) == 2


def test_a_tally_edit_that_keeps_failing_backs_off_and_ends(room):
    _, question = room.ask(OPS, timeout_s=3600, approval=True, quorum=2)
    room.world.door.faults.append(Fault("error before", "slack:chat.update", times=1_000))

    question.press("Approve")
    room.wait(3_000)

    assert sum(call.operation == "chat.update" for call in room.world.door.calls) == 6


def test_a_question_that_is_found_after_its_ask_closed_is_closed_outside_the_webhook(room):
    room.chats.fail("telegram", "sendMessage", 502, after=True)
    _, question = room.ask("telegram", timeout_s=5, approval=True)
    room.wait(10)

    question.press("Approve")
    room.wait(5)

    assert ("Timed out" in question.text, question.buttons) == (True, [])
    assert {call.function for call in room.world.door.calls if call.operation == "editMessageText"} == {
        "lifecycle"
    }


def test_unprocessed_keys_are_retried_a_few_times_and_no_more(room):
    class Throttled:
        calls = 0

        def batch_get_item(self, RequestItems):
            self.calls += 1
            return {"Responses": {}, "UnprocessedKeys": RequestItems}

    with pytest.raises(Contended):
        Table(dynamodb := Throttled(), "state", room.world.time.time).get_many(["a"])

    assert dynamodb.calls == 6
