"""The guides to deploying and operating a stack, followed to the letter."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from unittest import mock
from urllib.parse import unquote

import boto3
import pytest

from askwire import NotApproved, _app
from askwire._operator.stack import Stack
from askwire._rules.asks.ask import ref_of
from askwire._store.asks import Asks
from askwire.sandbox._chats import Chats
from askwire.sandbox._emulator import Emulator
from tests.manual import shell
from tests.manual.pages import snippet
from tests.release.test_packaging import LAMBDA_RUNTIME, link_installed
from tests.security import grants
from tests.support import eventually

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
ANSWERS = {
    "ask": lambda question: question.reply("All green", user="ana"),
    "approve": lambda question: question.press("Approve", user="ana"),
}


def steps(script):
    return [shlex.split(line) for line in script.splitlines()]


def runs(*command):
    found = shutil.which(command[0], path=PATH)
    return found and subprocess.run([found, *command[1:]], capture_output=True).returncode == 0


@pytest.mark.long
def test_the_guide_leads_from_an_empty_account_to_an_answer_on_both_platforms(tmp_path):
    if not shutil.which("sam", path=PATH) or not runs("python3.13", "-V"):
        pytest.skip("needs sam and python3.13 on the path, as .ci/run has them")
    five_commands = steps(snippet("docs/guides/deploy.md", "askwire init"))
    chats = Chats(rewrite_url=lambda url: emulator.local_url(url))
    with chats, Emulator(chats.env()) as emulator:
        slack, telegram = chats.credentials("slack"), chats.credentials("telegram")
        environment = os.environ | emulator.env | chats.env()
        environment |= {
            "PATH": PATH,
            "SAM_CLI_POLL_DELAY": "0.2",
            "__SAM_CLI_APP_DIR": str(tmp_path / "sam"),
            "ASKWIRE_SLACK_TOKEN": slack["token"],
            "ASKWIRE_SLACK_SIGNING_SECRET": slack["signing_secret"],
            "ASKWIRE_TELEGRAM_TOKEN": telegram["token"],
        }
        # With nothing to read, any prompt would end its command with an error.
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        folder, printed = tmp_path / "app", {}
        folder.mkdir()

        def run(*command):
            with subprocess.Popen(command, cwd=folder, env=environment, text=True, **streams) as process:
                if answer := ANSWERS.get(command[1]):
                    answer(chats.chat(command[2]).next_message(timeout_s=60))
                said = printed[" ".join(command[1:3])] = process.stdout.read()
            assert process.returncode == 0, f"{shlex.join(command)}\n{said}"
            if command[1:3] == ("connect", "slack"):
                create_the_slack_app(chats, said)
            elif command[1:3] == ("connect", "telegram"):
                chats.chat("telegram").say(f"/start {re.search(r'[?]start=(.+)', said)[1]}")
                assert "Paired" in chats.chat("telegram").next_message().text

        for command in [*five_commands, *steps(snippet("docs/guides/deploy.md", "doctor --live"))]:
            run(*command)

        # One parameter is set outside the file and one in it. An upgrade must keep both.
        set_parameter(emulator.session, "MaxTimeoutSeconds", "86400")
        settings = folder / "samconfig.toml"
        settings.write_text(settings.read_text().replace('# "DeletionProtection', '"DeletionProtection'))
        for command in steps(snippet("docs/guides/run-in-production.md", "--upgrade")):
            # The code is the same, so the first build serves.
            if command[1] in ("init", "deploy"):
                run(*command)
        parameters = Stack(session=emulator.session).parameters

        remove_the_stack(emulator.session, folder, environment)

    assert len(five_commands) == 5
    assert steps(snippet("README.md", "askwire init"))[-5:] == five_commands
    assert (parameters["MaxTimeoutSeconds"], parameters["DeletionProtection"]) == ("86400", "true")
    (bytecode,) = (folder / ".aws-sam/build/Layer/python/pydantic/__pycache__").glob("main.cpython-313.pyc")
    # The flags of bytecode that stays valid although an archive keeps no file times.
    assert bytecode.read_bytes()[4:8] == b"\1\0\0\0"
    assert "All is well." in printed["doctor --live"]
    assert printed["ask slack"].endswith("\nAll green\n")
    assert "Approved by ana" in printed["approve telegram"]
    check_the_client_layer(folder / ".aws-sam/build/ClientLayer/python", tmp_path)


def remove_the_stack(session, folder, environment):
    delete, delete_secrets = snippet("docs/guides/run-in-production.md", "sam delete").splitlines()
    set_parameter(session, "DeletionProtection", "false")

    subprocess.run(shlex.split(delete), cwd=folder, env=environment, input=b"y\n" * 5, check=True)
    with mock.patch.object(boto3, "DEFAULT_SESSION", session), mock.patch.dict(os.environ), chdir(folder):
        shell.run(delete_secrets, folder / "shell")

    assert session.client("dynamodb").list_tables()["TableNames"] == []
    assert session.client("ssm").get_parameters_by_path(Path="/askwire", Recursive=True)["Parameters"] == []


def set_parameter(session, name, value):
    others = Stack(session=session).parameters.keys() - {name}
    session.client("cloudformation").update_stack(
        StackName="askwire",
        UsePreviousTemplate=True,
        Parameters=[
            {"ParameterKey": name, "ParameterValue": value},
            *({"ParameterKey": other, "UsePreviousValue": True} for other in others),
        ],
        Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
    )
    eventually(lambda: Stack(session=session).description["StackStatus"] == "UPDATE_COMPLETE")


def check_the_client_layer(layer, tmp_path):
    assert {file.name for file in layer.rglob("*.so")} == {
        f"_pydantic_core.cpython-{python}-{architecture}-linux-gnu.so"
        for python in (311, 312, 313, 314)
        for architecture in ("x86_64", "aarch64")
    }
    if sys.platform == "linux":
        paths = [str(layer), str(link_installed(LAMBDA_RUNTIME, tmp_path / "runtime"))]
        code = f"import sys; sys.path[:0] = {paths}; from askwire import *; Client(); AsyncClient()"
        for python in (sys.executable, shutil.which("python3.13", path=PATH)):
            subprocess.run([python, "-I", "-S", "-B", "-c", code], check=True)


def test_a_missing_python_is_explained_in_one_line_or_left_to_uv(tmp_path):
    def plan():
        command = [shutil.which("make"), "--dry-run", "-f", _app.LAYER_RECIPE, "build-Layer"]
        return subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    without = plan()
    (tmp_path / "uv").symlink_to(shutil.which("true"))
    with_uv = plan()

    assert without.returncode != 0
    (line,) = without.stderr.splitlines()
    assert "needs python3.13" in line
    assert with_uv.stdout.startswith("uv run -q --no-project --python 3.13")


def test_the_restore_procedure_brings_back_what_was_lost_and_reopens_nothing(askwire, box, client):
    dynamodb, chat = box.session.client("dynamodb"), box.chat("slack")
    box.configure({"aliases": {"pager": "telegram"}})
    agent = client.register("research")
    asks = {}
    for name in ("approved", "rejected later", "open"):
        ask = client.start("slack", name, 600, approval=True)
        asks[name] = (ask.id, chat.next_message(timeout_s=30))
    asks["approved"][1].press("Approve", user="ana")
    assert client.wait(asks["approved"][0]).approved
    back_up, wait, restore, delete = steps(snippet("docs/guides/run-in-production.md", "askwire restore"))

    shell.aws(back_up[1:], box.session)
    assert client.redeem(asks["approved"][0]).approved
    asks["rejected later"][1].press("Reject", user="ana")
    eventually(lambda: Asks(Stack(session=box.session).table).get(ref_of(asks["rejected later"][0])).told)
    for item in dynamodb.scan(TableName="askwire-state")["Items"]:
        dynamodb.delete_item(TableName="askwire-state", Key={"pk": item["pk"], "sk": item["sk"]})
    dynamodb.delete_item(TableName="askwire-outcomes", Key={"id": {"S": asks["approved"][0]}})
    shell.aws(wait[1:], box.session)
    first, again = askwire(*restore[1:], "--json"), askwire(*restore[1:], "--json")
    shell.aws(delete[1:], box.session)

    assert (first.json["ended"], again.json["copied"]) == (2, 0)
    outcomes = [Stack(session=box.session).outcomes.read(ask_id) for ask_id, _ in asks.values()]
    assert [(each.status, each.approved) for each in outcomes] == [
        ("reply", True),
        ("reply", False),
        ("cancelled", False),
    ]
    with pytest.raises(NotApproved):
        client.redeem(asks["approved"][0])
    eventually(lambda: asks["open"][1].buttons == [])
    assert client.mailbox(agent.key).name == "research"
    assert "pager" in askwire("config", "show").out
    assert "no table 'askwire-restored'" in askwire(*restore[1:]).err
    assert "the stack's own table" in askwire("restore", "askwire-state").err


def test_a_stack_deploys_with_every_production_setting(box, tmp_path):
    key = box.session.client("kms").create_key()["KeyMetadata"]["Arn"]
    settings = {
        "DeletionProtection": "true",
        "Dashboard": "true",
        "KmsKeyArn": key,
        "PermissionsBoundaryArn": "arn:aws:iam::aws:policy/PowerUserAccess",
        "ReservedConcurrency": 20,
    }

    outputs = box.deploy(_app.write_app(tmp_path), settings)

    stack = Stack(outputs["ApiFunctionName"].removesuffix("-api"), box.session)
    table = stack.client("dynamodb").describe_table(TableName=f"{stack.name}-state")["Table"]
    dashboard = stack.client("cloudwatch").get_dashboard(DashboardName=f"{stack.name}-us-east-1")
    statements = grants.statements_of_policy(stack.client("iam"), outputs["CallerPolicyArn"])
    assert table["DeletionProtectionEnabled"]
    assert f"{stack.name}-webhook" in str(json.loads(dashboard["DashboardBody"])["widgets"])
    assert ("caller", "kms:Decrypt", key) in grants.grants_in("caller", statements)


def create_the_slack_app(chats, said):
    manifest = json.loads(unquote(re.search(r"manifest_json=(\S+)", said)[1]))
    chats.connect("slack", manifest["settings"]["event_subscriptions"]["request_url"])
    chats.slack.scopes = manifest["oauth_config"]["scopes"]["bot"]
    assert chats.verify("slack")
