"""The manual's Pydantic AI agent answers a real turn, with a scripted model."""

import os
import subprocess

from tests.frameworks.conftest import NO_TELEMETRY, PYTHON
from tests.manual.pages import save, snippet
from tests.support import WAIT_S

# The sandbox's functions have no Pydantic AI, so this one shows its event, and the test runs the agent on it.
RELAY = """
import json, askwire

def handler(event, context):
    askwire.Client(event["stack"]).send("slack:#ops", json.dumps(event))
"""
RUN = """
import sys, json
from types import SimpleNamespace
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.models.function import FunctionModel

def respond(messages, info):
    last = messages[-1].parts[-1]
    if last.part_kind == "tool-return":
        return ModelResponse([TextPart(f"**{last.content}**")])
    if len(messages) > 1:
        return ModelResponse([TextPart(f"You said: {messages[0].parts[0].content}")])
    return ModelResponse([ToolCallPart("restart", {"service": "web"})])

context = SimpleNamespace(aws_request_id="request", get_remaining_time_in_millis=lambda: 300_000)
with assistant.override(model=FunctionModel(respond)):
    handler(json.loads(sys.argv[1]), context)
"""


def test_the_manuals_pydantic_ai_agent_asks_shows_progress_and_remembers(box, tmp_path):
    assistant = snippet("docs/guides/build-a-chat-agent.md", "# assistant.py")
    (tmp_path / "deploy.py").write_text(RELAY)
    save(snippet("docs/guides/build-a-chat-agent.md", "# template.yaml"), tmp_path)
    box.deploy(
        tmp_path / "template.yaml", {name: box.outputs[name] for name in ("LayerArn", "CallerPolicyArn")}
    )
    settings = {"function": "askwire-agent-release", "description": "Restarts.", "start": "anyone"}
    box.configure({"agents": {"assistant": settings | {"markdown": True}}})
    telegram, ops = box.chat("telegram"), box.chat("slack:#ops")

    def run(text):
        telegram.say(text)
        command = [PYTHON, "-c", assistant + RUN, ops.next_message(WAIT_S).text]
        return subprocess.Popen(command, env={**os.environ, **box.env, **NO_TELEMETRY})

    with run("use assistant: restart web") as agent:
        assert telegram.next_message(WAIT_S).text == "⏳ Asking #ops about web"
        ops.next_message(WAIT_S).press("Approve", user="ben")
        answer = telegram.next_message(WAIT_S)
    assert (agent.returncode, answer.text, answer.runs[0].styles) == (0, "Restarted.", {"bold"})

    with run("what did I say?"):
        assert telegram.next_message(WAIT_S).text == "You said: restart web"
