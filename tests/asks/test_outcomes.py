"""Every way an ask can end, and what the chat then shows."""

import json
import time

import pytest

from askwire import Cancelled, NoRoute, Reply, RequestError, Timeout, Undelivered
from tests.asks.platforms import on_platforms
from tests.asks.scene import hints, in_time, pass_the_deadline, posts, speaker
from tests.support import WAIT_S, eventually


@on_platforms()
def test_a_reply_reaches_the_caller_and_closes_the_question(scene, platform):
    chat = scene.chat(platform)
    ask = scene.ask(chat, "Is staging green?", key=f"green-{chat.target}")
    assert "UTC" in ask.question.text or "<t:" in str(ask.question.raw)
    assert scene.start(chat.target, "Is staging green?", key=f"green-{chat.target}").id == ask.id
    with pytest.raises(RequestError, match="key"):
        scene.start(chat.target, "Is staging red?", key=f"green-{chat.target}")

    answer = ask.question.reply("Green since noon")

    reply = scene.outcome(ask)
    assert isinstance(reply, Reply)
    assert json.loads(reply.to_json()).keys() == {
        *("status", "id", "deadline", "approved", "from", "text", "by", "at")
    }
    assert (reply.from_, reply.text, reply.approved) == (chat.target, "Green since noon", False)
    assert (reply.by.id, reply.by.name) == (scene.box.person(speaker(chat), platform.name), speaker(chat))
    scene.closed(platform, ask.question, f"Answered by {speaker(chat)}: Green since noon")

    answer.redeliver()
    assert hints(chat) == []
    ask.question.reply("No, red").redeliver()
    assert hints(chat) == ["Too late: this question has already been answered."]
    assert scene.client.cancel(ask.id).to_json() == reply.to_json()
    assert len(posts(chat, "Is staging green?")) == 1


@on_platforms()
def test_a_press_after_the_deadline_is_too_late_even_before_the_timer_fires(scene, platform):
    chat = scene.chat(platform)
    # While its post call is held, the execution cannot notice the deadline.
    with scene.chats.hold(platform.name, platform.post, times=1):
        ask = in_time(lambda timeout_s: scene.approval(chat, f"Deploy within {timeout_s} s?", timeout_s))
        pass_the_deadline(ask)
        ask.question.press("Approve")

    outcome = scene.outcome(ask)
    assert isinstance(outcome, Timeout)
    assert (outcome.from_, outcome.approved, outcome.votes) == (chat.target, False, ())
    assert hints(chat) == ["Too late: the deadline for this question has passed."]
    scene.closed(platform, ask.question, "Timed out")


@on_platforms()
def test_a_cancelled_question_says_so_and_takes_no_answer(scene, platform):
    chat = scene.chat(platform)
    ask = scene.ask(chat, "Which region?", choices=["eu", "us"])

    assert isinstance(scene.client.cancel(ask.id), Cancelled)

    scene.closed(platform, ask.question, "Cancelled")
    ask.question.press("eu")
    assert hints(chat) == ["Too late: this question was withdrawn."]
    assert isinstance(scene.outcome(ask), Cancelled)


@on_platforms()
def test_a_chat_that_refuses_the_bot_is_undelivered_at_once(scene, platform):
    chat = scene.direct(platform)
    scene.chats.block(chat.owner, platform.name)

    outcome = scene.outcome(scene.start(chat.target, "Deploy?", approval=True))

    assert isinstance(outcome, Undelivered)
    assert (outcome.reason, outcome.approved) == ("rejected", False)
    assert platform.name in outcome.detail.lower()
    assert posts(chat) == []


@on_platforms()
def test_a_wrong_or_denied_target_ends_before_anything_is_posted(scene, platform):
    chat, nowhere = scene.chat(platform), f"{platform.name}:no such chat"
    careful = scene.box.client(policy={"deny": [chat.target]})
    before = len(scene.box.calls(platform.name, platform.post))

    assert isinstance(scene.start(nowhere, "Anyone?"), NoRoute)
    assert scene.client.send(nowhere, "Anyone?").status == "no_route"
    for result in (careful.start(chat.target, "Deploy?"), careful.send(chat.target, "Deployed.")):
        assert (result.status, result.reason) == ("undelivered", "policy")
        assert result.detail == f"Sending to '{chat.target}' is not permitted by the current send policy."
    assert len(scene.box.calls(platform.name, platform.post)) == before


