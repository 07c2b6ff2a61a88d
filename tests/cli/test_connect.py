import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from askwire._operator.stack import Stack
from askwire.sandbox._chats.slack.workspace import SCOPES
from tests.cli.terminal import Terminal


def stored(box, platform):
    return json.loads(Stack(session=box.session).secrets.read(platform) or "null")


def disconnect(box, platform):
    box.session.client("ssm").delete_parameter(Name=f"/askwire/askwire/secrets/{platform}")


def test_slack_goes_from_a_link_to_a_verified_url_without_showing_a_secret(spawn, box, chats):
    disconnect(box, "slack")
    secrets = chats.rotate("slack")

    with Terminal() as terminal:
        process = spawn("connect", "slack", "--home", "#ops", **terminal.streams)
        terminal.expect("OAuth Token (hidden): ")
        assert not chats.verify("slack")
        terminal.type(secrets["signing_secret"])
        terminal.expect("and starts with xoxb-.\r\nBot User OAuth Token (hidden): ")
        terminal.type(secrets["token"])
        terminal.expect("Signing Secret (hidden): ")
        terminal.type(secrets["signing_secret"])
        out, _ = process.communicate(timeout=60)

    shown = terminal.shown.decode() + out
    assert process.returncode == 0
    assert "press Retry" in out
    assert secrets["token"] not in shown
    assert secrets["signing_secret"] not in shown
    assert stored(box, "slack") == secrets
    assert chats.verify("slack")
    link = re.search(r"https://api\.slack\.com/apps\?\S+", shown)[0]
    manifest = json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0])
    events, buttons = (manifest["settings"][name] for name in ("event_subscriptions", "interactivity"))
    assert events["request_url"] == buttons["request_url"] == chats.slack.webhook_url
    assert {"app_mention", "message.channels", "message.groups", "message.im"} <= set(events["bot_events"])
    assert set(manifest["oauth_config"]["scopes"]["bot"]) == set(SCOPES)


def test_slack_stores_nothing_until_it_is_right_and_rotates_under_an_open_ask(askwire, box, chats, client):
    ask = client.start("slack", "Still there?")
    question = box.chat("slack").next_message(timeout_s=30)
    old, new = stored(box, "slack"), chats.rotate("slack")
    lines = f"\ufeff{new['token']} \r\n{new['signing_secret']}\r\n".encode()

    revoked = askwire("connect", "slack", env={"ASKWIRE_SLACK_TOKEN": old["token"]})
    in_the_clear = askwire(
        "connect", "slack", stdin=lines, env={"ASKWIRE_SLACK_API_URL": "ftp://127.0.0.1:9"}
    )
    chats.slack.revoke_scopes("users:read.email")
    too_few = askwire("connect", "slack", stdin=lines)
    chats.slack.scopes = list(SCOPES)

    assert "Slack refused this token" in revoked.err
    assert "must be an https:// address" in in_the_clear.err
    assert "lacks the scopes users:read.email" in too_few.err
    assert stored(box, "slack") == old
    assert askwire("connect", "slack", "--json", stdin=lines).json["bot"] == "@askwire in Sandbox"
    question.reply("yes", user="ana")
    assert client.wait(ask.id).text == "yes"


