"""What a Slack message says reaches the caller whole, or is marked as unreadable."""

import inspect
import json
import random
import re
from pathlib import Path

import pytest
from slack_sdk.models.attachments import Attachment, BlockAttachment
from slack_sdk.models.blocks import Block, RichTextElement

from askwire._channels.slack import blocks, kinds
from askwire._channels.slack.content import read_content
from askwire._rules.chats.buttons import button_data
from askwire._rules.chats.card import Button, Card, Instruction
from askwire.sandbox._chats.slack import blocks as block_kit
from askwire.sandbox._chats.slack.text import Drawing

REF = "0123456789abcdef0123"
URL = "https://ci.example.com/builds/" + "a1b2" * 20 + "/app.zip"


def text(words, **style):
    return {"type": "text", "text": words, "style": style}


def section(*elements, type="rich_text_section", **fields):
    return {"type": type, "elements": list(elements), **fields}


def rich(*parts):
    return {"type": "rich_text", "elements": list(parts)}


def inline(*elements):
    return {"text": "summary", "blocks": [rich(section(*elements))]}


def read(message):
    return read_content(message, ["U0BOT", "B0BOT"])


def types_under(base):
    found = {inspect.getattr_static(base, "type", None)}
    return {name for name in found.union(*map(types_under, base.__subclasses__())) if isinstance(name, str)}


def test_every_block_element_and_attachment_field_of_the_sdk_is_classified():
    assert {"table", "link"} <= types_under(Block) | types_under(RichTextElement)
    assert types_under(Block) - set(kinds.BLOCKS) == set()
    assert types_under(RichTextElement) - set(kinds.ELEMENTS) == set()
    assert {*Attachment.attributes, *BlockAttachment(blocks=[]).attributes} - set(
        kinds.ATTACHMENT_FIELDS
    ) == set()


def test_every_subtype_and_field_of_slacks_type_definitions_is_classified():
    dist = Path(__file__).parents[2] / ".venv/typescript/node_modules/@slack/types/dist"
    if not dist.is_dir():
        pytest.skip("needs the npm package @slack/types: run `make typescript`")

    def declared(file, interface, pattern=r"^    (\w+)\??:"):
        bodies = re.findall(
            rf"^export interface {interface} \{{$(.*?)^\}}", (dist / file).read_text(), re.M | re.S
        )
        names = set(re.findall(pattern, "".join(bodies), re.M))
        assert names
        return names

    fields = declared("events/message.d.ts", r"\w+") | declared("events/app.d.ts", "AppMentionEvent")
    assert fields - set(kinds.MESSAGE_FIELDS) == set()
    assert declared("events/message.d.ts", r"\w+", r"subtype: '(\w+)'") - set(kinds.SUBTYPES) == set()
    assert declared("message-attachments.d.ts", "MessageAttachment") - set(kinds.ATTACHMENT_FIELDS) == set()


def test_every_field_of_the_recorded_events_is_classified(shared):
    bodies = [json.loads(file.read_text()) for file in (shared / "webhooks" / "slack").glob("*.json")]

    fields = {name for body in bodies for name in body.get("event", ())}

    assert "text" in fields
    assert fields - set(kinds.MESSAGE_FIELDS) == set()


TABLE = {
    "type": "table",
    "rows": [
        [{"type": "raw_text", "text": "host"}, {"type": "raw_text", "text": "a|b"}, None],
        [
            rich(section(text("web-1", bold=True))),
            {"type": "raw_number", "value": 0},
            rich(section(text("x\ny"))),
        ],
    ],
}
ROWS = "host | a\\|b | \n*web-1* | 0 | x y"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"text": "a &amp; <@U1>"}, "a & @U1"),
        (inline(text("<!channel> &amp; <@U0BOT>")), "<!channel> &amp; <@U0BOT>"),
        (inline(text("yes ", strike=True), text("n", bold=True), text("o", bold=True)), "~yes~ *no*"),
        (inline({"type": "link", "url": URL, "text": f"{URL[:40]}[…]{URL[-9:]}"}), URL),
        (inline({"type": "link", "url": URL, "text": "ci.example.com/builds/…"}), URL),
        (inline({"type": "link", "url": URL, "text": "wait…"}), f"wait… ({URL})"),
        ({"text": f"<{URL}|{URL[:40]}…>"}, URL),
        (inline({"type": "channel", "channel_id": "C1"}) | {"text": "<#C1|ops>"}, "#ops"),
        (inline({"type": "usergroup", "usergroup_id": "S1"}, {"type": "color", "value": "#fff"}), "@S1#fff"),
        (inline({"type": "date", "timestamp": 1, "format": "{date}", "fallback": "1 May"}), "1 May"),
        (
            {
                "blocks": [
                    rich(
                        section(text("Steps:\n")),
                        section(
                            section(text("a")), section(text("b")), type="rich_text_list", style="ordered"
                        ),
                        section(section(text("c")), type="rich_text_list", style="bullet", indent=1),
                        section(text("d\ne"), type="rich_text_quote"),
                        section(text("f < g"), type="rich_text_preformatted"),
                    )
                ]
            },
            "Steps:\n1. a\n2. b\n    • c\n> d\n> e\n```f < g```",
        ),
        (
            {"text": "hosts:", "attachments": [{"fallback": "[no preview]", "blocks": [TABLE]}]},
            f"hosts:\n{ROWS}",
        ),
        ({"text": "hosts:", "blocks": [TABLE]}, f"hosts:\n{ROWS}"),
        ({"text": "hosts:", "blocks": [rich(section(text("hosts:"))), TABLE]}, f"hosts:\n{ROWS}"),
        ({"text": "yes", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "no"}}]}, "no"),
        (
            {"attachments": [{"title": "CI", "fields": [{"title": "Tests", "value": "red"}]}]},
            "CI\nTests: red",
        ),
        ({"text": f"<{URL}>", "attachments": [{"from_url": URL, "text": "A page", "image_url": URL}]}, URL),
        (
            {"text": "<https://a.slack.com/archives/C1/p1>", "attachments": [{"is_msg_unfurl": True}]},
            "https://a.slack.com/archives/C1/p1",
        ),
    ],
)
def test_a_persons_words_are_read_whole(message, expected):
    assert read(message) == (expected, False, False, False)


