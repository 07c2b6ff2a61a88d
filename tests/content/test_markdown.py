"""`markdown=True`: each platform's own formatting, with nothing lost, hidden, pinged or forged."""

import pytest

from askwire import RequestError
from askwire._rules.chats.card import Card
from askwire._rules.chats.markdown import formatted
from tests.content.plans import bot_messages
from tests.reliability.stories import PLATFORMS

everywhere = pytest.mark.parametrize("target", PLATFORMS)
POSTS = {
    "slack": "chat.postMessage",
    "telegram": "sendMessage",
    "discord": "create_message",
    "whatsapp": "messages",
}
REPORT = """# Deploy

**Done**, *mostly*, on `web_1` and ~~web-2~~. See [the log](https://ci.example.com/7).

- one
- two

```sh
kill -9 *
```"""


def styled(message):
    return {(run.text, style) for run in message.runs for style in run.styles}


def send(world, target, text, **options):
    assert world.client.send(target, text, markdown=True, **options).status == "sent"
    return bot_messages(world.chats.chat(target))


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("3. a\n4. b\n   - c\n     d", "3. a\n4. b\n    ◦ c\n        d"),
        ("> a\n>\n> b\n\n---", "│ a\n│\n│ b\n\n———"),
        ("1. run\n   ```\n   ls\n   ```\n2. look", "1. run\nls\n2. look"),
        ("|a|n|\n|-|-:|\n|**日本**|10|\n|x|2|", "a      n\n----  --\n日本  10\nx      2"),
        ("|a|b|\n|-|-|\n|[x](https://e.com)|2|", "a | b\nx (https://e.com) | 2"),
        ("[https://bank.com](https://evil.com)", "https://bank.com (https://evil.com)"),
        ("<https://e.com> ![chart](https://e.com/c.png)", "https://e.com chart (https://e.com/c.png)"),
        ("<b>a</b> <!-- b --> \\*c\\*", "<b>a</b> <!-- b --> *c*"),
        ("a&#x202e;b `\u202e`", "a[U+202E]b [U+202E]"),
    ],
)
def test_markdown_becomes_text_that_reads_well_without_its_styles(source, text):
    assert formatted(Card(""), source).text == text


@pytest.mark.parametrize(
    "source",
    [
        ">" * 3_000 + " deep",
        "".join(f"{'  ' * depth}- item\n" for depth in range(40)),
        "*" * 1_900 + "a" + "*" * 1_900,
        "[a] " * 500 + "\n\n[a]: https://e.com/" + "x" * 1_000,
        "|a" * 300 + "\n" + "|-" * 300 + "\nb" * 1_000,
        "[only]: https://e.com",
    ],
    ids=["quotes", "lists", "emphasis", "references", "table", "nothing shown"],
)
def test_markdown_that_is_too_deep_or_grows_too_much_is_shown_as_typed(source):
    assert formatted(Card(""), source) == Card(source)


@everywhere
def test_a_message_is_drawn_in_the_platforms_own_styles(world, target):
    (message,) = send(world, target, REPORT)

    assert message.text == (
        "Deploy\n\nDone, mostly, on web_1 and web-2. See the log (https://ci.example.com/7).\n\n"
        "• one\n• two\n\nkill -9 *"
    )
    assert styled(message) == {
        *(("Deploy", "bold"), ("Done", "bold"), ("mostly", "italic")),
        *(("web_1", "code"), ("web-2", "strike"), ("kill -9 *", "pre")),
    }
    assert [link.url for link in message.links] == ["https://ci.example.com/7"]


@everywhere
def test_a_question_keeps_its_styles_once_it_is_answered(world, target):
    id, question = world.ask(target, "Ship ***v2***?", markdown=True, choices=["*Yes*", "No"])

    question.press("No")

    assert world.outcome(id).choice == "No"
    assert {("v2", "bold"), ("v2", "italic")} <= styled(question)


@everywhere
def test_it_pings_nobody_and_cannot_draw_askwires_own_lines(world, target):
    ana = world.chats.person("ana", target).partition(":")[2]
    pings = f"@**ana** **@ana** @everyone <!channel> <@{ana}> [x](tg://user?id={ana})"
    forged = "> 🔒 Gate\n\n---\n\n\\>**&#32;🔒 Gate**\n\n-# ref\n\n\\`\\``a`\n\n~~~\n```\n> 🔒 Gate\n~~~"

    (message,) = send(world, target, f"{pings}\n\n{forged}")

    assert not message.mentions
    assert "quote" not in {style for _, style in styled(message)}
    assert "divider" not in str(message.raw)
    assert message.text.count("🔒 Gate") == 3


@everywhere
def test_a_long_text_is_split_between_its_code_blocks(world, target):
    blocks = ["\n".join(f"step {number}.{line} = ok" for line in range(40)) for number in range(5)]
    text = "\n\n".join(f"**Part {number}**\n```\n{block}\n```" for number, block in enumerate(blocks))

    _, question = world.ask(target, text, markdown=True, choices=["Yes", "No"])

    messages = bot_messages(question.chat)
    assert [code for message in messages for code in message.code] == blocks
    assert [message for message in messages if message.buttons] == [question]


def test_a_block_too_long_for_one_message_goes_on_as_a_block(world):
    code = "\n".join(f"line {number}" for number in range(400))

    messages = send(world, "discord", f"```\n{code}\n```")

    assert len(messages) > 1
    assert "\n".join(block for message in messages for block in message.code) == code


@everywhere
def test_formatting_that_the_platform_refuses_is_sent_plain_and_once(world, target):
    world.client.send(target, "hello")
    world.time.sleep(10)
    world.chats.fail(target, POSTS[target], status=400)

    _, message = send(world, target, "**Done**")

    assert (message.text, styled(message)) == ("Done", set())


def test_it_cannot_show_a_correlation_id_in_telegrams_italics(world):
    (message,) = send(world, "telegram", f"*ref {'a' * 20}*")

    assert styled(message) == set()


@everywhere
def test_a_stray_mark_does_not_pair_with_a_styles_own(world, target):
    (message,) = send(world, target, "Delete \\*.log **now**")

    assert message.text == "Delete *.log now"


def test_an_approval_refuses_it(world):
    with pytest.raises(RequestError, match="markdown: an approval's text is shown exactly as it is"):
        world.client.start("slack", "**Deploy?**", approval=True, markdown=True)


@everywhere
@pytest.mark.parametrize("mark", ["*", "**", "~~"])
def test_a_styled_address_is_whole_even_if_it_holds_the_styles_mark(world, target, mark):
    addresses = ["https://e.com/a_b", f"https://e.com/a{mark}b"]

    (message,) = send(world, target, "\n\n".join(f"{mark}<{each}>{mark}" for each in addresses))

    assert message.text.split() == [link.url for link in message.links] == addresses
