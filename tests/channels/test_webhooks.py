"""Only the platform can speak through the webhook, and nothing that it sends breaks it."""

import json
import re

import httpx

from tests.asks.platforms import PLATFORMS, on_platforms
from tests.asks.scene import hints, posts
from tests.support import eventually


def webhook_url(box, platform):
    return next(url for name, url in box.outputs.items() if name.lower() == f"{platform.name}webhookurl")


@on_platforms()
def test_only_a_signed_post_can_settle_an_ask(scene, platform):
    chat = scene.chat(platform)
    ask = scene.approval(chat, "Deploy?")
    press = ask.question.press("Approve", send=False)

    for signature in ("missing", "wrong", *["stale"] * platform.signs_time):
        assert scene.chats.deliver(platform.name, press.payload, signature=signature).status_code == 401
    with httpx.Client(trust_env=False, timeout=60) as scanner:
        fetched = scanner.get(webhook_url(scene.box, platform), params={"payload": json.dumps(press.payload)})
    assert fetched.status_code in (401, 403)
    for payload in (platform.unknown_event, {}, b"not json"):
        assert scene.box.deliver(platform.name, payload).status_code == 200
    assert scene.is_open(ask)
    assert hints(chat) == []

    press.send()
    assert scene.outcome(ask).approved


@on_platforms()
def test_a_chat_never_sees_the_id_or_a_task_token(scene, platform):
    chat = scene.chat(platform)
    ask = scene.approval(chat, "Deploy?", context={"build": "context-stays-private"})
    token = eventually(lambda: scene.stored(ask).token)
    scene.settle()

    sent = json.dumps([call.params for call in scene.box.calls(platform.name)])
    assert not re.search(f"{ask.id}|{re.escape(token)}|context-stays-private", sent)
    assert ask.question.links == []


def test_a_platform_that_is_not_connected_is_refused_both_ways(scene):
    """One test for all platforms, since making the functions forget a secret takes cold starts."""
    box, chats = scene.box, [scene.chat(platform) for platform in PLATFORMS]
    asks = [scene.approval(chat, "Deploy?") for chat in chats]
    for chat in chats:
        box.session.client("ssm").delete_parameter(Name=f"/askwire/askwire/secrets/{chat.platform}")
    box._emulator.retire_workers("askwire-webhook", "askwire-api")
    try:
        for chat, ask in zip(chats, asks, strict=True):
            assert ask.question.press("Approve").response.status_code == 401
            assert scene.is_open(ask)

            unrouted = scene.start(chat.target, "Anyone?")
            assert unrouted.status == "no_route"
            assert f"askwire connect {chat.platform}" in unrouted.detail
            assert posts(chat, "Anyone?") == []
    finally:
        scene.settle()
        box.reset()
