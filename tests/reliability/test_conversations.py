"""Conversations in the simulator: crashes, races, rate limits, and the limits on runaway work."""

import json

import pytest

from askwire import File
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.conversations.messages import FORWARDED, MAX_REFUSALS
from askwire._rules.conversations.turn import POST_WITHIN_S
from askwire._service.entry.inbound import Dispatcher
from tests.reliability.play import Play
from tests.reliability.sim import Fault
from tests.reliability.sweep import faults_in

REPEAT = "(Sent again, in case it did not reach you.)\n"
LONG = "\n".join(f"Line {number} of the report." for number in range(150))


class Stage(Play):
    """A stack whose agents all run one function, and record their turns."""

    def agents(self, function, names=("echo",), start="anyone", settings=(), **config):
        self.turns = []

        def run(turn):
            self.turns.append(turn)
            return function(turn)

        self.deploy_agent("askwire-agent-test", run)
        settings = {
            "function": "askwire-agent-test",
            "description": "A test agent.",
            "start": start,
            **dict(settings),
        }
        self.configure({"agents": dict.fromkeys(names, settings), **config})

    def registered(self, name="laptop", config=None, **settings):
        """Register an agent, and let people start it."""
        self.turns, agent = [], self.client.register(name)
        entry = {"fingerprint": agent.fingerprint, "description": "Writes code.", "start": "anyone"}
        self.configure({"agents": {name: entry | settings}, **(config or {})})
        self.time.sleep(1)
        return agent

    def direct(self, platform="telegram"):
        return self.chats.chat(self.chats.add_chat(platform, direct=True))

    def say(self, chat, text, **options):
        self.deliver(chat.say(text, send=False, **options))

    def deliver(self, webhook):
        """Send a webhook, and again if it fails, as the platform would."""
        for _ in range(3):
            if webhook.send().status_code == 200:
                return
            self.time.sleep(1)

    def traces(self):
        return [json.loads(item["trace"]) for item in self.operator.table.scan("trace#")]

    def check(self):
        self.check_stack()
        assert len({turn.id for turn in self.turns}) == len(self.turns), "a turn ran twice"
        for item in self.operator.table.scan("conversation#"):
            conversation = self.operator.conversations.get(item["pk"].partition("#")[2])
            assert (conversation.ended, conversation.turn, conversation.waiting) == (True, None, ())
        assert all(trace["status"] != "running" for trace in self.traces())


def echo(turn):
    return f"echo: {turn.text}"


def said(chat):
    return [message.text for message in chat.messages if message.from_bot]


def once_each(chat):
    """The bot's posts, with a marked repeat counted as the post that it repeats."""
    texts = said(chat)
    unmarked = [text for text in texts if not text.startswith(REPEAT)]
    assert len(unmarked) == len(set(unmarked)), "an answer was doubled without a mark"
    assert len(texts) - len(unmarked) <= 1
    return list(dict.fromkeys(text.removeprefix(REPEAT) for text in texts))


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


def one_turn(stage):
    stage.agents(echo)
    chat = stage.direct()
    stage.say(chat, "use echo: one")
    stage.check()
    assert once_each(chat) == ["echo: one"]


def answer_in_parts(stage):
    stage.agents(lambda turn: LONG)
    chat = stage.direct("discord")
    stage.say(chat, "use echo: report")
    stage.check()
    # On Discord the bot also shows what was typed after /ask.
    parts = [text for text in once_each(chat) if "use echo" not in text and text != REPEAT.strip()]
    assert len(parts) > 1
    assert " ".join(parts).split() == LONG.split()


def mail_to_a_function(stage):
    stage.agents(echo)
    stage.client.send("agent:echo", "one")
    stage.check()
    assert [(turn.text, trace["status"]) for turn in stage.turns for trace in stage.traces()] == [
        ("one", "answered")
    ]


def a_registered_agents_turn(stage):
    laptop, chat = stage.registered(), stage.direct()
    stage.say(chat, "use laptop: one")
    (turn,) = laptop.wait_for_mail(300)
    receipt = laptop.send(f"agent:{turn.sender}", "done", in_reply_to=turn.id)
    stage.check()
    assert (receipt.status, once_each(chat), laptop.read_inbox()) == ("sent", ["done"], [])


def a_reply_to_a_registered_agent(stage):
    laptop, chat = stage.registered(), stage.direct()
    receipt = laptop.send(chat.target, "Tests pass.")
    if receipt.status == "sent":
        stage.deliver(chat.messages[-1].reply("Merge it.", send=False))
    stage.check()
    expected = [("Merge it.", receipt.id)] if receipt.status == "sent" else []
    assert [(message.text, message.in_reply_to) for message in laptop.read_inbox()] == expected


def two_messages(stage):
    stage.agents(echo)
    chat = stage.direct()
    stage.time.spawn(stage.say, chat, "use echo: one")
    stage.time.sleep(0.15)
    stage.time.spawn(stage.say, chat, "use echo: two")
    stage.check()
    assert sorted(once_each(chat)) == ["echo: one", "echo: two"]
    # Each turn sees the one before it, so they did not overlap.
    assert [len(turn.history) for turn in stage.turns] == [0, 2]


