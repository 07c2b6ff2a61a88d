"""Named callers and gates on the deployed template, where IAM proves who calls."""

import csv
import io
import json

import pytest

from askwire import Client, NotApproved, RequestError, Unavailable
from askwire._rules.tokens import Token, digest_of
from askwire._store.tokens import Tokens
from tests.support import WAIT_S, eventually
from tests.workflows.rig import Machine

CONFIG = """
[home]
slack = "#ops"
[callers.ci]
[callers.rival]
[gates.prod]
target = "slack:#ops"
responders = ["slack:ana@example.com"]
callers = ["ci"]
"""


@pytest.fixture
def apply(askwire):
    def run(text):
        ran = askwire("config", "apply", "-", stdin=text.encode())
        assert ran.code == 0, ran.err

    run(CONFIG)
    return run


def test_iam_keeps_each_caller_to_its_own_alias(box, askwire, apply):
    rival, unnamed = box._session_of("rival"), box._caller_session

    for session, caller in ((rival, "ci"), (rival, None), (unnamed, "ci")):
        with pytest.raises(Unavailable, match="may not use"):
            Client("askwire", caller=caller, session=session).start("gate:prod", "Deploy?")
    for client in (box.client(caller="rival"), box.client()):
        with pytest.raises(RequestError, match="closed to"):
            client.start("gate:prod", "Deploy?")

    assert box.client(caller="ci").start("gate:prod", "Deploy?").caller == "ci"
    assert askwire("config", "policy", "ci").json["Statement"][0]["Resource"].endswith("askwire-api:ci")

    apply(CONFIG.replace("[callers.rival]", ""))
    with pytest.raises(RequestError, match="rival"):
        box.client(caller="rival").send("slack", "Still here")


def test_an_approval_is_redeemed_once_and_exported(box, askwire, apply):
    as_ci = {"ASKWIRE_CALLER": "ci"}
    id = askwire("start", "gate:prod", "=Deploy?", "--subject", "v42", env=as_ci).out.strip()
    question = box.chat("slack:#ops").next_message(WAIT_S)
    question.press("Approve", user="ana")
    assert askwire("wait", id, env=as_ci).code == 0

    def redeem(subject):
        ran = askwire("redeem", id, "--gate", "prod", "--subject", subject, "--caller", "ci", "--json")
        return ran.code, ran.json.get("reason")

    assert [redeem("v43"), redeem("v42"), redeem("v42")] == [(7, "other_subject"), (0, None), (7, "used")]
    with pytest.raises(NotApproved):
        box.client(caller="rival").redeem(id, gate="prod", subject="v42")
    eventually(lambda: "used at" in question.text)
    [row] = csv.DictReader(io.StringIO(askwire("export", "--gate", "prod", "--since", "2020-01-01").out))
    assert (row["id"], row["question"], row["redeemed_by"]) == (id, "'=Deploy?", "ci")
    assert askwire("export", "--format", "jsonl", "--since", "2999-01-01").out == ""
    assert "not verified" in askwire("show", id).out


def test_a_state_machine_asks_and_redeems_through_its_alias(box, askwire, apply):
    def task(resource, payload, **rest):
        parameters = {"FunctionName": "askwire-api:ci", "Payload": {"subject": "v42", **payload}}
        return {"Type": "Task", "Resource": f"arn:aws:states:::{resource}", "Parameters": parameters, **rest}

    ask = {"op": "approve", "target": "gate:prod", "text": "Deploy?", "task_token.$": "$$.Task.Token"}
    redeem = {"op": "redeem", "id.$": "$.id", "gate": "prod"}
    states = {
        "Ask": task("lambda:invoke.waitForTaskToken", ask, Next="Redeem"),
        "Redeem": task("lambda:invoke", redeem, OutputPath="$.Payload", Next="Again"),
        "Again": task("lambda:invoke", redeem, End=True),
    }
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "states.amazonaws.com"}}
    iam = box.session.client("iam")
    role = iam.create_role(RoleName="release", AssumeRolePolicyDocument=json.dumps({"Statement": [trust]}))
    iam.put_role_policy(
        RoleName="release", PolicyName="ci", PolicyDocument=askwire("config", "policy", "ci").out
    )
    created = box.session.client("stepfunctions").create_state_machine(
        name="release",
        definition=json.dumps({"StartAt": "Ask", "States": states}),
        roleArn=role["Role"]["Arn"],
    )
    machine = Machine(box, created["stateMachineArn"])

    run = machine.start({})
    box.chat("slack:#ops").next_message(WAIT_S).press("Approve", user="ana")

    ended = machine.description(run)
    assert (ended["error"], "used: " in ended["cause"]) == ("NotApproved", True)


def test_doctor_checks_a_gates_people_and_chats_and_a_callers_alias(box, askwire, apply):
    apply(CONFIG.replace("ana@", "nobody@").replace('"slack:#ops"', '"slack:#missing"'))
    box.session.client("lambda").delete_alias(FunctionName="askwire-api", Name="rival")

    ran = askwire("doctor")

    assert ran.code == 1
    for problem in ("slack:#missing", "'slack:nobody@example.com' names nobody", "alias of the API function"):
        assert problem in ran.out


def test_doctor_finds_a_gate_in_the_direct_chat_of_someone_who_may_not_answer(askwire, apply):
    apply(CONFIG.replace('"slack:#ops"', '"slack:ben@example.com"'))

    assert "direct chat of someone who may not answer" in askwire("doctor").out


def test_an_export_for_a_misspelt_gate_says_so(askwire, apply):
    ran = askwire("export", "--gate", "prd", "--json")

    assert (ran.code, ran.out) == (0, "")
    assert "Did you mean 'prod'?" in ran.err


def test_a_caller_that_is_added_again_has_none_of_its_old_tokens(box, askwire, apply):
    stored = Tokens(box._stack.table)
    for caller in ("ci", "rival"):
        stored.add(Token(digest=digest_of(caller), caller=caller, created_at=0))
    without_rival = CONFIG.replace("[callers.rival]", "")

    tried = askwire("config", "apply", "-", "--dry-run", stdin=without_rival.encode())
    assert ("would be revoked, as rival" in tried.out, len(stored.read())) == (True, 2)
    apply(without_rival)
    apply(CONFIG)

    assert [token.caller for token in stored.read()] == ["ci"]
    assert "token_revoke" in askwire("audit").out
