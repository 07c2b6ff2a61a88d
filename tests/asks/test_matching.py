"""Which message answers which ask, and who may answer."""

import json
import re

import pytest

from askwire import RequestError
from tests.asks.platforms import PLATFORMS, on_platforms
from tests.asks.scene import hints, posts, speaker

SEVERAL = "Several questions are open here. Please reply to the one that you mean."
NOT_ALLOWED = "That didn't count: you are not allowed to answer this question."


def config(box):
    chats = {}
    for name in (row.name for row in PLATFORMS if row.groups and row.typing):
        robot = box._chats.add_user("robot", name, bot=True)
        chats[box._chats.add_chat(name, name="lounge")] = {"any_message": True, "bots": [robot]}
    return {"chats": chats, "groups": {"nobody": []}}


@on_platforms()
def test_an_answer_settles_only_its_own_ask(scene, platform):
    chat = scene.chat(platform)
    first = scene.ask(chat, "Refund order 1041?", choices=["Yes", "No"])
    second = scene.ask(chat, "Refund order 1042?", choices=["Yes", "No"])
    third = scene.ask(chat, "Why was 1043 refunded?")

    second.question.press("No")
    third.question.reply("It never came")

    assert (scene.outcome(second).choice, scene.outcome(second).text) == ("No", "No")
    assert scene.outcome(third).text == "It never came"
    assert scene.is_open(first)
    assert first.question.buttons == ["Yes", "No"]


@on_platforms()
def test_an_answer_that_beats_the_post_call_counts(scene, platform):
    chat = scene.chat(platform)
    for answer, options in (("reply", {}), ("press", {"choices": ["Green", "Red"]})):
        with scene.chats.hold(platform.name, platform.post, times=1):
            ask = scene.ask(chat, f"Is staging green, by {answer}?", **options)
            getattr(ask.question, answer)("Green")

        assert scene.outcome(ask).text == "Green"
        scene.closed(platform, ask.question, "Answered by")


@on_platforms("typing")
def test_a_bare_message_answers_the_one_open_ask_and_never_the_next(scene, platform):
    chat = scene.direct(platform)
    with scene.chats.hold(platform.name, platform.post, times=1):
        first = scene.ask(chat, "Which quarter?")
        answer = chat.say("Q3")
    assert scene.outcome(first).text == "Q3"

    second = scene.ask(chat, "Which year?")
    answer.redeliver()
    assert scene.is_open(second)

    chat.say("2026")
    assert scene.outcome(second).text == "2026"
    assert hints(chat) == []


@on_platforms("typing")
def test_a_bare_message_with_two_asks_open_gets_one_hint_and_settles_neither(scene, platform):
    chat = scene.direct(platform)
    first, second = scene.ask(chat, "Which quarter?"), scene.ask(chat, "Which year?")

    unclear = chat.say("The last one")
    assert scene.is_open(first)
    second.question.reply("2026")
    unclear.redeliver()

    assert scene.outcome(second).text == "2026"
    assert scene.is_open(first)
    assert hints(chat) == [SEVERAL]


@on_platforms("typing", "threads")
def test_in_a_group_chatter_answers_only_in_the_asked_thread(scene, platform):
    chat = scene.group(platform)
    thread, elsewhere = (scene.box.chat(scene.chats.add_thread(chat.target)) for _ in range(2))
    in_group, in_thread = scene.ask(chat, "Is staging green?"), scene.ask(thread, "Which build?")

    chat.say("Lunch, anyone?", user="ben")
    elsewhere.say("Pizza", user="ben")
    assert scene.is_open(in_thread)
    thread.say("Build 42", user="cy")

    assert (scene.outcome(in_thread).text, scene.outcome(in_thread).from_) == ("Build 42", thread.target)
    assert scene.is_open(in_group)
    assert hints(chat) == []
    stored = scene.box.session.client("dynamodb").scan(TableName="askwire-state")["Items"]
    logged = scene.box._emulator.logs("askwire-webhook")
    assert not re.search("Lunch, anyone|Pizza", str((stored, logged)))


