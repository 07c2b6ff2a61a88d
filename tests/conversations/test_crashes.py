"""A conversation outlives crashes of its function and of its execution."""

import json

import pytest

from tests.conversations.scene import answer, echo, heard
from tests.support import WAIT_S, eventually

FUNCTION = "askwire-conversation"
REPEAT = "(Sent again, in case it did not reach you.)\n"


@pytest.fixture(autouse=True)
def _quiet(emulator):
    emulator.drain()
    emulator.reset_faults()


def struck(emulator):
    return [call.operation for call in emulator.aws_calls() if call.failed]


def stop_the_execution(box):
    machines = box.session.client("stepfunctions")
    listed = machines.list_state_machines()["stateMachines"]
    arn = next(each["stateMachineArn"] for each in listed if each["name"] == FUNCTION)
    running = eventually(
        lambda: machines.list_executions(stateMachineArn=arn, statusFilter="RUNNING")["executions"]
    )
    machines.stop_execution(executionArn=running[0]["executionArn"])


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
def test_a_crash_around_the_invocation_runs_the_turn_once(chat, emulator, after):
    emulator.fail(FUNCTION, "Invoke", after=after, crash=True)

    chat.say("use weather: ask origin")
    chat.next_message(WAIT_S).reply("this")

    assert json.loads(heard(chat))["text"] == "this"
    assert echo(chat, "more")["history"] == ["ask origin", "weather"]
    assert struck(emulator) == ["Invoke"]


def test_a_step_that_dies_after_any_write_loses_no_answer(chat, emulator):
    """A turn that askwire answers itself goes through every step but the invocation."""
    answer(chat, "use weather")
    emulator.drain()
    writes = sum(call[:2] == (FUNCTION, "PutItem") for call in emulator.aws_calls())
    assert writes >= 5

    for skip in range(writes):
        seen = len(chat.messages) + 1
        emulator.fail(FUNCTION, "PutItem", after=True, code="ValidationException", status=400, skip=skip)
        chat.say("use weather")
        emulator.drain()

        said = [message.text.removeprefix(REPEAT) for message in chat.messages[seen:]]
        assert said == ["You are now talking to weather."]
    assert len(struck(emulator)) == writes


def test_an_answer_that_may_be_lost_is_repeated_once_and_says_so(box, chat):
    box.fail("telegram", "sendMessage", status=429)
    assert answer(chat, "use weather") == "You are now talking to weather."

    box.fail("telegram", "sendMessage", status=None)
    assert answer(chat, "use weather") == f"{REPEAT}You are now talking to weather."


def test_a_turn_begins_though_the_webhook_could_not_start_its_execution(chat, emulator):
    emulator.fail("askwire-webhook", "StartExecution", code="AccessDeniedException", status=400)

    assert answer(chat, "use weather: say heard") == "heard"
    assert struck(emulator) == ["StartExecution"]


def test_a_stopped_execution_is_replaced(box, chat):
    chat.say("use weather: ask origin")
    question = chat.next_message(WAIT_S)
    stop_the_execution(box)
    question.reply("this")
    assert json.loads(heard(chat))["text"] == "this"


def test_when_executions_keep_dying_the_person_is_told_and_can_go_on(box, chat, emulator):
    chat.say("use weather: ask origin")
    question = chat.next_message(WAIT_S)

    for _ in range(3):
        stop_the_execution(box)

    assert "askwire failed" in heard(chat)
    question.reply("this")
    assert answer(chat, "say again") == "again"
    eventually(lambda: "gave up on a turn" in "".join(emulator.logs("askwire-recovery")))