def progress_and_files(stage):
    def copy(turn):
        for step in ("Reading", "Writing"):
            turn.progress(step)
            stage.time.sleep(4)
        return "**Copied.**", File("copy.txt", turn.download(turn.files[0]))

    stage.agents(copy, settings={"markdown": True})
    chat = stage.direct()
    stage.say(chat, "use echo: copy", files=[File("notes.txt", "notes")])
    stage.check()
    posts = [message for message in chat.messages if message.from_bot]
    uploads = [file.content for message in posts for file in message.files]
    repeats = sum(message.text.startswith(REPEAT.strip()) for message in posts)
    answers = [message for message in posts if message.text == "Copied."]
    assert answers
    assert set(uploads) == {b"notes"}
    assert len(answers) + len(uploads) <= 2 + repeats <= 3
    assert sum(message.text.startswith("⏳") for message in chat.room.messages.values()) <= 1


def pick_in_a_thread(stage):
    stage.agents(echo)
    chat = stage.chats.chat("slack:#ops")
    stage.say(chat, "@askwire agents")
    stage.time.sleep(30)
    picker = next(message for message in chat.messages if message.buttons)
    # Slack delivers a press only once, so the person presses again if nothing happens.
    while not any("now talking" in text for text in said(chat)):
        picker.press("echo", send=False).send()
        stage.time.sleep(30)
    stage.say(picker.chat, "one")
    stage.check()
    assert [turn.text for turn in stage.turns] == ["one"]
    assert once_each(picker.chat)[-1] == "echo: one"


def perform(flow, fault=None):
    with Stage() as stage:
        stage.door.faults += [fault] if fault else []
        try:
            flow(stage)
        except Exception as error:
            error.add_note(f"With {fault}.")
            raise
    return stage


@pytest.mark.slow
@pytest.mark.parametrize(
    "flow",
    [
        one_turn,
        answer_in_parts,
        progress_and_files,
        pick_in_a_thread,
        mail_to_a_function,
        a_registered_agents_turn,
        a_reply_to_a_registered_agent,
    ],
)
def test_no_single_failure_loses_or_doubles_a_turn(flow):
    clean = perform(flow)
    assert not clean.errors

    for number, call, how in faults_in(clean.door.calls):
        perform(flow, fault := Fault(how, skip=number))
        assert fault.struck == call, "the run did not repeat the clean one"


@pytest.mark.slow
def test_two_messages_each_get_one_turn_whichever_write_is_slow():
    for number, call in enumerate(perform(two_messages).door.calls):
        if not call.operation.startswith(("Get", "BatchGet")):
            perform(two_messages, Fault("stall before", skip=number, seconds=1.5))


def test_messages_whose_webhooks_swap_get_their_turns_in_the_chats_order(stage):
    stage.agents(echo)
    chat = stage.direct()
    first, second = (chat.say(f"use echo: {text}", send=False) for text in ("one", "two"))
    stage.door.faults.append(Fault("stall before", "conversation dynamodb:GetItem", seconds=1))

    stage.deliver(second)
    stage.deliver(first)
    stage.check()

    assert said(chat) == ["echo: one", "echo: two"]


@pytest.mark.parametrize(("works_for_s", "steps"), [(5, 2), (57, 4)])
def test_only_a_long_turn_needs_a_second_wait(stage, works_for_s, steps):
    stage.agents(lambda turn: stage.time.sleep(works_for_s) or "done")
    chat = stage.direct()

    stage.say(chat, "use echo: one")
    stage.time.sleep(works_for_s + 2)

    assert said(chat) == ["done"]
    assert [function for function, _ in stage.invocations].count("conversation") == steps


def test_a_begin_step_that_outlasts_its_wait_does_not_delay_the_answer(stage):
    stage.agents(lambda turn: stage.time.sleep(20) or "done")
    chat = stage.direct()
    stage.door.faults.append(Fault("stall before", "conversation dynamodb:GetItem", seconds=60))

    stage.say(chat, "use echo: one")
    stage.time.sleep(55 + 20 + 3)

    assert said(chat) == ["done"]


def rate_limit(stage, seconds, **options):
    body = {
        "ok": False,
        "error_code": 429,
        "description": "Slow down",
        "parameters": {"retry_after": seconds},
    }
    stage.chats.fail("telegram", "sendMessage", status=429, body=body, **options)


def test_an_answer_waits_out_a_rate_limit(stage):
    stage.agents(echo)
    chat = stage.direct()
    rate_limit(stage, 45)

    stage.say(chat, "use echo: one")

    stage.time.sleep(44)
    assert said(chat) == []
    stage.time.sleep(4)
    assert said(chat) == ["echo: one"]
    assert "detail" not in stage.traces()[0]


