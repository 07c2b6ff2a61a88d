"""What people really do around a question, played in the simulator through signed webhooks."""

import pytest

from tests.asks.scene import hints
from tests.reliability.sim import Fault

OPS, GROUP = "slack:#ops", "telegram:-1002000"
MIGRATION = "Run this migration?\n" + "-- harmless comment line\n" * 155 + "DROP TABLE customers;"


@pytest.mark.parametrize("status", [429, 502])
def test_nothing_counts_until_the_last_part_is_posted(room, status):
    room.chats.fail("telegram", "sendMessage", status, headers={"Retry-After": 30}, skip=1)
    ask, first_part = room.ask("telegram", MIGRATION, approval=True)

    first_part.reply("yes")

    assert room.state(ask).status == "pending"
    assert "rest of the question" in hints(first_part.chat)[0]


def test_a_yes_typed_before_the_last_part_does_not_count_when_it_is_delivered_after(room):
    room.chats.fail("telegram", "sendMessage", 429, headers={"Retry-After": 5}, skip=1)
    ask, first_part = room.ask("telegram", MIGRATION, approval=True)
    early = first_part.reply("yes", send=False)
    room.wait(10)

    early.send()
    assert room.state(ask).status == "pending"
    first_part.reply("yes")

    assert room.state(ask).approved


@pytest.mark.parametrize("talk", ["a colleague", "the bot"])
def test_after_talk_in_the_thread_only_the_button_approves(room, talk):
    ask, question = room.ask(OPS, approval=True)
    if talk == "a colleague":
        question.reply("ana, is this the one that broke staging?", user="ben")
    else:
        room.client.send(f"{OPS}:{question.id}", "Do you want the logs too?")

    question.reply("yes", user="ana")
    assert room.state(ask).status == "pending"
    assert "press Approve" in hints(question.chat)[-1]
    question.press("Approve", user="ana")

    assert room.state(ask).approved


def test_a_rejection_counts_after_talk(room):
    ask, question = room.ask(OPS, approval=True, quorum=2)
    question.reply("What does it change?", user="ben")

    question.reply("NO! this drops the users table", user="cy")

    assert (room.state(ask).approved, room.state(ask).reason) == (False, "this drops the users table")


@pytest.mark.parametrize("quorum", [1, 2])
@pytest.mark.parametrize("earlier", ["ana, did you have lunch?", "No, this drops the table"])
def test_a_yes_does_not_count_although_what_stands_before_it_has_not_been_delivered(room, earlier, quorum):
    ask, question = room.ask(OPS, approval=True, quorum=quorum)
    question.reply(earlier, user="ben", send=False)

    question.reply("yes", user="ana").redeliver()
    for user in ["cy"][: quorum - 1]:
        question.press("Approve", user=user)

    assert room.state(ask).status == "pending"
    assert ["press Approve" in hint for hint in hints(question.chat)] == [True]


def test_a_press_while_the_thread_is_read_does_not_complete_a_quorum_with_the_yes(room):
    ask, question = room.ask(OPS, approval=True, quorum=2)
    question.reply("ana, should we hold this?", user="cy", send=False)
    room.world.door.faults.append(Fault("stall before", "webhook slack:conversations.replies", seconds=1))

    room.world.time.spawn(question.reply("yes", user="ana", send=False).send)
    room.wait(0.5)
    question.press("Approve", user="ben")

    assert room.state(ask).status == "pending"
    assert room.world.door.stalled_s("webhook", 0, room.world.time.now)


def test_the_thread_is_read_for_a_yes_that_comes_before_the_post_call_returns(room):
    room.world.door.faults.append(Fault("stall after", "lifecycle slack:chat.postMessage", seconds=4))
    ask, question = room.ask(OPS, approval=True)
    question.reply("Have you seen this?", user="cy", send=False)

    question.reply("yes", user="ana")

    assert room.state(ask).status == "pending"
    assert "press Approve" in hints(question.chat)[-1]


def test_a_no_with_a_question_from_someone_who_may_not_answer_is_talk(room):
    ask, question = room.ask(OPS, approval=True, exclude=[room.chats.person("ben", "slack")])
    question.reply("No, wait. Should I cancel this one?", user="ben")

    question.reply("yes", user="ana")

    assert room.state(ask).status == "pending"


def test_no_call_comes_before_a_yes_that_is_just_in_time(room):
    ask, question = room.ask(OPS, timeout_s=3, approval=True)

    question.reply("yes", user="ana")

    assert room.state(ask).approved
    assert not room.chats.calls("slack", "conversations.replies")


def test_a_yes_counts_after_other_votes_and_before_later_talk(room):
    ask, question = room.ask(OPS, approval=True, quorum=2, exclude=[room.chats.person("cy", "slack")])
    question.reply("no", user="cy")
    question.reply("yes", user="ben")
    vote = question.reply("yes", user="ana", send=False)
    question.reply("Thanks!", user="cy", send=False)

    vote.send()

    assert room.client.get(ask.id).approved


