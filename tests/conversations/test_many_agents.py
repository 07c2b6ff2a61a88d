"""A config with thousands of agents: storing it, and what it costs to use."""

import json
from contextlib import suppress

import pytest

from askwire import RequestError, Unavailable
from askwire._llm import openai
from askwire._rules.config.config import Config
from askwire._rules.conversations.transcript import Completion, Line, ToolCall
from askwire._store.agent_pages import PagedAgents
from askwire._store.config import ConfigStore
from askwire._store.homes import Homes
from tests.reliability.test_conversations import Stage, echo

MODEL = {
    "api": "openai",
    "model": "m",
    "endpoint": "http://127.0.0.1",
    "input_price_usd": 0,
    "output_price_usd": 0,
}
FILLER = " Handles requests of its own department, and reports on them." * 9


def agents(count, **settings):
    common = {"function": "askwire-agent-test", "start": "anyone", "daily_budget_usd": 5, **settings}
    return {f"a{n}": {**common, "description": f"Knows topic{n}.{FILLER}"[:500]} for n in range(count)}


@pytest.fixture
def stage():
    with Stage() as stage:
        stage.agents(echo)
        yield stage


def live(stage):
    return ConfigStore(stage.operator.table).read()


def test_a_large_config_reads_back_as_it_was_applied_and_keeps_a_paired_home(stage):
    given = Config.parse({"agents": agents(200, policy={"deny": ["ops"]}), "aliases": {"ops": "slack:#ops"}})

    stage.operator.config.put(given)
    Homes(stage.operator.table).choose("telegram", "telegram:7")

    assert isinstance(live(stage).agents, PagedAgents)
    assert live(stage).model_dump(exclude={"home"}) == given.model_dump(exclude={"home"})
    assert live(stage).home == {"telegram": "telegram:7"}


def test_agents_that_an_earlier_version_stored_in_the_config_item_still_load(stage):
    stage.operator.table.put({"pk": "config", "config": json.dumps({"agents": agents(300)})})

    assert stage.client.ask("agent:a299", "one", 30).text == "echo: one"


def test_an_apply_that_fails_at_any_write_leaves_one_whole_config(stage, monkeypatch):
    old, new = (Config.parse({"agents": agents(n), "aliases": {"ops": f"telegram:{n}"}}) for n in (60, 120))
    table, seen = stage.operator.table, set()
    write = table._write
    for allowed in range(7):
        stage.operator.config.put(old)
        writes = iter([write] * allowed)
        with monkeypatch.context() as patch, suppress(StopIteration):
            patch.setattr(table, "_write", lambda *args, writes=writes: next(writes)(*args))
            stage.operator.config.put(new)
        seen.add((live(stage).aliases["ops"], len(live(stage).agents)))

    assert seen == {("telegram:60", 60), ("telegram:120", 120)}


def test_a_replaced_configs_pages_last_for_calls_in_flight_and_then_expire(stage):
    stage.configure({"agents": agents(60)})
    in_flight, stale = live(stage), live(stage)

    stage.configure({"agents": agents(1)})

    assert "a59" in in_flight.agents
    stage.time.sleep(3_601)
    assert list(stage.operator.table.scan("config#")) == []
    with pytest.raises(Unavailable, match="config apply"):
        stale.agents.get("a59")


def test_too_many_agents_are_refused():
    small = {"function": "f", "description": "d"}
    with pytest.raises(RequestError, match="agents: 10001 were given, and the limit is 10000"):
        Config.parse({"agents": {f"a{n}": small for n in range(10_001)}})


def cost_of_asks(count):
    """Return the calls that a chat ask and an agent ask make, and the most bytes that one read returns."""
    with Stage() as stage:
        stage.agents(echo)
        stage.configure({"agents": agents(count)})
        sizes, call = [], stage.aws._dynamodb

        def measured(operation, request):
            response = call(operation, request)
            sizes.append(len(json.dumps(response)))
            return response

        stage.aws._dynamodb = measured
        stage.answer(stage.ask("telegram", choices=["Yes", "No"]), "Yes")
        assert stage.client.ask("agent:a7", "one", 30).text == "echo: one"
        stage.time.run()
        return sorted(map(str, stage.door.calls)), max(sizes)


@pytest.mark.slow
def test_an_ask_costs_the_same_among_100_agents_as_among_5000():
    (few, _), (many, largest_read) = cost_of_asks(100), cost_of_asks(5_000)

    assert many == few
    assert largest_read < 64_000


@pytest.mark.slow
def test_the_router_finds_one_of_5000_agents_and_hands_over(stage, monkeypatch):
    def complete(model, instructions, lines, tools, api_key):
        if lines[-1].role == "user":
            call = ToolCall(id="1", name="list_startable", arguments={"query": "topic4321"})
        else:
            best = json.loads(lines[-1].text)["agents"][0]["name"]
            call = ToolCall(id="2", name="hand_over", arguments={"agent": best})
        return Completion(line=Line(role="assistant", calls=(call,)), input_tokens=1, output_tokens=1)

    monkeypatch.setattr(openai, "complete", complete)
    stage.configure({"agents": agents(5_000, daily_budget_usd=None), "models": {"default": MODEL}})

    stage.say(stage.direct(), "Who knows topic4321?")
    stage.check()

    assert [(turn.agent, turn.text) for turn in stage.turns] == [("a4321", "Who knows topic4321?")]
