"""Fitting text into messages, and reading Slack's markup back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwire._channels.base import split, utf16_length
from askwire._channels.slack import blocks, markup
from askwire._channels.slack.content import read_content
from askwire._channels.telegram import layout
from askwire._rules.chats.card import Button, Card, Instruction
from tests.fuzzing import seeded


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("a &amp; b &lt;c&gt;", "a & b <c>"),
        ("&amp;lt;", "&lt;"),
        ("<https://example.com/?a=1&amp;b=2>", "https://example.com/?a=1&b=2"),
        ("<http://example.com|example.com>", "example.com"),
        ("<https://example.com/1|the diff>", "the diff (https://example.com/1)"),
        ("<https://not-example.com|example.com>", "example.com (https://not-example.com)"),
        ("<mailto:ana@example.com|ana@example.com>", "ana@example.com"),
        ("<tel:5550100|555-0100>", "555-0100"),
        ("<@U1> <@U2|ben> <#C1|ops> <#C2|>", "@U1 @ben #ops #C2"),
        ("<!channel> <!here|here> <!subteam^S1|@oncall>", "@channel @here @oncall"),
    ],
)
def test_slack_markup_reads_as_plain_text(sent, typed):
    assert markup.as_typed(sent) == typed


def test_slack_emoji_read_as_the_characters_that_were_typed():
    elements = [
        {"type": "text", "text": "10:30"},
        {"type": "emoji", "name": "+1", "unicode": "1f44d"},
        {"type": "emoji", "name": "+1", "unicode": "1f44d-1f3fd", "skin_tone": 4},
        {"type": "text", "text": " "},
        {"type": "emoji", "name": "parrot"},
    ]
    rich = [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}]

    message = {"text": "10:30:+1::+1::skin-tone-4: :parrot:", "blocks": rich}

    assert read_content(message, ["U0"]).text == "10:30👍👍🏽 :parrot:"


@seeded(60)
@given(st.text("&<>|@#!;ampltg "))
@pytest.mark.slow
def test_escaping_for_slack_loses_nothing(text):
    assert markup.as_typed(markup.escape(text)) == text


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("short", ["short"]),
        ("one two three four", ["one two ", "three four"]),
        ("one\ntwo three four", ["one\n", "two ", "three four"]),
    ],
)
def test_text_is_cut_between_lines_or_words(text, pieces):
    assert [part.text for part in split(Card(text), room=12, room_in_last=10)] == pieces


@seeded(60)
@given(st.text("ab🚀 \n", min_size=1, max_size=200), st.integers(4, 40))
def test_parts_fit_and_keep_every_word_and_only_the_last_has_buttons(text, room):
    card = Card(text, buttons=(Button("Yes", "data"),))

    *first, last = split(card, room=room * 2, room_in_last=room, size=utf16_length)

    assert "".join("".join(part.text for part in (*first, last)).split()) == "".join(text.split())
    assert all(utf16_length(part.text) <= room * 2 and not part.buttons for part in first)
    assert utf16_length(last.text) <= room
    assert last.buttons == card.buttons


@pytest.mark.parametrize("text", ["🚀" * 4_000, "x" * 4_000, "@ab " * 1_000], ids=["emoji", "plain", "names"])
@pytest.mark.parametrize("status", ["🚀" * 300, "@ab " * 75], ids=["emoji", "names"])
def test_the_fullest_card_fits_telegram_and_slack(text, status):
    mentions, links = tuple(map(str, range(20))), (("🚀" * 75, "https://example.com"),) * 5
    how = {"instruction": Instruction.REPLY, "restricted": True}
    card = Card(text, mentions, links, ref="a" * 20, **how, deadline=1_800_000_000, status=status)

    messages = [layout.layout(part, dict.fromkeys(mentions, "🚀" * 64)) for part in layout.parts(card)]

    assert max(utf16_length(message["text"]) for message in messages) <= 4_096
    assert max(len(message["entities"] or ()) for message in messages) <= 100
    assert layout.ref_in(messages[-1]["text"]) == card.ref
    assert len(blocks.layout(card)["text"]) <= 4_000
