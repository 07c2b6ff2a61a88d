"""What each kind of webhook is read as: our own samples, and recorded ones where they are at hand."""

import json

import pytest

from askwire._channels.base import Handled, WebhookRequest
from askwire._channels.registry import connect
from askwire._rules.chats.chat import Failure

REF = "0123456789abcdef0123"
PHONE, SCOPED = "15550100002", "US.13491208655302741918"
NOTHING = None


class Recorder:
    def __init__(self, hint=None):
        self.heard, self.edits, self.arrived, self.failed_messages = [], [], [], []
        self._hint = hint

    def on_message(self, answer):
        self.heard.append(answer)
        return Handled(hint=self._hint)

    def on_edit(self, message):
        self.edits.append(message)
        return Handled()

    def on_arrival(self, ref, chat, message):
        self.arrived.append(message)

    def on_delivery(self, ref, chat, post):
        self.heard.append(post)

    def on_failure(self, ref, chat, message, failure):
        if ref:
            self.heard.append(failure)
        else:
            self.failed_messages.append((chat.id, message))


def receive(platform, payload, recorder):
    number = payload["entry"][0]["changes"][0]["value"]["metadata"] if "entry" in payload else {}
    secrets = dict.fromkeys(
        ("public_key", "application_id", "app_secret", "verify_token", "webhook_secret"), "x"
    )
    secrets |= {"token": "9:x", "username": "askwire_bot"}
    channel = connect(platform, json.dumps(secrets | number | {"api_url": "http://127.0.0.1:9"}))
    return channel.receive(WebhookRequest("POST", {}, {}, json.dumps(payload).encode()), recorder)


def read(platform, payload):
    """The text, the quoted message and whether it is a press, of the one answer in a payload."""
    recorder = Recorder()
    assert receive(platform, payload, recorder).status == 200
    [said] = recorder.heard or [NOTHING]
    return said and (said.text, said.quoted, said.pressed)


def change(**value):
    value["metadata"] = {"phone_number_id": "1"}
    return {"entry": [{"changes": [{"field": "messages", "value": value}]}]}


def interaction(type, data, **fields):
    member = {"user": {"id": "7", "username": "ana"}}
    return {"type": type, "id": "1", "channel_id": "2", "member": member, "data": data, **fields}


QUOTE = {"context": {"id": "wamid.q"}}
TAP = {"id": f"aw1:{REF}:1", "title": "No"}


@pytest.mark.parametrize(
    ("type", "fields", "expected"),
    [
        ("text", {"text": {"body": "hi"}}, ("hi", None, False)),
        ("text", {"text": {"body": "hi"}, **QUOTE}, ("hi", "wamid.q", False)),
        ("text", {"text": {"body": "hi"}, "context": {"forwarded": True}}, ("hi", None, False)),
        ("text", {"text": {"body": "\ud83d"}}, ("\ufffd", None, False)),
        ("text", {"text": {"body": "hi"}, "group_id": "g"}, NOTHING),
        ("image", {"image": {"id": "1", "caption": "this"}}, ("this", None, False)),
        ("audio", {"audio": {"voice": True}}, ("", None, False)),
        ("sticker", {"sticker": {"id": "1"}}, ("", None, False)),
        ("unsupported", {"errors": [{"code": 131051}]}, ("", None, False)),
        ("interactive", QUOTE, ("", "wamid.q", False)),
        ("interactive", {"interactive": {"button_reply": TAP}, **QUOTE}, ("", "wamid.q", True)),
        ("interactive", {"interactive": {"list_reply": TAP}, **QUOTE}, ("", "wamid.q", True)),
        ("button", {"button": {"payload": "p", "text": "Yes"}, **QUOTE}, ("Yes", "wamid.q", False)),
        ("button", {"button": {"payload": "p", "text": "Yes"}}, ("Yes", None, True)),
        ("reaction", {"reaction": {"message_id": "wamid.q", "emoji": "👍"}}, NOTHING),
        (
            "edit",
            {"edit": {"original_message_id": "wamid.q", "message": {"type": "text", "text": {"body": "hi"}}}},
            NOTHING,
        ),
        ("revoke", {"revoke": {"original_message_id": "wamid.q"}}, NOTHING),
    ],
)
def test_each_kind_of_whatsapp_message(type, fields, expected):
    message = {"from": PHONE, "id": "wamid.m", "timestamp": "1800000000", "type": type, **fields}
    assert read("whatsapp", change(messages=[message])) == expected


def test_a_whatsapp_status_names_its_ask_by_tag_and_a_failure_by_message_too():
    def status(kind, tag, **fields):
        ids = {"id": "wamid.m", "recipient_user_id": SCOPED, "biz_opaque_callback_data": tag}
        return {"status": kind, "timestamp": "1800000000", **ids, **fields}

    last, earlier_part, recorder = f"aw1:{REF}:100:{PHONE}", f"aw1:{REF}:000:{PHONE}", Recorder()
    statuses = [
        *(status("sent", tag) for tag in (last, earlier_part, "someone else's")),
        status("failed", earlier_part, errors=[{"code": 130472, "title": "In an experiment"}]),
        status("failed", ""),
    ]

    receive("whatsapp", change(statuses=statuses), recorder)

    sent, failed = recorder.heard
    assert (sent.message, sent.also, sent.order) == ("wamid.m", (SCOPED,), 1_800_000_000)
    assert failed == Failure(reason="rejected", detail="WhatsApp refused: In an experiment (130472).")
    assert recorder.failed_messages == [(SCOPED, "wamid.m")]


