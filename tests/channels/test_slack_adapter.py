"""Slack's adapter against its stand-in, with no stack behind it."""

import json
import time

import pytest

from askwire._channels import slack as adapter
from askwire._channels.base import Handled, WebhookRequest
from askwire._channels.errors import Ambiguous, NoSuchChat, RateLimited, Transient
from askwire._rules.chats.buttons import button_data
from askwire._rules.chats.card import Button, Card
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.targets import Target
from tests.sandbox.standin_rig import run

REF = "0123456789abcdef0123"
QUESTION = Card("Deploy?", ref=REF, nonce="n1", buttons=(Button("Approve", button_data(REF, 0)),))

running = pytest.fixture(run, scope="module", name="running")


class Bot:
    """The adapter, and a listener that records what it reports."""

    def __init__(self, chats, *, without=()):
        self.chats = chats
        stored = {name: value for name, value in chats.credentials("slack").items() if name not in without}
        self.slack = adapter.connect(json.dumps(stored))
        self.ops = chats.chat("slack:#ops")
        self.chat = Chat(platform="slack", id=self.ops.id)
        self.hint = None

    def ask(self):
        self.slack.post(self.chat, QUESTION)
        return self.ops.next_message()

    def hear(self, webhook, **changes):
        """Return `(how, message)` for a webhook whose event has these changes, or None if it is ignored."""
        payload, self.heard = webhook.payload, None
        if changes:
            payload = payload | {"event": payload["event"] | changes}
        self.slack.receive(WebhookRequest("POST", {}, {}, json.dumps(payload).encode()), self)
        return self.heard

    def sender(self, webhook, **changes):
        return self.hear(webhook, **changes)[1].sender

    def resolve(self, name):
        return self.slack.resolve(Target("slack", name, None))

    def id_of(self, user):
        return self.chats.person(user, "slack").removeprefix("slack:")

    def on_message(self, message):
        self.heard = ("message", message)
        return Handled(hint=self.hint)

    def on_edit(self, message):
        self.heard = ("edit", message)
        return Handled(hint=self.hint)


@pytest.fixture
def chats(running):
    return running.reset().chats


@pytest.fixture
def bot(chats):
    return Bot(chats)


def test_an_edit_and_a_deletion_name_the_original_message_and_show_the_hint(bot):
    question = bot.ask()
    vote = question.reply("yes", user="ben", send=False).message
    bot.hint = "Withdrawn."

    edited, deleted = bot.hear(vote.edit("no", send=False)), bot.hear(vote.delete(send=False))

    for (how, message), text in ((edited, "no"), (deleted, "")):
        assert (how, message.id, message.quoted, message.text) == ("edit", vote.id, question.id, text)
        assert message.sender.id == f"slack:{bot.id_of('ben')}"
        hint = bot.ops.next_message()
        assert (hint.text, hint.private_to, hint.thread) == ("Withdrawn.", "ben", question.id)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"attachments": [{"from_url": "https://example.com", "title": "Example"}]}, None),
        ({"reply_count": 2, "edited": {"ts": "1.0"}}, None),
        ({"subtype": "thread_broadcast"}, None),
        ({"attachments": [{"text": "not yet"}]}, "yes\nnot yet"),
        ({"files": [{"id": "F1"}]}, "yes"),
        ({"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}, ""),
    ],
)
def test_a_change_is_an_edit_only_if_it_alters_the_content(bot, change, text):
    vote = bot.ops.say("yes", send=False).message
    before = vote.raw

    heard = bot.hear(vote.edit("yes", send=False), message=before | change)

    assert (heard and (heard[0], heard[1].text)) == (None if text is None else ("edit", text))


@pytest.mark.parametrize(
    "changes",
    [{"user": "USLACK"}, {"user": "USLACKBOT"}, {"user": "U0SANDBOX01"}, {"subtype": "pinned_item"}],
)
def test_notices_and_the_bots_own_posts_are_ignored(bot, changes):
    assert bot.hear(bot.ops.say("yes", send=False), **changes) is None


def test_an_unknown_subtype_is_unreadable(bot):
    assert bot.hear(bot.ops.say("yes", send=False), subtype="invented_later")[1].unreadable


def test_forwards_and_posts_by_an_app_are_not_the_persons_own(bot, chats):
    webhooks = [
        bot.ops.say("yes", user="ben", send=False),
        bot.ops.forward("yes", user="ben", send=False),
        chats.slack.relay(bot.ops, "yes", "ben", send=False),
    ]

    heard = [bot.hear(webhook)[1] for webhook in webhooks]
    heard.append(bot.hear(webhooks[0], app_id="A1")[1])

    assert [message.source for message in heard] == ["own", "forwarded", "app", "app"]
    assert {(message.sender.kind, message.sender.ids) for message in heard} == {
        ("person", frozenset({f"slack:{bot.id_of('ben')}"}))
    }


def test_a_bot_has_its_user_id_only_where_slack_confirms_it(bot, chats):
    ci = chats.add_user("ci", "slack", bot=True)
    post, ids = bot.ops.say("yes", user="ci", send=False), {ci, ci.replace(":U", ":B")}

    assert (bot.sender(post).kind, bot.sender(post).ids, chats.calls("slack")) == ("bot", ids, [])
    chats.fail("slack", "users.info")
    assert bot.hear(post, bot_profile=None)[1].source == "app"
    assert bot.sender(post, bot_profile=None).ids == ids
    in_bens_name = bot.sender(post, subtype="bot_message", user=bot.id_of("ben"))
    assert (in_bens_name.kind, in_bens_name.ids) == ("bot", ids - {ci})


