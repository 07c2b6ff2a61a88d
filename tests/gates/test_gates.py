"""A gate's rule holds, whatever its caller asks for."""

import pytest

from askwire import RequestError
from askwire._rules.config import stored
from askwire._rules.config.config import Config
from tests.gates import rig
from tests.gates.rig import OPS, SUBJECT, TELEGRAM_GROUP, last_question, press
from tests.reliability.stories import PLATFORMS

EVERYONE = ["person:ana", "person:ben", "person:cy"]


def test_a_gate_needs_its_own_quorum_of_its_own_people(play, ci):
    ask = ci.start(" Gate:PROD ", "Deploy v42?", subject=SUBJECT)
    question = last_question(play)

    press(play, question, "cy", "ana", "ana")
    assert ci.get(ask.id).status == "pending"
    press(play, question, "ben")

    outcome = ci.get(ask.id)
    assert (outcome.approved, outcome.gate, outcome.subject, outcome.caller) == (True, "prod", SUBJECT, "ci")
    assert [vote.by.name for vote in outcome.votes] == ["ana", "ben"]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_question_says_who_asks_who_may_answer_and_for_what(play, ci, platform):
    rig.configure(play, target=platform, quorum=1)

    ci.start("gate:prod", "Deploy v42?", subject=SUBJECT, exclude=["person:cy"])

    text = last_question(play, platform).text
    assert "🔒 Gate prod: needs 1 of group:oncall, except cy" in text
    assert "Asked by caller ci (GitHub Actions, acme/infra)" in text
    assert f"Subject: {SUBJECT}" in text


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("character", ["🙂", "*"])
def test_the_longest_subject_is_shown_whole(play, ci, platform, character):
    rig.configure(play, target=platform, quorum=1, callers={"ci": {"label": character * 60}})
    links = [(f"Log {number}", f"https://example.com/{'a' * 80}") for number in range(2)]

    ci.start("gate:prod", "Deploy? " * 500, subject=character * 200, links=links)
    play.time.run(60)

    assert "Gate prod" in last_question(play, platform).text
    assert any(character * 200 in message.text for message in play.chats.chat(platform).messages)


@pytest.mark.parametrize(
    "options",
    [
        {"quorum": 1},
        {"timeout_s": 601},
        {"responders": ["person:ana", "person:ben", "person:cy"]},
        {"responders": ["person:ana"]},
        {"exclude": ["person:ana"]},
        {"any_message": True},
        {"escalate": [(0, "slack:cy@example.com")]},
        {"remind_every_s": 10},
        {"notify": ["person:cy"]},
        {"choices": ["Approve", "Also approve"]},
        {"approval": False},
        {"accept_files": True},
    ],
    ids=str,
)
def test_a_caller_cannot_loosen_a_gate_or_make_it_impossible(play, ci, options):
    rig.configure(play, timeout_s="10m")

    with pytest.raises(RequestError):
        ci.start("gate:prod", "Deploy?", **options)

    assert not play.history


def test_a_gate_is_reached_only_as_the_target_of_an_approval(play, ci):
    with pytest.raises(RequestError, match="only approvals"):
        ci.ask("gate:prod", "Deploy?")
    with pytest.raises(RequestError, match="only be the target"):
        ci.start("slack", "Deploy?", approval=True, escalate=[(0, "gate:prod")])
    with pytest.raises(RequestError, match="Did you mean 'prod'"):
        ci.start("gate:prd", "Deploy?")

    by_origin = rig.client_of(play, "rival", origin="gate:prod").start("origin", "Deploy?", approval=True)
    assert (by_origin.status, by_origin.gate) == ("no_route", None)
    assert ci.send("gate:prod", "Approved").status == "no_route"


