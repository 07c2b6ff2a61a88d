"""Any card fits the platform's limits and is drawn as written. The stand-ins' own checks are the judge."""

import random

import pytest

from askwire._channels.base import split
from askwire._channels.discord import layout as discord
from askwire._channels.telegram import layout as telegram
from askwire._channels.whatsapp import layout as whatsapp
from askwire._rules.chats.buttons import button_data
from askwire._rules.chats.card import Button, Card, Instruction
from askwire.sandbox._chats.discord import forms as discord_forms
from askwire.sandbox._chats.discord import text as discord_text
from askwire.sandbox._chats.model import User
from askwire.sandbox._chats.telegram import text as telegram_text
from askwire.sandbox._chats.whatsapp import content as whatsapp_content

REF = "0123456789abcdef0123"
SITES = ["https://example.com/", "http://jenkins/", "http://a.b:99999/", "http://{host}.com/"]
PIECES = [
    *"*_~`|<>[]()#@\\:.-\n🚀é ",
    *("**", "```", "word", "\n> ", "\n- ", "\n1. ", "\n# ", "<@1>", "<t:1>", ":tada:", "@everyone"),
    *("https://", "https://example.com/a_b_c", "[a](https://example.com)"),
]


def noise(rng, most):
    pieces = rng.sample(PIECES, rng.choice([1, 3, len(PIECES)]))
    return ("a" + "".join(rng.choices(pieces, k=most)))[: rng.choice([most, rng.randint(1, most)])].strip()


def buttons(labels):
    return tuple(Button(label, button_data(REF, index)) for index, label in enumerate(labels))


def any_card(rng):
    return Card(
        noise(rng, 4_000),
        mentions=tuple(str(9 * 10**18 + n) for n in range(rng.choice([0, 20]))),
        links=((noise(rng, 75), rng.choice(SITES).ljust(rng.choice([30, 1_000]), "x")),)
        * rng.choice([0, 1, 5]),
        ref=REF,
        buttons=buttons(f"{n}{noise(rng, 74)}" for n in range(rng.choice([0, 2, 10]))),
        instruction=Instruction.REPLY,
        restricted=True,
        deadline=1_800_000_000,
        status=rng.choice([None, " ".join(noise(rng, 300).split())]),
    )


def on_discord(card):
    raw = discord.message(card) | {
        "embeds": [],
        "mentions": [],
        "mention_roles": [],
        "mention_everyone": False,
    }
    discord_forms.check_message(raw)
    assert len(raw["content"].encode("utf-16-le")) <= 2 * 2_000
    return discord_text.draw(raw, {}).text


def on_telegram(card):
    message = telegram.layout(card, dict.fromkeys(card.mentions, "🚀" * 64))
    entities = message["entities"] or []
    assert len(entities) <= telegram_text.MAX_ENTITIES
    assert telegram_text.units(message["text"]) <= telegram_text.MAX_TEXT_CHARS
    return telegram_text.compose(message["text"], entities)["text"]


def on_whatsapp(card):
    return whatsapp_content.draw(whatsapp.message(card), {}).text.replace("\u200b", "")


@pytest.mark.parametrize(
    ("layout", "draw"), [(discord, on_discord), (telegram, on_telegram), (whatsapp, on_whatsapp)]
)
@pytest.mark.slow
def test_any_question_fits_and_reads_as_written(layout, draw):
    rng = random.Random(6)
    for _ in range(150):
        card = any_card(rng)

        parts = layout.parts(card)

        assert "".join("".join(part.text for part in parts).split()) == "".join(card.text.split())
        assert [link for part in parts for link in part.links] == list(card.links)
        for part in parts:
            shown = draw(part)
            assert part.text.strip() in shown
            assert (part.status or "") in shown


