"""`request_approval`, and the plain tools as coroutines."""

import asyncio
import inspect
import json
import subprocess
import sys

import boto3
import pytest

from askwire import Client
from askwire.integrations import async_tools, tools
from tests.support import PATIENT_S, WAIT_S, eventually

NAMES = ["ask_conversation", "clarify", "request_approval", "send_message"]
ADAPTERS = [
    "approval",
    "claude_agent_sdk",
    "langchain",
    "openai_agents",
    "praisonai",
    "pydantic_ai",
    "strands",
]


def call(module, name, *arguments):
    tool = getattr(module, name)
    return tool(*arguments) if module is async_tools else asyncio.to_thread(tool, *arguments)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_sees_the_same_tool_in_both(name):
    plain, awaited = getattr(tools, name), getattr(async_tools, name)

    assert inspect.iscoroutinefunction(awaited)
    assert (inspect.signature(awaited), awaited.__doc__) == (inspect.signature(plain), plain.__doc__)


@pytest.mark.parametrize("module", [tools, async_tools])
@pytest.mark.parametrize("button", ["Approve", "Reject"])
def test_only_an_approval_reads_as_approved(box, client, module, button):
    async def scene():
        asking = asyncio.ensure_future(call(module, "request_approval", "slack:#ops", "Deploy?", PATIENT_S))
        await asyncio.to_thread(lambda: box.chat("slack:#ops").next_message(WAIT_S).press(button))
        return json.loads(await asking)

    with tools.bind(client):
        result = asyncio.run(scene())

    assert (result["status"], result["approved"]) == ("reply", button == "Approve")
    assert ("No permission was given" in result.get("detail", "")) == (button == "Reject")


@pytest.mark.parametrize("name", ["ask_conversation", "request_approval", "clarify"])
def test_cancelling_a_tool_withdraws_its_question(box, name):
    arguments = ("Deploy?",) if name == "clarify" else ("origin", "Deploy?", PATIENT_S)

    async def scene():
        asking = asyncio.create_task(getattr(async_tools, name)(*arguments))
        question = await asyncio.to_thread(box.chat("slack:#ops").next_message, WAIT_S)
        asking.cancel()
        await asyncio.wait([asking])
        return question

    with tools.bind(box.client(origin="slack:#ops")):
        question = asyncio.run(scene())

    eventually(lambda: "Cancelled" in question.text)


@pytest.mark.parametrize("module", [tools, async_tools])
def test_an_agent_cannot_be_asked_to_approve(module):
    with tools.bind(Client()):
        result = json.loads(asyncio.run(call(module, "request_approval", "Agent:me", "Deploy?")))

    assert result["approved"] is False
    assert "only people can approve" in result["detail"]


@pytest.mark.parametrize("module", [tools, async_tools])
@pytest.mark.parametrize("missing", ["AWS_DEFAULT_REGION", "AWS_ACCESS_KEY_ID"])
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("ask_conversation", "Nobody was asked"),
        ("request_approval", "Nobody was asked"),
        ("send_message", "Nothing was sent"),
    ],
)
@pytest.mark.slow
def test_without_a_region_or_credentials_nobody_was_asked(monkeypatch, module, missing, name, advice):
    monkeypatch.delenv(missing)

    with tools.bind(Client(session=boto3.Session())):
        result = json.loads(asyncio.run(call(module, name, "slack:#ops", "Deploy?")))

    assert result["status"] == "undelivered"
    assert advice in result["detail"]


@pytest.mark.slow
def test_an_adapter_imports_neither_its_framework_nor_mcp():
    imports = "".join(f"import askwire.integrations.{name}\n" for name in ADAPTERS)
    code = f"{imports}import sys; print(*{{'mcp', 'praisonaiagents'}} & {{*sys.modules}})"

    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "\n"
    )