@pytest.mark.parametrize(
    ("options", "not_enough"),
    [
        ({"quorum": 3}, ["ana", "ben"]),
        ({"exclude": ["person:ana"]}, ["ana", "ben"]),
        ({"responders": ["person:ben", "person:cy"]}, ["ana", "ben"]),
    ],
    ids=str,
)
def test_a_caller_can_tighten_a_gate(play, ci, options, not_enough):
    rig.configure(play, responders=EVERYONE)
    ask = ci.start("gate:prod", "Deploy?", **options)
    question = last_question(play)

    press(play, question, *not_enough)
    assert ci.get(ask.id).status == "pending"
    press(play, question, "cy")

    assert ci.get(ask.id).approved


def test_a_gate_sets_the_timeout_and_a_caller_can_shorten_it(play, ci):
    rig.configure(play, timeout_s=600)

    asks = [ci.start("gate:prod", "Deploy?"), ci.start("gate:prod", "Deploy?", 30)]

    assert [round(ask.deadline.timestamp() - play.time.now, -1) for ask in asks] == [600, 30]


def test_a_typed_yes_does_not_approve_but_a_typed_no_rejects(play, ci):
    rig.configure(play, quorum=1)
    ask = ci.start("gate:prod", "Deploy?")
    question = last_question(play)

    question.reply("yes", user="ana")
    assert ci.get(ask.id).status == "pending"
    question.reply("no: not today", user="ana")

    assert (ci.get(ask.id).approved, ci.get(ask.id).reason) == (False, "not today")


@pytest.mark.parametrize(
    ("policy", "asked"),
    [
        ({"deny": ["slack"]}, False),
        ({"deny": ["gate:*"]}, False),
        ({"deny": ["telegram"]}, True),
        ({"default": "deny", "allow": [OPS]}, True),
        ({"default": "deny", "allow": ["gate:prod"]}, True),
    ],
    ids=str,
)
def test_a_policy_cannot_choose_among_a_gates_chats(play, policy, asked):
    rig.configure(play, escalate=[[5, TELEGRAM_GROUP]])

    ask = rig.client_of(play, "ci", policy=policy).start("gate:prod", "Deploy?")
    play.time.run(10)

    assert [bool(play.chats.chat(chat).messages) for chat in (OPS, TELEGRAM_GROUP)] == [asked, asked]
    assert ask.status == ("pending" if asked else "undelivered")


def test_an_edit_at_a_gate_needs_the_whole_quorum_again(play, ci):
    form = {"type": "object", "properties": {"replicas": {"type": "integer", "default": 2}}}
    ask = ci.start("gate:prod", "Scale?", form=form, subject=SUBJECT)
    question = last_question(play)
    press(play, question, "ana")

    question.submit({"replicas": "900"}, user="cy")
    question.submit({"replicas": "5"}, user="ben")
    assert ci.get(ask.id).status == "pending"
    press(play, last_question(play), "ana")

    assert ci.redeem(ask.id, gate="prod", subject=SUBJECT).data == {"replicas": 5}
    assert rig.records(play)[0]["form_data"] == {"replicas": 5}


def test_a_gate_is_not_asked_in_a_template_that_has_no_buttons(play, ci):
    rig.configure(play, target="whatsapp", quorum=1)
    play.operator.secrets.put("whatsapp", play.chats.credentials("whatsapp") | {"template_name": "question"})
    play.chats.whatsapp.add_template("question", "A question for you: {{1}} Thank you.", ["Yes"])
    play.chats.whatsapp.close_window()

    gated, plain = ci.start("gate:prod", "Deploy?"), ci.start("whatsapp", "Lunch?", subject="Pizza")
    play.time.run(30)

    assert (ci.get(gated.id).status, ci.get(plain.id).status) == ("undelivered", "pending")
    [message] = play.chats.chat("whatsapp").messages
    assert "Asked by caller ci (GitHub Actions, acme/infra) · Subject: Pizza" in message.text


def test_an_agent_asks_at_a_gate_that_is_open_to_any_caller(play):
    rig.configure(play, open_to=None, quorum=1)

    ask = play.client.register("deployer").start("gate:prod", "Deploy?")
    question = last_question(play)
    press(play, question, "ana")

    assert "Asked by agent deployer" in question.text
    assert play.client.redeem(ask.id, gate="prod").approved


