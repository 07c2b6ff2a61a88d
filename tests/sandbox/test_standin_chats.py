"""What all four stand-ins do alike."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from askwire.sandbox._chats import Chats, standin
from askwire.sandbox._chats.server import Response
from askwire.sandbox._chats.traffic import Buckets, Rate
from tests.sandbox.standin_rig import in_background, run

POSTS = {
    "slack": "chat.postMessage",
    "telegram": "sendMessage",
    "discord": "create_message",
    "whatsapp": "messages",
}
everywhere = pytest.mark.parametrize("platform", POSTS)

running = pytest.fixture(run, scope="module", name="running")


@pytest.fixture
def rig(running):
    return running.reset()


def accepted(response):
    return response.status_code == 200 and response.json().get("ok", True)


@everywhere
def test_each_post_is_seen_once_whichever_handle_looks(rig, platform):
    home = rig.chats.default_config()["home"][platform]
    rig.post(platform, "first")
    rig.post(platform, "second")

    assert rig.chats.chat(platform).next_message().text == "first"
    assert rig.chats.chat(f" {platform.upper()}:{home} ").next_message().text == "second"
    with pytest.raises(TimeoutError, match="nothing new"):
        rig.chats.chat(platform).next_message(timeout_s=0)


@everywhere
def test_a_person_names_their_private_chat(rig, platform):
    chat = rig.chats.chat(rig.chats.person("voter19", platform))

    assert (chat.direct, chat.owner) == (True, "voter19")
    assert chat.say("hi").message.author == "voter19"


@pytest.mark.parametrize("target", ["slack:#nope", "slack:zed@example.com", "telegram:5", "irc"])
def test_an_unknown_chat_is_an_error(rig, target):
    with pytest.raises(LookupError, match="The sandbox has no"):
        rig.chats.chat(target)


@everywhere
@pytest.mark.parametrize("after", [False, True])
def test_a_fault_strikes_once_before_or_after_the_effect(rig, platform, after):
    rig.chats.fail(platform, POSTS[platform], status=503, after=after, skip=1)

    statuses = [rig.post(platform, text).status_code for text in "abc"]

    assert statuses == [call.status for call in rig.chats.calls(platform)] == [200, 503, 200]
    assert "".join(message.text for message in rig.chats.chat(platform).messages) == (
        "abc" if after else "ac"
    )


def test_a_fault_can_drop_the_connection(rig):
    rig.chats.fail("slack", "chat.postMessage", status=None, after=True)

    with pytest.raises(httpx.RemoteProtocolError):
        rig.post("slack")

    assert rig.chats.chat("slack").next_message().text == "Ship it?"


def test_a_faults_status_body_and_headers_agree(rig):
    rig.chats.fail("telegram", "sendMessage", status=429, headers={"retry-after": "7"})
    rig.chats.fail("slack", "chat.postMessage", body={"ok": False, "error": "is_archived"})

    assert rig.post("telegram").json()["parameters"] == {"retry_after": 7}
    assert rig.post("slack").status_code == 200


@everywhere
def test_a_held_post_is_visible_before_its_response(rig, platform):
    with ThreadPoolExecutor(1) as pool:
        with rig.chats.hold(platform, POSTS[platform]):
            posting = pool.submit(rig.post, platform)
            assert rig.chats.chat(platform).next_message().text == "Ship it?"
            with pytest.raises(TimeoutError):
                posting.result(timeout=0.05)

        assert accepted(posting.result())


@everywhere
def test_rate_limits_apply_only_when_switched_on(rig, platform, monkeypatch):
    take = Buckets.take
    monkeypatch.setattr(Buckets, "take", lambda self, rates, now: take(self, rates, 0))
    assert all(accepted(rig.post(platform)) for _ in range(6))

    rig.chats.rate_limits(True)
    responses = [rig.post(platform) for _ in range(6)]

    assert accepted(responses[0])
    assert responses[-1].status_code == (400 if platform == "whatsapp" else 429)
    assert len(rig.chats.chat(platform).messages) == 6 + sum(map(accepted, responses))
    assert accepted(rig.post(platform, chat=rig.chats.add_chat(platform)))


def test_a_bucket_names_the_wait_after_which_a_call_passes():
    buckets, rates = Buckets(), (Rate("chat", burst=2, per_s=1),)

    assert [buckets.take(rates, now) for now in (0, 0, 0.25, 1, 1)] == [0, 0, 0.75, 0, 1]


@pytest.mark.parametrize(
    ("platform", "attempts"), [("slack", 3), ("telegram", 3), ("discord", 1), ("whatsapp", 3)]
)
def test_messages_are_redelivered_until_accepted(rig, platform, attempts):
    rig.respond = lambda request: Response(500 if len(rig.received) < 3 else 200)

    webhook = rig.chats.chat(platform).say("hi")

    assert webhook.attempts == len(rig.received) == attempts
    assert len({request.body for request in rig.received}) == 1


@pytest.mark.parametrize(
    ("platform", "attempts"), [("slack", 1), ("telegram", 4), ("discord", 1), ("whatsapp", 4)]
)
def test_redelivery_of_a_press_is_bounded(rig, platform, attempts):
    rig.post(platform, button="Yes")
    rig.respond = lambda request: Response(500)

    webhook = rig.chats.chat(platform).next_message().press("Yes")

    assert (webhook.attempts, webhook.response.status_code) == (attempts, 500)


@everywhere
def test_webhooks_can_be_reordered_and_doubled(rig, platform):
    chat = rig.chats.chat(platform)
    first, second = chat.say("one", send=False), chat.say("two")

    first.send()
    rig.chats.webhooks(platform)[0].redeliver()

    assert rig.payloads() == [second.payload, first.payload, second.payload]


@everywhere
def test_a_reset_forgets_everything_but_reuses_no_id(rig, platform):
    credentials, chat = rig.chats.credentials(platform), rig.chats.chat(platform)
    rig.post(platform)
    before = chat.next_message()
    rig.chats.fail(platform, POSTS[platform])
    rig.chats.remove_bot(platform)
    assert rig.chats.rotate(platform)["token"] != credentials["token"]

    rig.chats.reset()

    assert (rig.chats.credentials(platform), rig.chats.calls(platform), chat.messages) == (
        credentials,
        [],
        [],
    )
    assert accepted(rig.post(platform))
    assert chat.next_message().id != before.id


def test_a_watcher_wakes_on_a_change(rig):
    since = rig.chats.version
    assert rig.chats.wait_for_change(since, timeout_s=0) == since

    with in_background(rig.chats.wait_for_change, since, 60) as watching:
        message = rig.chats.chat("slack").say("hi").message

    assert watching.result() > since
    assert rig.chats.message(message.key) is message


def test_no_webhook_leaves_loopback(monkeypatch):
    sent = []
    monkeypatch.setattr(httpx.Client, "request", lambda *args, **kwargs: sent.append(args))
    with Chats() as chats:
        chats.connect("slack", "https://localhost.invalid/slack")

        with pytest.raises(ValueError, match="loopback only"):
            chats.chat("slack").say("hi")

    assert sent == []


@pytest.mark.slow
def test_fifty_callers_at_once_lose_nothing(rig):
    with ThreadPoolExecutor(50) as pool:
        responses = list(pool.map(lambda number: rig.post("slack", str(number)), range(200)))

    assert len({response.json()["ts"] for response in responses}) == 200
    assert sorted(int(message.text) for message in rig.chats.chat("slack").messages) == list(range(200))


@everywhere
@pytest.mark.parametrize("body", [b"{", b"[]", b'{"channel":[],"chat_id":{},"content":7,"text":7,"to":[1]}'])
def test_a_malformed_call_gets_the_platforms_error(rig, platform, body):
    good = rig.post(platform).request
    headers = {name: value for name, value in good.headers.items() if name != "content-length"}

    response = rig.http.post(good.url, content=body, headers=headers)

    assert response.status_code in (200, 400)
    assert not accepted(response)


def fields(value, path=""):
    """Every path to a value in a payload, with that value's type."""
    if isinstance(value, dict):
        return {field for name, item in value.items() for field in fields(item, f"{path}.{name}")}
    if isinstance(value, list):
        return {field for item in value for field in fields(item, path)}
    return {(path, type(value))}


