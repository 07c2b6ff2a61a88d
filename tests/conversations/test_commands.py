"""The operator's commands for agents and the router."""

import json

import pytest

from askwire._rules.queued_turn import derived_id
from tests.conversations.scene import AGENTS, answer, echo, heard
from tests.support import WAIT_S


@pytest.fixture(scope="module")
def config(model_server):
    return {"agents": AGENTS, "models": {"default": model_server.settings}}


def test_run_follows_a_hand_over_and_continues_only_its_own_conversations(askwire, box, chat, model):
    ran = askwire("run", "router", "Will there be rain?")
    conversation = ran.err.split()[1]
    assert (ran.code, json.loads(ran.out)["agent"]) == (0, "weather")
    assert "AI-generated" in ran.err

    continued = askwire("run", "packing", "--conversation", conversation, "-", "--json", stdin=b"And?").json
    refused = askwire("run", "booking", "--conversation", conversation, "A room")

    assert json.loads(continued["turns"][0]["text"])["history"] == ["Will there be rain?", "weather"]
    assert (refused.code, refused.out) == (4, "")
    assert "\nagent booking may not continue a conversation of agent packing\n" in refused.err

    echo(chat, "use weather: private")
    chats_own = derived_id(chat.target, box.person(chat.owner, "telegram"))
    assert box._stack.table.get(f"conversation#{chats_own}")
    assert "only in that chat" in askwire("run", "weather", "--conversation", chats_own, "Hi").err


def test_run_waits_for_what_a_turn_starts_and_says_how_it_ended(askwire):
    resumed = askwire("run", "vault", "start slack:#nowhere")
    assert (resumed.code, json.loads(resumed.out)["outcome"]["status"]) == (0, "no_route")
    assert askwire("run", "weather", "raise").code == 1
    assert askwire("run", "weather", "Hi", "--max-wait", "0").code == 3


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["run", "wether", "Hi"], "Did you mean 'weather'?"),
        (["run", "weather", " "], "text: is empty"),
        (["run", "weather", "x" * 4001], "over 4,000 characters"),
        (["run", "weather", "caf\udce9"], "not text"),
        (["kill", "wether"], "Did you mean 'weather'?"),
        (["trace", "42"], "12 hexadecimal digits"),
        (["trace", "0" * 12], "No turn has this id"),
        (["connect", "model", "other"], "no [models.other]"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named(askwire, args, says):
    ran = askwire(*args)

    assert (ran.code, ran.out) == (1, "")
    assert says in ran.err


def test_a_kill_cancels_the_agents_asks_drops_its_answer_and_is_audited(
    askwire, box, chat, client, new_chat, operator_session
):
    group = new_chat("slack", direct=False)
    chat.say(f"use booking: ask {group.target}")
    question = group.next_message(WAIT_S)
    anothers = client.start(group.target, "Unrelated?")

    killed = askwire("kill", "Booking", "--json").json

    assert killed == {"agent": "booking", "killed": True, "asks_cancelled": 1}
    assert "Agent booking failed" in heard(chat)
    box._chats.wait_until(lambda: "Cancelled" in question.text, WAIT_S)
    assert client.get(anothers.id).status == "pending"
    client.cancel(anothers.id)
    assert answer(chat, "say hello").startswith("agent booking is switched off by the operator")
    askwire("resume", "booking")
    assert answer(chat, "say hello") == "hello"
    operator = operator_session.client("sts").get_caller_identity()["Arn"]
    assert [(each["action"], each["by"]) for each in askwire("audit", "-n", "3", "--json").json] == [
        ("resume", operator),
        ("start", box.person(chat.owner, "telegram")),
        ("kill", operator),
    ]
    assert "kill_switch" in askwire("audit").out


def test_the_routers_model_is_switched_and_audited(askwire, configure, model):
    configure(models={"default": model.settings, "big": model.settings | {"model": "big-model"}})
    assert "Did you mean 'big'?" in askwire("router", "on", "--model", "bigg").err
    assert askwire("router", "off", "--model", "big").code == 2

    assert askwire("router", "on", "--model", "big", "--json").json["alias"] == "big"
    askwire("run", "router", "Will there be rain?")

    assert {request.params()["model"] for request in model.requests} == {"big-model"}
    assert "model big" in askwire("audit").out
    assert askwire("router", "on", "--model", "default", "--json").json["alias"] == "default"


def test_router_says_why_it_is_not_offered(askwire, chat, configure, model):
    def state(*args):
        found = askwire("router", *args, "--json").json
        return found["on"], found["alias"], found.get("why_not")

    assert state() == (True, "default", None)
    assert state("off") == (False, "default", "the operator has switched it off")
    assert answer(chat, "Rain?").startswith("Agents that you may start:")
    assert state("on") == (True, "default", None)
    assert [each["action"] for each in askwire("audit", "-n", "2", "--json").json] == [
        "router_on",
        "router_off",
    ]
    askwire("kill", "router")
    assert state() == (True, "default", "its kill switch is thrown")
    askwire("resume", "router")
    configure(models={})
    assert "no: the config has no [models.default]" in askwire("router").out
    assert model.requests == []


def test_a_models_key_is_stored_unshown_and_sent_to_its_server(askwire, box, chat, configure, model):
    configure(models={"keyed": model.settings}, router={"model": "keyed"})

    ran = askwire("connect", "model", "keyed", stdin=b"sk-hush\r\n")
    answer(chat, "Nothing matches this")
    box.session.client("ssm").delete_parameter(Name="/askwire/askwire/secrets/model-keyed")

    assert ran.code == 0
    assert "sk-hush" not in ran.out + ran.err
    assert model.requests[0].headers["authorization"] == "Bearer sk-hush"


def test_doctor_finds_functions_that_are_missing_or_not_allowed(askwire):
    found = {each["subject"]: " ".join(each.values()) for each in askwire("doctor", "--json").json["checks"]}

    for subject, status, words in [
        ("router", "ok", "Offered, on default"),
        ("agent weather", "ok", "may invoke it"),
        ("agent vault", "warning", "Only the operator"),
        ("agent outsider", "fault", "AgentFunctionArns"),
        ("agent missing", "fault", "There is no function"),
    ]:
        assert found[subject].startswith(status)
        assert words in found[subject]
