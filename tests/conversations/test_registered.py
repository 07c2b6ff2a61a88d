"""Registered agents that people may start, and people's replies to their messages."""

import json

import pytest

from askwire import File, RequestError
from askwire._llm import openai
from askwire._rules.agents.mail import answer_id
from askwire._rules.config.config import Config
from askwire._rules.conversations.transcript import Completion, Line, ToolCall
from askwire._rules.parties import Party
from askwire._service.entry import api
from askwire._store.removal import remove_agent
from tests.conversations.test_many_agents import MODEL
from tests.reliability.test_conversations import Stage, said

FINGERPRINT = "ab" * 32


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


def start(stage, agent, text="use laptop: fix the build", platform="telegram"):
    chat = stage.direct(platform)
    stage.say(chat, text)
    (turn,) = agent.wait_for_mail(30)
    return chat, turn


def answer(agent, turn, text, **options):
    return agent.send(f"agent:{turn.sender}", text, in_reply_to=turn.id, **options)


@pytest.mark.parametrize("platform", ["slack", "telegram", "discord", "whatsapp"])
def test_a_turn_arrives_as_mail_and_the_reply_is_its_answer(stage, platform):
    laptop = stage.registered()
    chat, turn = start(stage, laptop, platform=platform)
    assert (turn.text, turn.sender, turn.person.id.partition(":")[0]) == ("fix the build", "caller", platform)
    assert laptop.open_questions() == [turn]

    receipts = [answer(laptop, turn, text).status for text in ("Fixed.", "Fixed.", "Or not.")]
    stage.check()

    assert (receipts, said(chat)[-1]) == (["sent", "sent", "undelivered"], "Fixed.")
    assert said(chat).count("Fixed.") == 1
    assert (laptop.open_questions(), laptop.read_conversation("caller")[0]) == ([], turn)


@pytest.mark.parametrize(
    ("settings", "options", "shown"),
    [({}, {}, "**Fixed**"), ({"markdown": True}, {}, "Fixed"), ({}, {"markdown": True}, "Fixed")],
)
def test_the_config_or_the_reply_can_have_the_answer_formatted(stage, settings, options, shown):
    laptop = stage.registered(**settings)
    chat, turn = start(stage, laptop)

    answer(laptop, turn, "**Fixed**", **options)
    stage.check()

    assert said(chat) == [shown]


def test_an_answer_can_be_as_long_as_a_functions_and_have_files(stage):
    laptop, text = stage.registered(), "word " * 7_999 + "last."
    chat, turn = start(stage, laptop)
    with pytest.raises(RequestError, match="the limit is 40000"):
        answer(laptop, turn, text + "!")

    receipts = [answer(laptop, turn, text, files=[File("fix.diff", diff)]).status for diff in "aab"]
    stage.check()

    assert receipts == ["sent", "sent", "undelivered"]
    assert " ".join(said(chat)).split() == text.split()
    assert [(file.name, file.content) for file in chat.messages[-1].files] == [("fix.diff", b"a")]


def test_a_message_that_names_a_turn_and_does_not_answer_it_has_the_usual_limit(stage):
    stage.client.register("other")
    laptop = stage.registered()
    _, turn = start(stage, laptop)

    with pytest.raises(RequestError, match="the limit is 4000"):
        laptop.send("agent:other", "x" * 4_001, in_reply_to=turn.id)


def test_an_answer_that_was_stored_counts_although_its_call_died_and_was_not_repeated(stage):
    laptop = stage.registered(timeout_s=60)
    chat, turn = start(stage, laptop)
    stage.operator.inboxes.write(
        Party(name="laptop", registration=laptop.fingerprint),
        Party(name="caller"),
        id=answer_id(turn.id),
        text="Fixed.",
    )

    stage.check()

    assert said(chat) == ["Fixed."]


def test_a_task_from_the_router_says_so_and_its_answer_goes_back(stage, monkeypatch):
    def complete(model, instructions, lines, tools, api_key):
        call = ToolCall(id="1", name="delegate", arguments={"agent": "laptop", "task": "Count the tests"})
        result = lines[-1].role == "tool" and json.loads(lines[-1].text)["text"]
        line = Line(role="assistant", text=result or "", calls=() if result else (call,))
        return Completion(line=line, input_tokens=1, output_tokens=1)

    monkeypatch.setattr(openai, "complete", complete)
    laptop = stage.registered(config={"models": {"default": MODEL}})
    chat, task = start(stage, laptop, "How many tests are there?")

    answer(laptop, task, "There are 12.")
    stage.check()

    assert (task.sender, task.text) == ("router", "Count the tests")
    assert said(chat)[-1].startswith("There are 12.")