@pytest.mark.parametrize(
    ("recording", "act", "absent"),
    [
        ("slack/thread_reply", lambda m: m.reply("2"), "event_context"),
        ("slack/block_actions_button", lambda m: m.press("Yes"), "thread_ts parent_user_id emoji"),
        ("telegram/private_text", lambda m: m.chat.say("4"), "language_code"),
        ("telegram/callback_query", lambda m: m.press("Yes"), "language_code"),
        ("telegram/voice", lambda m: m.chat.say_with("voice"), "language_code last_name is_premium"),
        (
            "discord/button_click_trimmed",
            lambda m: m.press("Yes"),
            "member_count member_ids_preview parent_id permissions id public_flags",
        ),
        ("whatsapp/text_reply", lambda m: m.reply("ok"), "parent_user_id"),
        ("whatsapp/button_reply", lambda m: m.press("Yes"), "parent_user_id"),
        ("whatsapp/sticker", lambda m: m.chat.say_with("sticker"), "parent_user_id"),
        ("whatsapp/voice", lambda m: m.chat.say_with("voice"), "parent_user_id"),
    ],
)
def test_webhooks_have_the_fields_of_recorded_ones(rig, shared, recording, act, absent):
    platform = recording.partition("/")[0]
    recorded = json.loads((shared / "webhooks" / f"{recording}.json").read_text(encoding="utf-8"))
    rig.post(platform, button="Yes")

    payload = act(rig.chats.chat(platform).next_message()).payload

    missing = {path for path, kind in fields(recorded) - fields(payload) if kind is not type(None)}
    assert {path.rpartition(".")[2] for path in missing} == set(absent.split())


