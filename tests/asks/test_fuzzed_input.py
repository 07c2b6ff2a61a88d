"""Whatever a caller or an operator writes is either understood or refused in words."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwire import RequestError
from askwire._rules.asks.requests import Start
from askwire._rules.chats import targets
from askwire._rules.config.config import Config
from tests.asks.records import OPS, opened
from tests.fuzzing import damaged, odd_values, seeded

pytestmark = pytest.mark.slow

PIECES = [*targets.PLATFORMS, "origin", "group", "person", "ana", "U1", "#ops", "-100", "00", "(0)"]
target_like = st.lists(st.sampled_from([*PIECES, *":::*@#+. \u200b\nİß²"]), max_size=6).map("".join)
values = odd_values | target_like

CONFIG = {
    "home": {"slack": "#ops", "telegram": 100},
    "aliases": {"boss": "slack:#exec"},
    "policy": {"default": "deny", "allow": ["slack:*"], "deny": ["boss"]},
    "people": {"ana": ["slack:U1", "telegram:1"]},
    "groups": {"oncall": ["person:ana", "slack:U2"]},
    "chats": {"slack:#ops": {"any_message": True, "bots": ["slack:B1"]}},
    "limits": {"open_per_chat": 5, "min_remind_every_s": 1},
}
REQUEST = {
    "op": "approve",
    "target": "slack",
    "text": "Deploy?",
    "timeout_s": 60,
    "key": "deploy-42",
    "responders": ["group:oncall"],
    "exclude": ["slack:U3"],
    "notify": ["person:ana"],
    "links": [["Diff", "https://example.com"]],
    "quorum": 2,
    "remind_every_s": 30,
    "escalate": [[30, "origin"]],
    "origin": "telegram",
    "policy": {"deny": ["boss"]},
    "context": {"build": [42]},
}


@seeded(300)
@given(target_like | st.text(max_size=30))
def test_a_target_is_refused_or_has_a_spelling_that_reads_the_same_again(text):
    with suppress(targets.BadTarget):
        target = Config.parse(CONFIG).expand(text)

        assert target.chat
        assert targets.parse(str(target)) == target


@seeded(300)
@given(damaged(CONFIG, values))
def test_a_config_is_refused_or_can_be_stored_and_used(data):
    try:
        config = Config.parse(data)
    except RequestError as error:
        str(error).encode()
        return

    assert Config.model_validate_json(config.model_dump_json(exclude_defaults=True)) == config
    config.names.permits(config.policy, OPS)
    config.settings_for(OPS)


@seeded(300)
@given(damaged(REQUEST, values))
def test_a_request_is_refused_or_can_be_sent_and_stored(data):
    try:
        request = Start.parse(data)
        ask = opened(CONFIG, **request.to_wire())
    except RequestError as error:
        str(error).encode()
        return

    assert Start.parse(json.loads(json.dumps(request.to_wire()))).fingerprint() == request.fingerprint()
    assert type(ask).model_validate_json(ask.model_dump_json()) == ask


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"polcy": {}}, "polcy: .*Did you mean 'policy'"),
        ({"aliases": {"Slack": "telegram:1"}}, "aliases.slack: .*reserved"),
        ({"aliases": {"boss": "slak:#exec"}}, "aliases.boss: .*Did you mean 'slack'"),
        ({"aliases": {"boss": "slack", "Boss ": "telegram"}}, "aliases: .*given twice"),
        ({"home": {"slack": "telegram:1"}}, "home: slack must be a chat on slack"),
        ({"policy": {"deny": ["#exec"]}}, "policy.deny: '#exec' is not an alias or a target"),
        ({"policy": {"deny": ["slack:exec"]}}, "policy.deny: .*Did you mean 'slack:#exec'"),
        ({"people": {"ana": "slack:U1", "ben": "slack:u1"}}, "people.ben: .*also under people.ana"),
        ({"groups": {"all": ["group:oncall"]}}, "groups.all: a group cannot hold a group"),
        ({"limits": {"open_per_chat": 0}}, "limits.open_per_chat: "),
    ],
)
def test_a_mistake_in_the_config_names_its_place(change, message):
    with pytest.raises(RequestError, match=f"^{message}"):
        Config.parse(CONFIG | change)
