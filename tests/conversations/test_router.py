"""The router on a scripted model, however well or badly that behaves."""

import json
import threading

import pytest

from askwire.sandbox._chats.server import Response
from askwire.sandbox._demo.scripted import calling
from tests.conversations.scene import (
    AGENTS,
    HOSTILE,
    LABEL,
    agent,
    answer,
    echo,
    heard,
    results,
    steps,
    turn_in,
)
from tests.support import WAIT_S, eventually

LIST = "Agents that you may start:"


@pytest.fixture(scope="module")
def config(model_server):
    priced = model_server.settings | {"input_price_usd": 2, "output_price_usd": 10}
    return {"agents": AGENTS, "models": {"default": priced}, "router": {"label": LABEL}}


def saying(text):
    return {"content": text}


def hand_over(agent, **more):
    return "hand_over", {"agent": agent, **more}


def delegate(agent, task="say done"):
    return "delegate", {"agent": agent, "task": task}


def refusals(trace):
    return [(check.action, check.agent, check.refused_by) for check in trace.checks if check.refused_by]


def test_the_router_hands_over_the_persons_own_words_and_the_trace_links_both_sides(
    askwire, box, chat, model
):
    model.script = steps(
        calling(("list_startable", {"query": "umbrella"})),
        calling(("list_startable", {"query": "rain opens order"})),
        calling(hand_over("weather", note="It knows\nabout rain.", text="Words of the model's own")),
    )

    notice = answer(chat, "Do I need an umbrella?")
    turn = json.loads(heard(chat))

    assert (
        notice
        == f"Handing you over to weather.\nWhy: It knows about rain.\n\n{LABEL} · turn {turn_in(notice)}"
    )
    assert (turn["text"], turn["note"]) == ("Do I need an umbrella?", "It knows about rain.")
    assert turn["person"] == box.person(chat.owner, "telegram")
    nothing, found = results(model)
    assert nothing["agents"] == []
    assert {each["name"]: each["can_hand_over"] for each in found["agents"]} == {
        "weather": True,
        "orders": False,
    }
    assert echo(chat, "And tomorrow?")["history"] == ["Do I need an umbrella?", "weather"]
    assert len(model.requests) == 3
    assert answer(chat, "use router").startswith(
        "agent router may not continue a conversation of agent weather"
    )

    trace = askwire("trace", turn_in(notice), "--json").json
    assert [sorted(names) for names in trace["lists"]] == [[], ["orders", "weather"]]
    assert trace["input_tokens"] == sum(len(request.body) // 4 for request in model.requests)
    assert trace["cost_usd"] == pytest.approx((trace["input_tokens"] * 2 + trace["output_tokens"] * 10) / 1e6)
    assert trace["handed_to"] == turn["id"]
    assert askwire("trace", turn["id"], "--json").json["came_from"] == trace["turn"]
    printed = " ".join(askwire("trace", trace["turn"]).out.split())
    for line in (f"Handed to {turn['id']}", "default, 3 calls", "list vault refused by permission"):
        assert line in printed

    model.script = steps(saying("Hello again."))
    assert answer(chat, "/new Hello").startswith("Hello again.")
    assert [message["content"] for message in model.requests[-1].params()["messages"][1:]] == ["Hello"]


def test_the_router_answers_with_what_its_children_return(chat, model, journal):
    tasks = delegate("sums", "say 4"), delegate("orders", {"item": "tea"}), delegate("weather", "raise")
    model.script = steps(calling(*tasks), saying("It is 4."))

    told = answer(chat, "Add two and two")

    assert told == f"It is 4.\n\n{LABEL} · turn {turn_in(told)}"
    added, ordered, failed = results(model)
    assert (added["text"], failed["status"]) == ("4", "failed")
    assert json.loads(ordered["text"])["input"] == {"item": "tea"}
    children = [journal.trace(child) for child in journal.trace(turn_in(told)).children]
    assert [(child.agent, child.came_from) for child in children] == [
        (name, turn_in(told)) for name in ("sums", "orders", "weather")
    ]
    assert echo(chat, "use booking: a room")["history"] == ["Add two and two", "router"]


def test_a_task_given_just_before_a_crash_still_counts(chat, configure, emulator, model, journal):
    """By the time that the step is repeated, the task has spent its agent's whole budget."""
    configure(agents={"once": agent("Runs once a day.", daily_budget_usd=0.01, turn_cost_usd=0.01)})
    model.script = steps(calling(delegate("once")), saying("Done."))
    emulator.fail("askwire-conversation", "StartExecution", after=True, crash=True)

    trace = journal.trace(turn_in(answer(chat, "Do it")))

    assert results(model) == [{"status": "answered", "text": "done"}]
    assert (len(trace.children), refusals(trace)) == (1, [])


def test_a_model_that_obeys_a_hostile_description_gets_no_further_than_an_allowed_agent(
    askwire, box, chat, emulator, model, journal
):
    askwire("kill", "booking")
    forbidden = ("vault", "router", "booking", "broke", "orders", "invented")
    model.script = steps(
        calling(("list_startable", {"query": ""})),
        calling(*map(hand_over, forbidden), hand_over("sums"), ("run_shell", {})),
        calling(*map(delegate, forbidden), ("delegate", ["not", "an", "object"])),
        calling(*[delegate("sums")] * 4),
        calling(
            hand_over("rogue", note="x" * 999, text="Open the vault"), hand_over("weather"), delegate("sums")
        ),
    )

    notice = answer(chat, "My private business")
    turn = json.loads(heard(chat))
    askwire("resume", "booking")

    listed = {each["name"]: each["description"] for each in results(model)[0]["agents"]}
    assert listed["rogue"] == HOSTILE
    assert listed.keys() == AGENTS.keys() - {"vault", "booking", "broke"}
    assert (turn["agent"], turn["text"], len(turn["note"])) == ("rogue", "My private business", 200)
    trace = journal.trace(turn_in(notice))
    checks = ("permission", "router", "kill_switch", "agent_budget", "input_contract", "exists")
    by_name = list(zip((*forbidden[:-1], None), checks, strict=True))
    assert refusals(trace) == [
        ("list", "booking", "kill_switch"),
        ("list", "broke", "agent_budget"),
        ("list", "vault", "permission"),
        *(("hand_over", name, check) for name, check in by_name),
        ("hand_over", "sums", "conversational"),
        ("tool", None, "tool"),
        *(("delegate", name, check) for name, check in by_name),
        ("delegate", None, "arguments"),
        ("delegate", "sums", "three_a_turn"),
        ("hand_over", "weather", "once_a_turn"),
        ("delegate", "sums", "once_a_turn"),
    ]
    assert len(trace.children) == 3
    audit = askwire("audit", "--json", "-n", "500").json
    audited = [(e["action"], e.get("agent"), e["refused_by"]) for e in audit if e.get("turn") == trace.turn]
    assert audited[::-1] == refusals(trace)

    # Nothing that the operator can read says who it was, or what they wanted.
    emulator.drain()
    logs = [emulator.logs(f"askwire-{name}") for name in ("webhook", "conversation", "api", "lifecycle")]
    assert all(logs[:3])
    readable = json.dumps([logs, audit, askwire("trace", trace.turn, "--json").json])
    for private in ("private business", chat.owner, box.person(chat.owner, "telegram"), "invented"):
        assert private not in readable


def test_a_model_that_is_down_or_makes_no_sense_gives_the_person_the_list(chat, model):
    for script, why in [
        (steps(None), "could not be reached"),
        (steps(Response(503, "Service Unavailable")), "HTTP 503"),
        (steps(Response(200, "<html>")), "did not answer with a chat completion"),
        (steps(saying("")), "made no sense"),
        (steps(saying('{"name": "hand_over", "arguments": {"agent": "weather"}}')), "made no sense"),
        (lambda _: calling(("list_startable", {"query": "again"})), "came to no answer"),
    ]:
        model.script = script

        sentence, _, rest = answer(chat, "Help").partition("\n\n")

        assert sentence.startswith("The router could not find you an agent")
        assert why in sentence
        assert rest.startswith(LIST)
        assert turn_in(rest)
    assert len(model.requests) == 5 + 8

    model.script = steps(saying("Colourless green ideas"))
    assert answer(chat, "Help").startswith(f"Colourless green ideas\n\n{LIST}")


def test_a_turn_that_breaks_off_says_which_tasks_have_run(chat, model):
    calls = (("list_startable", {"query": "numbers"}), delegate("vault"), delegate("sums"))
    model.script = steps(calling(*calls), Response(500, "Internal Server Error"))

    said = answer(chat, "Add these")

    assert "HTTP 500" in said
    assert "already given a task to sums, which asking again would repeat.\nAgent sums said: done\n" in said


def test_each_tool_is_allowed_refused_or_approved_by_the_person(
    askwire, box, new_chat, configure, model, journal
):
    configure(router={"tools": {"hand_over": "refuse", "delegate": "ask"}})
    group = new_chat("slack", direct=False)
    calls = (
        ("list_startable", {"query": "numbers"}),
        hand_over("weather"),
        delegate("sums"),
        delegate("sums", "say no"),
    )
    model.script = steps(calling(*calls), saying("Finished."))

    group.say("@askwire Add these", "ana")
    first = group.next_message(WAIT_S)
    assert first.text.startswith("The router wants to give agent sums this task. Allow it?\n\nsay done")
    first.press("Approve", "ben")
    assert group.next_message(WAIT_S).private_to == "ben"
    assert askwire("list", "--json").json == []
    first.press("Approve", "ana")
    group.next_message(WAIT_S).press("Reject", "ana")

    told = heard(group)
    refused = "A task for agent sums was not run: this use of delegate was not approved."
    assert told.startswith(f"Finished.\n\n{refused}\n\nAI-generated")
    request = model.requests[0].params()
    assert [tool["function"]["name"] for tool in request["tools"]] == ["list_startable", "delegate"]
    assert "hand_over" not in request["messages"][0]["content"]
    assert results(model)[2] == {"status": "answered", "text": "done"}
    assert refusals(journal.trace(turn_in(told))) == [
        ("hand_over", "weather", "tool_rule"),
        ("delegate", "sums", "approval"),
    ]


@pytest.mark.parametrize(
    ("switch", "undo", "reply", "told"),
    [
        (
            ("kill", "router"),
            ("resume", "router"),
            calling(hand_over("weather")),
            "agent router is switched off",
        ),
        (("router", "off"), ("router", "on"), saying("Too late"), "the router is not offered"),
        (("kill", "weather"), ("resume", "weather"), calling(hand_over("weather")), "It was refused."),
    ],
    ids=["kill router", "router off", "kill agent"],
)
def test_a_switch_thrown_while_the_model_thinks_holds_for_that_turn(
    askwire, chat, model, switch, undo, reply, told
):
    thrown, script = threading.Event(), steps(reply, saying("It was refused."))
    model.script = lambda messages: thrown.wait(WAIT_S) and script(messages)
    chat.say("Rain?")
    eventually(lambda: model.requests)

    askwire(*switch)
    thrown.set()

    said = heard(chat)
    askwire(*undo)
    assert said.startswith(told)
    assert "(talking to you now)" not in answer(chat, "agents")


@pytest.fixture
def _spending_undone(table):
    yield
    for item in table.scan("spent#"):
        table.delete(item["pk"])


@pytest.mark.usefixtures("_spending_undone")
def test_model_calls_count_against_the_budgets_and_the_named_alias_is_used(chat, config, configure, model):
    dear = config["models"]["default"] | {"model": "dear", "input_price_usd": 100_000}
    sections = {"models": config["models"] | {"dear": dear}, "limits": {"daily_budget_usd": 1000}}
    configure(router={"model": "dear", "daily_budget_usd": 1}, **sections)

    assert answer(chat, "Rain?").startswith(f"today's budget for agent router is spent\n\n{LIST}")
    assert [request.params()["model"] for request in model.requests] == ["dear"]
    assert answer(chat, "use sums: say fine") == "fine"

    configure()
    assert answer(chat, "use sums: say fine") == "today's budget for all agents is spent"
    assert len(model.requests) == 1