@pytest.mark.parametrize(
    ("shown", "label"),
    [
        ("2. Europe", "Europe"),
        ("Europe, but…", "Europe, but slowly"),
        ("2. Europe, b…", "Europe, but slowly"),
    ],
)
def test_a_press_finds_a_label_that_was_numbered_or_cut(rig, shown, label):
    rig.post("telegram", button=shown)
    question = rig.chats.chat("telegram").next_message()

    assert question.press(label).payload["callback_query"]["data"] == "a"
    with pytest.raises(LookupError, match="never had a button"):
        question.press("Euro")


@pytest.mark.parametrize("platform", ["slack", "telegram", "whatsapp"])
def test_people_edit_and_delete_only_their_own_messages(rig, platform):
    rig.post(platform)
    chat = rig.chats.chat(platform)
    question, mine = chat.next_message(), chat.say("yes").message

    mine.edit("no")
    assert (mine.text, mine.edited) == ("no", True)
    mine.delete()
    assert chat.messages == [question]
    for message in (question, mine):
        with pytest.raises(ValueError, match="Nobody can edit"):
            message.edit("maybe")


def test_a_webhook_that_takes_too_long_is_recorded(rig, monkeypatch):
    chat = rig.chats.chat("telegram")
    monkeypatch.setattr(standin, "PLATFORM_TIMEOUT_S", 3600)
    chat.say("in time")
    monkeypatch.setattr(standin, "PLATFORM_TIMEOUT_S", 0)
    late = chat.say("too slow")

    assert [(each.platform, each.payload) for each in rig.chats.slow_webhooks()] == [
        ("telegram", late.payload)
    ]
