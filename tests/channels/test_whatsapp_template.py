"""Reaching someone on WhatsApp who has not written in the last 24 hours."""

import pytest

from tests.asks.scene import posts
from tests.support import WAIT_S


def config(box):
    box._stack.put_secret("whatsapp", box._chats.credentials("whatsapp") | {"template_name": "question"})
    box._emulator.retire_workers("askwire-api", "askwire-webhook", "askwire-lifecycle")
    return {}


@pytest.fixture
def chat(scene):
    scene.chats.whatsapp.add_template("question", "A question for you: {{1}} Thank you.", ["Yes"])
    chat = scene.box.chat(scene.chats.add_chat("whatsapp", direct=True))
    scene.chats.whatsapp.close_window(chat.owner)
    return chat


def sent_to(scene, chat):
    return [call.params["type"] for call in scene.box.calls("whatsapp") if call.params["to"] == chat.id]


def test_a_late_failure_brings_the_template_once_however_often_it_is_reported(scene, chat):
    ask = scene.start(chat.target, "Deploy?\n\tbuild     42", approval=True)
    question = scene.post_in(chat, "Deploy?")
    scene.chats.flush()
    for webhook in scene.chats.webhooks("whatsapp"):
        webhook.redeliver()

    question.reply("approve")

    assert scene.outcome(ask).approved
    scene.settle()
    assert "Deploy? ↵ build 42 ↵ Approve or reject by" in question.text
    assert "type one of: Approve / Reject" in question.text
    assert sent_to(scene, chat) == ["interactive", "template", "reaction"]


def test_a_failure_that_beats_the_send_brings_the_template_once(scene, chat):
    with scene.chats.hold("whatsapp", "messages", times=1):
        ask = scene.start(chat.target, "Shall I go on?")
        scene.chats.wait_until(lambda: sent_to(scene, chat), WAIT_S)
        scene.chats.flush()

    scene.post_in(chat, "Shall I go on?").press("Yes")

    assert scene.outcome(ask).text == "Yes"
    assert len(posts(chat)) == 1


def test_a_refusal_at_once_brings_the_template_for_questions_and_messages(scene, chat):
    scene.chats.whatsapp.close_window(chat.owner, at_once=True)

    assert scene.client.send(chat.target, "Deployed.").status == "sent"
    ask = scene.ask(chat, "Which region?", choices=["eu", "us"])
    chat.say("EU")

    assert scene.outcome(ask).choice == "eu"
    assert sent_to(scene, chat)[:4] == ["text", "template", "interactive", "template"]


def test_the_longest_question_arrives_whole_and_once(scene, chat):
    scene.chats.whatsapp.close_window(chat.owner)
    words = [f"w{number:03}" for number in range(800)]
    ask = scene.start(chat.target, " ".join(words), approval=True)

    scene.post_in(chat, "Approve / Reject").reply("yes")

    assert scene.outcome(ask).approved
    shown = " ".join(post.text for post in posts(chat)).split()
    assert [word for word in shown if word in words] == words


def test_a_template_that_is_not_approved_says_so(scene, chat):
    del scene.chats.whatsapp.templates["question", "en_US"]

    outcome = scene.outcome(scene.start(chat.target, "Deploy?"))

    assert (outcome.status, outcome.reason) == ("undelivered", "rejected")
    assert "The template must be approved" in outcome.detail
