"""What a person sees of a turn: the sign of work, the status line, the answer, threads and buttons."""

import json

import pytest

from askwire import File
from askwire._llm import openai
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.messages import MAX_REFUSALS
from askwire._rules.conversations.transcript import Completion, Line, ToolCall
from askwire._rules.queued_turn import derived_id
from askwire._service.conversations.queue import TurnQueue
from tests.conversations.test_many_agents import MODEL
from tests.reliability.sim import Fault
from tests.reliability.stories import PLATFORMS
from tests.reliability.test_conversations import Stage, echo

everywhere = pytest.mark.parametrize("platform", PLATFORMS)
PDF = File("report.pdf", b"%PDF\x00\xff")


class Room(Stage):
    def hear(self, chat, text, **options):
        """Say something, and return what the bot then posts and leaves in the chat."""
        before = len(posts(chat))
        self.say(chat, text, **options)
        self.time.run()
        # On Discord the bot first shows what was typed after /ask.
        return posts(chat)[before + (chat.platform == "discord") :]


def posts(chat):
    return [message for message in chat.messages if message.from_bot]


def bold(message):
    return [run.text for run in message.runs if "bold" in run.styles]


@pytest.fixture
def room():
    with Room() as room:
        yield room
        room.check()


@pytest.mark.parametrize(("markdown", "text"), [(True, "Done"), (False, "**Done**")])
def test_an_answer_is_formatted_only_if_its_agent_says_so(room, markdown, text):
    room.agents(lambda turn: "**Done**", settings={"markdown": markdown})

    (answer,) = room.hear(room.direct(), "use echo: go")

    assert (answer.text, bold(answer)) == (text, ["Done"] * markdown)


@everywhere
@pytest.mark.slow
def test_40_000_characters_arrive_whole_and_in_order(room, platform):
    text = "\n\n".join(f"**Step{number:04}** {'é' * 85}." for number in range(395)).ljust(40_000, "!")
    room.agents(lambda turn: text, settings={"markdown": True})

    parts = room.hear(room.direct(platform), "use echo: go")

    assert " ".join(part.text for part in parts).split() == text.replace("**", "").split()
    assert sum(len(bold(part)) for part in parts) == text.count("**") // 2
    assert len(next(room.operator.table.scan("conversation#"))["conversation"]) < 5_000


def test_a_long_answer_reaches_a_caller_whole(room):
    room.agents(lambda turn: "x" * 40_000)

    assert room.client.ask("agent:echo", "go").text == "x" * 40_000


def test_every_part_of_an_answer_is_in_the_thread(room):
    room.agents(lambda turn: ("word " * 5_000, PDF))

    parts = room.hear(room.chats.chat("slack:#ops"), "@askwire use echo: go")

    assert len(parts) > 2
    assert {part.thread for part in parts} == {parts[0].chat.room.messages[parts[0].thread].id}


@everywhere
def test_an_agent_gets_a_persons_file_and_returns_one(room, platform):
    room.agents(lambda turn: (turn.files[0].name, File("copy.pdf", turn.download(turn.files[0]))))

    answer, upload = room.hear(room.direct(platform), "use echo: copy", files=[PDF])

    assert answer.text == "report.pdf"
    assert [(file.name, file.content) for file in upload.files] == [("copy.pdf", PDF.content)]


def test_an_album_is_one_turn(room):
    room.agents(echo)
    chat = room.direct()
    room.hear(chat, "use echo")

    chat.say("", files=[PDF, File("b.txt", "b")])
    room.time.run()

    assert [(turn.text, [file.name for file in turn.files]) for turn in room.turns] == [
        ("[File]", ["report.pdf", "b.txt"])
    ]


def test_a_file_that_cannot_be_fetched_reaches_no_agent(room):
    room.agents(echo)
    room.chats.fail("telegram", "getFile", status=400)

    (told,) = room.hear(room.direct(), "use echo: copy", files=[PDF])

    assert told.text.startswith("report.pdf could not be fetched, so your message was not passed on.")
    assert room.turns == []


def test_a_file_that_cannot_be_posted_is_named_after_the_text(room):
    room.agents(lambda turn: ("Here.", PDF))
    room.chats.slack.revoke_scopes("files:write")

    answer, notice = room.hear(room.direct("slack"), "use echo: go")

    assert answer.text == "Here."
    assert notice.text.startswith("The file report.pdf could not be sent.")
    assert room.traces()[0]["detail"] == "a file of its answer was not posted (rejected)"