@on_platforms("typing", "groups")
def test_any_message_lets_chatter_answer(scene, platform):
    for chat, options in (
        (scene.group(platform), {"any_message": True}),
        (scene.box.chat(f"{platform.name}:lounge"), {}),
    ):
        ask = scene.ask(chat, "Who has the pager?", **options)

        chat.say("Me", user="ben")

        assert (scene.outcome(ask).text, scene.outcome(ask).by.name) == ("Me", "ben")


@on_platforms("bots", "groups")
def test_another_bot_answers_only_where_it_is_named(scene, platform):
    chat, lounge = scene.group(platform), scene.box.chat(f"{platform.name}:lounge")
    unnamed = scene.ask(chat, "Is staging green?", any_message=True)
    named = scene.ask(chat, "Is the build done?", responders=[scene.box.person("robot", platform.name)])
    trusted = scene.ask(lounge, "Are the tests done?")

    for ask in (unnamed, named, trusted):
        ask.question.reply("Beep", user="robot")

    assert [scene.outcome(ask).by.name for ask in (named, trusted)] == ["robot", "robot"]
    scene.closed(platform, named.question, "Answered by robot")
    # The bot's own posts and edits have come back by now too.
    scene.chats.flush()
    assert scene.is_open(unnamed)
    assert len(posts(chat)) == 2


@on_platforms("groups")
def test_only_responders_can_answer(scene, platform):
    chat = scene.group(platform)
    ask = scene.ask(chat, "Which build?", responders=[scene.box.person("ben", platform.name)])

    ask.question.reply("41", user="ana").redeliver()
    assert scene.is_open(ask)
    ask.question.reply("42", user="ben")

    assert scene.outcome(ask).text == "42"
    assert hints(chat) == [NOT_ALLOWED]


@on_platforms()
def test_responders_that_name_nobody_never_mean_anyone(scene, platform):
    chat = scene.chat(platform)

    for responders in ([], ["group:nobody"], ["group:unknown"], [f"{platform.name}:{speaker(chat)} smith"]):
        with pytest.raises(RequestError, match="responders"):
            scene.start(chat.target, "Deploy?", approval=True, responders=responders)

    assert posts(chat) == []


@on_platforms("typing")
def test_what_is_no_answer_gets_a_hint_and_leaves_the_ask_open(scene, platform):
    chat = scene.direct(platform)
    ask = scene.ask(chat, "Which region?", choices=["EU West", "US East"])

    ask.question.reply_with("sticker").redeliver()
    chat.say_with("voice")
    ask.question.reply("Mars")
    assert scene.is_open(ask)
    ask.question.reply("eu  west")

    assert (scene.outcome(ask).choice, scene.outcome(ask).text) == ("EU West", "eu  west")
    assert hints(chat) == [
        *["That didn't count: please answer in text."] * 2,
        "That didn't count: please pick one of the choices.",
    ]


@on_platforms()
def test_forged_or_copied_button_data_settles_nothing(scene, platform):
    here, there = scene.chat(platform), scene.chat(platform)
    deploy, lunch = scene.approval(here, "Deploy?"), scene.approval(there, "Lunch?")
    presses = [json.dumps(ask.question.press("Approve", send=False).payload) for ask in (deploy, lunch)]
    deploy_ref, lunch_ref = (re.search(r"aw1:(\w{20})", press)[1] for press in presses)

    for forged in (
        presses[1].replace(lunch_ref, deploy_ref),
        presses[0].replace(deploy_ref, "0" * 20),
        presses[0].replace(f"{deploy_ref}:0", f"{deploy_ref}:7"),
        presses[0].replace(f"aw1:{deploy_ref}:0", "Approve"),
    ):
        assert scene.box.deliver(platform.name, json.loads(forged)).status_code == 200

    assert scene.is_open(deploy)
    assert scene.is_open(lunch)
