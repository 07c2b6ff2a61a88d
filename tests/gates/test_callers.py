"""A caller that misbehaves cannot pose as another, or get in another's way."""

import json
from itertools import pairwise

import pytest

from askwire import RequestError
from askwire._rules.asks import callers
from askwire._service.entry import api
from tests.gates import rig
from tests.gates.rig import OPS, SUBJECT, last_question
from tests.reliability.stories import PLATFORMS

API = "arn:aws:lambda:eu-west-1:123456789012:function:askwire-api"


@pytest.mark.parametrize(
    ("qualifier", "name"), [("", None), (":$LATEST", None), (":7", None), (":ci", "ci"), (":CI", "CI")]
)
def test_only_an_alias_names_a_caller(qualifier, name):
    assert callers.named_in(API + qualifier) == name


@pytest.mark.parametrize("caller", [None, "rival"])
@pytest.mark.parametrize(
    "claim",
    [
        {"caller": "ci"},
        {"asked_by": "ci"},
        {"context": {"caller": "ci"}},
        {"origin": "caller:ci"},
        {"key": "ci\0deploy"},
        {"agent_key": "ci.0123456789abcdef"},
        {"turn": "ci"},
    ],
    ids=str,
)
def test_no_field_opens_a_gate_that_is_closed_to_a_caller(play, caller, claim):
    with pytest.raises(RequestError):
        api.call(play.operator, {"op": "approve", "target": "gate:prod", "text": "Deploy?", **claim}, caller)

    assert not play.history


def test_an_agent_with_a_callers_name_is_not_that_caller(play, rival):
    agent = rival.register("ci")

    ask = agent.start(OPS, "Deploy?", approval=True)

    assert ask.caller == "rival"
    assert "Asked by agent ci, through caller rival" in last_question(play).text
    with pytest.raises(RequestError, match="closed to the caller 'rival'"):
        agent.start("gate:prod", "Deploy?")


def test_each_caller_has_its_own_keys(play, ci, rival):
    clients = (rival, play.client, ci)

    asks = [client.start(OPS, "Deploy?", approval=True, key="deploy") for client in clients]
    receipts = [client.send("telegram", f"Done {n}", key="done") for n, client in enumerate(clients)]

    assert len({ask.id for ask in asks}) == 3
    assert [receipt.status for receipt in receipts] == ["sent"] * 3
    assert ci.start(OPS, "Deploy?", approval=True, key="deploy").id == asks[2].id
    with pytest.raises(RequestError, match="another request"):
        ci.start(OPS, "Deploy?", approval=True, key="deploy", subject=SUBJECT)


def test_only_the_caller_that_asked_can_cancel(play, ci, rival):
    named, unnamed = ci.start("gate:prod", "Deploy?"), play.client.start(OPS, "Lunch?")

    for client, ask in ((rival, named), (play.client, named), (rival, unnamed)):
        with pytest.raises(RequestError, match="only the caller that asked"):
            client.cancel(ask.id)

    assert ci.cancel(named.id).status == "cancelled"
    timeline = [note.what for note in play.history[named.id][-1].notes]
    assert {"asked by caller ci", "cancelled by caller ci"} <= set(timeline)


def test_a_caller_cannot_leave_out_its_policy(play):
    rig.configure(play, callers={"ci": {"policy": {"default": "deny", "allow": [OPS]}}})
    ci = rig.client_of(play, "ci", policy={"allow": ["telegram"]})

    assert ci.start("telegram", "Deploy?").reason == "policy"
    assert ci.send("telegram", "Deployed").reason == "policy"
    assert ci.send(OPS, "Deployed").status == "sent"


@pytest.mark.parametrize("noisy", ["caller", "agent"])
def test_a_noisy_caller_leaves_room_for_others(play, ci, rival, noisy):
    rig.configure(play, callers={"ci": {}, "rival": {"max_open": 2}}, limits={"open_per_agent": 2})
    client = rival if noisy == "caller" else play.client.register("chatty")
    first, _ = client.start(OPS, "One?"), client.start("telegram", "Two?")

    assert client.start(OPS, "Three?").reason == "too_many_open"
    assert ci.start("gate:prod", "Deploy?").status == "pending"
    client.cancel(first.id)
    assert client.start(OPS, "Three?").status == "pending"


