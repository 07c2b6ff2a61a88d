"""Everything that Telegram, WhatsApp and Discord can send is read as words, or is marked as not read."""

import inspect

import discord
import pytest
import pywa.types
import telegram

from askwire._channels import http
from askwire._channels.discord.interactions import COMPONENTS
from askwire._channels.errors import Transient
from askwire._channels.telegram.fields import FIELDS
from askwire._channels.telegram.words import READABLE_ENTITIES
from askwire._channels.whatsapp.words import TYPES
from tests.channels.test_payloads import PHONE, REF, Recorder, change, interaction, receive

BOT = {"id": 9, "is_bot": True, "first_name": "Askwire"}


def test_everything_in_each_sdk_is_classified():
    parameters = set(inspect.signature(telegram.Message).parameters) - {"api_kwargs", "from_user"}

    assert parameters - set(FIELDS) == set()
    assert set(telegram.MessageEntity.ALL_TYPES) - READABLE_ENTITIES == set()
    assert {type.value for type in pywa.types.MessageType} - set(TYPES) == set()
    assert {type.value for type in discord.ComponentType} - set(COMPONENTS) == set()


def from_telegram(kind="message", **fields):
    envelope = {"message_id": 5, "date": 1, "chat": {"id": -1, "type": "group"}, "from": {"id": 7}}
    recorder = Recorder()
    receive("telegram", {"update_id": 1, kind: envelope | fields}, recorder)
    [message] = (recorder.heard if kind == "message" else recorder.edits) or [None]
    return message


def styled(text, type, offset=0, length=None, **fields):
    entity = {"type": type, "offset": offset, "length": length or len(text), **fields}
    return {"text": text, "entities": [entity]}


def rich(*blocks):
    return {"rich_message": {"blocks": list(blocks)}}


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        (styled("yes", "bold"), "yes"),
        (styled("yes", "strikethrough"), "~yes~"),
        (styled("yes\nsure", "blockquote"), "> yes\n> sure"),
        (
            styled("🚀 it now", "text_link", 3, 2, url="https://a.example/1"),
            "🚀 it (https://a.example/1) now",
        ),
        (styled("a.example", "text_link", url="http://a.example/"), "a.example"),
        ({"text": "this one", "quote": {"text": "web-1", "is_manual": True}}, "this one\n> web-1"),
        ({"contact": {"first_name": "Ana", "phone_number": "+1555"}}, "Contact: Ana, +1555"),
        (
            {"venue": {"title": "Dock", "address": "Pier 4"}, "location": {"latitude": 1.5, "longitude": 0}},
            "Place: Dock, Pier 4\nLocation: 1.5, 0.0",
        ),
        (
            rich({"type": "heading", "text": "Notes"}, paragraph("a ", {"type": "bold", "text": "b"})),
            "Notes\na b",
        ),
        (
            rich(paragraph({"type": "url", "text": "it", "url": "https://a.example"})),
            "it (https://a.example)",
        ),
        (
            rich({"type": "table", "cells": [[{"text": "a"}, {}], [{"text": "c"}, {"text": "d"}]]}),
            "a | \nc | d",
        ),
        (
            rich(
                {"type": "list", "items": [{"label": "1.", "has_checkbox": True, "blocks": [paragraph("a")]}]}
            ),
            "1. [ ] a",
        ),
        (rich({"type": "blockquote", "blocks": [paragraph("yes")], "credit": "Ben"}), "> yes\n> Ben"),
        (rich({"type": "details", "summary": "Log", "blocks": [{"type": "pre", "text": "ok"}]}), "Log\nok"),
    ],
)
def test_words_from_telegram_arrive_whole(fields, text):
    message = from_telegram(**fields)

    assert (message.text, message.source, message.unreadable) == (text, "own", False)


@pytest.mark.parametrize(
    ("fields", "source", "unreadable"),
    [
        ({"photo": [{}], "caption": "yes"}, "own", True),
        ({"checklist": {}}, "own", True),
        ({"hologram": {}}, "own", True),
        ({"text": "yes", "hologram": {}}, "own", True),
        (styled("yes", "hologram"), "own", True),
        (rich(paragraph("yes"), {"type": "photo", "photo": []}), "own", True),
        (rich(paragraph({"type": "hologram", "text": "yes"})), "own", True),
        ({"text": "yes", "forward_origin": {"type": "user"}}, "forwarded", False),
        ({"text": "yes", "via_bot": BOT}, "app", False),
        ({"text": "yes", "is_from_offline": True}, "app", False),
    ],
)
def test_the_rest_from_telegram_is_marked(fields, source, unreadable):
    message = from_telegram(**fields)

    assert (message.source, message.unreadable) == (source, unreadable)


@pytest.mark.parametrize(
    ("fields", "mentioned", "text"),
    [
        (styled("@Askwire_bot, hi", "mention", length=12), True, "hi"),
        (styled("Askwire hi", "text_mention", length=7, user=BOT), True, "hi"),
        (styled("/ask@askwire_bot", "bot_command"), True, "/ask@askwire_bot"),
        (
            rich(paragraph({"type": "mention", "text": "@askwire_bot", "username": "askwire_bot"}, " hi")),
            True,
            "hi",
        ),
        (styled("@askwire_bot", "code"), False, "@askwire_bot"),
        (styled("@askwire_bot2", "mention"), False, "@askwire_bot2"),
        (styled("a.example/@askwire_bot", "url"), False, "a.example/@askwire_bot"),
    ],
)
def test_a_telegram_mention_is_read_from_the_entities(fields, mentioned, text):
    message = from_telegram(**fields)

    assert (message.mentions_bot, message.text) == (mentioned, text)


