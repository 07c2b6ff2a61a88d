"""What only Slack does."""

import pytest

from askwire import RequestError
from tests.asks.platforms import PLATFORMS
from tests.asks.scene import hints, posts
from tests.support import eventually

SLACK = next(platform for platform in PLATFORMS if platform.name == "slack")


def test_a_mention_that_arrives_as_two_events_is_heard_once(scene):
    chat = scene.group(SLACK)
    ask = scene.ask(chat, "Which region?", choices=["eu", "us"])

    assert ask.question.reply("@askwire mars", user="ben").followed_by.response.status_code == 200
    ask.question.reply("@askwire eu", user="ben")

    assert scene.outcome(ask).text == "eu"
    [hint] = posts(chat, "didn't count")
    assert (hint.private_to, hint.thread, len(hints(chat))) == ("ben", ask.question.id, 1)


def test_an_ask_to_a_user_id_is_answered_and_closed_in_the_direct_channel(scene):
    chat = scene.direct(SLACK)
    ask = scene.ask(chat, "Which quarter?", target=scene.box.person(chat.owner, "slack"))

    chat.say("Q3")

    assert scene.outcome(ask).text == "Q3"
    scene.closed(SLACK, ask.question, "Q3")
    assert scene.box.calls("slack", "chat.update")[-1].params["channel"] == chat.id
    assert chat.id.startswith("D")


def test_an_e_mail_address_names_a_responder_but_a_user_group_does_not(scene):
    chat = scene.group(SLACK)
    ask = scene.approval(chat, "Deploy?", responders=["slack:Ben@example.com"], notify=["slack:S0ONCALL"])

    ask.question.press("Approve", user="ana")
    ask.question.press("Reject", user="ben")

    assert (scene.outcome(ask).approved, ask.question.mentions) == (False, ["@S0ONCALL"])
    for field, person in (("exclude", "slack:S0ONCALL"), ("exclude", "slack:bem@example.com")):
        with pytest.raises(RequestError, match=field):
            scene.start(chat.target, "Deploy?", approval=True, **{field: [person]})


def test_broadcasts_and_files_answer_but_edits_and_deletions_do_not(scene):
    chat = scene.group(SLACK)
    for subtype in ("thread_broadcast", "file_share"):
        ask = scene.ask(chat, "Is staging green?")
        payload = ask.question.reply("Yes", send=False).payload
        event = payload["event"]

        for other in (
            event | {"subtype": "message_changed", "message": event},
            event | {"subtype": "message_deleted", "deleted_ts": event["ts"]},
            event | {"subtype": "channel_join"},
            event | {"type": "app_mention", "edited": {"user": event["user"], "ts": event["ts"]}},
            event | {"user": "USLACKBOT"},
        ):
            scene.box.deliver("slack", payload | {"event": other})
        assert scene.is_open(ask)
        scene.box.deliver("slack", payload | {"event": event | {"subtype": subtype}})

        assert scene.outcome(ask).text == "Yes"


def test_a_thread_under_the_bots_own_message_can_be_asked(scene):
    chat = scene.group(SLACK)
    root = scene.client.send(chat.target, "Deploying build 42.").id
    thread = chat.in_thread(root)
    aside = thread.say("Watching").message

    # The post is still in flight when the answer comes, and the target names a reply instead of the root.
    with scene.chats.hold("slack", "chat.postMessage", times=1):
        ask = scene.ask(thread, "Any errors?", target=f"{chat.target}:{aside.id}")
        thread.say("None")

    assert scene.outcome(ask).text == "None"


def test_talk_under_another_post_is_acknowledged_while_a_question_is_unconfirmed(scene):
    chat = scene.group(SLACK)
    thread = chat.in_thread(scene.client.send(chat.target, "Deployed.").id)
    scene.box.fail("slack", "chat.postMessage", None, after=True)
    ask = scene.ask(chat, "Any errors?")
    eventually(lambda: scene.stored(ask).deliveries[0].state == "unconfirmed")

    talk = [thread.say(str(number) * 40_000) for number in range(5)]

    assert {webhook.response.status_code for webhook in talk} == {200}
    assert scene.is_open(ask)


