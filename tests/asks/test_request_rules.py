"""What a request may hold, and what its outcome looks like."""

import json
import math
from functools import reduce

import pytest

from askwire import Cancelled, NoRoute, Pending, Reply, RequestError, Timeout, Undelivered
from askwire._rules.asks import warnings
from askwire._rules.asks.outcomes import parse_outcome
from askwire._rules.asks.requests import Start
from askwire._rules.config.config import Config
from tests.asks.records import NOW, opened

URL = "https://example.com/"


def request(**fields):
    return Start.parse({"op": "ask", "target": "slack", "text": "Deploy?", **fields})


def nested(depth):
    return reduce(lambda inner, _: [inner], range(depth), 0)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        *((odd, 120) for odd in (None, "soon", True, [5], math.nan, math.inf, -math.inf, 0, -1)),
        ("60", 60),
        (0.5, 0.5),
        (3600, 3600),
        (3601, 3600),
        pytest.param(10**400, 3600, id="huge"),
    ],
)
def test_every_timeout_means_a_bounded_time(given, meant):
    found = warnings.about(request(timeout_s=given), opened(), config=Config(), cap_s=3600)

    assert opened(timeout_s=given).deadline == NOW + meant
    capped, defaulted = meant == 3600 != given, meant == 120 and given is not None
    assert ["MaxTimeoutSeconds" in warning for warning in found] == [True] * capped + [False] * defaulted
    assert any("default of 120 seconds" in warning for warning in found) is defaulted


LIMITS = {
    "text": ("text", 4_000, lambda size: "🚀" * size),
    "target": ("target", 320, lambda size: "x" * size),
    "key": ("key", 512, lambda size: "x" * size),
    "choices": ("choices", 10, lambda size: [str(number) for number in range(size)]),
    "choice": ("choices", 75, lambda size: ["x" * size]),
    "links": ("links", 5, lambda size: [("Diff", URL)] * size),
    "link label": ("links", 75, lambda size: [("x" * size, URL)]),
    "link address": ("links", 1_000, lambda size: [("Diff", URL.ljust(size, "x"))]),
    "responders": ("responders", 200, lambda size: [f"telegram:{number}" for number in range(size)]),
    "notify": ("notify", 20, lambda size: [f"telegram:{number}" for number in range(size)]),
    "escalate": ("escalate", 5, lambda size: [(60, "telegram")] * size),
    "context size": ("context", 8_192, lambda size: "x" * (size - 2)),
    "context depth": ("context", 16, nested),
    "quorum": ("quorum", 20, int),
}


@pytest.mark.parametrize(("field", "limit", "make"), LIMITS.values(), ids=LIMITS)
def test_a_limit_admits_its_own_size_and_refuses_the_next(field, limit, make):
    opened(approval=field == "quorum", **{field: make(limit)})

    with pytest.raises(RequestError, match=rf"^{field}\b"):
        opened(approval=field == "quorum", **{field: make(limit + 1)})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"text": None}, "text: is required"),
        ({"text": " \n"}, "text: is empty"),
        ({"text": 42}, "text: "),
        ({"text": "a\0b"}, "text: holds a NUL"),
        ({"text": "half \ud83d"}, "text: "),
        ({"target": " "}, "target: is empty"),
        ({"timeout": 5}, "timeout: is not a known field. Did you mean 'timeout_s'"),
        ({"choices": "eu"}, "choices: "),
        ({"choices": ["eu", " EU"]}, "choices: two are the same"),
        ({"choices": ["eu", ""]}, r"choices\[1\]: is empty"),
        ({"choices": ["eu"], "approval": True}, "choices: an approval"),
        ({"op": "approve", "approval": False}, "approval: cannot be false"),
        ({"approval": "no"}, "approval: "),
        ({"responders": []}, "responders: is empty"),
        ({"responders": ["ana"]}, r"responders\[0\]: must name people by id"),
        ({"responders": ["slack:@ana"]}, "responders.*identify nobody"),
        ({"exclude": ["slack:\udcff"]}, r"exclude\[0\]: "),
        ({"exclude": ["slack"]}, r"exclude\[0\]: "),
        ({"quorum": 2}, "quorum: applies only to approvals"),
        ({"quorum": 0, "approval": True}, "quorum: "),
        ({"quorum": True, "approval": True}, "quorum: "),
        ({"remind_every_s": 0}, "remind_every_s: "),
        ({"escalate": [(-1, "telegram")]}, r"escalate\[0\]"),
        ({"escalate": [("telegram", 60)]}, r"escalate\[0\]"),
        ({"escalate": (60, "telegram")}, r"escalate: must be a list of pairs, as in \[\[600"),
        ({"links": {"Run": URL}}, "links: must be a list of pairs"),
        ({"links": [("Run", "javascript:alert(1)")]}, "links.*https://"),
        ({"links": [("Run", f"{URL}|<!channel>")]}, "links.*percent-encoded"),
        ({"context": {"when": object()}}, "context: must be JSON"),
        ({"context": math.nan}, "context: must be JSON"),
        ({"context": nested(5_000)}, "context: is nested"),
        ({"policy": {"default": "maybe"}}, "policy.default: "),
    ],
)
def test_a_mistake_names_its_field(fields, message):
    with pytest.raises(RequestError, match=f"^{message}"):
        request(**fields)


@pytest.mark.parametrize(
    ("fields", "same"),
    [
        ({"timeout_s": 5, "context": {"try": 2}, "task_token": "another"}, True),
        ({"target": " SLACK ", "op": "start", "quorum": 1}, True),
        ({"target": "origin", "origin": "slack"}, True),
        ({"responders": ["slack:U2", "slack:u1"]}, True),
        ({"responders": ["slack:U1"]}, False),
        ({"responders": None}, False),
        ({"text": "Deploy? "}, False),
        ({"target": "telegram"}, False),
        ({"op": "approve"}, False),
        ({"exclude": ["slack:U1"]}, False),
        ({"escalate": [(60, "telegram")]}, False),
    ],
)
def test_a_key_joins_only_the_same_request(fields, same):
    first = {"responders": ["slack:U1", "slack:U2"]}

    assert (request(**first | fields).fingerprint() == request(**first).fingerprint()) is same


WHEN = "2026-01-02T03:04:05Z"
STANDINGS = {
    Pending: {"status": "pending"},
    Reply: {
        "status": "reply",
        "from": "slack",
        "text": "é",
        "by": {"id": "slack:U1", "name": "A"},
        "at": WHEN,
    },
    Timeout: {"status": "timeout", "from": "slack", "votes": []},
    Undelivered: {"status": "undelivered", "reason": "a_later_reason", "detail": "Why."},
    NoRoute: {"status": "no_route", "detail": "Why."},
    Cancelled: {"status": "cancelled"},
}


@pytest.mark.parametrize("kind", STANDINGS)
def test_an_outcome_is_frozen_has_no_truth_value_and_omits_absent_fields(kind):
    data = {"id": "a" * 32, "deadline": WHEN, **STANDINGS[kind]}

    outcome = parse_outcome(data | {"from_a_later_version": 1})

    assert type(outcome) is kind
    assert json.loads(outcome.to_json()) == data | {"approved": False}
    with pytest.raises(TypeError, match=r"\.approved"):
        bool(outcome)
    with pytest.raises(ValueError, match="frozen"):
        outcome.approved = True