@on_platforms()
def test_send_posts_once_and_wants_no_answer(scene, platform):
    chat = scene.chat(platform)

    receipts = [scene.client.send(chat.target, "Deployed.", key=f"sent-{chat.target}") for _ in range(2)]
    scene.box.fail(platform.name, platform.post, 403)
    refused = scene.client.send(chat.target, "Rolled back.")

    [message] = posts(chat)
    assert (message.text, message.buttons) == ("Deployed.", [])
    assert [(receipt.status, receipt.id) for receipt in receipts] == [("sent", message.id)] * 2
    assert (refused.status, refused.reason) == ("undelivered", "rejected")


@on_platforms("retry_after")
def test_a_rate_limit_is_waited_out_only_if_the_deadline_allows(scene, platform):
    chat = scene.chat(platform)
    scene.box.fail(platform.name, platform.post, 429, headers={"Retry-After": "1"})

    scene.ask(chat, "Soon?")

    refused, accepted = scene.box.calls(platform.name, platform.post)[-2:]
    assert (refused.status, accepted.status) == (429, 200)
    assert accepted.at - refused.at >= 1

    scene.box.fail(platform.name, platform.post, 429, headers={"Retry-After": "3000"})
    outcome = scene.outcome(scene.start(chat.target, "Later?"))
    assert (outcome.status, outcome.reason) == ("undelivered", "rate_limited")
    assert posts(chat, "Later?") == []


@on_platforms()
def test_a_post_that_the_platform_says_it_is_unavailable_for_is_tried_again(scene, platform):
    chat = scene.chat(platform)
    scene.box.fail(platform.name, platform.post, 503)

    scene.confirmed(scene.ask(chat, "Is staging green?"))

    assert len(posts(chat, "Is staging green?")) == 1


@on_platforms()
@pytest.mark.parametrize("status", [None, 503])
def test_a_post_whose_response_is_lost_shows_once_and_can_be_answered(scene, platform, status):
    chat = scene.chat(platform)
    scene.box.fail(platform.name, platform.post, status, after=True)
    ask = scene.ask(chat, "Is staging green?")

    ask.question.reply("Yes")

    assert scene.outcome(ask).text == "Yes"
    scene.closed(platform, ask.question, "Answered by")
    scene.settle()
    assert len(posts(chat, "Is staging green?")) == 1


@on_platforms()
def test_a_post_that_is_never_confirmed_ends_as_unconfirmed(scene, platform):
    chat = scene.chat(platform)
    before = len(scene.box.calls(platform.name, platform.post))
    scene.box.fail(platform.name, platform.post, None, times=None)

    def arrange(timeout_s):
        outcome = scene.outcome(scene.start(chat.target, "Anyone?", timeout_s))
        return outcome, len(scene.box.calls(platform.name, platform.post)) - before

    outcome, tries = next(result for result in map(arrange, (1.5, 8, 30)) if result[1])

    assert (outcome.status, outcome.reason) == ("undelivered", "unconfirmed")
    assert tries == 1 or platform.reposts
    assert time.time() >= outcome.deadline.timestamp()


@on_platforms("edit")
def test_a_failed_closing_edit_holds_up_no_reply_and_is_tried_again(scene, platform):
    chat = scene.chat(platform)
    ask = scene.ask(chat, "Which region?", choices=["eu", "us"])
    scene.box.fail(platform.name, platform.edit, 503, times=None)
    before = len(scene.box.calls(platform.name, platform.edit))

    ask.question.press("eu")

    assert scene.outcome(ask).choice == "eu"
    eventually(lambda: scene.box.calls(platform.name, platform.edit)[before:], timeout_s=WAIT_S)
    getattr(scene.chats, platform.name).faults.clear()
    scene.closed(platform, ask.question, "Answered by")
