"""A config is checked strictly when it is applied, and read leniently when it is loaded."""

import json

import pytest

from askwire import RequestError
from askwire._rules.chats.chat import Chat
from askwire._rules.config import stored
from askwire._rules.config.config import Config
from tests.asks.records import OPS, opened

EXEC = Chat(platform="slack", id="C2", names=("#exec",))
GROUP = Chat(platform="telegram", id="-100")
AGENT = {"function": "deploy", "description": "Deploys."}


@pytest.mark.parametrize(
    ("pattern", "fix"),
    [
        ("slack:#exec, slack:#hr", "Write a list"),
        ("slack:#exec slack:#hr", "Write a list"),
        ("slack:#exec;#hr", "Write a list"),
        ("slack:#ex*, slack:#h*, slack:#it", "Write a list"),
        ("slack:#exec #hr", "Write a #channel"),
        ("slack:#team-?", "Write a #channel"),
        ("slack:@ana", "Write a #channel"),
        ("slack:#ops:yesterday", "a thread as in"),
        ("slack:exec", "Did you mean 'slack:#exec'"),
        ("slak*", "Did you mean 'slack'"),
        ("telegram:ops", "Write a chat id"),
        ("discord:general", "Copy ID"),
        ("whatsapp:0171 5550100", "country code"),
        ("https://t.me/+AbCdEf", "invitation"),
        ("person:nobody", r"not under \[people\]"),
    ],
)
def test_a_pattern_that_can_match_nothing_is_refused_in_the_config_and_in_a_call(pattern, fix):
    with pytest.raises(RequestError, match=f"^policy.deny: .*{fix}"):
        Config.parse({"policy": {"deny": pattern}})
    with pytest.raises(RequestError, match=f"^policy: .*{fix}"):
        opened(policy={"deny": pattern})


def test_patterns_that_can_match_are_accepted():
    patterns = ["*", "*:#exec", "slack:*@example.com", "slack:#büro-*:*", "slack:C*", "telegram:-100*"]
    patterns += [
        "discord:#general",
        "whatsapp:+1 555 *",
        "whatsapp:US.*",
        "agent:*",
        "the boss",
        "person:ana",
    ]
    data = {"aliases": {"the boss": "slack:o'neil@example.com"}, "people": {"ana": "telegram:1"}}

    assert Config.parse(data | {"policy": {"deny": patterns}}).policy.deny == tuple(patterns)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"home": {"slack": "ops"}}, "home.slack: .*Did you mean 'slack:#ops'"),
        ({"home": {"telegram": "https://t.me/+AbCdEf"}}, "home: telegram: .*invitation"),
        ({"home": {"discord": "#general"}}, "home.discord: .*Copy ID"),
        ({"aliases": {"all": "slack:#team-*"}}, "aliases.all: .*Name one chat"),
        ({"aliases": {"both": "slack:#a, slack:#b"}}, "aliases.both: .*several"),
        ({"people": {"ana": "slack:ana"}}, "people.ana: .*member id"),
        ({"people": {"ana": "telegram:-1002000"}}, "people.ana: .*positive"),
        ({"people": {"ana": "slack:S0ONCALL"}}, "people.ana: .*user group"),
        ({"groups": {"all": "slack:U1, slack:U2"}}, r"groups.all\[0\]: .*Give a list"),
        ({"groups": {"all": "slack:C0OPS"}}, "groups.all: .*member id"),
        ({"chats": {"slack": {"bots": "slack:bot@example.com"}}}, 'chats."slack".bots: .*by its id'),
        ({"agents": {"deploy": AGENT | {"start": "discord:ana"}}}, "agents.deploy.start: .*Copy User ID"),
    ],
)
def test_a_chat_or_account_that_cannot_exist_is_refused_with_the_fix(data, message):
    with pytest.raises(RequestError, match=f"^{message}"):
        Config.parse(data)


def test_a_link_is_a_home_chat():
    assert Config.parse({"home": {"slack": "https://a.slack.com/archives/C1"}}).home == {"slack": "slack:C1"}


@pytest.mark.parametrize(
    ("data", "permitted", "warned"),
    [
        ({"later": {"a": 1}, "limits": {"later": 1, "open_per_chat": 10**6}}, [OPS, EXEC, GROUP], 3),
        ({"home": {"teams": "teams:1", "slack": "slack:#ops"}, "policy": {"deny": ["slack"]}}, [GROUP], 1),
        ({"aliases": {"hr": "teams:1"}, "policy": {"deny": ["hr", "teams:2"]}}, [OPS, EXEC, GROUP], 1),
        ({"policy": {"deny": ["slack:#exec, slack:#hr"]}}, [OPS, GROUP], 0),
        ({"policy": {"only_between": "9-17"}}, [], 1),
        ({"policy": {"default": "ask"}}, [], 1),
        ({"policy": {"deny": [{"chat": "slack:#exec"}]}}, [], 1),
        ({"policy": {"deny": ["slack:T1:C2:1.2"]}}, [GROUP], 1),
        ({"policy": {"deny": ["group:board"]}}, [], 1),
        ({"aliases": {"hr": "slack:T1:C2:1.2"}, "policy": {"deny": ["hr"]}}, [GROUP], 2),
    ],
)
def test_a_stored_config_loads_and_a_restriction_that_cannot_be_read_denies(data, permitted, warned):
    config, warnings = stored.load(json.dumps(data))

    assert [chat for chat in (OPS, EXEC, GROUP) if config.names.permits(config.policy, chat)] == permitted
    assert len(warnings) == warned


def test_the_rest_of_a_stored_config_keeps_its_meaning():
    data = {
        "aliases": {"discord": "slack:#ops"},
        "people": {"ana": ["slack:ana", "teams:1"]},
        "agents": {"a": AGENT | {"policy": {"later": 1}}, "b": AGENT | {"start": ["role:admin"]}},
        "router": {"tools": {"delegate": "ask_twice"}},
    }

    config = stored.load(json.dumps(data)).config

    assert str(config.expand("discord")) == "slack:#ops"
    assert config.people == {"ana": ("slack:ana", "teams:1")}
    assert {name: agent.policy.default for name, agent in config.agents.items()} == {"a": "deny"}
    assert config.router.tools.delegate == "refuse"