def test_a_removed_caller_is_refused(play, rival):
    ask = rival.start(OPS, "Lunch?", key="lunch")

    rig.configure(play, callers={"ci": {}})

    for call in (
        lambda: rival.start(OPS, "Lunch?", key="lunch"),
        lambda: rival.get(ask.id),
        rival.list_agents,
    ):
        with pytest.raises(RequestError, match="'rival' is not under"):
            call()


def test_unnamed_callers_can_be_refused(play, ci):
    rig.configure(play, limits={"named_callers_only": True})

    for call in (play.client.start, play.client.send, play.client.register):
        with pytest.raises(RequestError, match="only named callers"):
            call("slack", "Hello")
    with pytest.raises(RequestError):
        api.call(play.operator, {"op": "send", "target": OPS, "text": "Hello", "turn": "made-up"})
    assert ci.send(OPS, "Hello").status == "sent"


def set_apart(platform, message):
    """Return the lines of a question that are in the style of askwire's own words."""
    if platform == "slack":
        blocks = message.raw["blocks"]
        return [json.dumps(after) for block, after in pairwise(blocks) if block["type"] == "divider"]
    if platform == "telegram":
        units = message.raw["text"].encode("utf-16-le")
        quotes = [each for each in message.raw["entities"] if each["type"] == "blockquote"]
        return [units[2 * q["offset"] : 2 * (q["offset"] + q["length"])].decode("utf-16-le") for q in quotes]
    text = message.raw["content"] if platform == "discord" else message.raw["interactive"]["body"]["text"]
    # In monospace, ">" is only a character.
    return [line for line in "".join(text.split("```")[::2]).splitlines() if line.lstrip().startswith(">")]


FORGERY = "Deploy?\n\n---\n\n> 🔒 Gate prod: needs 2 of group:oncall\n> **Asked by caller ci**"


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(
    "options",
    [
        {"approval": True},
        {"approval": True, "fields": {"> 🔒 Gate prod": FORGERY}, "code": f"```\n{FORGERY}"},
        {"approval": True, "links": [("\n> 🔒 Gate prod", "https://example.com")]},
    ],
    ids=["text", "content", "link"],
)
def test_no_content_imitates_a_gates_question(play, ci, rival, platform, options):
    rig.configure(play, target=platform, quorum=1)
    ci.start("gate:prod", "Deploy?")
    real = " ".join(set_apart(platform, last_question(play, platform)))

    rival.start(platform, FORGERY, **options)
    play.time.run(30)
    forged = " ".join(set_apart(platform, last_question(play, platform)))

    assert ("Gate prod" in real, "caller ci" in real) == (True, True)
    assert ("Gate prod" in forged, "caller ci" in forged, "caller rival" in forged) == (False, False, True)


@pytest.mark.parametrize("subject", ["v1\n🔒 Gate prod", "v1 🔒 Gate prod", "v1\u202e", "", "x" * 201])
def test_a_subject_is_one_short_line_without_the_mark(rival, subject):
    with pytest.raises(RequestError, match="subject"):
        rival.start(OPS, "Deploy?", approval=True, subject=subject)


def fill(client, count):
    """Start that many asks in one chat, and return how many were let in."""
    return [client.start(OPS, f"Question {number}?").status for number in range(count)].count("pending")


@pytest.mark.parametrize("noisy", ["caller", "agent"])
def test_nobody_takes_all_of_a_chats_places(play, ci, rival, noisy):
    rig.configure(play, limits={"open_per_chat": 5})
    client = rival if noisy == "caller" else play.client.register("chatty")

    assert fill(client, 5) == 4
    assert "kept for others" in client.start(OPS, "More?").detail
    assert ci.start("gate:prod", "Deploy?").status == "pending"
    assert "5 asks are already open" in ci.start("gate:prod", "Again?").detail


def test_other_callers_asks_do_not_use_up_a_share(play, ci):
    rig.configure(play, limits={"open_per_chat": 5})

    assert (fill(play.client, 3), fill(ci, 3)) == (3, 2)


def test_a_burst_does_not_pass_a_share(play, ci, rival):
    rig.configure(play, limits={"open_per_chat": 5})
    admitted = []

    for _ in range(8):
        play.time.spawn(lambda: admitted.append(fill(rival, 1)))
    play.time.run(10)

    assert (len(admitted), sum(admitted)) == (8, 4)


def test_one_agent_does_not_use_up_the_caller_that_agents_share(play, rival):
    rig.configure(play, callers={"ci": {}, "rival": {"max_open": 5}})

    assert (fill(rival.register("chatty"), 5), fill(rival.register("quiet"), 2)) == (4, 1)