def test_a_yes_counts_if_its_thread_cannot_be_read(room):
    ask, question = room.ask(OPS, approval=True)
    room.chats.fail("slack", "conversations.replies", 429)

    question.reply("yes", user="ana")

    assert room.client.get(ask.id).approved


def test_a_yes_that_overtook_the_talk_before_it_is_withdrawn(room):
    ask, question = room.ask(OPS, approval=True, quorum=2)
    room.chats.fail("slack", "conversations.replies", 429)
    talk = question.reply("ana, did you have lunch?", user="ben", send=False)
    question.reply("yes", user="ana")

    talk.send()
    question.press("Approve", user="cy")

    assert room.state(ask).status == "pending"


@pytest.mark.parametrize(("target", "change"), [(OPS, "edit"), (OPS, "delete"), (GROUP, "edit")])
def test_a_changed_vote_is_withdrawn_and_its_redelivery_does_not_bring_it_back(room, target, change):
    ask, question = room.ask(target, approval=True, quorum=2)
    vote = question.reply("yes", user="ana")

    vote.message.edit("no") if change == "edit" else vote.message.delete()
    vote.redeliver()
    question.press("Approve", user="ben")

    assert room.state(ask).status == "pending"
    assert "1 of 2 approvals: ben" in question.text
    assert sum("approval is withdrawn" in each.text for each in question.chat.messages) == 1


def test_an_edit_that_overtakes_its_vote_keeps_it_from_counting(room):
    ask, question = room.ask(OPS, approval=True)
    vote = question.reply("yes", user="ana", send=False)

    vote.message.edit("no")
    vote.send()

    assert room.state(ask).status == "pending"


def test_a_bare_message_just_after_the_newer_ask_ended_answers_neither(room):
    older, question = room.ask("telegram", "Which bucket do we delete?")
    room.ask("telegram", "Which bucket do we keep?", 3)
    room.wait(3)

    question.chat.say("customer-data")

    assert room.state(older).status == "pending"
    assert "just ended" in hints(question.chat)[0]


@pytest.mark.slow
def test_a_late_bare_message_stays_unclear_however_many_asks_came_and_went(room):
    first, question = room.ask("telegram", "First?")
    second, _ = room.ask("telegram", "Second?")
    late = question.chat.say("For the first", send=False)
    room.wait(2)
    room.client.cancel(first.id)
    for number in range(25):
        room.client.cancel(room.ask("telegram", f"Passing {number}?")[0].id)

    late.send()

    assert room.state(second).status == "pending"


def test_an_answer_in_time_counts_although_the_name_comes_after_the_deadline(room):
    ask, question = room.ask(OPS, "Which region?", 3)
    room.world.door.faults.append(Fault("stall before", "slack:users.info", seconds=1.5))

    room.world.time.spawn(lambda: question.reply("eu", user="cy"))
    room.wait(1.2)

    assert room.client.cancel(ask.id).text == "eu"


def test_someone_who_may_not_answer_gets_one_hint_and_then_costs_no_write(room):
    _, question = room.ask(GROUP, approval=True, responders=[room.chats.person("ana", "telegram")])
    question.reply("yes", user="stranger")
    room.wait(5)
    room.world.door.calls.clear()

    for number in range(5):
        question.reply(f"yes {number}", user="stranger")

    assert len(hints(question.chat)) == 1
    assert {call.operation.split()[0] for call in room.world.door.calls} == {"GetItem"}


def test_a_comment_under_a_message_that_is_no_question_reads_no_ask(room):
    room.client.send(OPS, "An announcement")
    (notice,) = room.posts(OPS)
    for number in range(3):
        room.ask(OPS, f"Question {number}?")
    room.world.door.calls.clear()

    notice.reply("thanks")

    assert not [
        call for call in room.world.door.calls if "ask" in call.operation or "Batch" in call.operation
    ]


def test_long_choices_are_listed_whole_and_their_numbers_count(room):
    choices = [f"Deploy to production in {region}" for region in ("Europe", "America")]
    ask, question = room.ask("telegram", "Where?", choices=choices)

    question.reply("2")

    assert f"2. {choices[1]}" in question.text
    assert room.state(ask).choice == choices[1]


def test_characters_that_reorder_or_hide_text_are_shown(room):
    _, question = room.ask(OPS, "Pay \u202e0001\u202c to\u200b ana? 👩\u200d💻", approval=True)

    assert "Pay [U+202E]0001[U+202C] to[U+200B] ana? 👩\u200d💻" in question.text


def test_an_edit_counts_although_the_questions_post_is_not_confirmed_yet(room):
    room.chats.fail("slack", "chat.postMessage", 500, after=True)
    ask, question = room.ask(OPS, approval=True)
    vote = question.reply("yes", user="ana", send=False)

    vote.message.edit("No. Not on a Friday.")
    room.wait(5)
    vote.send()

    assert room.state(ask).status == "pending"
