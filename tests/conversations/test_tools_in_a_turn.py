"""A model's tools act as the turn that they run in."""

import contextvars
import json

import pytest

from askwire import Client
from askwire._client import binding
from askwire.integrations import tools
from askwire.integrations.approval import requires_approval
from tests.reliability.test_conversations import Stage, said


@pytest.fixture
def stage(monkeypatch):
    # With it, a tool that is not bound would use a plain client, which has no agent's policy.
    monkeypatch.setenv("ASKWIRE_STACK", "askwire")
    with Stage() as stage:
        yield stage


def run(stage, function, policy=None):
    """Start a turn that runs the function, and return the person's chat."""
    stage.agents(lambda turn: function())
    agent = {"function": "askwire-agent-test", "description": "Uses tools.", "start": "anyone"}
    aliases = {"ops": "slack:#ops", "phone": "whatsapp"}
    stage.configure({"agents": {"echo": agent | {"policy": policy or {}}}, "aliases": aliases})
    chat = stage.direct()
    stage.say(chat, "use echo: go")
    stage.time.sleep(5)
    return chat


def test_clarify_reaches_the_person(stage):
    chat = run(stage, lambda: json.loads(tools.clarify("Which build?"))["text"])

    chat.messages[-1].reply("Build 42")
    stage.check()

    assert said(chat)[-1] == "Build 42"


def on_a_pooled_thread(call):
    """Such a thread has a context of its own."""
    return contextvars.Context().run(call)


@pytest.mark.parametrize("tool", [tools.send_message, tools.ask_conversation, tools.request_approval])
@pytest.mark.parametrize("where", [lambda call: call(), on_a_pooled_thread], ids=["directly", "in a pool"])
def test_the_agents_policy_applies(stage, tool, where):
    chat = run(stage, lambda: where(lambda: json.loads(tool("ops", "Hello"))["detail"]), {"deny": ["slack"]})

    assert "not permitted" in said(chat)[-1]
    assert (said(stage.chats.chat("slack:#ops")), binding.current()) == ([], None)


def test_a_tool_call_is_approved_by_the_turns_own_person(stage):
    @requires_approval("origin")
    def drop_table(name: str) -> str:
        return f"Dropped {name}"

    chat = run(stage, lambda: drop_table("logs"))
    chat.messages[-1].press("Approve")
    stage.check()

    assert said(chat)[-1] == "Dropped logs"


def test_among_several_turns_an_unbound_thread_reaches_nobody():
    with binding.in_turn(object()), binding.in_turn(object()):
        result = json.loads(on_a_pooled_thread(lambda: tools.send_message("origin", "Hello")))

    assert (result["status"], "Several turns" in result["detail"]) == ("undelivered", True)


@pytest.mark.parametrize(
    ("policy", "listed"),
    [
        ({"deny": ["slack", "discord"]}, {"origin", "telegram", "whatsapp", "phone"}),
        ({"default": "deny", "allow": ["ops", "agent:echo", "agent:gone"]}, {"ops", "slack", "agent:echo"}),
    ],
)
def test_a_model_lists_the_targets_that_it_may_use(stage, policy, listed):
    found = []

    run(stage, lambda: found.append(json.loads(tools.list_targets())), policy)

    assert (set(found[0]["targets"]), found[0]["complete"]) == (listed, True)


def test_outside_a_turn_the_list_follows_the_bound_client(stage):
    policy = {"default": "deny", "allow": ["telegram"]}

    with tools.bind(Client("askwire", session=stage.session, origin="telegram", policy=policy)):
        assert json.loads(tools.list_targets())["targets"] == ["origin", "telegram"]