@pytest.mark.parametrize("without", [(), ("team_id",)], ids=["new credentials", "old credentials"])
@pytest.mark.parametrize("enterprise_id", [None, "E0GRID"])
def test_people_from_another_company_are_external(chats, without, enterprise_id):
    chats.slack.outsiders, chats.slack.enterprise_id = {"cy"}, enterprise_id
    bot = Bot(chats, without=without)
    question = bot.ask()

    for user, external in (("ben", False), ("cy", True)):
        reply = question.reply("yes", user=user, send=False)
        assert bot.sender(reply).external is external
        assert bot.sender(question.press("Approve", user=user, send=False)).external is external
        assert bot.sender(reply, team=None, user_team=None).external is external


def test_a_colleague_in_a_sister_workspace_is_external_only_while_slack_cannot_be_asked(bot, chats):
    chats.slack.enterprise_id = "E0GRID"
    press = bot.ask().press("Approve", user="ben", send=False)
    press.payload["user"]["team_id"] = "T0SISTER"
    chats.fail("slack", "users.info")

    assert [bot.sender(press).external for _ in range(2)] == [True, False]


def test_both_ids_of_a_person_on_enterprise_grid_are_known(bot, chats):
    chats.slack.enterprise_id = "E0GRID"
    local = bot.id_of("ben")
    wide = f"W{local[1:]}"

    assert bot.slack.accounts([local, wide]) == dict.fromkeys((local, wide), (local, wide, "ben@example.com"))
    assert bot.sender(bot.ops.say("yes", user="ben", send=False)).also == (f"slack:{wide}",)


def test_an_answer_is_reported_with_no_call_and_has_a_name_once_one_is_known(bot, chats):
    question = bot.ask()
    press, reply = question.press("Approve", user="ben", send=False), question.reply("yes", send=False)

    assert (bot.sender(press).name, bot.sender(reply).name) == (None, None)
    assert bot.sender(reply, user_profile={"display_name": "", "real_name": "Ana B"}).name == "Ana B"
    assert len(chats.calls("slack")) == 1
    assert bot.slack.name_of(bot.sender(press)) == bot.sender(press).name == "ben"


def test_a_deactivated_account_is_nobody(bot, chats):
    chats.slack.deactivated.add("ben")

    assert bot.slack.account("ben@example.com") is None
    assert bot.slack.accounts([bot.id_of("ben")]) == {bot.id_of("ben"): ()}
    with pytest.raises(NoSuchChat, match="deactivated"):
        bot.resolve("ben@example.com")


@pytest.mark.parametrize("card", [QUESTION, Card("First part", nonce="n1")], ids=["question", "part"])
@pytest.mark.parametrize("where", ["channel", "direct", "thread", "reply"])
def test_a_post_is_found_by_its_nonce_however_much_was_said_since(bot, chats, where, card):
    chat = bot.resolve("ana@example.com") if where == "direct" else bot.chat
    root = bot.slack.post(chat, card._replace(nonce="n0")).message
    chat = chat.but(thread=root) if where == "thread" else chat
    card = card._replace(reply_to=root) if where == "reply" else card
    room = chats.chat(chat.target)
    for _ in range(200):
        room.say("talk", send=False)
    assert bot.slack.find(chat, card, since=time.time()) is None

    posted = bot.slack.post(chat, card)
    for _ in range(200):
        room.say("talk", send=False)

    assert bot.slack.find(chat, card, since=time.time()) == posted


@pytest.mark.parametrize(
    "body",
    [{"ok": False, "error": "missing_scope"}, {"ok": True}, {"ok": True, "messages": [], "has_more": True}],
)
def test_a_post_is_not_called_absent_unless_the_whole_chat_was_read(bot, chats, body):
    chats.fail("slack", "conversations.history", 200, body)

    with pytest.raises(Ambiguous):
        bot.slack.find(bot.chat, QUESTION, since=time.time())


def test_a_reminder_is_seen_in_the_channel_and_mentions_a_bot_by_its_user(bot, chats):
    ci = chats.add_user("ci", "slack", bot=True).removeprefix("slack:U")
    question = bot.ask()

    bot.slack.post(bot.chat, Card("Waiting.", (f"B{ci}", "B0UNKNOWN"), reply_to=question.id, broadcast=True))

    reminder = bot.ops.next_message()
    assert (reminder.thread, reminder.raw["subtype"]) == (question.id, "thread_broadcast")
    assert reminder.mentions == ["ci"]


@pytest.mark.parametrize("org_wide", [False, True])
def test_a_name_is_found_among_the_bots_own_channels(bot, chats, org_wide):
    chats.slack.org_wide = org_wide

    assert bot.resolve("#ops").id == bot.ops.id
    assert chats.calls("slack", "conversations.list") == []


def test_a_search_resumes_where_the_rate_limit_stopped_it(bot, chats):
    chats.remove_bot("slack:#ops")
    chats.fail("slack", "conversations.list", 429, skip=1)
    with pytest.raises(RateLimited) as stopped:
        bot.resolve("#ops")

    assert Bot(chats).slack.resume(Target("slack", "#ops"), stopped.value.progress).id == bot.ops.id
    first, refused, resumed = (call.params["cursor"] for call in chats.calls("slack", "conversations.list"))
    assert first != refused == resumed


def test_look_ups_are_rate_limited_when_limits_are_on(bot, chats):
    chats.rate_limits(platform="slack")

    with pytest.raises(RateLimited):
        [bot.slack.account(f"p{number}@example.com") for number in range(100)]
    assert len(chats.calls("slack")) > 50


@pytest.mark.parametrize("error", ["update_failed", "external_channel_migrating"])
def test_a_passing_error_can_be_retried(bot, chats, error):
    question = bot.ask()
    chats.fail("slack", "chat.update", 200, {"ok": False, "error": error})

    with pytest.raises(Transient):
        bot.slack.edit(bot.chat, question.id, QUESTION)