@everywhere
def test_the_sign_of_work_shows_within_a_second_and_is_gone_with_the_answer(room, platform):
    room.agents(lambda turn: room.time.sleep(20) or "Done")
    chat = room.direct(platform)

    def has_sign():
        return chat.is_typing or chat.messages[0].reaction == "👀"

    room.say(chat, "use echo: go")
    room.time.sleep(1)
    assert has_sign()
    room.time.run()

    assert not has_sign()
    assert max(seconds for _, seconds in room.invocations) < 1


@pytest.mark.parametrize("platform", ["slack", "telegram", "discord"])
def test_progress_is_one_line_that_is_edited_and_gives_way_to_the_answer(room, platform):
    def work(turn):
        for step in ("Reading @everyone\nlogs", "Skipped", "Writing"):
            turn.progress(step)
            room.time.sleep(1)
        room.time.sleep(5)
        return "Done"

    room.agents(work)
    chat = room.direct(platform)
    room.say(chat, "use echo: go")

    room.time.sleep(2.5)
    line = posts(chat)[-1]
    assert (line.text, line.mentions) == ("⏳ Reading @everyone logs", [])
    room.time.sleep(3)
    assert (posts(chat)[-1], line.text) == (line, "⏳ Writing")
    room.time.run()
    assert (posts(chat)[-1].text, line.deleted) == ("Done", True)


def test_whatsapp_cannot_edit_so_progress_posts_nothing(room):
    room.agents(lambda turn: turn.progress("Reading") or room.time.sleep(5) or "Done")

    assert [post.text for post in room.hear(room.direct("whatsapp"), "use echo: go")] == ["Done"]


def test_a_failure_of_the_stack_is_not_blamed_on_the_agent(room):
    def send(turn):
        room.door.faults.append(fault := Fault("error before", "api dynamodb", times=1_000))
        try:
            turn.send("origin", "Hello")
        finally:
            fault.times = 0

    room.agents(send)

    (told,) = room.hear(room.direct(), "use echo: go")

    assert told.text.startswith("askwire failed")
    assert room.traces()[0]["detail"].startswith("askwire's own failure")


def test_each_slack_thread_is_a_conversation_whose_follow_ups_need_no_mention(room):
    room.agents(echo, names=("echo", "other"))
    ops = room.chats.chat("slack:#ops")
    (first,) = room.hear(ops, "@askwire use echo: one")
    (second,) = room.hear(ops, "@askwire use other: two")

    room.hear(first.chat, "three")
    room.hear(second.chat, "four")
    for chat, text, user in (
        (first.chat, "not mine", "ben"),
        (first.chat, "@ben look", "ana"),
        (ops, "hi", "ana"),
    ):
        assert room.hear(chat, text, user=user) == []

    assert [(turn.agent, turn.text, [each.text for each in turn.history]) for turn in room.turns[2:]] == [
        ("echo", "three", ["one", "echo: one"]),
        ("other", "four", ["two", "echo: two"]),
    ]


def test_a_conversation_stored_for_a_whole_channel_goes_on_in_the_next_thread(room):
    room.agents(echo)
    ops = room.chats.chat("slack:#ops")
    stored = Conversation(id=derived_id(ops.target, room.chats.person("ana", "slack")))
    room.operator.conversations.update(stored, lambda each: each.but(agent="echo"))

    (answer,) = room.hear(ops, "@askwire one")
    room.hear(answer.chat, "two")
    (fresh,) = room.hear(ops, "@askwire three")

    assert [(turn.text, len(turn.history)) for turn in room.turns] == [("one", 0), ("two", 2)]
    assert fresh.buttons == ["echo"]


def test_new_threads_give_a_stranger_no_more_replies(room):
    room.agents(echo, start=[])
    ops = room.chats.chat("slack:#ops")

    replies = [len(room.hear(ops, f"@askwire hello {number}")) for number in range(MAX_REFUSALS + 2)]

    assert replies == [1] * MAX_REFUSALS + [0, 0]


