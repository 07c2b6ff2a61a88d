"""Access, the commands, admission and the conversation's record, as tables."""

import pytest

from askwire import RequestError
from askwire._rules.config import input_schema
from askwire._rules.config.config import Config
from askwire._rules.conversations import admission, commands, router
from askwire._rules.conversations import conversation as rules
from askwire._rules.conversations.access import STACK, AgentAccess, Switches
from askwire._rules.conversations.conversation import Conversation, Remark
from askwire._rules.conversations.traces import AuditEntry
from askwire._rules.conversations.transcript import Line
from askwire._rules.conversations.turn import Output
from askwire._rules.queued_turn import MAX_HOPS, Principal, QueuedTurn, ToChat
from tests.conversations.scene import AGENTS, ORDER, agent

MODEL = {"api": "bedrock", "model": "m", "input_price_usd": 1, "output_price_usd": 1}
CONFIG = Config.parse(
    {"agents": AGENTS | {"anywhere": agent("Takes over.", continue_from="*")}, "models": {"default": MODEL}}
)
ACCESS = AgentAccess(CONFIG, Switches(), frozenset(CONFIG.agents) - {"vault"}, turns_today=0, spent_usd={})


def queued(text, **fields):
    return QueuedTurn(
        **{
            "key": text,
            "how": "said",
            "principal": Principal(),
            "answer_to": ToChat(),
            "text": text,
            **fields,
        }
    )


def taken_up(conversation, said):
    return rules.take_next(rules.submit(conversation, said, execution="1"), 0)


@pytest.mark.parametrize(
    ("facts", "name", "text", "check"),
    [
        ({}, "weather", "Hi", None),
        ({}, "router", "Hi", None),
        ({}, "nobody", "Hi", "exists"),
        ({}, "vault", "Hi", "permission"),
        ({"permitted": frozenset()}, "router", "Hi", "permission"),
        ({"switches": Switches(killed={"weather"})}, "weather", "Hi", "kill_switch"),
        ({"switches": Switches(killed={"weather"})}, "booking", "Hi", None),
        ({"switches": Switches(killed={"router"})}, "router", "Hi", "kill_switch"),
        ({"switches": Switches(router_off=True)}, "router", "Hi", "offered"),
        ({"switches": Switches(router_off=True)}, "weather", "Hi", None),
        ({"config": CONFIG.but(models={})}, "router", "Hi", "offered"),
        ({"config": CONFIG.but(models={"other": CONFIG.models["default"]})}, "router", "Hi", "offered"),
        ({"turns_today": 199}, "weather", "Hi", None),
        ({"turns_today": 200}, "weather", "Hi", "quota"),
        ({"turns_today": 200}, "router", "Hi", "quota"),
        ({"turns_today": None}, "weather", "Hi", None),
        ({"spent_usd": {STACK: 9.99}}, "router", "Hi", None),
        ({"spent_usd": {STACK: 10}}, "router", "Hi", "stack_budget"),
        ({"spent_usd": {"costly": 0.99}}, "costly", "Hi", None),
        ({"spent_usd": {"costly": 1}}, "costly", "Hi", "agent_budget"),
        ({"hops": MAX_HOPS}, "weather", "Hi", None),
        ({"hops": MAX_HOPS + 1}, "weather", "Hi", "hops"),
        ({}, "orders", '{"item": "tea"}', None),
        ({}, "orders", '{"item": 1}', "input_contract"),
        ({}, "orders", None, None),
    ],
)
def test_who_may_start(facts, name, text, check):
    denial = ACCESS._replace(**facts).to_start(name, text)

    assert (denial and denial.check) == check


@pytest.mark.parametrize(
    ("name", "current", "allowed"),
    [
        ("booking", None, True),
        ("booking", "booking", True),
        ("booking", "router", True),
        ("booking", "weather", False),
        ("packing", "weather", True),
        ("packing", "booking", False),
        ("anywhere", "booking", True),
        ("router", "router", True),
        ("router", "anywhere", False),
        ("sums", "router", False),
    ],
)
def test_who_may_continue(name, current, allowed):
    assert (ACCESS.to_continue(name, current) is None) is allowed


@pytest.mark.parametrize("text", ["tea", "{}", '{"item": "a", "n": NaN}', r'{"item": "\ud800"}', "[" * 4000])
def test_a_breach_of_contract_is_named_without_the_input(text):
    assert text not in input_schema.breach(ORDER, text)


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"agents": {"router": agent("Mine.")}}, "reserved"),
        ({"agents": {"a": agent("A.", continue_from=["b"])}}, "'b' is not under"),
        ({"agents": {"a": agent("A.", start=["group:none"])}}, "there is no group"),
        ({"agents": {"a": agent("A.", input={"type": "thing"})}}, "not a valid JSON Schema"),
        ({"models": {"default": MODEL | {"api": "openai"}}}, "needs an endpoint"),
        ({"models": {"default": {"api": "bedrock", "model": "m"}}}, "input_price_usd: is required"),
        ({"router": {"model": "other"}}, "'other' is not under"),
        ({"router": {"tools": {"shell": "allow"}}}, "not a known field"),
    ],
)
def test_a_mistake_in_the_config_is_named(changes, says):
    with pytest.raises(RequestError, match=says):
        Config.parse(changes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Agents ", ("list", "", None)),
        ("/start", ("list", "", None)),
        ("/help@askwire", ("list", "", None)),
        ("/use", ("list", "", None)),
        ("New", ("new", "", None)),
        ("/new book a room", ("new", "book a room", None)),
        ("Use Weather", ("use", "", "weather")),
        ("use weather: rain\ntomorrow?", ("use", "rain\ntomorrow?", "weather")),
        ("/use agent:unknown go", ("use", "go", "unknown")),
        ("/ask@askwire_bot will it rain?", ("say", "will it rain?", None)),
        ("new shoes", ("say", "new shoes", None)),
        ("use billing: refund it", ("use", "refund it", "billing")),
        ("use wether", ("use", "", "wether")),
        ("use force", ("say", "use force", None)),
        ("use weather data for this", ("say", "use weather data for this", None)),
        ("/newer", ("say", "/newer", None)),
    ],
)
def test_only_an_unmistakable_command_is_one(text, expected):
    assert commands.parse(text, AGENTS) == expected


