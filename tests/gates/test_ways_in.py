"""A gate's rule and timeout hold from a Lambda, a tool, a mailbox and an agent's turn."""

from types import SimpleNamespace

import pytest

from askwire import NotApproved, RequestError
from askwire._rules.config.config import Config
from askwire._store.config import CACHED_FOR_S
from askwire.integrations import _calling
from tests.gates import rig
from tests.gates.rig import SUBJECT, last_question, press


def lambda_context(left_s):
    return SimpleNamespace(aws_request_id="request", get_remaining_time_in_millis=lambda: left_s * 1000)


@pytest.mark.parametrize(
    ("gate_s", "given_s", "left_s", "open_s"),
    [
        (600, None, 905, 600),
        (60, None, 905, 60),
        (600, None, 205, 200),
        (600, 30, 905, 30),
        (None, None, 905, 120),
    ],
)
def test_a_lambda_gets_the_gates_timeout_or_the_time_that_it_has(play, ci, gate_s, given_s, left_s, open_s):
    rig.configure(play, timeout_s=gate_s)
    began = play.time.now

    outcome = ci.approve("gate:prod", "Deploy?", given_s, lambda_context=lambda_context(left_s))

    assert (outcome.status, round(outcome.deadline.timestamp() - began, -1)) == ("timeout", open_s)


def test_a_lambdas_retry_joins_its_ask_although_it_has_another_time_left(play, ci):
    first, retry = (ci.approve("gate:prod", "Deploy?", lambda_context=lambda_context(s)) for s in (20, 30))

    assert first.id == retry.id


@pytest.mark.parametrize("timeout_s", [0, -1, "soon"])
def test_an_unusable_timeout_does_not_replace_a_gates_own(ci, timeout_s):
    with pytest.raises(RequestError, match=r"^timeout_s: .* the gate's own"):
        ci.start("gate:prod", "Deploy?", timeout_s)


@pytest.mark.parametrize("gate_s", [60, 300])
def test_the_tools_default_timeout_gives_way_to_the_gates(play, ci, gate_s):
    rig.configure(play, timeout_s=gate_s)
    began = play.time.now

    report = _calling.approve(ci, "gate:prod", "Deploy?", 120.0)

    assert (report["status"], round(play.time.now - began, -1)) == ("timeout", gate_s)


def test_a_mailbox_asks_and_redeems_as_the_caller_that_it_came_from(play, ci, rival):
    mailbox = ci.register("deployer")

    ask_id, question = rig.approved(play, mailbox)

    assert "Asked by agent deployer, through caller ci" in question.text
    with pytest.raises(RequestError, match="closed to the caller 'rival'"):
        rival.register("intruder").start("gate:prod", "Deploy?")
    assert mailbox.redeem(ask_id, gate="prod", subject=SUBJECT).approved
    with pytest.raises(NotApproved, match="used"):
        ci.redeem(ask_id, gate="prod", subject=SUBJECT)


def run_agent(play, function, **policy):
    """Give the agent `deployer` a turn, and return a list of what it returns or raises in each."""
    results = []

    def run(turn):
        try:
            results.append(function(turn))
        except RequestError as error:
            results.append(error)

    play.deploy_agent("askwire-agent-test", run)
    agent = {"function": "askwire-agent-test", "description": "Deploys.", "start": "anyone", "policy": policy}
    live = play.operator.config.read().model_dump(mode="json", exclude_defaults=True)
    play.operator.config.put(Config.parse(live | {"agents": {"deployer": agent}}))
    play.time.run(2 * CACHED_FOR_S)
    rig.client_of(play, "ci").send("agent:deployer", "Deploy v42.")
    play.time.run(5)
    return results


@pytest.mark.parametrize("waits", [True, False])
def test_a_turn_asks_at_a_gate_and_redeems(play, waits):
    def deploy(turn):
        ask = turn.approve if waits else turn.start
        outcome = ask("gate:prod", "Deploy?", subject=SUBJECT) if turn.outcome is None else turn.outcome
        return outcome.approved and turn.redeem(outcome.id, gate="prod", subject=SUBJECT).approved

    rig.configure(play, open_to=None, timeout_s=60, limits={"named_callers_only": True})
    results = run_agent(play, deploy, default="deny", allow=["gate:prod"])
    press(play, last_question(play), "ana", "ben")
    play.time.run()

    [row] = rig.records(play)
    assert results[-1] is True
    assert (row["agent"], row["gate"], bool(row["redeemed_at"])) == ("deployer", "prod", True)


def test_a_turn_is_not_the_caller_that_began_it(play):
    [refusal] = run_agent(play, lambda turn: turn.approve("gate:prod", "Deploy?"))

    assert "closed to unnamed callers" in str(refusal)


def test_an_agents_policy_keeps_its_turn_from_a_gate(play):
    rig.configure(play, open_to=None)

    [outcome] = run_agent(play, lambda turn: turn.approve("gate:prod", "Deploy?"), deny=["gate:*"])

    assert outcome.reason == "policy"
