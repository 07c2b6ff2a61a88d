"""Each platform's setup page connects its bot, given the stand-in's credentials."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def credentials(chats, monkeypatch):
    for platform in ("slack", "telegram", "discord", "whatsapp"):
        for name, value in chats.credentials(platform).items():
            monkeypatch.setenv(f"ASKWIRE_{platform}_{name}".upper(), str(value))


def test_slack(follow):
    assert "#ops" in follow("docs/setup/slack.md").printed


def test_telegram(follow, chats):
    Path("token.txt").write_text(chats.credentials("telegram")["token"])

    printed = follow("docs/setup/telegram.md").printed

    assert "Connected to telegram as @askwire_bot" in printed
    assert '"home": "telegram:100001"' in printed


def test_discord(follow):
    assert follow("docs/setup/discord.md").printed.endswith("green\n")


def test_whatsapp(follow):
    assert "green\n" in follow("docs/setup/whatsapp.md").printed
