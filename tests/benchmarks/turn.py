"""What one turn of a conversation uses: a message in a private chat, and an agent's answer."""

from pathlib import Path

from askwire.sandbox import Sandbox
from tests.benchmarks.figures import Figure
from tests.conversations import scene

TURNS = 5
APP = Path(scene.__file__).with_name("app") / "template.yaml"
TARGETS = {"invocations": 7, "AWS calls": 25}


def turn():
    with Sandbox({"agents": {"echo": scene.agent("Repeats what it is told.")}}) as box:
        box.deploy(APP, {"Policy": box.outputs["CallerPolicyArn"]})
        chat = box.chat(box._chats.add_chat("telegram", direct=True))
        # The first turn warms the functions.
        _take_turn(box, chat, "use echo: say Hello")
        before = _usage(box)
        for _ in range(TURNS):
            _take_turn(box, chat, "say Hello")
        usage = _usage(box)
    for what, most in TARGETS.items():
        each = (usage[what] - before[what]) / TURNS
        yield Figure(f"One conversation turn, {what}", f"{each:g}", "", f"at most {most}", each <= most)


def _take_turn(box, chat, text):
    """One at a time, so that no two turns share an invocation or an execution."""
    assert scene.answer(chat, text) == "Hello"
    box._chats.flush()
    box._emulator.drain(60)


def _usage(box):
    """In every function, the agent's included."""
    functions = [each["FunctionName"] for each in box.session.client("lambda").list_functions()["Functions"]]
    lines = (line for function in functions for line in box._emulator.logs(function))
    return {
        "invocations": sum("Billed Duration" in line for line in lines),
        "AWS calls": len(box._emulator.aws_calls()),
    }