def test_a_rota_is_read_when_the_ask_starts(play, ci):
    rig.configure(play, responders=["slack:S0ONCALL1"], quorum=1)
    play.chats.slack.user_groups = {"S0ONCALL1": ["cy"]}
    ask = ci.start("gate:prod", "Deploy?")
    play.chats.slack.user_groups = {"S0ONCALL1": []}

    press(play, last_question(play), "ana", "cy")

    assert ci.get(ask.id).by.name == "cy"
    with pytest.raises(RequestError, match="is empty"):
        ci.start("gate:prod", "Deploy?")


PEOPLE = {"ana": ["slack:U0000000001", "telegram:100001"], "ben": ["slack:U0000000002"]}
GATE = {"target": OPS, "responders": ["person:ana", "person:ben"]}


@pytest.mark.parametrize(
    ("changes", "mistake"),
    [
        ({"responders": []}, "responders: is empty"),
        ({"responders": ["group:oncal"]}, "there is no group 'oncal'"),
        ({"quorum": 3}, "only 2 of the responders"),
        ({"quorum": 2, "exclude": ["telegram:100001"]}, "only 1 of the responders"),
        ({"quorum": 2, "target": TELEGRAM_GROUP}, "only 1 of the responders can answer on telegram"),
        ({"quorum": 2, "responders": PEOPLE["ana"], "escalate": [[5, TELEGRAM_GROUP]]}, "only 1 of"),
        ({"quorum": 2, "target": "slack:ana@example.com"}, "a direct chat has one person"),
        ({"target": "telegram:100002"}, "direct chat of someone who may not answer"),
        ({"callers": ["cj"]}, "'cj' is not under \\[callers\\]"),
        ({"callers": []}, "callers: is empty"),
        ({"target": "origin"}, "no origin"),
        ({"target": "gate:prod"}, "is a gate, not a chat"),
        ({"target": "agent:boss"}, "an agent cannot press"),
        ({"valid_for_s": "3d", "retention_days": 1}, "longer than retention_days"),
    ],
    ids=str,
)
def test_a_gate_that_nobody_could_satisfy_is_refused(changes, mistake):
    with pytest.raises(RequestError, match=f"gates.prod.*{mistake}"):
        Config.parse({"people": PEOPLE, "callers": {"ci": {}}, "gates": {"prod": GATE | changes}})


@pytest.mark.parametrize("pattern", ["slack:#ops", "slack:#o*", "slack", "deploys"])
def test_a_gate_needs_a_chat_that_the_policy_does_not_deny(pattern):
    config = {"people": PEOPLE, "aliases": {"deploys": OPS}, "policy": {"deny": [pattern]}}
    gate = GATE | {"target": "deploys"}

    with pytest.raises(RequestError, match=r"gates\.prod\.target: \[policy\] denies"):
        Config.parse(config | {"gates": {"prod": gate}})
    assert Config.parse(config | {"gates": {"prod": gate | {"escalate": [[5, "telegram:100001"]]}}}).gates
    assert Config.parse(config | {"gates": {"prod": gate}, "policy": {"deny": [pattern, "gate:prod"]}}).gates


def test_an_alias_cannot_stand_for_a_gate():
    with pytest.raises(RequestError, match=r"aliases\.prod"):
        Config.parse({"people": PEOPLE, "gates": {"prod": GATE}, "aliases": {"prod": "gate:prod"}})


def test_a_stored_gate_or_caller_with_an_unknown_setting_is_left_out():
    text = """{"gates": {"prod": {"target": "slack", "responders": ["slack:U1"], "second_factor": true}},
               "callers": {"ci": {"only_on_weekdays": true}}}"""

    config, warnings = stored.load(text)

    assert (config.gates, config.callers, len(warnings)) == ({}, {}, 2)