@pytest.mark.parametrize("wrapper", [{"component": {"value": "hi"}}, {"components": [{"value": "hi"}]}])
def test_a_discord_form_in_either_layout(wrapper):
    data = {"custom_id": f"aw1:{REF}:0:reply", "components": [wrapper]}
    assert read("discord", interaction(5, data, message={"id": "3"})) == ("hi", "3", True)


def test_a_discord_command_is_echoed_unless_it_gets_a_hint():
    command, recorder = (
        interaction(2, {"name": "ask", "options": [{"name": "text", "value": "*hi*"}]}),
        Recorder(),
    )

    echo, hint = (
        json.loads(receive("discord", command, e).body)["data"] for e in (recorder, Recorder("Not now."))
    )

    assert [(said.text, said.command, said.mentions_bot) for said in recorder.heard] == [("*hi*", True, True)]
    assert (echo["content"], echo["flags"] & 64) == ("ana: \\*hi\\*", 0)
    assert (hint["content"], hint["flags"] & 64) == ("Not now.", 64)


def test_somebody_elses_discord_button_gets_a_private_hint(scene):
    response = scene.box.deliver("discord", interaction(3, {"custom_id": "hi:reply"}, message={"id": "3"}))
    assert response.json()["data"]["content"] == "This button belongs to no open question."


RECORDED = {
    "discord/button_click_in_dm": ("", "MSG_DM_123", True),
    "discord/button_click_in_thread": ("", "1457536567810854934", True),
    "discord/button_click_trimmed": ("", "1473118771026727144", True),
    "whatsapp/button_reply": ("", "wamid.xyzxyz", True),
    "whatsapp/interactive_without_body": ("", "wamid.gvwegfretge==", False),
    "whatsapp/list_reply": ("", "wamid.xyzxyz", True),
    "whatsapp/reaction": NOTHING,
    "whatsapp/status_delivered": NOTHING,
    "whatsapp/status_failed": NOTHING,
    "whatsapp/status_sent_with_callback_data": NOTHING,
    "whatsapp/sticker": ("", None, False),
    "whatsapp/template_quick_reply": ("title", "wamid.xyzxyz==", False),
    "whatsapp/template_quick_reply_no_context": ("title", None, True),
    "whatsapp/text_forwarded": ("forwarded text", None, False),
    "whatsapp/text_plain": ("What is Vercel?", None, False),
    "whatsapp/text_reply": ("replied text", "wamid.xyzxyz==", False),
    "whatsapp/unsupported": ("", None, False),
    "whatsapp/user_edit": NOTHING,
    "whatsapp/voice": ("", None, False),
}


def test_every_recorded_payload_is_read_rightly_and_settles_nothing(shared, scene):
    ask = scene.ask(scene.box.chat("whatsapp"), "Is staging green?")
    scene.chats.flush()
    files = [file for name in ("discord", "whatsapp") for file in (shared / "webhooks" / name).glob("*.json")]
    assert len(files) == len(RECORDED)

    for file in files:
        platform, payload = file.parent.name, json.loads(file.read_text())
        assert read(platform, payload) == RECORDED[f"{platform}/{file.stem}"], file.name

        if platform == "whatsapp":
            metadata = payload["entry"][0]["changes"][0]["value"]["metadata"]
            metadata["phone_number_id"] = scene.chats.credentials(platform)["phone_number_id"]
        response = scene.box.deliver(platform, payload)
        assert response.status_code == 200
        if platform == "discord":
            assert (response.json()["type"], response.json()["data"]["flags"] & 64) == (4, 64)

    assert scene.is_open(ask)


@pytest.mark.parametrize("hidden", [{}, dict.fromkeys(("from", "wa_id", "recipient_id"), "")])
def test_a_hidden_phone_number_is_left_out_or_empty(hidden):
    common = {"id": "wamid.1", "timestamp": "1", **hidden}
    contact = {"user_id": SCOPED, "profile": {"name": "Ana"}, **hidden}
    message = common | {"from_user_id": SCOPED, "type": "text", "text": {"body": "Yes"}}
    tag = f"aw1:{REF}:100:{SCOPED}"
    status = common | {"recipient_user_id": SCOPED, "status": "sent", "biz_opaque_callback_data": tag}
    recorder = Recorder()

    receive("whatsapp", change(contacts=[contact], messages=[message], statuses=[status]), recorder)

    sent, said = recorder.heard
    assert (sent.also, said.chat.id, said.sender.name, said.text) == ((SCOPED,), SCOPED, "Ana", "Yes")
