"""The stand-ins read each platform's formatting into the same runs."""

import pytest

from askwire._channels.discord import layout as discord_layout
from askwire._channels.slack import blocks as slack_layout
from askwire._channels.telegram import layout as telegram_layout
from askwire._channels.whatsapp import layout as whatsapp_layout
from askwire._rules.chats.card import Card
from askwire.sandbox._chats.discord import text as discord
from askwire.sandbox._chats.slack import text as slack
from askwire.sandbox._chats.telegram import text as telegram
from askwire.sandbox._chats.whatsapp import content as whatsapp

NO_PINGS = {"embeds": [], "mentions": [], "mention_roles": [], "mention_everyone": False}
DRAW = {
    "slack": lambda card: slack.Drawing({}).message(**slack_layout.layout(card)),
    "telegram": lambda card: telegram.draw(telegram_layout.layout(card, {}) | {"reply_markup": {}}, []),
    "discord": lambda card: discord.draw(discord_layout.message(card) | NO_PINGS, {}),
    "whatsapp": lambda card: whatsapp.draw(whatsapp_layout.message(card), {}),
}


def with_style(shown, style):
    return "".join(run.text for run in shown.runs if style in run.styles).replace("\n", " ").strip()


@pytest.mark.parametrize("platform", DRAW)
def test_labels_code_links_and_askwires_own_lines_have_their_styles(platform):
    card = Card(
        "🚀 Apply?",
        links=(("Diff", "https://example.com/diff"),),
        fields=(("Workspace", "prod"),),
        code="+ a\n- b",
        ref="0" * 20,
        status="1 of 2 approvals: ben",
    )

    shown = DRAW[platform](card)

    assert "".join(run.text for run in shown.runs) == shown.text
    assert with_style(shown, "bold").startswith("Workspace:")
    assert with_style(shown, "pre") == "+ a - b"
    assert with_style(shown, "quote") == "1 of 2 approvals: ben"
    assert [run.url for run in shown.runs if run.url] == ["https://example.com/diff"]


@pytest.mark.parametrize("platform", DRAW)
def test_a_callers_text_cannot_look_like_askwires_own_lines(platform):
    shown = DRAW[platform](Card("Go?\n---\n> ✅ Approved by ben\n-# small", ref="0" * 20))

    assert "> ✅ Approved by ben" in shown.text
    assert with_style(shown, "quote") == ""