def test_an_agent_that_is_away_fails_its_turn_and_its_inbox_says_so(stage):
    laptop, chat = stage.registered(timeout_s=60), stage.direct()
    stage.say(chat, "use laptop: there?")
    stage.check()

    (turn,) = laptop.read_inbox()

    assert (turn.ended, "Agent laptop failed" in said(chat)[-1]) == ("timeout", True)
    assert "deadline has passed" in answer(laptop, turn, "Here.").detail


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ({"start": []}, "may not start"),
        ({"daily_budget_usd": 0}, "budget"),
        ({"input": {"type": "object"}}, "cannot take this"),
        ({"config": {"limits": {"daily_turns_per_person": 0}}}, "0 turns"),
    ],
)
def test_the_checks_of_any_agent_apply(stage, settings, refusal):
    laptop, chat = stage.registered(**settings), stage.direct()

    stage.say(chat, "use laptop: fix the build")
    stage.check()

    assert (refusal in said(chat)[0], laptop.read_inbox()) == (True, [])


def test_its_policy_and_its_kill_switch_hold(stage):
    laptop = stage.registered(policy={"deny": ["slack"]})
    chat, turn = start(stage, laptop)
    assert laptop.send("slack:#ops", "Hello").reason == "policy"

    stage.operator.controls.set_killed("laptop", True)

    with pytest.raises(RequestError, match="switched off"):
        laptop.start("telegram", "May I?")
    assert answer(laptop, turn, "Fixed.").status == "undelivered"
    stage.errors.discard("RequestError")
    stage.check()
    assert "Fixed." not in said(chat)


def test_no_other_agent_can_answer_a_turn(stage):
    other, laptop = stage.client.register("other"), stage.registered()
    _, turn = start(stage, laptop)

    with pytest.raises(RequestError, match="no message with that id"):
        answer(other, turn, "Mine.")


def test_whoever_took_the_name_first_gets_no_turn(stage):
    squatter, chat = stage.registered(fingerprint=FINGERPRINT), stage.direct()

    stage.say(chat, "use laptop: the password is in the vault")
    stage.check()

    assert stage.traces()[0]["detail"] == "no agent is registered with its fingerprint"
    assert list(stage.operator.table.scan("mail#")) == []
    with pytest.raises(RequestError, match="not registered"):
        squatter.read_inbox()


def test_a_removed_agents_name_goes_to_nobody_not_even_to_its_leaked_key(stage):
    laptop = stage.registered()
    operator = stage.operator
    remove_agent(
        operator.table, operator.outcomes.signals, "laptop", laptop.fingerprint, operator.asks.update
    )

    with pytest.raises(RequestError, match="reserved"):
        stage.client.register("laptop")
    with pytest.raises(RequestError, match="not registered"):
        stage.client.register("laptop", key=laptop.key)
    with pytest.raises(RequestError, match="reserved"):
        api.call(stage.operator, {"op": "register", "name": "laptop", "secret": laptop.key.partition(".")[2]})


@pytest.mark.parametrize(
    ("settings", "mistake"),
    [
        ({}, "either function"),
        ({"function": "f", "fingerprint": FINGERPRINT}, "either function"),
        ({"fingerprint": "laptop." + "a" * 48}, "not the key"),
        ({"function": "f", "timeout_s": 5}, "timeout_s is for a registered agent"),
    ],
)
def test_an_entry_names_a_function_or_a_fingerprint(settings, mistake):
    with pytest.raises(RequestError, match=mistake):
        Config.parse({"agents": {"laptop": {"description": "Codes.", **settings}}})


@pytest.mark.parametrize("target", ["slack:#ops", "telegram", "whatsapp"])
def test_a_reply_to_its_message_reaches_its_inbox_and_needs_no_answer(stage, target):
    laptop, chat = stage.registered(), stage.chats.chat(stage.operator.targets.resolve(target).target)
    receipt = laptop.send(target, "Tests pass.")

    chat.messages[-1].reply("new", user="ana")
    stage.check()

    (reply,) = laptop.read_inbox()
    assert (reply.text, reply.in_reply_to, reply.deadline, reply.person.name) == (
        "new",
        receipt.id,
        None,
        "ana",
    )
    assert answer(laptop, reply, "Starting.").status == "sent"
    assert said(stage.chats.chat(reply.origin))[-1] == "Starting."


@pytest.mark.parametrize(("target", "is_told"), [("slack:#ops", False), ("telegram", True)])
def test_a_reply_from_someone_who_may_not_start_it_does_not_reach_it(stage, target, is_told):
    laptop, chat = stage.registered(start=[]), stage.chats.chat(stage.operator.targets.resolve(target).target)
    laptop.send(target, "Tests pass.")

    chat.messages[-1].reply("Merge it.", user="ana")
    stage.check()

    assert (laptop.read_inbox(), any("may not start" in text for text in said(chat))) == ([], is_told)


def test_a_reply_does_not_reach_the_next_holder_of_the_name(stage):
    first, chat = stage.registered(), stage.direct()
    first.send(chat.target, "Tests pass.")
    first.unregister()
    stage.configure({})
    stage.time.sleep(1)
    second = stage.registered()

    chat.messages[-1].reply("Merge it.")
    stage.check()

    assert second.read_inbox() == []
