"""What only Discord does: forms, threads that are channels, nonces, and the slash command."""

import pytest

from askwire._channels.registry import connect
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat
from tests.asks.scene import hints, posts
from tests.support import eventually


@pytest.fixture
def chat(scene):
    return scene.box.chat(scene.chats.add_chat("discord"))


def test_the_endpoint_passes_discords_own_check(scene):
    assert scene.chats.verify("discord")


def test_free_text_and_a_rejections_reason_come_through_a_form(scene, chat):
    asked = scene.ask(chat, "Which build?")
    explained, unexplained = scene.approval(chat, "Deploy 41?"), scene.approval(chat, "Deploy 42?")
    assert (asked.question.buttons, explained.question.buttons) == (["Reply"], ["Approve", "Reject"])
    assert "Press Reply by" in asked.question.text

    closed_form = asked.question.press("Reply")
    assert closed_form.response.json()["type"] == 9
    assert scene.is_open(asked)
    asked.question.reply("x" * 4_000)
    explained.question.press("Reject", text="Not on a Friday")
    unexplained.question.press("Reject", text=" ")

    assert scene.outcome(asked).text == "x" * 4_000
    assert [(each.choice, each.reason) for each in map(scene.outcome, (explained, unexplained))] == [
        ("Reject", "Not on a Friday"),
        ("Reject", None),
    ]


def test_a_hint_is_private_and_no_response_edits_the_question(scene, chat):
    ask = scene.approval(chat, "Deploy?", exclude=[scene.box.person("ana", "discord")])

    ask.question.press("Approve", user="ana")
    counted = ask.question.press("Approve", user="ben")

    assert [post.private_to for post in posts(chat, "didn't count")] == ["ana"]
    assert counted.response.json() == {"type": 6}
    assert scene.outcome(ask).by.name == "ben"


def test_a_thread_is_reached_by_either_name_and_falls_under_its_channels_policy(scene, chat):
    thread = scene.box.chat(scene.chats.add_thread(chat.target))
    names = (thread.target, f"discord:{thread.thread}")

    for target in names:
        ask = scene.ask(thread, f"Here, as {len(target)}?", target=target)
        ask.question.reply("Yes")
        assert scene.outcome(ask).from_ == target
        for denied in (chat.target, f"discord:{chat.name}", *names):
            assert scene.box.client(policy={"deny": [denied]}).send(target, "Psst").reason == "policy"

    elsewhere = f"{scene.chats.add_chat('discord')}:{thread.thread}"
    assert "has no thread" in scene.client.send(elsewhere, "Psst").detail
    assert posts(chat, "Psst") == []


def test_a_persons_id_opens_a_direct_chat_that_the_policy_knows_by_both_ids(scene):
    chat = scene.box.chat(scene.chats.add_chat("discord", direct=True))
    person = scene.box.person(chat.owner, "discord")

    ask = scene.ask(chat, "Lunch?", target=person)
    ask.question.reply("Yes")

    assert scene.outcome(ask).by.id == person
    for denied, target in ((person, chat.target), (chat.target, person)):
        assert scene.box.client(policy={"deny": [denied]}).send(target, "Psst").reason == "policy"
    assert scene.start("discord:999", "Anyone?").status == "no_route"


def test_a_post_whose_response_is_lost_is_repeated_under_its_nonce(scene, chat):
    def attempts():
        calls = scene.box.calls("discord", "create_message")
        return [call for call in calls if call.params["channel_id"] == chat.id]

    scene.box.fail("discord", "create_message", 502, after=True)
    scene.ask(chat, "Deploy?")
    scene.chats.wait_until(lambda: len(attempts()) == 2, 60)

    assert [call.status for call in attempts()] == [502, 200]
    assert len(posts(chat)) == 1


def test_the_slash_command_gets_a_response_and_answers_nothing(scene):
    chat = scene.box.chat(scene.chats.add_chat("discord", direct=True))
    ask = scene.ask(chat, "Which build?")

    command = chat.say("@everyone *42*")

    assert (command.response.json()["type"], command.rejection) == (4, None)
    assert scene.is_open(ask)
    assert hints(chat) == []
    assert [post.mentions for post in posts(chat) if post.mentions] == []


def test_a_question_is_closed_in_a_thread_that_has_since_been_archived(scene, chat):
    thread = scene.box.chat(scene.chats.add_thread(chat.target))
    ask = scene.approval(thread, "Deploy?")
    scene.chats.discord.archived.add(thread.thread)

    scene.client.cancel(ask.id)

    eventually(lambda: "Cancelled" in ask.question.text)
    assert ask.question.buttons == []


def test_a_follow_up_is_posted_even_where_it_cannot_quote(scene, chat):
    channel = connect("discord", scene.box._stack.secrets.read("discord"))
    place = Chat(platform="discord", id=chat.id)
    first = channel.post(place, Card("Deploy?")).message

    channel.post(place, Card("A quote", reply_to=first))
    channel.post(place, Card("A command's answer", reply_to=scene.chats.discord.snowflake()))
    scene.chats.discord.without_history.add(chat.id)
    channel.post(place, Card("A reminder", reply_to=first))

    assert [(post.text, post.reply_to and post.reply_to.id) for post in posts(chat)[1:]] == [
        ("A quote", first),
        ("A command's answer", None),
        ("A reminder", None),
    ]
