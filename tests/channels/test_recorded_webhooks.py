"""Whatever Slack and Telegram send is acknowledged, and what answers nothing settles nothing."""

import json

import pytest


def slack_samples(chat, user):
    def event(**fields):
        message = {"type": "message", "channel": chat.id, "user": user, "ts": "1700000000.000200"}
        return {"type": "event_callback", "event": message | {"text": "yes"} | fields}

    container = {"type": "message", "channel_id": chat.id, "message_ts": "1700000000.000100"}
    return [
        {"type": "url_verification", "challenge": "abc"},
        {"type": "app_rate_limited", "minute_rate_limited": 1700000000},
        {"type": "view_submission", "user": {"id": user}, "view": {"state": {"values": {}}}},
        {
            "type": "block_actions",
            "user": {"id": user},
            "container": container,
            "actions": [{"action_id": "other", "action_ts": "1700000001.000100"}],
        },
        event(),
        event(type="app_mention"),
        event(channel="D0OTHER", channel_type="im"),
        event(thread_ts="1700000000.000100"),
        event(thread_ts="1700000000.000100", subtype="thread_broadcast"),
        event(subtype="file_share", files=[{"id": "F1"}]),
        event(subtype="bot_message", user=None, bot_id="B0OTHER"),
        event(bot_id="B0SANDBOX01"),
        event(subtype="message_changed", message={"text": "yes", "ts": "1700000000.000100"}),
        event(subtype="message_deleted", deleted_ts="1700000000.000100"),
    ]


def telegram_samples(chat, user):
    person, group = {"id": int(user), "is_bot": False, "first_name": "Ana"}, {"id": int(chat.id)}
    old = {"message_id": 5, "date": 1700000000, "from": person, "chat": group | {"type": "supergroup"}}
    root = old | {"message_id": 7, "forum_topic_created": {"name": "Deploys"}}
    topic = {"text": "yes", "message_thread_id": 7, "is_topic_message": True}
    messages = [
        {"text": "yes"},
        {"text": "yes", "chat": {"id": 4242, "type": "private"}},
        {"text": "/start@askwire_bot"},
        {"text": "yes", "message_thread_id": 4, "reply_to_message": old | {"message_id": 4}},
        topic | {"reply_to_message": root},
        topic | {"reply_to_message": old},
        {"text": "yes", "sender_chat": group, "forward_origin": {"type": "chat"}},
        {"sticker": {"emoji": "👍"}},
        {"voice": {"duration": 2}},
        {"photo": [], "caption": "yes"},
        {"migrate_to_chat_id": -1009},
    ]
    updates = [
        *({"message": old | fields} for fields in messages),
        {"edited_message": old | {"text": "yes"}},
        {"my_chat_member": {"chat": group, "from": person, "new_chat_member": {"status": "kicked"}}},
        {"callback_query": {"id": "1", "from": person, "message": old, "data": "yes"}},
        {"callback_query": {"id": "2", "from": person, "message": old | {"date": 0}, "data": "yes"}},
    ]
    return [{"update_id": number} | update for number, update in enumerate(updates)]


GROUPS = {"slack": "slack:#ops", "telegram": "telegram:-1002000"}


def check(scene, platform, payloads):
    box = scene.box
    group, direct = box.chat(GROUPS[platform]), box.chat(box.person("ana", platform))
    asks = [scene.ask(group, "Is staging green?", any_message=True), scene.ask(direct, "Which build?")]

    statuses = [box.deliver(platform, payload).status_code for payload in payloads]

    assert set(statuses) == {200}
    assert all(map(scene.is_open, asks))


@pytest.mark.parametrize("platform", GROUPS)
def test_each_kind_of_webhook_is_acknowledged_and_settles_nothing(scene, platform):
    samples = {"slack": slack_samples, "telegram": telegram_samples}[platform]
    ana = scene.box.person("ana", platform).partition(":")[2]

    check(scene, platform, samples(scene.box.chat(GROUPS[platform]), ana))


@pytest.mark.parametrize("platform", GROUPS)
def test_recorded_webhooks_are_acknowledged_and_settle_nothing(shared, scene, platform):
    files = sorted((shared / "webhooks" / platform).glob("*.json"))

    check(scene, platform, [json.loads(file.read_text()) for file in files])
