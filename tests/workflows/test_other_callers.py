"""Callers in another account, and with fewer permissions than the callers' policy."""

import json
import os
import re
import subprocess
import sys

import pytest

from askwire import Client, Unavailable
from askwire.sandbox._emulator.session import local_session
from tests.support import eventually
from tests.workflows.rig import EXAMPLES, deploy_example

pytestmark = pytest.mark.xdist_group("workflows")

# The emulator takes a key of twelve digits as the root of that account.
OTHER_ACCOUNT = "222222222222"


def test_a_caller_in_another_account_asks_through_a_role(box, emulator, tmp_path):
    example, trusted = EXAMPLES / "other-account", f"arn:aws:iam::{OTHER_ACCOUNT}:root"
    role = deploy_example(box, "other-account", TrustedPrincipalArn=trusted)["RoleArn"]
    config = tmp_path / "aws-config"
    config.write_text(re.sub(r"arn:aws:iam::\S+", role, (example / "aws-config").read_text()))
    env = os.environ | box.env | {"AWS_ACCESS_KEY_ID": OTHER_ACCOUNT, "AWS_CONFIG_FILE": str(config)}

    with subprocess.Popen(
        [sys.executable, example / "ask.py", "slack:#ops"], env=env, stdout=subprocess.PIPE
    ) as run:
        try:
            box.chat("slack:#ops").next_message(timeout_s=60).reply("Green", user="ana")
            outcome = json.loads(run.communicate(timeout=60)[0])
        finally:
            run.kill()

    assert outcome["text"] == "Green"
    with pytest.raises(Unavailable, match="no askwire stack"):
        Client(session=local_session(emulator.url, OTHER_ACCOUNT)).get(outcome["id"])


def test_a_task_token_that_cannot_be_redeemed_is_logged(client, emulator):
    def lines():
        return [line for line in emulator.logs("askwire-lifecycle") if "workflow was not told" in line]

    before = len(lines())

    client.cancel(client.start("slack", "Go?", task_token="from-another-account").id)

    eventually(lambda: len(lines()) > before)
    assert "from-another-account" not in lines()[-1]
    assert json.loads(lines()[-1])["correlation_id"]


def test_a_role_that_may_only_invoke_the_function_still_gets_its_answer(box, emulator):
    statement = {
        "Effect": "Allow",
        "Action": "lambda:InvokeFunction",
        "Resource": box.outputs["ApiFunctionArn"],
    }
    policy = box.session.client("iam").create_policy(
        PolicyName="invoke-only",
        PolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [statement]}),
    )
    client = Client(session=emulator.session_with(policy["Policy"]["Arn"], user="invoke-only"))
    ask = client.start("slack", "Go?")
    question = box.chat("slack").next_message(timeout_s=60)

    with pytest.warns(UserWarning, match="outcome table cannot be read"):
        assert client.wait(ask.id, max_wait_s=0.5).status == "pending"
    question.reply("Yes", user="ana")

    assert client.wait(ask.id).text == "Yes"