@pytest.mark.parametrize(
    "extra",
    [
        {"files": [{"id": "F1"}]},
        {"x_files": ["F1"]},
        {"attachments": [{"fallback": "[no preview available]"}]},
        {"attachments": [{"text": "See", "image_url": URL}]},
        {"attachments": "text"},
        {"blocks": [{"type": "invented_later", "text": "no"}]},
        {"blocks": [{"type": "table", "rows": [[{"type": "button", "text": "no"}]]}]},
        inline({"type": "invented_later", "text": "no"}),
        inline({"type": "text"}),
        *(
            {"blocks": [{"type": name}]}
            for name, kind in kinds.BLOCKS.items()
            if kind is kinds.Kind.UNREADABLE
        ),
        *(inline({"type": name}) for name, kind in kinds.ELEMENTS.items() if kind is kinds.Kind.UNREADABLE),
    ],
)
def test_what_cannot_be_read_is_never_dropped_in_silence(extra):
    assert read({"text": "yes"} | extra).unreadable


def test_blocks_that_nest_without_end_are_unreadable():
    block = rich()
    for _ in range(900):
        block = rich(block)

    assert read({"blocks": [block]}).unreadable


@pytest.mark.parametrize("flags", [{"is_share": True}, {"is_msg_unfurl": True}])
def test_a_forward_is_marked_and_its_mention_does_not_address_the_bot(flags):
    content = read({"text": "yes", "attachments": [flags | {"text": "<@U0BOT> go"}]})

    assert (content.forwarded, content.mentions_bot) == (True, False)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"text": "<@U0BOT>: hi"}, ("hi", True)),
        ({"text": "<@B0BOT|askwire> hi"}, ("hi", True)),
        (inline({"type": "user", "user_id": "B0BOT"}, text(" hi")), ("hi", True)),
        (inline(text("hi "), {"type": "user", "user_id": "U0BOT"}), ("hi @U0BOT", True)),
        ({"text": "<@U0BOT2> hi"}, ("@U0BOT2 hi", False)),
        ({"text": "&lt;@U0BOT&gt; hi"}, ("<@U0BOT> hi", False)),
    ],
)
def test_only_a_real_mention_addresses_the_bot(message, expected):
    assert read(message)[:2] == expected


def drawn(card):
    message = blocks.layout(card)
    assert list(block_kit.faults(message["blocks"])) == []
    assert block_kit.size(message["blocks"]) <= block_kit.MAX_TOTAL_CHARS
    with_ids = [{"block_id": "auto", **block} for block in message["blocks"]]
    return Drawing({}).message(message["text"], with_ids)


@pytest.mark.parametrize(
    ("words", "addresses"),
    [
        ("See https://example.com/a?b=1&c=2.", ["https://example.com/a?b=1&c=2"]),
        ("(https://example.com/a), <http://b/>", ["https://example.com/a", "http://b/"]),
        ("(https://example.com/A_(b))", ["https://example.com/A_(b)"]),
        ("<https://example.com/|safe>", ["https://example.com/"]),
        ("https://. https://example.com/\u202efdp.exe", []),
    ],
)
def test_posted_addresses_can_be_clicked_and_show_where_they_lead(words, addresses):
    shown = drawn(Card(words))

    assert (shown.text, shown.links) == (words, [(address, address) for address in addresses])


def test_no_text_can_imitate_the_status_line():
    status = "✅ Approved by ana"
    real, forged = (
        blocks.layout(card)["blocks"] for card in (Card("Go?", status=status), Card(f"Go?\n*{status}*"))
    )

    assert [block["type"] for block in real] == ["rich_text", "divider", "rich_text"]
    assert real[-1]["elements"][0]["elements"] == [text(status, bold=True)]
    assert forged == [rich(section({"type": "text", "text": f"Go?\n*{status}*"}))]


@pytest.mark.slow
def test_any_question_fits_and_splits_alike_when_it_has_ended():
    rng = random.Random(3)
    for _ in range(40):
        words = "".join(rng.choices(rng.sample(['"', "\n", "🚀", "a ", "http://a.b ", "k: "], 2), k=4_000))
        card = Card(
            f"a{words[:3_998]}z",
            mentions=tuple(f"U{n:010}" for n in range(20)),
            links=(('"' * 75, URL.ljust(1_000, "x")),) * rng.choice([0, 1, 5]),
            ref=REF,
            buttons=tuple(Button(f"{n}" + '"' * 74, button_data(REF, n)) for n in range(10)),
            instruction=Instruction.PICK,
            restricted=True,
            deadline=1_800_000_000,
        )
        ended = card._replace(buttons=(), instruction=None, status='"' * 500)

        parts = blocks.parts(card)

        assert "".join("".join(part.text for part in parts).split()) == "".join(card.text.split())
        assert [part.text for part in blocks.parts(ended)] == [part.text for part in parts]
        for part in (*parts, blocks.parts(ended)[-1]):
            assert part.text in drawn(part._replace(nonce="n" * 25)).text


def test_the_longest_ordinary_question_is_one_message():
    assert len(blocks.parts(Card("Note: see it.\n" * 285))) == 1
