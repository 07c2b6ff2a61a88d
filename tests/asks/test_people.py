"""People and chats as a request names them, looked up on the platforms."""

import pytest

from askwire import RequestError
from tests.asks.platforms import PLATFORMS

SLACK = PLATFORMS[0]
ROTA = "slack:S0ROTA"


def test_a_user_group_is_read_when_each_ask_starts(scene):
    chat, user_groups = scene.group(SLACK), scene.chats.slack.user_groups
    user_groups["S0ROTA"] = ["ana"]
    first = scene.approval(chat, "Deploy the API?", responders=[ROTA])
    user_groups["S0ROTA"] = ["ben"]
    second = scene.approval(chat, "Deploy the site?", exclude=[ROTA])

    for ask in (first, second):
        ask.question.press("Approve", user="ben")
        assert scene.is_open(ask)
        ask.question.press("Approve", user="ana")
        assert scene.outcome(ask).approved


def test_a_user_group_that_is_empty_or_cannot_be_read_refuses_the_ask(scene):
    slack = scene.chats.slack
    slack.user_groups["S0ROTA"] = []
    with pytest.raises(RequestError, match=r"^responders: .*is empty"):
        scene.start("slack", "Deploy?", responders=[ROTA])

    slack.user_groups["S0ROTA"] = ["ana"]
    slack.revoke_scopes("usergroups:read")
    try:
        with pytest.raises(RequestError, match="usergroups:read"):
            scene.start("slack", "Deploy?", exclude=[ROTA])
    finally:
        slack.scopes.append("usergroups:read")


def test_many_addresses_cost_one_listing_and_a_deactivated_one_is_noticed(scene):
    names = [f"member{number}" for number in range(60)]
    for name in names:
        scene.box.person(name, "slack")
    scene.chats.slack.deactivated.add("member59")
    addresses = [f"slack:{name}@example.com" for name in names]

    with pytest.raises(RequestError, match=r"^exclude: 'slack:member59@example.com' names nobody"):
        scene.start("slack", "Deploy?", approval=True, exclude=addresses)

    assert len(scene.box.calls("slack", "users.list")) == 1
    assert not [
        call for call in scene.box.calls("slack", "users.lookupByEmail") if "member" in call.params["email"]
    ]


def test_the_policy_judges_the_chat_that_a_link_leads_to(scene):
    link = f"https://acme.slack.com/archives/{scene.box.chat('slack:#exec').id}"

    assert scene.client.send(link, "Hello.").reason == "policy"
    assert scene.client.send(f"{link}/p1766458026240809", "Hello.").reason == "policy"
