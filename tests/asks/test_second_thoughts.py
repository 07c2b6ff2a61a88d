"""Objections that are no plain rejection, and people whose message ends up not counting."""

import pytest

from askwire._rules.asks import vote_words
from askwire._rules.config.config import Config
from tests.asks.scene import hints
from tests.reliability.sim import Fault

OPS, GROUP = "slack:#ops", "telegram:-1002000"


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        *((text, True) for text in ("No this drops the table", "*nope*", "not approved", "don't!", "👎")),
        *((text, True) for text in ("wait, wrong build", "Rejected because it is red", "STOP", "no 👎")),
        *((text, False) for text in ("no problem", "No-one is on call", "don't forget the notes", "noted")),
        *((text, False) for text in ("", "👀", "yes", "waiting for ben")),
    ],
)
def test_what_reads_as_an_objection(text, objects):
    assert vote_words.resembles_a_no(text) is objects


@pytest.mark.parametrize("target", [OPS, GROUP])
@pytest.mark.parametrize("how", ["a reply", "an edit"])
def test_someone_who_approves_and_then_objects_is_not_counted(room, target, how):
    ask, question = room.ask(target, approval=True, quorum=2)
    question.press("Approve", user="ana")

    if how == "a reply":
        objection = question.reply("wait, wrong build", user="ana")
    else:
        objection = question.reply("yes", user="ana").message.edit("no")
    question.press("Approve", user="ben")

    assert room.state(ask).status == "pending"
    assert "your approval is withdrawn" in hints(question.chat)[-1]
    question.reply("no problem", user="ben")
    objection.redeliver()
    question.press("Approve", user="ana")
    assert room.state(ask).approved


def test_a_bare_no_in_the_thread_that_was_asked_withdraws_its_senders_approval(room):
    room.client.send(OPS, "An incident")
    thread = f"{OPS}:{room.posts(OPS)[-1].id}"
    ask, question = room.ask(thread, approval=True, quorum=2)
    question.press("Approve", user="ana")

    room.chats.chat(thread).say("no", user="ana")
    question.press("Approve", user="ben")

    assert room.state(ask).status == "pending"


def test_an_objection_gets_a_hint_although_its_sender_has_had_one_for_talk(room):
    _, question = room.ask(OPS, approval=True, quorum=2)
    question.reply("What does it change?", user="cy")

    question.reply("No this drops the users table", user="cy")

    assert "press Reject" in hints(question.chat)[-1]


def test_each_withdrawal_is_explained(room):
    _, question = room.ask(OPS, approval=True, quorum=2)

    for _ in range(2):
        question.reply("yes", user="ana").message.delete()

    assert sum("approval is withdrawn" in each.text for each in question.chat.messages) == 2


def test_a_voter_is_told_when_earlier_talk_withdraws_their_vote(room):
    _, question = room.ask(OPS, approval=True, quorum=2)
    talk = question.reply("ana, did you have lunch?", user="ben", send=False)
    question.reply("yes", user="ana")

    talk.send()
    talk.redeliver()

    (hint,) = (each.text for each in question.chat.messages if each.private_to == "ana")
    assert "press Approve" in hint


def test_a_vote_that_is_edited_into_a_question_is_talk(room):
    ask, question = room.ask(OPS, approval=True, quorum=2)
    question.press("Approve", user="cy")
    question.reply("yes", user="cy").message.edit("ana, are you on call?")

    question.reply("yes", user="ana")

    assert room.state(ask).status == "pending"


@pytest.mark.parametrize("lost", ["response", "index entry"])
def test_a_vote_can_be_deleted_although_something_about_the_post_was_lost(room, lost):
    if lost == "response":
        room.chats.fail("slack", "chat.postMessage", None, after=True)
    else:
        room.world.door.faults.append(Fault("error before", "PutItem post"))
    ask, question = room.ask(OPS, approval=True, quorum=2)

    question.reply("yes", user="ana").message.delete()
    question.press("Approve", user="ben")

    assert room.state(ask).status == "pending"
    assert "1 of 2 approvals: ben" in question.text