def test_telegram_respects_another_webhook_and_pairs_a_home_that_lasts(askwire, spawn, box, chats):
    disconnect(box, "telegram")
    Path("askwire.toml").write_text('[home]\nslack = "#ops"')
    askwire("config", "apply")
    token = {"ASKWIRE_TELEGRAM_TOKEN": chats.credentials("telegram")["token"]}
    chats.telegram.webhook_url = theirs = "http://127.0.0.1:9/their-secret-path"
    ana, ben = (box.person(user, "telegram") for user in ("ana", "ben"))

    assert "ASKWIRE_TELEGRAM_TOKEN" in askwire("connect", "telegram").err
    assert "refused this token" in askwire("connect", "telegram", stdin=b"1:" + b"x" * 35).err
    refused = askwire("connect", "telegram", env=token)
    assert "--force" in refused.err
    assert "their-secret-path" not in refused.err
    assert (refused.code, chats.telegram.webhook_url, stored(box, "telegram")) == (1, theirs, None)

    process = spawn("connect", "telegram", "--force", "--wait", "120", "--json", env=token)
    address, code = next(line for line in process.stderr if "?start=" in line).strip().split("?start=")
    box.chat(ana).say(f"/start pair{'0' * 32}")
    box.chat(ben).say(f"/start {code}")
    box.chat(ana).say(f"/start {code}")

    assert json.loads(process.communicate(timeout=60)[0])["home"] == ben
    assert address == "https://t.me/askwire_bot"
    assert "Paired" in box.chat(ben).next_message().text
    assert code not in str(box.session.client("dynamodb").scan(TableName="askwire-state"))
    assert f"home.telegram stays {ben}" in askwire("config", "apply").out
    assert askwire("send", "telegram", "Welcome home").code == 0
    assert box.chat(ben).next_message().text == "Welcome home"

    askwire("config", "apply", "-", stdin=b"[home]\ntelegram = -1002000")
    assert askwire("config", "show", "--json").json["home"] == {"telegram": "telegram:-1002000"}
    assert askwire("config", "apply", "--dry-run", "--json").json["changes"][0] == {
        "key": "home.telegram",
        "was": "telegram:-1002000",
    }


def test_no_telegram_answer_is_lost_wherever_a_rotation_stops(askwire, box, chats, client):
    def answer_counts():
        ask = client.start("telegram", "Still there?")
        question = box.chat("telegram").next_message(timeout_s=30)
        return lambda: question.reply("yes").response.is_success and client.get(ask.id).status == "reply"

    first = stored(box, "telegram")["webhook_secret"]
    before_telegram_heard, after_it_heard, at_the_end = answer_counts(), answer_counts(), answer_counts()

    box.fail("telegram", "setWebhook", status=503)
    assert askwire("connect", "telegram").code == 1
    assert before_telegram_heard()
    box.fail("telegram", "setWebhook", status=None, after=True)
    assert askwire("connect", "telegram").code == 1
    assert after_it_heard()
    assert askwire("connect", "telegram").code == 0
    assert at_the_end()

    assert (
        first != stored(box, "telegram")["webhook_secret"] == chats.credentials("telegram")["webhook_secret"]
    )


def test_another_bot_cannot_take_over_while_asks_are_open(askwire, box, chats, client):
    client.start("telegram", "Still there?")
    box.chat("telegram").next_message(timeout_s=30)
    old = stored(box, "telegram")
    chats.telegram.secrets["token"] = other = f"42:{'x' * 35}"

    ran = askwire("connect", "telegram", stdin=other.encode())

    assert "open asks (1)" in ran.err
    assert (ran.code, stored(box, "telegram")) == (1, old)
    # The next test's reset is quick if it finds the secrets as they were.
    chats.telegram.secrets["token"] = old["token"]


def test_on_a_terminal_connecting_ends_with_a_real_press(spawn, box, chats):
    secrets, lonely = chats.credentials("slack"), chats.add_chat("slack", name="lonely")
    chats.remove_bot(lonely)
    env = {"ASKWIRE_SLACK_TOKEN": secrets["token"], "ASKWIRE_SLACK_SIGNING_SECRET": secrets["signing_secret"]}

    with Terminal() as terminal:
        device = terminal.streams["stdin"]
        streams = {"stdin": device, "stdout": device, "stderr": device}
        process = spawn("connect", "slack", "--home", lonely, env=env, **streams)
        terminal.expect("press Enter to try again")
        chats.chat(lonely).room.has_bot = True
        terminal.type("")
        box.chat(lonely).next_message(timeout_s=60).press("It works", user="ana")
        terminal.expect("ana answered")

    assert process.wait(timeout=60) == 0


def test_a_real_platform_is_not_given_a_sandboxs_address(askwire, box, chats, monkeypatch):
    monkeypatch.setattr("askwire._channels.http.call", lambda *_, **__: pytest.fail("A platform was called."))
    for platform in chats.platforms:
        disconnect(box, platform)
        monkeypatch.delenv(f"ASKWIRE_{platform.upper()}_API_URL")

    for command in (*([platform] for platform in chats.platforms), ["slack", "--manifest"]):
        ran = askwire("connect", *command)

        assert (ran.code, ran.out, stored(box, command[0])) == (1, "", None)
        assert re.search("cannot reach it.*askwire local", ran.err)
