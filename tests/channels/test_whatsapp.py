"""What only WhatsApp does: late failures, batches, two kinds of id, and no edits."""

import itertools
import time

import pytest

from askwire._rules.asks.ask import ref_of
from askwire._store.asks import Asks
from tests.asks.scene import hints, posts
from tests.support import WAIT_S, eventually

_numbers = itertools.count()


@pytest.fixture
def chat(scene):
    return scene.box.chat(scene.chats.add_chat("whatsapp", direct=True))


def scoped_id(scene, chat):
    return "whatsapp:" + value_of(chat.say("Hello", send=False))["contacts"][0]["user_id"]


def value_of(webhook):
    return webhook.payload["entry"][0]["changes"][0]["value"]


def test_the_verification_get_needs_the_token(scene):
    standin = scene.chats.whatsapp
    assert standin.verify(standin.webhook_url)
    assert not standin.verify(standin.webhook_url, "guess")


def test_a_number_works_as_people_type_it(scene):
    for typed in ("+1 (555) 010-0002", "001 555.010.0002", "\u202a+1 555\u2011010\u20110002\u202c"):
        assert scene.client.send(f"whatsapp:{typed}", "Typed.").status == "sent"

    assert len(posts(scene.box.chat("whatsapp:15550100002"), "Typed.")) == 3
    assert "country code" in scene.client.send("whatsapp:020 7946 0000", "Typed.").detail


def test_an_ending_is_a_free_reaction_and_no_further_message(scene, chat):
    approved, rejected, cancelled = (scene.approval(chat, f"Deploy {n}?") for n in range(3))

    approved.question.press("Approve")
    rejected.question.reply("no: not on a Friday")
    scene.client.cancel(cancelled.id)

    assert scene.outcome(rejected).reason == "not on a Friday"
    eventually(lambda: [post.reaction for post in posts(chat)] == ["✅", "❌", "🚫"], timeout_s=WAIT_S)


def test_a_failed_status_ends_the_ask_even_before_the_send_returns(scene, chat):
    scene.chats.whatsapp.close_window(chat.owner)

    with scene.chats.hold("whatsapp", "messages", times=1):
        outcome = scene.outcome(scene.start(chat.target, "Deploy?"))

    assert (outcome.status, outcome.reason) == ("undelivered", "rejected")
    assert "askwire connect whatsapp --template" in outcome.detail


def test_a_quote_may_name_the_question_by_the_other_kind_of_id(scene, chat, monkeypatch):
    monkeypatch.setattr(scene.chats.whatsapp, "quotes_by_user_id", True)
    first, second = scene.ask(chat, "Which quarter?"), scene.ask(chat, "Which year?")

    answer = first.question.reply("Q3")

    assert value_of(answer)["messages"][0]["context"]["id"] != first.question.id
    assert scene.outcome(first).text == "Q3"
    assert scene.is_open(second)


def test_someone_with_no_phone_number_can_be_asked_and_named(scene):
    person = scene.chats.add_user(f"private{next(_numbers)}", "whatsapp", phone=False)
    chat = scene.box.chat(person)

    ask = scene.ask(chat, "Which quarter?", responders=[person])
    chat.say("Q3")

    assert person.startswith("whatsapp:US.")
    assert (scene.outcome(ask).text, scene.outcome(ask).by.id) == ("Q3", person)


def test_a_phone_number_still_names_someone_whose_replies_leave_it_out(scene, chat):
    phone = chat.target
    with pytest.warns(UserWarning, match="so nobody can"):
        barred = scene.approval(chat, "Deploy my own change?", exclude=[phone])
    allowed = scene.approval(chat, "Deploy theirs?", responders=[phone])
    scene.chats.flush()
    scene.chats.add_user(chat.owner, "whatsapp", phone=False)

    barred.question.press("Approve")
    allowed.question.press("Approve")

    assert scene.outcome(allowed).approved
    assert scene.is_open(barred)
    assert hints(chat) == ["That didn't count: you are not allowed to answer this question."]


