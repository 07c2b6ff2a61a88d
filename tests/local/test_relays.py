"""The relays, between the stand-ins and an inbox that takes the place of the webhook function."""

import json
import time
from types import SimpleNamespace

import pytest

from askwire._channels.base import WebhookRequest
from askwire._channels.slack.events import is_signed, read_body
from askwire._channels.telegram.api import Api, TelegramRejected
from askwire._operator.errors import SetupError
from askwire.sandbox._chats.server import Response
from askwire.sandbox._local import relay as any_relay
from askwire.sandbox._local import slack
from askwire.sandbox._local.telegram import TelegramRelay
from tests.sandbox.standin_rig import run
from tests.support import WAIT_S, eventually

running = pytest.fixture(run, scope="module", name="running")


@pytest.fixture
def rig(running, monkeypatch):
    monkeypatch.setattr(any_relay, "FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(slack, "PING_INTERVAL_S", 0.5)
    running.reset().chats.telegram.webhook_url = None
    return running


@pytest.fixture
def make(rig):
    """Makes relays that reach only the stand-ins, and closes them afterwards."""
    made = []

    def relay(kind, platform, *more_tokens, force=False):
        given = rig.chats.credentials(platform)
        made.append(kind(given["token"], *more_tokens, api_url=given["api_url"], force=force))
        return made[-1]

    yield SimpleNamespace(
        telegram=lambda **options: relay(TelegramRelay, "telegram", **options),
        slack=lambda token=rig.chats.slack.app_token, **options: relay(
            slack.SlackRelay, "slack", token, **options
        ),
    )
    for each in made:
        each.stop()
    if sockets := rig.chats.slack.socket_mode:
        sockets.cut()
    for each in made:
        each.close()
    # A new poll ends the one that a stopped relay has left waiting.
    rig.chats.telegram.webhook_url, rig.chats.telegram.faults = None, []
    bot_api(rig).call("getUpdates")


def bot_api(rig):
    given = rig.chats.credentials("telegram")
    return Api(given["token"], given["api_url"])


def texts(rig):
    return [payload["message"]["text"] for payload in rig.payloads()]


def test_a_telegram_update_is_acknowledged_only_once_the_stack_has_taken_it(rig, make):
    relay, chat = make.telegram(), rig.chats.chat("telegram")
    rig.respond = lambda request: Response(503)
    chat.say("first")
    chat.say("second")

    relay.start(rig.inbox.url)

    eventually(lambda: len(rig.received) > 2)
    assert (set(texts(rig)), len(rig.chats.telegram.pending)) == ({"first"}, 2)
    assert "HTTP 503" in relay.problem
    rig.respond = lambda request: Response(200)
    eventually(lambda: not rig.chats.telegram.pending)
    assert texts(rig)[-2:] == ["first", "second"]
    assert rig.received[-1].headers["x-telegram-bot-api-secret-token"] == relay.credentials.webhook_secret


@pytest.mark.parametrize("status", [None, 502, 429])
def test_telegram_is_polled_again_after_an_outage(rig, make, status):
    relay = make.telegram()
    body = {"ok": False, "parameters": {"retry_after": 0.01}}
    rig.chats.fail("telegram", "getUpdates", status, body, times=None)
    relay.start(rig.inbox.url)
    eventually(lambda: relay.problem)
    rig.chats.chat("telegram").say("meanwhile")

    rig.chats.telegram.faults.clear()

    eventually(lambda: not rig.chats.telegram.pending)
    assert (texts(rig), relay.problem, relay.failure) == (["meanwhile"], None, None)


def test_a_telegram_webhook_is_taken_over_only_by_force(rig, make):
    rig.chats.telegram.webhook_url = theirs = "https://bot.invalid/secret-path"

    with pytest.raises(SetupError, match=r"webhook at bot\.invalid, .*--force"):
        make.telegram().refuse_if_taken()
    (unforced := make.telegram()).start(rig.inbox.url)

    assert "has a webhook" in str(eventually(lambda: unforced.failure))
    assert rig.chats.telegram.webhook_url == theirs
    make.telegram(force=True).start(rig.inbox.url)
    assert rig.chats.telegram.webhook_url is None


def test_a_running_relay_is_found_by_the_next_and_carries_on(rig, make):
    (first := make.telegram()).start(rig.inbox.url)
    eventually(lambda: rig.chats.telegram.polls)

    with pytest.raises(SetupError, match="Another program seems to poll"):
        make.telegram().refuse_if_taken()

    rig.chats.chat("telegram").say("still here")
    assert eventually(lambda: texts(rig)) == ["still here"]
    assert first.failure is None


def test_a_relay_gives_way_to_a_program_that_keeps_polling(rig, make):
    (relay := make.telegram()).start(rig.inbox.url)

    def poll_too():
        try:
            bot_api(rig).call("getUpdates")
        except TelegramRejected:
            return None
        return relay.failure

    assert "keeps polling" in str(eventually(poll_too))


@pytest.mark.slow
def test_slack_gets_its_acknowledgement_with_the_response_once_the_stack_has_taken_it(rig, make):
    rig.chats.slack.use_socket_mode()
    (relay := make.slack()).start(rig.inbox.url)
    errors = {"response_action": "errors", "errors": {"amount": "Give a number, such as 80 €."}}
    responses = [Response(503), Response(503), Response(200, errors), Response(200, "not for an event")]
    rig.respond = lambda request: responses.pop(0)
    submission = {"type": "view_submission", "view": {"id": "V1", "title": "a&b=c"}}

    acknowledged = rig.chats.deliver("slack", submission)
    event = rig.chats.chat("slack").say("Grüße")

    assert acknowledged.json() == errors
    assert (event.attempts, event.response.content) == (1, b"")
    assert [read_body(request.body) for request in rig.received] == [*[submission] * 3, event.payload]
    for request in rig.received:
        webhook = WebhookRequest(method="POST", headers=request.headers, query={}, body=request.body)
        assert is_signed(webhook, relay.credentials.signing_secret, time.time())


@pytest.mark.slow
def test_slack_gets_no_acknowledgement_for_what_the_stack_never_took(rig, make, monkeypatch):
    monkeypatch.setattr(slack, "_PATIENCE_S", 0.05)
    sockets = rig.chats.slack.use_socket_mode()
    sockets.ack_timeout_s = 0.2
    make.slack().start(rig.inbox.url)
    rig.respond = lambda request: Response(503)

    event = rig.chats.chat("slack").say("anyone?")

    eventually(lambda: rig.received)
    assert (event.response, event.attempts, sockets.acks) == (None, 4, {})


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["cut", "refresh"])
def test_slack_is_connected_again(rig, make, fault):
    sockets = rig.chats.slack.use_socket_mode()
    (relay := make.slack()).start(rig.inbox.url)
    (old,) = sockets.links

    getattr(sockets, fault)()

    eventually(lambda: sockets.links and old not in sockets.links, timeout_s=WAIT_S)
    assert rig.chats.chat("slack").say("back").response.is_success
    assert json.loads(rig.received[-1].body)["event"]["text"] == "back"
    assert relay.failure is None


@pytest.mark.slow
def test_a_slack_app_is_refused_if_its_events_go_elsewhere(rig, make):
    with pytest.raises(SetupError, match="Socket Mode off, so its events go to a webhook"):
        make.slack(force=True)
    rig.chats.slack.use_socket_mode()
    with pytest.raises(SetupError, match="refused the App-Level Token"):
        make.slack("xapp-1-not-this-one")
    make.slack().start(rig.inbox.url)

    with pytest.raises(SetupError, match=r"Another program is connected.*--force"):
        make.slack().start(rig.inbox.url)
    make.slack(force=True).start(rig.inbox.url)