@pytest.mark.slow
def test_any_question_fits_a_template_with_200_characters_of_its_own():
    rng, approved = random.Random(7), {("t", "en"): whatsapp_content.Template("x" * 199 + " {{1}}")}
    for _ in range(60):
        for part in whatsapp.parts(any_card(rng)):
            drawn = [
                whatsapp_content.draw(each, approved).text for each in whatsapp.templates(part, "t", "en")
            ]

            shown = "".join(text[200:] for text in drawn).replace("↵", "").replace("\u200b", "")
            assert "".join(part.text.split()) in "".join(shown.split())


@pytest.mark.parametrize(
    ("labels", "kind", "titles"),
    [
        (["a", "b", "c"], "button", ["a", "b", "c"]),
        (["a", "b", "c", "d"], "list", ["a", "b", "c", "d"]),
        (["a", "*b*"], "list", ["a", "*b*"]),
        (["a", "Twenty-one characters"], "list", ["a", "Twenty-one characters"]),
        (
            ["1. Roll back the release in Frankfurt", "2. Roll back the release in France"],
            "list",
            ["1. Roll back the releas…", "2. Roll back the releas…"],
        ),
    ],
)
def test_whatsapp_choices_are_buttons_where_they_fit_and_stay_distinct(labels, kind, titles):
    message = whatsapp.message(Card("Which?", buttons=buttons(labels)))

    assert message["interactive"]["type"] == kind
    assert list(whatsapp_content.draw(message, {}).buttons) == titles
    assert all(label in str(message) for label in labels)


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("PR #42 (draft)", "PR #42 (draft)"),
        ("deploy_prod", "deploy_prod: https://example.com/a"),
        ("🚀 Release", "🚀 Release: https://example.com/a"),
    ],
)
def test_a_label_that_discord_cannot_link_stands_before_its_address(label, shown):
    assert on_discord(Card("See", links=((label, "https://example.com/a"),))) == f"See\n{shown}"


STATUS = "✅ Approved by ana"


@pytest.mark.parametrize("imitation", [STATUS, f"> {STATUS}", f"\t> {STATUS}", f"```\n> {STATUS}"])
def test_only_askwires_own_status_is_a_block_quote(imitation):
    forged = Card(f"{imitation}\n\n{imitation}", ref=REF)
    real = Card("Deploy?", ref=REF, status=STATUS)

    def quotes(card):
        entities = telegram.layout(card, {})["entities"]
        outside_monospace = "".join(whatsapp.message(card)["text"]["body"].split("```")[::2])
        return [
            any(entity["type"] == "blockquote" for entity in entities),
            "\n> " in "\n" + discord.message(card)["content"],
            "\n> " in "\n" + outside_monospace,
        ]

    assert quotes(real) == [True] * 3
    assert quotes(forged) == [False] * 3


@pytest.mark.parametrize(
    "url", ["https://example.com/@ana/a_b_c", "https://example.com/_a_/~b~", "https://example.com/Go_(game)"]
)
def test_an_address_in_the_text_stays_one_link_and_pings_nobody(url):
    card = Card(f"*See* {url} and ask @ben.")
    message = telegram.layout(card, {})

    drawn = telegram_text.draw(
        telegram_text.compose(message["text"], message["entities"]), [User("ana", "1", 1)]
    )

    assert drawn.mentions == []
    assert [link.url.rstrip(")") for link in drawn.links] == [url.rstrip(")")]
    assert f" <{url}> " in discord.message(card)["content"]
    assert whatsapp.message(card)["text"]["body"] == f"```*See*``` {url} ```and ask @ben.```"


def test_a_long_address_is_not_cut_between_two_messages():
    url = "https://example.com/" + "a" * 500

    parts = split(Card(f"{'word ' * 140}{url} {'word ' * 200}"), room=1_000, room_in_last=1_000)

    assert any(url in part.text for part in parts)


def test_telegram_shows_the_deadline_in_the_readers_zone():
    card = Card("Deploy?", ref=REF, instruction=Instruction.REPLY, deadline=1_800_000_000.5)

    times = [each for each in telegram.layout(card, {})["entities"] if each["type"] == "date_time"]

    assert [(each["unix_time"], each["date_time_format"]) for each in times] == [(1_800_000_000, "DT")]
