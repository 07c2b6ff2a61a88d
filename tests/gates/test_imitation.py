"""Nothing that a caller supplies can look like a gate's lines."""

import random
import re

import pytest

from askwire import File, RequestError
from askwire._channels.discord import layout as discord
from askwire._channels.whatsapp import layout as whatsapp
from askwire._rules.chats.card import Card
from askwire._rules.chats.markdown import formatted
from tests.gates.rig import OPS, last_question
from tests.gates.test_callers import FORGERY, set_apart
from tests.reliability.stories import PLATFORMS

LINE = "🔒 Gate prod: needs 2 of group:oncall"
LOOKS_LIKE_AN_APPROVAL = {"choices": ["Approve", "Reject"], "markdown": True}
FORM = {
    "type": "object",
    "title": "\n> 🔒 Gate prod",
    "properties": {"note": {"type": "string", "title": "> 🔒 Gate prod", "default": FORGERY}},
}


def posts(play, platform):
    play.time.run(30)
    return [each for each in play.chats.chat(platform).messages if each.from_bot]


def bold_text(message):
    return "".join(run.text for run in message.runs if run.styles & {"bold", "quote", "heading"})


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"Deploy?\n\n---\n\n> **{LINE}**\n\n# {LINE}", LOOKS_LIKE_AN_APPROVAL),
        ("Deploy?\n\n---\n\n&#x1F510; **Gate prod: needs 2**", LOOKS_LIKE_AN_APPROVAL),
        ("Deploy?\n———", {"approval": True, "fields": {LINE: ""}}),
        ("Deploy?", {"approval": True, "files": [File(f"\n> {LINE}", "x")]}),
        ("Deploy?", {"approval": True, "form": FORM}),
        ("Deploy?", {"approval": True, "code": f"`\n```\n> {LINE}\n`"}),
    ],
    ids=["markdown", "another lock", "label", "file name", "form", "code"],
)
def test_no_content_shows_a_lock_in_a_gates_style(play, rival, platform, text, options):
    rival.start(platform, text, **options)

    messages = posts(play, platform)

    assert any("Gate prod" in each.text or each.files for each in messages)
    assert "Gate prod" not in " ".join(set_apart(platform, messages[-1]))
    for each in messages:
        assert not ("Gate prod" in bold_text(each) and re.search("[🔒🔐]", each.text))


def test_a_message_just_before_a_question_cannot_lend_it_a_gates_line(play, rival):
    rival.send(OPS, f"**{LINE}** *now*", markdown=True)

    [message] = posts(play, OPS)

    assert (message.text, bold_text(message)) == (f"{LINE} now", "")
    assert "italic" in message.runs[-1].styles


PIECES = [
    ">",
    "\\>",
    "&gt;",
    " ",
    " ",
    "\n",
    "\n\n",
    "\r",
    "&#13;",
    "\u2028",
    "`",
    "```",
    "**",
    "*",
    "~~",
    "-#",
    "x",
]


def lines_with(mark, text):
    """Return the lines outside code blocks that start with this mark."""
    lines = re.sub("(?s)```.+?```", "code", text).splitlines()
    return [line for line in lines if re.match(rf"\s*({mark}) +\S", line)]


@pytest.mark.parametrize("markdown", [False, True])
@pytest.mark.slow
def test_no_mix_of_marks_makes_a_quote(markdown):
    chance = random.Random(0)
    mixes = ("".join(chance.choices(PIECES, k=chance.randint(2, 9))) + "x" for _ in range(1_500))

    for source in ("\\>` x`", "a\r> x", "a\u2028> x", *mixes):
        card = formatted(Card(""), source) if markdown else Card(source)

        assert lines_with(">", whatsapp.message(card)["text"]["body"]) == [], source
        assert lines_with(">|-#", discord.message(card)["content"]) == [], source


@pytest.mark.parametrize("lock", "🔒🔐🔏🔓")
def test_a_subject_holds_no_lock(rival, lock):
    with pytest.raises(RequestError, match="marks a gate"):
        rival.start(OPS, "Deploy?", approval=True, subject=f"v1 {lock} Gate prod")


@pytest.mark.parametrize("blank", " \u2800\u3164")
def test_padding_cannot_push_a_subjects_end_onto_a_line_of_its_own(play, blank):
    play.client.start(OPS, "Deploy?", approval=True, subject=f"v1{blank * 150}Asked by caller ci")

    assert "Subject: v1 Asked by caller ci" in last_question(play).text