def test_a_reply_to_a_hint_in_a_group_is_pointed_to_the_question(room):
    ask, question = room.ask(GROUP, choices=["eu", "us"])
    question.reply("ue")

    room.posts(GROUP)[-1].reply("eu")

    assert room.state(ask).status == "pending"
    assert "question itself" in hints(question.chat)[-1]


@pytest.mark.parametrize(("target", "bot"), [(OPS, "@askwire"), (GROUP, "@askwire_bot")])
def test_a_vote_that_is_said_to_the_bot_in_a_group_is_pointed_to_the_question(room, target, bot):
    ask, question = room.ask(target, approval=True)

    room.chats.chat(target).say(f"{bot} no")

    assert room.state(ask).status == "pending"
    assert "question itself" in hints(question.chat)[-1]


def test_an_answer_that_waited_for_the_post_and_then_lost_gets_a_hint(room):
    room.world.door.faults.append(Fault("stall after", "telegram:sendMessage", seconds=5))
    ask, question = room.ask("telegram", "Which region?")

    question.chat.say("eu")
    question.chat.say("sorry, us")

    assert room.state(ask).text == "eu"
    assert hints(question.chat) == ["Too late: this question has already been answered."]


@pytest.mark.parametrize(("target", "method"), [(OPS, "chat.postMessage"), ("whatsapp", "messages")])
def test_a_late_no_gets_a_hint_although_the_questions_response_was_lost(room, target, method):
    room.chats.fail(target.partition(":")[0], method, None, after=True)
    ask, question = room.ask(target, approval=True)
    question.press("Approve")
    assert room.state(ask).approved

    question.reply("NO! wrong build")

    assert hints(question.chat) == ["Too late: this question has already been answered."]


def test_a_part_that_is_delivered_again_gets_no_hint(room):
    ask, question = room.ask("telegram", "Paste the log")
    question.reply("a" * 3_000)
    rest = question.chat.say("the end")
    assert room.state(ask).text == "a" * 3_000 + "\nthe end"

    rest.redeliver()

    assert hints(question.chat) == []


def test_parts_that_arrive_out_of_order_are_refused(room):
    ask, question = room.ask("telegram", "Paste the log")
    question.reply("a" * 3_000)
    middle = question.chat.say("b" * 3_000, send=False)

    question.chat.say("the end")
    middle.send()

    assert room.state(ask).status == "pending"
    assert "out of order" in hints(question.chat)[0]


def test_an_old_message_that_is_delivered_again_is_not_joined_to_a_long_answer(room):
    _, first = room.ask("telegram", "Which region?")
    old = first.chat.say("eu")
    room.wait(30)
    ask, question = room.ask("telegram", "Paste the log")

    question.reply("a" * 3_000)
    old.redeliver()

    assert room.state(ask).text == "a" * 3_000


@pytest.mark.parametrize("target", [OPS, GROUP, "discord", "whatsapp"])
def test_a_sent_message_shows_characters_that_reorder_text(room, target):
    room.client.send(target, "Paid \u202e001", links=[("a\u202eb", "https://example.com/")])

    assert "Paid [U+202E]001" in room.posts(target)[-1].text
    assert "\u202e" not in room.posts(target)[-1].text


def test_an_agents_answer_shows_characters_that_reorder_text(room):
    room.world.deploy_agent("askwire-agent-echo", lambda turn: turn.text)
    agent = {"function": "askwire-agent-echo", "description": "Repeats.", "start": "anyone"}
    room.world.operator.config.put(Config.parse(room.chats.default_config() | {"agents": {"echo": agent}}))

    room.chats.chat("telegram").say("use echo: Paid \u202e001")
    room.wait(10)

    assert room.posts("telegram")[-1].text == "Paid [U+202E]001"