@pytest.mark.parametrize(
    ("current", "said", "state", "afterwards", "sees_history"),
    [
        (None, queued("Hi"), "routing", "router", True),
        ("weather", queued("Hi"), "invoking", "weather", True),
        ("weather", queued("agents"), "answered", "weather", False),
        ("weather", queued("use packing"), "answered", "packing", False),
        ("weather", queued("use booking: Hi"), "refused", "weather", False),
        ("weather", queued("use sums: 1"), "invoking", "weather", False),
        ("weather", queued("use pakcing: Hi"), "refused", "weather", False),
        ("weather", queued("use sums"), "refused", "weather", False),
        ("weather", queued("/new Hi"), "routing", "router", True),
        ("weather", queued("1", how="run", agent="sums"), "refused", "weather", False),
        # A handed-over text is for the agent, even if it reads like a command.
        ("router", queued("use vault", how="handed_over", agent="weather"), "invoking", "weather", True),
        ("router", queued("Hi", how="handed_over", agent="vault"), "refused", "router", False),
        ("weather", queued("", how="resumed", agent="weather", history_id=""), "invoking", "weather", True),
        (
            "weather",
            queued("", how="resumed", agent="weather", history_id="old"),
            "invoking",
            "weather",
            False,
        ),
        ("booking", queued("", how="resumed", agent="weather", history_id=""), "invoking", "booking", False),
    ],
)
def test_what_a_queued_turn_comes_to(current, said, state, afterwards, sees_history):
    conversation = taken_up(Conversation(id="c", agent=current), said)

    conversation, turn = admission.admit(conversation, conversation.turn, ACCESS)

    assert (turn.output.status if turn.output else turn.state) == state
    assert (conversation.agent, turn.in_conversation) == (afterwards, sees_history)


def test_a_stranger_is_not_sent_to_the_router():
    conversation = taken_up(Conversation(id="c"), queued("Hi"))

    _, turn = admission.admit(conversation, conversation.turn, ACCESS._replace(permitted=frozenset()))

    assert turn.output.text == "you may not start any agent"


@pytest.mark.parametrize(
    ("text", "kept"), [("a", 20), ("😀" * 3000, 3), ("\x01" * 3000, 2)], ids=["short", "wide", "escaped"]
)
def test_the_history_and_the_queue_are_bounded(text, kept):
    conversation = Conversation(id="c")
    for number in range(15):
        conversation = taken_up(conversation, queued(text, key=str(number)))
        turn = conversation.turn.but(text=text, in_conversation=True).tracing(agent="weather")
        conversation = rules.archive(conversation, turn.finished(Output(status="answered", text=text)))
    while rules.has_room(conversation, said := queued(text, key=f"waits {len(conversation.waiting)}")):
        conversation = rules.submit(conversation, said, execution="1")

    assert (len(conversation.history), len(conversation.waiting)) == (kept, min(kept, 10))
    assert rules.stored_bytes([conversation]) < 100_000


def test_a_model_hears_the_person_first_however_the_history_was_cut():
    turn = taken_up(Conversation(id="c"), queued("Hi")).turn.but(text="Hi")
    history = [Remark(text="a", agent="router"), Remark(text="b"), Remark(text="c", agent="router")]

    assert [line.role for line in router.transcript(history, turn)] == ["user", "assistant", "user"]


def test_long_lists_cannot_crowd_a_refusal_out_of_the_trace():
    many = Config.parse({"agents": {f"a{number}": agent("Alike.") for number in range(60)}})
    access, turn = ACCESS._replace(config=many), taken_up(Conversation(id="c"), queued("Hi")).turn
    for _ in range(3):
        turn = turn.checked(*router.listing(access, turn, "")[1])

    turn = turn.checked(router.check("hand_over", "a1", access.to_start("a1")))

    assert [check.action for check in turn.trace.checks] == ["list"] * 50 + ["hand_over"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>Hm.</think> Try weather.", "Try weather."),
        ("<thinking>Hm.</thinking>\nTry weather.", "Try weather."),
        ("<think>Cut off", None),
        ('<tool_call>{"name": "hand_over"}', None),
        ('```json\n{"name": "hand_over"}```', None),
        (" \0", None),
    ],
)
def test_only_words_for_the_person_are_an_answer(text, answer):
    assert router.answer_in(Line(role="assistant", text=text)) == answer


@pytest.mark.parametrize("record", [Conversation, AuditEntry])
def test_a_stored_record_can_be_read_back_without_its_empty_fields(record):
    """Records are stored without their Nones, so a required field that took one would be lost for good."""
    schema = record.model_json_schema()

    for part in (schema, *schema.get("$defs", {}).values()):
        for name in part.get("required", ()):
            assert {"type": "null"} not in part["properties"][name].get("anyOf", ()), (part["title"], name)
