"""Reading targets, and judging them by the send policy."""

import pytest

from askwire._rules.chats import targets
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.policy import Names, Policy, matches

ALIASES = {"boss": "slack:#exec", "team": "slack"}
HOME = {"slack": "slack:#ops"}
PEOPLE = {"ana": ["telegram:1", "slack:ana@example.com"]}

OPS = Chat(platform="slack", id="C1", names=("#ops",))
EXEC = Chat(platform="slack", id="C2", names=("#exec",))
ANA = Chat(platform="slack", id="D1", direct=True, names=("U1", "ana@example.com"))
HIDDEN = Chat(platform="slack", id="D2", direct=True, names=("U2",), unnamed=True)
TOPIC = Chat(platform="telegram", id="-100", thread="7")
PHONE = Chat(platform="whatsapp", id="15550100002", direct=True, may_also_be=r"whatsapp:[A-Z]{2}\..*")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("slack", "slack:#ops"),
        (" Slack : #Ops ", "slack:#ops"),
        ("slack:c01abc", "slack:C01ABC"),
        ("slack:Ana@Example.com", "slack:ana@example.com"),
        ("slack:#ops:1766458026.240800", "slack:#ops:1766458026.240800"),
        ("\u200eslack:#ops\u200b\n", "slack:#ops"),
        ("TELEGRAM:-1002000:7", "telegram:-1002000:7"),
        ("telegram:@Ops_Forum", "telegram:@ops_forum"),
        ("whatsapp:+1 (555) 010-0002", "whatsapp:15550100002"),
        ("whatsapp:0044 (0)20 7946 0000", "whatsapp:442079460000"),
        ("whatsapp:us.12Ab", "whatsapp:US.12Ab"),
        ("agent:Research", "agent:research"),
        (" BOSS\ufeff", "slack:#exec"),
        ("team", "slack:#ops"),
        ("https://acme.slack.com/archives/C01AB", "slack:C01AB"),
        ("slack: <https://acme.enterprise.slack.com/archives/C01AB/|ops>", "slack:C01AB"),
        ("acme.slack.com/archives/C01AB/p1766458026240809", "slack:C01AB:1766458026.240809"),
        (
            "https://acme.slack.com/archives/C01AB/p1766458099000001?thread_ts=1766458026.240809&cid=C01AB",
            "slack:C01AB:1766458026.240809",
        ),
        ("https://app.slack.com/client/T01/C01AB", "slack:C01AB"),
        ("https://acme.slack.com/team/U01AB", "slack:U01AB"),
        ("<#C01AB|ops>", "slack:C01AB"),
        ("slack:<@U01AB>", "slack:U01AB"),
        ("slack:<mailto:Ana@example.com|Ana@example.com>", "slack:ana@example.com"),
        ("t.me/Ops_Forum", "telegram:@ops_forum"),
        ("https://t.me/c/2000/7/45", "telegram:-1002000:7"),
        ("telegram:https://t.me/c/2000/45?thread=7", "telegram:-1002000:7"),
        ("https://wa.me/15550100002?text=Hi", "whatsapp:15550100002"),
        ("https://api.whatsapp.com/send?phone=+15550100002", "whatsapp:15550100002"),
        ("https://discord.com/channels/1/22/333", "discord:22"),
        ("<#22>", "discord:22"),
        ("Person: Ana", "telegram:1"),
    ],
)
def test_a_target_has_one_meaning_however_it_is_typed(typed, meant):
    assert str(targets.expand(typed, aliases=ALIASES, home=HOME, people=PEOPLE)) == meant


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("telegram", r"\[home\]"),
        ("agent", "Name the agent"),
        ("origin", "no origin"),
        ("slack:", "not of the form"),
        ("slack::1", "not of the form"),
        ("slack:a:b:c", "not of the form"),
        ("teams:general", "not an alias"),
        ("", "not an alias"),
        ("https://acme.slack.com/archives/C01AB/p17664580", "cut short"),
        ("https://acme.slack.com/archives/ C01AB", "a space"),
        ("https://slack.com.example.com/archives/C01AB", "not to a chat on slack.com"),
        ("telegram:https://acme.slack.com/archives/C01AB", "to slack, not to telegram"),
        ("https://t.me/c/2000/7", "'telegram:-1002000' for the chat, or 'telegram:-1002000:7' for the topic"),
        ("https://t.me/+AbCdEf", "invitation"),
        ("https://chat.whatsapp.com/AbCdEf", "no phone number"),
        ("https://discord.gg/AbCdEf", "invitation"),
        ("person:anna", "Did you mean 'ana'"),
        ("group:oncall", "not a chat"),
    ],
)
def test_a_target_that_names_no_chat_says_why(typed, advice):
    with pytest.raises(targets.BadTarget, match=advice):
        targets.expand(typed, aliases=ALIASES, home=HOME, people=PEOPLE)