def test_talk_under_a_finished_question_is_told_so_once_and_can_answer_a_follow_up(scene):
    chat = scene.group(SLACK)
    ask = scene.approval(chat, "Deploy?")
    unclear = ask.question.reply("Maybe", user="cy")
    ask.question.press("Approve")

    unclear.redeliver()
    for words in ("Thanks", "Looks good"):
        ask.question.reply(words, user="ben")
    follow_up = scene.ask(chat.in_thread(ask.question.id), "Any errors?")
    ask.question.reply("None", user="ben")

    assert scene.outcome(follow_up).text == "None"
    assert [hint.partition(":")[0] for hint in hints(chat)] == ["That didn't count", "Too late"]


@pytest.mark.parametrize(
    ("error", "reason", "advice"),
    [
        ("not_in_channel", "rejected", "Invite the bot"),
        ("is_archived", "rejected", "Unarchive"),
        ("token_revoked", "rejected", "askwire connect slack"),
        ("ratelimited", "rate_limited", "wait"),
        ("internal_error", "unconfirmed", "may have been posted"),
    ],
)
def test_an_error_under_http_200_is_never_taken_for_success(scene, error, reason, advice):
    scene.box.fail("slack", "chat.postMessage", 200, {"ok": False, "error": error})

    receipt = scene.client.send("slack:#ops", "Deployed.")

    assert (receipt.status, receipt.reason) == ("undelivered", reason)
    assert advice in receipt.detail


def test_a_person_whose_address_is_hidden_is_denied_by_a_rule_on_addresses(scene):
    chat = scene.direct(SLACK)
    careful = scene.box.client(policy={"deny": ["slack:*@contractor.example"]})
    scene.chats.slack.revoke_scopes("users:read.email")
    try:
        assert careful.send(chat.target, "Hello.").reason == "policy"
    finally:
        scene.chats.slack.scopes.append("users:read.email")

    assert careful.send(scene.direct(SLACK).target, "Hello.").status == "sent"


def test_slack_can_verify_the_url(scene):
    assert scene.chats.verify("slack")


def test_a_question_waits_out_a_workspaces_move_into_an_organisation(scene):
    chat = scene.group(SLACK)
    scene.box.fail("slack", "chat.postMessage", 200, {"ok": False, "error": "team_added_to_org"})

    ask = scene.ask(chat, "Deploy?")

    assert scene.is_open(ask)
    assert scene.box.calls("slack", "chat.postMessage")[-2].response["error"] == "team_added_to_org"


@pytest.fixture
def grid(scene):
    """The workspace is part of an Enterprise Grid organisation, and shares its channels with an outsider."""
    slack = scene.chats.slack
    slack.enterprise_id, slack.outsiders = "E0GRID", {"visitor"}
    yield
    slack.enterprise_id, slack.outsiders = None, set()


@pytest.mark.usefixtures("grid")
def test_an_outsider_approves_only_when_named(scene):
    open_to_all = scene.approval(scene.group(SLACK), "Deploy?")
    named = scene.approval(scene.group(SLACK), "Deploy?", responders=[scene.box.person("visitor", "slack")])

    for ask in (open_to_all, named):
        ask.question.press("Approve", user="visitor")

    assert scene.is_open(open_to_all)
    assert scene.outcome(named).approved


@pytest.mark.usefixtures("grid")
def test_a_person_is_excluded_by_their_organisation_wide_id(scene):
    wide_id = scene.box.person("author", "slack").replace(":U", ":W")
    ask = scene.approval(scene.group(SLACK), "Deploy?", exclude=[wide_id])

    ask.question.press("Approve", user="author")

    assert scene.is_open(ask)


def test_neither_an_app_nor_a_forward_approves_for_a_named_person(scene):
    chat = scene.group(SLACK)
    ask = scene.approval(chat, "Deploy?", responders=[scene.box.person("ben", "slack")])
    thread = chat.in_thread(ask.question.id)

    scene.chats.slack.relay(thread, "yes", "ben")
    thread.forward("yes", user="ben")

    assert scene.is_open(ask)
    assert {message.private_to for message in chat.messages} == {None, "ben"}


def test_a_search_for_a_name_goes_on_from_where_a_rate_limit_stopped_it(scene):
    before = len(scene.box.calls("slack", "conversations.list"))
    scene.box.fail("slack", "conversations.list", 429, skip=1)

    outcome = scene.client.ask("slack:#far-away", "Anyone?", 60)

    first, refused, resumed, *_ = scene.box.calls("slack", "conversations.list")[before:]
    assert first.params["cursor"] != refused.params["cursor"] == resumed.params["cursor"]
    assert outcome.status == "no_route"