@everywhere
def test_a_button_picks_an_agent(room, platform):
    room.agents(echo, names=[f"agent{number:02}" for number in range(25)])
    chat = room.direct(platform)
    picker = room.hear(chat, "agents")[-1]

    picker.press("agent03").redeliver()
    room.time.run()

    assert picker.buttons == [f"agent{number:02}" for number in range(10)]
    assert [post.text for post in posts(chat)].count("You are now talking to agent03.") == 1
    room.hear(chat, "hello")
    assert [turn.agent for turn in room.turns] == ["agent03"]


def test_a_refusal_offers_those_that_may_take_over_and_an_old_button_is_checked_again(room):
    room.agents(echo, names=("a", "b"))
    agent = {"function": "askwire-agent-test", "description": "An agent.", "start": "anyone"}
    room.configure({"agents": {"a": agent, "b": agent, "c": agent | {"continue_from": "a"}}})
    chat = room.direct()
    (picker,) = room.hear(chat, "agents")
    room.hear(chat, "use a")

    picker.press("b")
    room.time.run()

    assert posts(chat)[-1].text.startswith("agent b may not continue a conversation of agent a")
    assert posts(chat)[-1].buttons == ["c"]


def test_a_turns_cost_does_not_grow(room):
    room.agents(lambda turn: room.time.sleep(3) or "Done")
    chat = room.direct()
    room.hear(chat, "use echo")
    room.door.calls.clear()
    room.invocations.clear()

    room.hear(chat, "go")

    # These leave out the agent's own invocation, and the config, which each function caches.
    assert len(room.invocations) <= 8
    assert (
        sum(
            call.service != "telegram" and "config" not in call.operation and call.service != "ssm"
            for call in room.door.calls
        )
        <= 33
    )


def test_in_a_group_a_button_picks_for_whoever_pressed_it_and_says_who_that_was(room):
    room.agents(echo, names=("a", "b"), settings={"continue_from": ["*"]})
    (answer,) = room.hear(room.chats.chat("slack:#ops"), "@askwire use a: one")
    (picker,) = room.hear(answer.chat, "agents")

    picker.press("b", user="ben")
    room.time.run()

    assert posts(answer.chat)[-1].text == "ben, you are now talking to b."
    room.hear(answer.chat, "two", user="ana")
    assert [turn.agent for turn in room.turns] == ["a", "a"]


def route(room, monkeypatch, function, answer, on_task=lambda: None):
    """Have the router give one task to an agent, and then answer. Return what it posts and was told."""
    told = []

    def complete(model, instructions, lines, tools, api_key):
        told.extend(json.loads(line.text) for line in lines if line.role == "tool")
        call = ToolCall(id="1", name="delegate", arguments={"agent": "echo", "task": "Report"})
        line = Line(role="assistant", text=answer) if told else Line(role="assistant", calls=(call,))
        return Completion(line=line, input_tokens=1, output_tokens=1)

    def submit(queue, conversation_id, queued, submit=TurnQueue.submit):
        on_task()
        submit(queue, conversation_id, queued)

    monkeypatch.setattr(openai, "complete", complete)
    monkeypatch.setattr(TurnQueue, "submit", submit)
    room.agents(function, models={"default": MODEL})
    return room.hear(room.direct(), "Report, please"), told


def test_a_task_that_is_refused_only_when_its_turn_starts_gets_a_notice_too(room, monkeypatch):
    def kill():
        room.operator.controls.set_killed("echo", True)

    (answer,), told = route(room, monkeypatch, echo, "All done!", on_task=kill)

    why = "agent echo is switched off by the operator"
    assert answer.text.startswith(f"All done!\n\nA task for agent echo was not run: {why}.")
    assert (told, room.turns) == ([{"error": why}], [])


def test_a_tasks_files_and_the_whole_of_its_long_answer_reach_the_person(room, monkeypatch):
    (answer, *uploads), (told,) = route(room, monkeypatch, lambda turn: ("x" * 5_000, PDF), "Here it is.")

    assert answer.text.startswith("Here it is.")
    assert [file.content for post in uploads for file in post.files] == [b"x" * 5_000, PDF.content]
    assert told["files_for_the_person"] == ["answer.txt", "report.pdf"]


def test_the_routers_long_answer_arrives_whole(room, monkeypatch):
    words = [f"word{number}" for number in range(900)]

    parts, _ = route(room, monkeypatch, echo, " ".join(words))

    assert " ".join(part.text for part in parts).split()[:900] == words
