"""`askwire connect` and `askwire doctor` for Discord, WhatsApp and Telegram."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from askwire._channels.telegram.api import Api
from askwire._cli.connect import app
from askwire._operator import connecting, platforms
from askwire._operator.errors import SetupError


@pytest.fixture
def connect(box, monkeypatch):
    """Run the command unattended, with the stand-in's secrets unless others are given."""
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    # Storing waits out the functions' caches. Cold functions have none.
    monkeypatch.setattr(connecting, "RECHECK_AFTER_S", 0)

    def run(platform, *flags, **others):
        given = box._chats.credentials(platform) | others
        env = {f"ASKWIRE_{platform}_{name}".upper(): value for name, value in given.items()}
        result = CliRunner().invoke(app, [platform, "--json", *flags], env=env, catch_exceptions=False)
        assert given["token"] not in result.output
        return json.loads(result.stdout)

    return run


def troubles(box, platform):
    findings = platforms.load(platform).check(box._stack, box._stack.secrets.read(platform))
    return {finding.subject: finding.status for finding in findings if finding.status != "ok"}


def test_discord_gets_its_url_and_command_and_then_takes_answers(scene, connect):
    box, standin = scene.box, scene.chats.discord
    scene.chats.rotate("discord")
    box._stack.put_secret("discord", scene.chats.credentials("discord") | {"public_key": "0" * 64})
    standin.webhook_url = "http://127.0.0.1:9/another-app"
    standin.commands.clear()
    assert troubles(box, "discord") == {
        "discord delivery": "fault",
        "discord webhook": "fault",
        "discord command": "warning",
    }
    with pytest.raises(SetupError, match="refused this token"):
        connect("discord", token=standin.new_secrets()["token"])
    with pytest.raises(SetupError, match="--force"):
        connect("discord")
    box._emulator.retire_workers("askwire-webhook")

    result = connect("discord", "--force")

    assert "discord.com/oauth2/authorize?client_id=" in result["next_steps"][0]
    assert troubles(box, "discord") == {}
    assert (standin.commands["ask"]["integration_types"], standin.commands["ask"]["contexts"]) == (
        [0],
        [0, 1],
    )
    ask = scene.approval(box.chat("discord"), "Deploy?")
    ask.question.press("Approve")
    assert scene.outcome(ask).approved


def test_whatsapp_checks_each_secret_and_keeps_its_verify_token_and_template(scene, connect, monkeypatch):
    box, standin = scene.box, scene.chats.whatsapp
    before = box._stack.secrets.read("whatsapp")
    monkeypatch.setattr(standin, "webhook_url", None)
    assert troubles(box, "whatsapp") == {"whatsapp delivery": "fault", "whatsapp template": "warning"}
    for flags, wrong, cause in (
        ((), {"token": "EAA" + "x" * 40}, "refused the access token"),
        ((), {"app_secret": "0" * 32}, "app secret is not"),
        ((), {"phone_number_id": "15550100001"}, "cannot use the phone number ID"),
        (("--template", "My Question"), {}, "--template must be"),
    ):
        with pytest.raises(SetupError, match=cause):
            connect("whatsapp", *flags, **wrong)
    assert box._stack.secrets.read("whatsapp") == before

    first = connect("whatsapp", "--template", "question:pt_BR")
    assert standin.verify(first["webhook_url"], first["next_steps"][0].split()[-1])
    standin.webhook_url = first["webhook_url"]
    again = connect("whatsapp", "--home", "+1 (555) 010-0003")

    assert (again["next_steps"], again["home"]) == ([], "whatsapp:15550100003")
    for state, expected in (
        ({"language": "en_US"}, {"whatsapp template": "fault"}),
        ({"language": "pt_BR", "status": "PAUSED"}, {"whatsapp template": "fault"}),
        ({"language": "pt_BR", "category": "MARKETING"}, {"whatsapp template": "warning"}),
        ({"language": "pt_BR"}, {}),
    ):
        standin.add_template("question", "{{1}}", **state)
        assert troubles(box, "whatsapp") == expected
    stored = json.loads(box._stack.secrets.read("whatsapp"))
    assert stored == json.loads(before) | {"template_name": "question", "template_language": "pt_BR"}


def test_telegram_leaves_a_bot_that_another_program_polls(scene, connect, monkeypatch):
    standin, bot = scene.chats.telegram, scene.chats.credentials("telegram")
    monkeypatch.setattr(standin, "webhook_url", None)
    monkeypatch.setattr("askwire._operator.platforms.telegram._POLL_S", 8)

    def poll_again_when_interrupted():
        scene.chats.wait_until(lambda: standin.polls, 60)
        Api(bot["token"], bot["api_url"]).call("getUpdates")

    with ThreadPoolExecutor() as pool:
        pool.submit(poll_again_when_interrupted)
        with pytest.raises(SetupError, match=r"seems to poll.*--force"):
            connect("telegram")
    monkeypatch.setattr(standin, "allowed_updates", ["inline_query"])
    with pytest.raises(SetupError, match="seems to poll"):
        connect("telegram")

    assert (standin.webhook_url, standin.polls) == (None, 2)


def test_doctor_reports_telegrams_privacy_mode_and_a_webhook_that_gets_no_edits(scene, monkeypatch):
    assert troubles(scene.box, "telegram") == {}

    monkeypatch.setattr(scene.chats.telegram, "privacy_mode", True)
    monkeypatch.setattr(scene.chats.telegram, "allowed_updates", ["message", "callback_query"])

    assert troubles(scene.box, "telegram") == {"telegram privacy": "warning", "telegram delivery": "fault"}
