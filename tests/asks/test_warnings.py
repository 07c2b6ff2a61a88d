"""Requests that would not do what their caller expects are refused, or warned about."""

import warnings
from functools import partial

import pytest

from askwire import RequestError, parse_outcome
from tests.asks.platforms import on_platforms
from tests.support import timed_out


def test_a_mistyped_exclusion_is_refused_since_it_would_bar_nobody(scene):
    ana = scene.box.person("ana", "slack")

    with pytest.raises(RequestError, match=r"exclude: .* names nobody"):
        scene.start("slack", "Deploy?", approval=True, exclude=[ana[:-1] + "ZZ"])


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"escalate": [(5, "nope")]}, "names no chat"),
        ({"escalate": [(900, "telegram")]}, "comes after the timeout"),
        ({"escalate": [(500, "telegram")], "exclude": ["telegram:42"]}, "bars nobody on slack"),
        ({"timeout_s": "soon"}, "not a number of seconds"),
    ],
)
def test_a_request_that_will_surprise_is_warned_about(scene, options, warning):
    with pytest.warns(UserWarning, match=warning):
        scene.start(scene.chats.add_chat("slack"), "Deploy?", approval=True, **options)


@on_platforms()
def test_an_ask_that_nobody_can_answer_is_warned_about(scene, platform):
    ana, ben = (scene.box.person(user, platform.name) for user in ("ana", "ben"))
    elsewhere = "slack:ana@example.com" if platform.name == "telegram" else "telegram:42"

    for options in ({"responders": [ben]}, {"exclude": [ana]}, {"responders": [elsewhere]}):
        with pytest.warns(UserWarning, match="so nobody can"):
            scene.start(ana, "Which build?", **options)
    with warnings.catch_warnings(action="error", category=UserWarning):
        for options in ({}, {"responders": [ana]}, {"exclude": [ben]}):
            scene.start(ana, "Which build?", **options)


def test_a_timeout_names_the_chats_that_were_not_reached(scene):
    ask = partial(scene.client.ask, scene.chats.add_chat("slack"), "Deploy?", escalate=[(0, "slack:#exec")])

    outcome = timed_out(ask)

    assert outcome.status == "timeout"
    assert outcome.detail.startswith("slack:#exec: Sending to")
    assert parse_outcome(outcome.to_json()) == outcome


def test_one_clients_narrower_policy_does_not_use_up_a_key(scene):
    target = scene.chats.add_chat("slack")
    narrow = scene.box.client(policy={"default": "deny"})

    assert narrow.start(target, "Deploy?", key=target).reason == "policy"
    assert scene.start(target, "Deploy?", key=target).status == "pending"
