"""Text arrives as it was written, in both directions, and pings only whom it was told to."""

from tests.asks.platforms import on_platforms
from tests.asks.scene import posts
from tests.support import WAIT_S

MARKUP = (
    "_a_ *b* `c` ~d~ [e](f) <b>g</b> & &amp; <!channel> @everyone @here @ben :tada:\n\n# two\n> three \\ end"
)


@on_platforms()
def test_markup_is_shown_and_returned_as_typed_and_pings_nobody(scene, platform):
    chat = scene.chat(platform)
    ask = scene.ask(chat, MARKUP)
    typed = "_x_ *y* [ <b> & &amp; <!channel> @everyone 👍\nsee https://example.com/?a=1&b=2 or example.com"

    ask.question.reply(typed)

    assert scene.outcome(ask).text == typed
    scene.closed(platform, ask.question, "Answered by")
    assert MARKUP in ask.question.text
    assert ask.question.mentions == []


@on_platforms()
def test_the_longest_question_arrives_whole(scene, platform):
    for filler in ("&", "🚀"):
        chat = scene.chat(platform)
        text = f"BEGIN{filler * 3_992}END"
        ask = scene.start(chat.target, text, approval=True)
        scene.chats.wait_until(lambda chat=chat: any(post.buttons for post in posts(chat)), WAIT_S)
        parts = posts(chat)

        parts[-1].press("Approve")

        assert scene.outcome(ask).approved
        scene.closed(platform, parts[-1], "Approved by")
        shown = "".join(part.text for part in parts)
        assert shown.count(filler) == 3_992
        assert shown.index("BEGIN") < shown.index("END")


@on_platforms()
def test_the_longest_message_arrives_whole(scene, platform):
    chat = scene.chat(platform)
    words = [f"{number:04}🚀🚀&" for number in range(500)]

    assert scene.client.send(chat.target, " ".join(words) + "!").status == "sent"

    assert " ".join(post.text for post in posts(chat)).removesuffix("!").split() == words


@on_platforms()
def test_ten_long_choices_can_each_be_told_apart(scene, platform):
    choices = [f"{number} <b>&*_ ".ljust(75, "x") for number in range(10)]
    chat = scene.chat(platform)
    ask = scene.start(chat.target, "Which one?", choices=choices)
    scene.chats.wait_until(lambda: any(post.buttons for post in posts(chat)), WAIT_S)
    question = posts(chat)[-1]
    assert len(question.buttons) == 10

    question.press(question.buttons[7])

    assert scene.outcome(ask).choice == choices[7]


@on_platforms()
def test_notify_pings_exactly_those_listed_and_links_are_shown(scene, platform):
    chat, url = scene.chat(platform), "https://example.com/diff?a=1&b=2"
    options = {"notify": [scene.box.person("ben", platform.name)], "links": [("The diff", url)]}

    ask = scene.ask(chat, "@ana @cy " * 80 + "Deploy?", **options)
    scene.client.send(chat.target, "@ana Deployed.", **options)

    for message in (ask.question, scene.post_in(chat, "Deployed.")):
        assert message.mentions == (["ben"] if platform.groups else [])
        assert url in [link.url for link in message.links]
        assert "The diff" in message.text + str(message.links)