@pytest.mark.parametrize("seconds", [45, 2 * POST_WITHIN_S])
def test_the_trace_says_when_an_answer_is_never_posted(stage, seconds):
    stage.agents(echo)
    rate_limit(stage, seconds, times=None)

    stage.say(stage.direct(), "use echo: one")
    stage.check()

    assert stage.traces()[0]["detail"] == "its answer was not posted (rate_limited)"


def test_an_answer_in_an_approvals_thread_keeps_a_typed_yes_from_approving(stage):
    stage.agents(echo)
    story = stage.ask("slack:#ops", approval=True)
    question = stage.see(story)

    question.reply("@askwire use echo: shall I?", user="ben")
    stage.time.sleep(5)
    question.reply("yes", user="ana")
    stage.time.sleep(5)

    assert [turn.text for turn in stage.turns] == ["shall I?"]
    assert not stage.record(story).ended


def test_a_message_reaches_the_agent_while_an_approval_is_open_in_the_chat(stage):
    stage.agents(echo)
    chat = stage.direct()
    stage.client.start(chat.target, "Deploy?", approval=True)
    stage.time.sleep(2)

    stage.say(chat, "use echo: one")
    stage.time.sleep(5)

    assert said(chat)[-1] == "echo: one"


def test_a_photo_with_a_caption_reaches_no_agent_and_hints_are_limited(stage):
    stage.agents(echo)
    chat = stage.direct()
    channel = stage.operator.channels.get("telegram")
    here = stage.operator.targets.resolve(chat.target)
    photo = InboundMessage(
        id="0", chat=here, sender=Sender(id="telegram:1"), text="Fix this", unreadable=True
    )
    dispatcher = Dispatcher(stage.operator, channel, stage.time.now)

    hints = [dispatcher.on_message(photo.but(id=str(number))).hint for number in range(12)]
    stage.check()

    assert ["not passed on" in (hint or "") for hint in hints] == [True] * 10 + [False] * 2
    assert stage.traces() == []


def test_an_album_is_one_turn_although_its_caption_is_on_the_last_item(stage):
    stage.agents(lambda turn: None)
    chat = stage.direct()
    stage.say(chat, "use echo")
    stage.time.sleep(5)

    chat.say("Compare these", files=[File("a.txt", "a"), File("b.txt", "b")]).redeliver()
    stage.check()

    assert [(turn.text, [file.name for file in turn.files]) for turn in stage.turns] == [
        ("Compare these", ["a.txt", "b.txt"])
    ]


def test_a_forward_is_marked_and_is_no_command(stage):
    stage.agents(echo)
    chat = stage.direct()
    stage.say(chat, "use echo")

    chat.forward("/new")
    stage.check()

    assert [turn.text for turn in stage.turns] == [f"{FORWARDED}/new"]


@pytest.mark.parametrize(
    ("parts", "passed_on", "hints"),
    [
        (["a" * 2_500], True, 0),
        (["a" * 2_500, "And this."], True, 0),
        (["a" * 2_500, "b" * 2_500], False, 1),
        (["a" * 2_500, "b" * 2_500, "c"], False, 1),
        (["a" * 4_096, "b"], False, 1),
    ],
    ids=["whole", "then another", "two parts", "three parts", "too long"],
)
def test_an_agent_gets_all_of_a_long_message_or_none_of_it(stage, parts, passed_on, hints):
    stage.agents(lambda turn: None)
    chat = stage.direct()
    stage.say(chat, "use echo")
    stage.time.sleep(5)

    for part in parts:
        stage.say(chat, part)
    stage.check()

    assert [turn.text for turn in stage.turns] == (parts if passed_on else [])
    assert sum("too long for an agent" in text for text in said(chat)) == hints


@pytest.mark.slow
def test_at_most_20_turns_follow_from_one_message_however_they_fan_out(stage):
    def send_twice(turn):
        for text in ("Got it.", "Here is the result."):
            turn.send("agent:pong" if turn.agent == "ping" else "agent:ping", text)

    stage.agents(send_twice, names=("ping", "pong"))

    for messages in (1, 2):
        stage.client.send("agent:ping", "One message.")
        stage.check()
        assert len(stage.turns) == 21 * messages


def test_a_stranger_gets_a_few_replies_and_then_costs_no_write(stage):
    stage.agents(echo, start=[])
    chat = stage.direct()
    for number in range(MAX_REFUSALS):
        stage.say(chat, f"use echo: {number}")
        stage.time.sleep(5)
    stage.check()
    assert said(chat)[-1].endswith("get no reply today.")
    stage.door.calls.clear()

    for text in ("use echo: again", "agents", "a" * 4_001):
        stage.say(chat, text)
    stage.check()

    assert len(said(chat)) == MAX_REFUSALS
    assert {call.operation.split()[0] for call in stage.door.calls} <= {"GetItem", "GetParameter"}

    stage.agents(echo)
    stage.time.sleep(120)
    stage.say(chat, "use echo: welcome")
    stage.check()
    assert said(chat)[-1] == "echo: welcome"
