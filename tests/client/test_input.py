"""Durations, ids and choices as people write them, and what a wrong request is told."""

import itertools
import math
import tracemalloc
import uuid
from datetime import timedelta

import pytest

from askwire import RequestError
from askwire._rules.asks.requests import Lookup, Start
from askwire._rules.config.config import Config

ID = "0123456789abcdef" * 2


def request(**fields):
    return Start.parse({"op": "ask", "target": "slack", "text": "Deploy?", **fields})


@pytest.mark.parametrize(
    "given", [600.0, "600", " 600\n", "10m", "10 Minutes", "9m 60s", "PT10M", timedelta(minutes=10)]
)
def test_every_spelling_of_a_duration_makes_the_same_request(given):
    def with_duration(value):
        return request(timeout_s=value, remind_every_s=value, escalate=[(value, "telegram")])

    assert with_duration(given).to_wire() == with_duration(600).to_wire()
    assert with_duration(given).fingerprint() == with_duration(600).fingerprint()
    assert (with_duration(given).timeout_s, with_duration(given).timeout_warning) == (600, None)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("soon", "not a number"),
        ("1,200", "comma"),
        ("10:30", "colon"),
        ("2 months", "unit"),
        ("1h30", "not a number"),
        ("1m 1m", "same unit twice"),
        (True, "not a number"),
    ],
)
def test_an_unclear_duration_names_its_cause(given, cause):
    assert request(timeout_s=given).timeout_s == 120
    assert cause in request(timeout_s=given).timeout_warning
    with pytest.raises(RequestError, match=f"^remind_every_s: .*{cause}"):
        request(remind_every_s=given)
    with pytest.raises(RequestError, match=rf"^escalate\[0\]\[0\]: .*{cause}"):
        request(escalate=[(given, "telegram")])


@pytest.mark.parametrize("given", [0, "-5m", math.nan, timedelta(0)])
def test_a_timeout_that_is_no_length_of_time_warns(given):
    assert "default of 120 seconds" in request(timeout_s=given).timeout_warning


@pytest.mark.parametrize(
    "pasted", [f" {ID.upper()}\r\n", f'"{ID}",', f"`{ID}`.", f"\ufeff{ID}", uuid.UUID(ID), str(uuid.UUID(ID))]
)
def test_an_id_may_be_pasted(pasted):
    assert Lookup.parse({"op": "get", "id": pasted}).id == ID


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        ("", "is empty"),
        (ID[:20], "only 20"),
        (f"{ID} {ID[:4]}", "has 36"),
        (f"{ID[:8]}…", "other characters"),
    ],
)
def test_a_damaged_id_names_its_cause(damaged, cause):
    with pytest.raises(RequestError, match=f"^id: .*{cause}"):
        Lookup.parse({"op": "get", "id": damaged})


HUGE = "é" * 1_000_000
OVERSIZED = {
    "responders: 1000000 were given, and the limit is 200.": {"responders": range(10**6)},
    "exclude: too many were given, and the limit is 200.": {"exclude": itertools.repeat("x")},
    "choices: 5000 were given, and the limit is 10.": {"choices": [HUGE] * 5000},
    "policy.deny: 5000 were given, and the limit is 500.": {"policy": {"deny": [""] * 5000}},
    "text: has 1000000 characters, and the limit is 4000.": {"text": HUGE},
    "notify[0]: has 1000000 characters": {"notify": [HUGE] * 20},
    "links: holds too many values": {"links": [[[0] * 999] * 999] * 999},
    "context: is over 8192 bytes as": {"context": [HUGE] * 8000},
    "context: is over 8192 bytes": {"context": [{HUGE: 1}] * 4000},
    "context: is over": {"context": [10**4000] * 8000},
}


@pytest.mark.parametrize("message", OVERSIZED)
def test_input_far_past_a_limit_is_refused_without_being_copied(message):
    request()
    tracemalloc.start()
    try:
        with pytest.raises(RequestError) as raised:
            request(**OVERSIZED[message])
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert str(raised.value).startswith(message)
    assert peak_bytes < 2 * len(HUGE)


@pytest.mark.parametrize(
    "choices",
    [
        ["prod", "pr\u200bod"],
        ["\u202edorp"],
        ["a\u200db"],
        ["yes\ufe0f"],
        ["\u3164"],
        ["ok\U000e0041"],
        ["ok\x1b[2J"],
        ["prod", "pr\u043ed"],
        ["prod", "\uff50rod"],
        ["mail", "maiI"],
        ["eu-1", "eu\u20111"],
        ["\u2764", "\u2764\ufe0f"],
    ],
)
def test_choices_that_could_mislead_are_refused(choices):
    with pytest.raises(RequestError, match=r"^choices.*(invisible|look alike)"):
        request(choices=choices)


@pytest.mark.parametrize(
    "choices",
    [
        [
            "👩\u200d💻",
            "👩🏽\u200d🚀",
            "🏳\ufe0f\u200d🌈",
            "\u2764\ufe0f\u200d🔥",
            "1\ufe0f\u20e3",
            "👍",
            "👍🏿",
        ],
        ["🏴", "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f", "🇩🇪"],
        ["\u0645\u06cc\u200c\u0631\u0648\u0645", "\u0915\u094d\u200d\u0937", "葛\U000e0100"],
        ["да", "нет", "si", "sí", "10²", "102", "I", "L", "v1"],
    ],
)
def test_real_emoji_and_scripts_are_choices(choices):
    assert request(choices=choices).choices == tuple(choices)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"choices": list("abcdefghijk")}, "choices: 11 were given, and the limit is 10."),
        ({"text": "x" * 4001}, "text: has 4001 characters, and the limit is 4000."),
        ({"text": 42}, "text: must be text."),
        ({"quorum": "2"}, "quorum: must be a whole number."),
        ({"remind_every_s": "90d"}, "remind_every_s: must be at most 2592000."),
        ({"approval": "no"}, "approval: must be true or false."),
        ({"policy": {"default": "maybe"}}, "policy.default: must be 'allow' or 'deny'."),
        ({"deny": ["slack"]}, "deny: is not a known field."),
        ({"policy": {"dney": []}}, "policy.dney: is not a known field. Did you mean 'deny'?"),
        ({"format": "md"}, "format: is not a known field. Did you mean 'markdown'?"),
        ({"options": ["a"]}, "options: is not a known field. Did you mean 'choices'?"),
        ({"forms": {}}, "forms: is not a known field. Did you mean 'form'?"),
        ({"remind": 60}, "remind: is not a known field. Did you mean 'remind_every_s'?"),
    ],
)
def test_a_mistake_is_told_in_plain_words(fields, message):
    with pytest.raises(RequestError) as raised:
        request(**fields)

    assert str(raised.value) == message


def test_a_field_of_another_section_is_not_suggested():
    with pytest.raises(RequestError, match=r"^delegates: is not a known field\.$"):
        Config.parse({"delegates": {}})


def test_a_copy_with_an_unknown_field_is_an_error():
    with pytest.raises(TypeError, match="Start has no field txet"):
        request().but(txet="Go?")
