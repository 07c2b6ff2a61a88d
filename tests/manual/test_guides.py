"""The README, the tutorial and the guides do what they say."""

import csv
import json
import os
import re
import subprocess
import sys
import textwrap
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from samtranslator.yaml_helper import yaml_parse

from askwire._rules.asks.ask import ref_of
from askwire._store.config import CACHED_FOR_S
from tests.asks.scene import posts
from tests.manual.pages import snippet, snippets
from tests.reliability.play import Play
from tests.support import WAIT_S, eventually
from tests.workflows.rig import EXAMPLES, Machine

PEOPLE = {name: [f"slack:{name}@example.com"] for name in ("ana", "ben", "cy")}


def test_the_readme(follow):
    ran = follow(
        "README.md",
        config={"people": PEOPLE, "groups": {"oncall": ["person:ana", "person:ben"]}},
        answers={"staging": lambda question: question.reply("green", user="ben")},
        after="dropped = drop_table('users')",
    )

    said, _, settings = ran.printed.partition("\n")
    assert said == "ben says green"
    assert "PermissionRequest" in json.loads(settings)["hooks"]
    assert (ran.names["dropped"], len(ran.questions)) == ("Dropped users.", 4)
    assert ran.names["outcome"].approved


def test_the_tutorial(follow):
    Path(".venv").symlink_to(sys.prefix)

    ran = follow("docs/tutorial.md", config={"people": PEOPLE}, programs=["uname"])

    first, choice, status, detail, votes, last = ran.printed.splitlines(keepends=True)
    assert (first, status, last) == ("green\n", "no_route\n", "green\n")
    assert choice == snippet("docs/tutorial.md", "reply eu")
    assert "slack:#ops" in detail
    assert votes == snippet("docs/tutorial.md", "True [")


def test_run_without_aws(follow):
    assert follow("docs/guides/run-without-aws.md").printed == "green\n"


def test_mail_between_agents(follow):
    ran = follow("docs/guides/mail-between-agents.md")

    assert ran.printed.startswith("Q3\nresearch\n")
    assert [message.sender for message in ran.names["writer"].read_inbox()] == ["reviewer"]


def test_approve_tools(follow):
    dropped, _, settings = follow("docs/guides/approve-tools.md").printed.partition("\n")

    assert dropped == "Dropped users."
    assert "PermissionRequest" in json.loads(settings)["hooks"]


def test_run_in_production(follow, box, client):
    ref = ref_of(client.start("slack:#nowhere", "Is staging green?").id)
    sqs = box.session.client("sqs")
    queue = sqs.get_queue_url(QueueName="askwire-dead-letters")["QueueUrl"]
    sqs.send_message(QueueUrl=queue, MessageBody="{}")

    ran = follow("docs/guides/run-in-production.md", before=f"REF={ref}")

    assert ran.printed.count("Is staging green?") == 2
    assert not sqs.receive_message(QueueUrl=queue).get("Messages")


# Guard a deploy


def test_guard_a_deploy(follow, box):
    Path("role.yaml").write_text(snippet("docs/guides/guard-a-deploy.md", "GateRole"))
    box.deploy(Path("role.yaml").resolve(), {"TokenSubject": "repo:acme/infra:ref:refs/heads/main"})

    follow("docs/guides/guard-a-deploy.md", names={"digest": "sha256:9f86d081", "run_id": "7"})

    policy = box.session.client("iam").get_role_policy(RoleName="askwire-ci", PolicyName="askwire")
    assert "askwire-api:ci" in str(policy["PolicyDocument"])
    [record] = csv.DictReader(Path("approvals.csv").read_text().splitlines())
    assert (record["subject"], record["outcome"], record["caller"]) == ("sha256:9f86d081", "approved", "ci")