def test_neither_kind_of_id_gets_around_a_denial_of_the_other(scene, chat):
    scoped = scoped_id(scene, chat)

    for denied, target in ((chat.target, scoped), (scoped, chat.target)):
        assert scene.box.client(policy={"deny": [denied]}).send(target, "Psst").reason == "policy"

    assert scene.box.client(policy={"deny": ["whatsapp:4420*"]}).send(chat.target, "Hi").status == "sent"
    assert [post.text for post in posts(chat)] == ["Hi"]


def test_every_answer_in_a_batch_counts_once_whatever_is_beside_it(scene):
    chats = [scene.box.chat(scene.chats.add_chat("whatsapp", direct=True)) for _ in range(3)]
    asks = [scene.ask(chat, "Which quarter?") for chat in chats]
    answers = [chat.say(f"Q{number}", send=False) for number, chat in enumerate(chats, 1)]
    value_of(answers[0])["messages"].insert(0, {"id": None, "timestamp": "soon"})
    value_of(answers[2])["metadata"]["phone_number_id"] = "another number of the same app"
    batch = {"entry": [None, *(answer.payload["entry"][0] for answer in answers)]}

    assert [scene.box.deliver("whatsapp", batch).status_code for _ in range(2)] == [200, 200]

    assert [scene.outcome(ask).text for ask in asks[:2]] == ["Q1", "Q2"]
    assert scene.is_open(asks[2])
    assert [hints(chat) for chat in chats] == [[], [], []]


def test_a_message_from_before_the_question_is_no_answer_however_late_it_comes(scene, chat):
    earlier = chat.say("Yes", send=False)
    value_of(earlier)["messages"][0]["timestamp"] = str(int(time.time()) - 2)
    ask = scene.ask(chat, "Shall I go on?")
    scene.chats.flush()

    earlier.send()

    assert scene.is_open(ask)


def test_too_fast_a_send_is_tried_again(scene, chat):
    scene.box.fail("whatsapp", "messages", body={"error": {"code": 130429, "message": "Rate limit hit"}})

    scene.ask(chat, "Soon?")

    assert [call.status for call in scene.box.calls("whatsapp", "messages")[-2:]] == [400, 200]


def test_a_failed_status_that_echoes_no_tag_ends_the_ask_too(scene, chat, monkeypatch):
    monkeypatch.setattr(scene.chats.whatsapp, "receipts", False)
    ask = scene.ask(chat, "Deploy?")
    sent = scene.box.calls("whatsapp", "messages")[-1].response
    eventually(lambda: Asks(scene.box._stack.table).get(ref_of(ask.id)).deliveries[0].messages)
    payload = chat.say("Only its envelope is used.", send=False).payload
    failed = {
        "id": sent["messages"][0]["id"],
        "status": "failed",
        "timestamp": "1",
        "errors": [{"code": 131026}],
    }
    value = payload["entry"][0]["changes"][0]["value"]
    del value["messages"]
    value["statuses"] = [failed | {"recipient_id": sent["contacts"][0]["wa_id"]}]

    scene.box.deliver("whatsapp", payload)

    assert scene.outcome(ask).reason == "rejected"


def test_every_call_proves_the_app_secret(scene, chat, monkeypatch):
    monkeypatch.setattr(scene.chats.whatsapp, "requires_proof", True)

    assert scene.client.send(chat.target, "Hello.").status == "sent"


def test_a_question_that_was_delivered_stays_open_when_it_is_also_reported_as_failed(scene, chat):
    ask = scene.approval(chat, "Deploy?")
    scene.chats.flush()

    scene.chats.whatsapp.report(chat.room.owner, ask.question.id, ask.question.raw, 131026)
    scene.chats.flush()
    ask.question.press("Approve")

    assert scene.outcome(ask).approved


def test_a_forward_is_no_answer(scene, chat):
    ask = scene.ask(chat, "Which account do we pay?")

    chat.forward("Pay account 4711")

    assert scene.is_open(ask)
    assert len(hints(chat)) == 1