@pytest.mark.parametrize(
    ("fields", "may_continue", "may_be_continuation"),
    [
        ({"text": "short"}, False, True),
        ({"text": "🚀" * 1_025}, True, True),
        ({"photo": [{}], "media_group_id": "1"}, True, True),
        ({"photo": [{}]}, False, False),
        ({"text": "/start"}, False, False),
        ({"text": "short", "forward_origin": {}}, False, False),
    ],
)
def test_split_texts_and_albums_on_telegram(fields, may_continue, may_be_continuation):
    message = from_telegram(**fields)

    assert (message.may_continue, message.may_be_continuation) == (may_continue, may_be_continuation)


def test_a_callers_text_cannot_pass_for_the_footer_that_names_an_ask():
    footer = {"message_id": 1, "from": BOT} | styled(f"ref {REF}", "italic")

    refs = [
        from_telegram(text="yes", reply_to_message=each).ref for each in (footer, footer | {"entities": []})
    ]

    assert refs == [REF, None]


def test_telegram_edits_are_reported_and_service_messages_are_not():
    edited = from_telegram("edited_message", text="no", edit_date=2)

    assert (edited.id, edited.text) == ("5", "no")
    assert from_telegram(new_chat_members=[BOT], new_chat_participant=BOT) is None


def from_whatsapp(type, content, **fields):
    message = {"from": PHONE, "id": "wamid.m", "timestamp": "1", "type": type, type: content, **fields}
    recorder = Recorder()
    receive("whatsapp", change(messages=[message]), recorder)
    return recorder


CONTACT = {
    "name": {"formatted_name": "Ana"},
    "phones": [{"phone": "+1555", "type": "CELL"}],
    "org": {"title": "CTO"},
}


@pytest.mark.parametrize(
    ("type", "content", "fields", "expected"),
    [
        ("text", {"body": "yes"}, {}, ("yes", "own", False)),
        ("text", {"body": "yes"}, {"context": {"forwarded": True}}, ("yes", "forwarded", False)),
        ("text", {"body": "yes"}, {"context": {"frequently_forwarded": True}}, ("yes", "forwarded", False)),
        ("text", {"body": "yes"}, {"referral": {"source_type": "ad"}}, ("yes", "app", False)),
        ("text", {"body": "this"}, {"context": {"referred_product": {"id": "1"}}}, ("this", "own", True)),
        ("contacts", [CONTACT], {}, ("Contact: Ana, +1555, CTO", "own", False)),
        ("location", {"latitude": 0, "longitude": 2.5}, {}, ("Location: 0, 2.5", "own", False)),
        ("image", {"caption": "yes"}, {}, ("yes", "own", True)),
        ("interactive", {"nfm_reply": {"body": "Sent"}}, {}, ("", "own", True)),
        ("order", {"text": "yes"}, {}, ("", "own", True)),
        ("hologram", {}, {}, ("", "own", True)),
    ],
)
def test_each_kind_of_content_from_whatsapp(type, content, fields, expected):
    [message] = from_whatsapp(type, content, **fields).heard

    assert (message.text, message.source, message.unreadable) == expected


@pytest.mark.parametrize(
    ("type", "fields", "text"),
    [("edit", {"message": {"type": "text", "text": {"body": "no"}}}, "no"), ("revoke", {}, "")],
)
def test_a_whatsapp_edit_or_deletion_names_the_original_message(type, fields, text):
    recorder = from_whatsapp(type, {"original_message_id": "wamid.first", **fields})

    assert [(message.id, message.text) for message in recorder.edits] == [("wamid.first", text)]
    assert recorder.heard == []


def test_a_whatsapp_batch_is_decided_before_any_hint_is_sent(monkeypatch):
    recorder, decided_at_each_call = Recorder("Not now."), []

    def call(*_, **__):
        decided_at_each_call.append(len(recorder.heard))
        raise Transient("WhatsApp could not be reached.")

    monkeypatch.setattr(http, "call", call)
    batch = [{"from": PHONE, "id": f"wamid.{n}", "timestamp": "1", "type": "sticker"} for n in range(3)]

    assert receive("whatsapp", change(messages=batch), recorder).status == 200
    assert decided_at_each_call == [3, 3, 3]


def test_whatsapp_reports_the_arrival_of_any_part():
    def status(kind, last):
        tag = f"aw1:{REF}:{last}00:{PHONE}"
        return {"id": f"{kind}-{last}", "status": kind, "timestamp": "1", "biz_opaque_callback_data": tag}

    recorder = Recorder()

    statuses = [status(kind, last) for kind in ("sent", "delivered", "read") for last in "01"]
    receive("whatsapp", change(statuses=statuses), recorder)

    assert recorder.arrived == ["delivered-0", "delivered-1", "read-0", "read-1"]


@pytest.mark.parametrize(
    ("other", "text", "unreadable"),
    [
        ({"type": 10}, "hi", False),
        ({"type": 18, "component": {"type": 4, "value": "there"}}, "hi\nthere", False),
        ({"type": 18, "component": {"type": 19, "values": ["1"]}}, "hi", True),
        ({"type": 18, "component": {"type": 99, "value": "there"}}, "hi", True),
    ],
)
def test_every_input_of_a_discord_form_is_read_or_marked(other, text, unreadable):
    components = [{"type": 18, "component": {"type": 4, "value": "hi"}}, other]
    recorder = Recorder()

    receive(
        "discord", interaction(5, {"custom_id": f"aw1:{REF}:0:reply", "components": components}), recorder
    )

    [message] = recorder.heard
    assert (message.text, message.unreadable, message.awaits_response) == (text, unreadable, True)