@pytest.mark.long
@pytest.mark.parametrize(("actor", "approvers"), [("cy", "ana, ben"), ("dependabot[bot]", "cy, ana")])
def test_the_deploy_recipe_deploys_once_on_two_approvals_that_are_not_the_pushers(
    box, tmp_path, actor, approvers
):
    config = next(each.code for each in snippets("docs/guides/guard-a-deploy.md") if each.language == "toml")
    box.configure(tomllib.loads(config))
    workflow = snippet("docs/guides/guard-a-deploy.md", "name: Deploy")
    approve, deploy = map(textwrap.dedent, re.findall(r"run: \|\n((?: {10}.*\n)+)", workflow))
    for name, script in {"plan.sh": "echo '+ create web-2'", "deploy.sh": "echo done >> deployed"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    github = {
        "REPOSITORY": "acme/shop",
        "SHA": "0123456789",
        "ACTOR": actor,
        "RUN_ID": "7",
        "RUN_ATTEMPT": "1",
    }
    role = box._session_of("ci").get_credentials()
    env = {
        **box.env,
        **{f"GITHUB_{name}": value for name, value in github.items()},
        "GITHUB_SERVER_URL": "https://example.com",
        "GITHUB_OUTPUT": "outputs",
        "ASKWIRE_CALLER": re.search(r"ASKWIRE_CALLER: (\w+)", workflow)[1],
        "AWS_ACCESS_KEY_ID": role.access_key,
        "AWS_SECRET_ACCESS_KEY": role.secret_key,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }

    def run(script, **extra):
        command = ["bash", "-e", "-c", script]
        return subprocess.run(command, env=env | extra, cwd=tmp_path, capture_output=True, timeout=2 * WAIT_S)

    with ThreadPoolExecutor() as threads:
        job, ops = threads.submit(run, approve), box.chat("slack:#ops")
        eventually(lambda: job.done() or posts(ops), timeout_s=WAIT_S)
        assert not job.done(), job.result().stderr
        [question] = posts(ops, "Deploy acme/shop?")
        for user in ("cy", "ana", "ben"):
            question.press("Approve", user=user)
    assert job.result().returncode == 0, job.result().stderr
    approval = (tmp_path / "outputs").read_text().strip().removeprefix("id=")

    assert [run(deploy, APPROVAL=approval).returncode for _ in range(2)] == [0, 7]
    assert (tmp_path / "deployed").read_text() == "done\n"
    eventually(lambda: f"Approved by {approvers} ·" in question.text)
    assert "+ create web-2" in question.text


# Ask from a workflow


def test_the_state_goes_on_only_when_approved(box, tmp_path):
    template = yaml_parse((EXAMPLES / "state-machine/template.yaml").read_text())
    states = template["Resources"]["Release"]["Properties"]["Definition"]["States"]
    states |= yaml_parse(snippet("docs/guides/ask-from-a-workflow.md", "waitForTaskToken"))
    (tmp_path / "template.yaml").write_text(json.dumps(template))
    outputs = box.deploy(
        tmp_path / "template.yaml", {name: box.outputs[name] for name in template["Parameters"]}
    )
    machine, ended = Machine(box, outputs["StateMachineArn"]), []

    for version, button in (("1", "Approve"), ("2", "Reject")):
        run = machine.start({"version": version})
        box.chat("slack:#ops").next_message(WAIT_S).press(button)
        ended.append(machine.description(run))

    assert [(each["status"], each.get("error")) for each in ended] == [
        ("SUCCEEDED", None),
        ("FAILED", "Askwire.Rejected"),
    ]


def test_the_durable_function_goes_on_only_when_approved(box, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/release.py").write_text(
        snippet("docs/guides/ask-from-a-workflow.md", "@durable_execution")
    )
    (tmp_path / "template.yaml").write_text((EXAMPLES / "durable-function/template.yaml").read_text())
    parameters = {name: box.outputs[name] for name in ("CallerPolicyArn", "ClientLayerArn")}
    function, aws = (
        box.deploy(tmp_path / "template.yaml", parameters)["FunctionArn"],
        box.session.client("lambda"),
    )

    def result(version, button):
        event = json.dumps({"version": version})
        run = aws.invoke(FunctionName=function, InvocationType="Event", Payload=event)["DurableExecutionArn"]
        box.chat("slack:#ops").next_message(WAIT_S).press(button)
        return json.loads(
            eventually(lambda: aws.get_durable_execution(DurableExecutionArn=run).get("Result"))
        )

    assert result("1", "Approve") == "Approved. Deploying."
    assert result("2", "Reject") == "Not approved: reply"


def test_the_rule_matches_the_asks_event(follow, box):
    sqs, events = box.session.client("sqs"), box.session.client("events")
    pattern = yaml_parse(snippet("docs/guides/ask-from-a-workflow.md", "detail-type"))
    queue, bus = (
        sqs.create_queue(QueueName="guide")["QueueUrl"],
        {"EventBusName": box.outputs["EventBusName"]},
    )
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    events.put_rule(Name="guide", EventPattern=json.dumps(pattern), **bus)
    events.put_targets(Rule="guide", Targets=[{"Id": "queue", "Arn": arn}], **bus)

    # The snippet does not wait for an answer, so nobody gives one until it has returned.
    follow("docs/guides/ask-from-a-workflow.md", answers={"Deploy": lambda question: None})
    box.chat("slack:#ops").next_message(WAIT_S).press("Approve")

    [message] = eventually(lambda: sqs.receive_message(QueueUrl=queue).get("Messages"))
    events.remove_targets(Rule="guide", Ids=["queue"], **bus)
    events.delete_rule(Name="guide", **bus)
    detail = json.loads(message["Body"])["detail"]
    assert (detail["outcome"]["approved"], detail["context"]["version"]) == (True, "1.4.2")


# Agents that people talk to. tests/conversations/test_manual.py runs the guide's own test.


@pytest.fixture
def play():
    with Play() as playing:
        agent = {"function": "askwire-agent-release", "description": "Deploys.", "start": "anyone"}
        playing.configure({"agents": {"release": agent}})
        playing.time.run(2 * CACHED_FOR_S)
        yield playing


def talk_to(play, code):
    """Deploy a snippet's handler in the simulator, write to it on Telegram, and return that chat."""
    exec(code, names := {})
    play._agents["askwire-agent-release"] = names["handler"]
    telegram = play.chats.chat("telegram")
    play.time.spawn(telegram.say("use release: build 42", send=False).send)
    play.time.run(10)
    return telegram


def test_the_readmes_agent_answers(play):
    telegram = talk_to(play, snippet("README.md", "@askwire.agent"))

    assert telegram.messages[-1].text == "You said: build 42"


def test_an_agent_gets_the_outcome_in_a_later_turn(play):
    telegram = talk_to(play, snippet("docs/guides/build-a-chat-agent.md", "turn.start("))
    assert telegram.messages[-1].text == "I have asked #ops."

    play.time.spawn(play.chats.chat("slack:#ops").messages[-1].press("Approve", send=False).send)
    play.time.run(10)

    assert telegram.messages[-1].text == "Deploying: build 42"