@pytest.mark.parametrize(
    ("policy", "permitted", "denied"),
    [
        ({}, [OPS, HIDDEN, TOPIC], []),
        ({"default": " Deny "}, [], [OPS, TOPIC]),
        ({"deny": "slack:#exec"}, [OPS, HIDDEN], [EXEC, EXEC.but(thread="1.2")]),
        ({"deny": ["SLACK:c2"]}, [OPS], [EXEC]),
        ({"deny": ["Boss"]}, [OPS], [EXEC]),
        ({"deny": ["slack:#ex*"]}, [OPS, HIDDEN], [EXEC]),
        ({"deny": ["slack"]}, [TOPIC], [OPS, EXEC, ANA]),
        ({"deny": ["slack:*@example.com"]}, [OPS], [ANA, HIDDEN]),
        ({"deny": ["person:ana"]}, [OPS], [ANA]),
        ({"deny": ["https://acme.slack.com/archives/C2"]}, [OPS], [EXEC]),
        ({"deny": ["slack:#exec, slack:#ops"]}, [ANA], [EXEC, OPS]),
        ({"deny": ["slack:U1"]}, [HIDDEN], [ANA]),
        ({"deny": ["telegram:-100:7"]}, [TOPIC.but(thread=None), TOPIC.but(thread="77")], [TOPIC]),
        ({"deny": ["telegram:-100"]}, [TOPIC.but(id="-1001")], [TOPIC, TOPIC.moved_to("-1009")]),
        ({"deny": ["whatsapp:+1 555 *"]}, [PHONE.but(id="445550100002")], [PHONE]),
        ({"deny": ["whatsapp:US.123"]}, [OPS], [PHONE]),
        ({"allow": ["slack:#exec"], "deny": ["slack:*"]}, [TOPIC], [EXEC]),
        ({"default": "deny", "allow": ["slack"]}, [OPS, OPS.but(thread="1.2")], [EXEC, ANA]),
        ({"default": "deny", "allow": ["slack:*@example.com"]}, [ANA], [HIDDEN, OPS]),
        ({"default": "deny", "allow": ["telegram:-100:7"]}, [TOPIC], [TOPIC.but(thread=None)]),
    ],
)
def test_the_policy_judges_every_name_of_a_chat_and_deny_wins(policy, permitted, denied):
    names, policy = Names(aliases=ALIASES, home=HOME, people=PEOPLE), Policy.model_validate(policy)

    assert [chat for chat in (*permitted, *denied) if names.permits(policy, chat)] == permitted


@pytest.mark.parametrize(
    ("pattern", "text", "fits"),
    [
        ("*", "", True),
        ("a*b*c", "A-b-C", True),
        ("ab*ba", "aba", False),
        ("a?c", "abc", False),
        ("[a]", "a", False),
        ("a.c", "abc", False),
        ("*a" * 100 + "b", "a" * 300, False),
    ],
)
def test_the_star_is_the_only_wildcard(pattern, text, fits):
    assert matches(pattern, text) is fits
