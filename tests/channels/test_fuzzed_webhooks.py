"""The webhook function, in this process, with real channels and an AWS that only counts its calls."""

import base64
import json
import time
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwire._rules import limits
from askwire._rules.asks import cards
from askwire._rules.chats import targets
from askwire._service.entry import webhook as webhooks
from askwire._service.entry.wiring import Services
from askwire._store.secrets import RECHECK_AFTER_S
from askwire.sandbox._chats import Chats
from tests.asks.platforms import on_platforms
from tests.asks.records import posted
from tests.fuzzing import damaged, odd_values, seeded

pytestmark = pytest.mark.slow


class EmptyAws:
    """Has the stand-ins' credentials, and a table in which nothing is found."""

    def __init__(self, chats):
        self._chats = chats
        self.calls = Counter()

    def get_parameter(self, *, Name, **_):
        self.calls["get_parameter"] += 1
        return {"Parameter": {"Value": json.dumps(self._chats.credentials(Name.rpartition("/")[2]))}}

    def __getattr__(self, operation):
        def call(**request):
            self.calls[operation] += 1
            # What DynamoDB would refuse.
            json.dumps(request, ensure_ascii=False).encode()
            assert len((request.get("Key") or request["Item"])["pk"]["S"].encode()) <= 2_048
            return {}

        return call


@pytest.fixture(scope="module")
def standins():
    with Chats() as chats:
        yield chats


@pytest.fixture
def function(standins, platform):
    aws, standin = EmptyAws(standins), getattr(standins, platform.name)
    services = Services(
        stack="test", machine_arn="", bus="", bucket="", timeout_cap_s=3600, aws=lambda _: aws
    )

    def call(body, headers=None, method="POST"):
        """The HTTP status. The body is signed unless `headers` are given."""
        headers = standin.sign(body, standin.secrets, int(time.time())) if headers is None else headers
        event = {
            "rawPath": f"/{platform.name}",
            "requestContext": {"http": {"method": method}},
            "headers": headers,
            "body": base64.b64encode(body).decode(),
            "isBase64Encoded": True,
        }
        return webhooks.call(services, event)["statusCode"]

    return SimpleNamespace(
        call=call, aws=aws, standin=standin, channel=lambda: services.channels.get(platform.name)
    )


def genuine_payloads(standins, platform, channel):
    """What the platform sends when people answer a question that the real channel has posted."""
    chat = standins.chat(standins.add_chat(platform.name, direct=True))
    resolved = channel.resolve(targets.parse(chat.target))
    channel.post(resolved, cards.question(posted(chat=resolved, choices=["Yes"]), 0))
    question = chat.next_message()
    sent = [question.press("Yes", send=False), chat.say("Yes 👍", send=False)]
    if platform.typing:
        sent += [question.reply("@askwire Yes", send=False), question.reply_with("voice", send=False)]
    payloads = [webhook.payload for webhook in sent]
    if platform.name == "discord":
        field = {"type": 18, "component": {"type": 4, "custom_id": "text", "value": "Yes"}}
        payloads.append(payloads[0] | {"type": 5, "data": payloads[0]["data"] | {"components": [field]}})
    if platform.name == "whatsapp":
        status = {"id": question.id, "status": "failed", "timestamp": "1", "errors": [{"code": 131047}]}
        status |= {
            "recipient_id": chat.id,
            "biz_opaque_callback_data": question.raw["biz_opaque_callback_data"],
        }
        payloads.append(standins.whatsapp._change(chat.room.owner, "statuses", status))
    return payloads


@on_platforms()
def test_a_signed_webhook_of_any_shape_gets_200(function, standins, platform):
    payloads = genuine_payloads(standins, platform, function.channel())

    @seeded(200)
    @given(st.one_of(map(damaged, payloads)))
    def check(payload):
        assert function.call(function.standin.encode(payload, 0)[0]) == 200

    check()
    assert function.aws.calls["get_item"]
    for body in (b"", b"\xff\xfe", b"[]", b"null", b"payload=%ff", b"payload=[]", b'{"a":' * 50_000):
        assert function.call(body) == 200
    assert function.call(json.dumps(platform.unknown_event).encode()) == 200


@on_platforms()
def test_unsigned_requests_touch_no_table_and_cause_no_flood_of_secret_reads(function, standins, platform):
    standin, began_at = function.standin, time.monotonic()
    body = standin.encode(standins.chat(platform.name).say("yes", send=False).payload, 0)[0]
    names = list(standin.sign(body, standin.secrets, 0))

    @seeded(150)
    @given(st.dictionaries(st.sampled_from(names), odd_values.map(str)), st.sampled_from(["POST", "PUT"]))
    def check(headers, method):
        assert function.call(body, headers, method) == 401

    check()

    assert list(function.aws.calls) == ["get_parameter"]
    assert function.aws.calls["get_parameter"] <= 1 + (time.monotonic() - began_at) / RECHECK_AFTER_S


@on_platforms()
def test_an_oversized_body_is_refused_before_anything_is_read(function, platform):
    assert function.call(b" " * (limits.MAX_WEBHOOK_BYTES + 1)) == 413
    assert not function.aws.calls
