"""The sandbox as its users meet it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from askwire.sandbox import Sandbox
from tests.support import eventually

# An AWS setup that would break, or redirect, any client that heeded it.
USERS_OWN_SETUP = {
    "AWS_PROFILE": "production",
    "AWS_ACCESS_KEY_ID": "AKIAUSERSOWNKEY00000",
    "AWS_SECRET_ACCESS_KEY": "own-secret",
    "AWS_SESSION_TOKEN": "own-token",
    "AWS_REGION": "eu-north-1",
    "AWS_DEFAULT_REGION": "eu-north-1",
    "AWS_ENDPOINT_URL_LAMBDA": "http://127.0.0.1:9",
    "AWS_ENDPOINT_URL_DYNAMODB": "http://127.0.0.1:9",
    "AWS_USE_FIPS_ENDPOINT": "true",
    "HTTP_PROXY": "http://127.0.0.1:9",
    "http_proxy": "http://127.0.0.1:9",
}

SECOND_SANDBOX = """
import json, os, subprocess, sys
from askwire.sandbox import Sandbox

with Sandbox({"aliases": {"boss": "telegram"}}, {"MaxTimeoutSeconds": 7200}) as box:
    ask = box.client().start("boss", "Is staging green?")
    box.chat("telegram").next_message(timeout_s=60).reply("yes", user="ana")
    box.client().wait(ask.id)
    read = f"import askwire; print(askwire.Client().get({ask.id!r}).text)"
    answer = subprocess.check_output([sys.executable, "-c", read], env={**os.environ, **box.env}, text=True)
    api = box.session.client("lambda").get_function_configuration(FunctionName=box.outputs["ApiFunctionName"])
    cap = api["Environment"]["Variables"]["ASKWIRE_MAX_TIMEOUT_S"]
    emulator = box._emulator
    print(json.dumps([answer.strip(), str(cap), emulator._process.pid, str(emulator.folder)]), flush=True)
    sys.stdin.read()
"""

CALLER_APP = """
Transform: AWS::Serverless-2016-10-31
Parameters:
  Layer: {Type: String}
  Policy: {Type: String}
Resources:
  Caller:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: .
      Handler: app.handler
      Runtime: python3.13
      Timeout: 60
      Layers: [!Ref Layer]
      Policies: [!Ref Policy]
Outputs:
  Caller: {Value: !Ref Caller}
"""


def living_processes(group):
    table = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True)
    rows = (line.split() for line in table.splitlines())
    return sum(int(pgid) == group and not state.startswith("Z") for pgid, state in rows)


@pytest.mark.long
def test_a_second_sandbox_ignores_the_users_aws_setup_and_leaves_nothing_when_killed(box):
    command, env = [sys.executable, "-c", SECOND_SANDBOX], {**os.environ, **USERS_OWN_SETUP}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        answer, cap, group, folder = json.loads(owner.stdout.readline())
        assert living_processes(group) > 1

        owner.send_signal(signal.SIGKILL)

    assert (answer, cap) == ("yes", "7200")
    assert box.calls("telegram") == []
    eventually(lambda: living_processes(group) == 0)
    assert not Path(folder).exists()


def test_a_client_holds_only_the_callers_policy(box):
    with pytest.raises(ClientError, match="AccessDenied"):
        box._caller_session.client("dynamodb").scan(TableName="askwire-state")

    assert box.client().get(box.client().start("slack", "Is staging green?").id).status == "pending"


def test_configure_is_merged_over_the_default_and_live_at_once(box, client):
    assert client.send("boss", "Hello").status == "no_route"

    box.configure({"aliases": {"boss": "telegram"}})

    assert client.send("boss", "Hello").status == "sent"
    assert box.chat("boss").next_message().text == "Hello"
    assert client.send("slack:#exec", "Hello").reason == "policy"


@pytest.mark.parametrize("use", ["fail", "calls"])
def test_a_misspelt_api_method_is_refused(box, use):
    with pytest.raises(LookupError, match=r"no method 'sendmessage'\. Use one of: .*sendMessage"):
        getattr(box, use)("telegram", "sendmessage")


def test_reset_ends_open_asks_and_forgets_all_that_a_test_changed(box, client):
    ask = client.start("slack:#ops", "Is staging green?", key="deploy-42")
    eventually(lambda: box.calls("slack", "chat.postMessage"))
    box.configure({"aliases": {"boss": "telegram"}})
    box.fail("slack", "chat.postMessage", status=500, times=None)
    box._chats.connect("telegram", "http://127.0.0.1:9/another-stack")
    box.session.client("ssm").delete_parameter(Name="/askwire/askwire/secrets/telegram")

    box.reset()

    ending = box.session.client("dynamodb").get_item(TableName="askwire-outcomes", Key={"id": {"S": ask.id}})
    assert "cancelled" in str(ending["Item"])
    assert box.calls("slack") == []
    assert box.deliver("telegram", {"update_id": 1}).status_code == 200
    statuses = [client.send(target, "Hello").status for target in ("slack:#ops", "telegram", "boss")]
    assert statuses == ["sent", "sent", "no_route"]
    assert box.chat("slack:#ops").next_message().text == "Hello"
    assert client.start("slack:#ops", "Is staging green?", key="deploy-42").status == "pending"


def test_a_users_own_app_is_deployed_beside_the_stack(box, tmp_path):
    (tmp_path / "template.yaml").write_text(CALLER_APP)
    (tmp_path / "app.py").write_text(
        "from askwire import Client\nhandler = lambda *_: Client().send('slack', 'Deployed').status"
    )
    parameters = {"Layer": box.outputs["LayerArn"], "Policy": box.outputs["CallerPolicyArn"]}

    outputs = box.deploy(tmp_path / "template.yaml", parameters)

    assert json.load(box.session.client("lambda").invoke(FunctionName=outputs["Caller"])["Payload"]) == "sent"
    assert box.chat("slack").next_message().text == "Deployed"


def test_a_sandbox_that_is_not_running_says_how_to_start_it():
    with pytest.raises(RuntimeError, match=r"with Sandbox\(\) as box"):
        Sandbox().client()


@pytest.mark.slow
def test_without_the_extra_the_error_says_how_to_install_it():
    code = "import sys; sys.modules['nacl'] = sys.modules['ministack'] = None; import askwire.sandbox"

    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    assert result.stderr.splitlines()[-1].endswith("pip install '.[sandbox]'")
