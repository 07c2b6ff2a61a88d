"""Who may answer, given the config and what the platforms say about each account."""

from types import SimpleNamespace

import pytest

from askwire import RequestError, Unavailable
from askwire._channels.errors import Transient
from askwire._rules.asks import warnings
from askwire._rules.asks.requests import Start
from askwire._rules.chats.inbound import Sender
from askwire._rules.chats.people import Audience
from askwire._rules.config.config import Config
from askwire._service.people import People
from tests.asks.records import opened

SLACK, TELEGRAM, BOTH = ["slack"], ["telegram"], ["slack", "telegram"]
ACTIVE = [("U1", "W1", "ana@x.io"), ("U2", "ben@x.io"), ("U3", "cy@x.io"), ("U4", "dee@x.io")]
USER_GROUPS = {"S1": ("U1", "U2"), "S0": ()}
CONFIG = Config.parse(
    {
        "people": {
            "ana": ["slack:ana@x.io", "telegram:1"],
            "ben": ["slack:U2", "telegram:2"],
            # These two are U3 and U4 now.
            "cy": ["slack:cy.old@x.io", "telegram:3"],
            "dee": ["slack:U4OLD", "telegram:4"],
        },
        "groups": {
            "authors": ["slack:cy.old@x.io", "person:ben"],
            "rota": ["slack:S1"],
            "idle": ["slack:S0", "person:ana"],
        },
    }
)


class Platforms:
    """Answers look-ups from the tables above, and records those made on Slack."""

    def __init__(self, config=CONFIG, *, slack_down=False):
        self.asked, self.slack_down = [], slack_down
        self.people = People(SimpleNamespace(get=lambda: config), self)

    def use(self, platform, action):
        if platform != "slack":
            return action(SimpleNamespace(accounts=lambda handles: {each: (each,) for each in handles}))
        if self.slack_down:
            raise Transient("Slack is unavailable.")
        return action(self)

    def accounts(self, handles):
        self.asked += handles
        return {each: next((names for names in ACTIVE if each in names), ()) for each in handles}

    def members(self, user_group):
        return USER_GROUPS[user_group]

    def audience(self, platforms, responders=None, exclude=(), quorum=1):
        return self.people.audience(responders, exclude, quorum=quorum, platforms=platforms)


def admitted(audience):
    everyone = [*(f"slack:U{n}" for n in range(1, 5)), *(f"telegram:{n}" for n in range(1, 5))]
    return " ".join(id.partition(":")[2] for id in everyone if audience.admits(Sender(id=id)))


@pytest.mark.parametrize(
    ("platforms", "options", "may_answer"),
    [
        (BOTH, {"responders": ["slack:U1"]}, "U1 1"),
        (BOTH, {"responders": ["slack:ben@x.io"]}, "U2 2"),
        (BOTH, {"responders": ["group:authors"]}, "U2 2 3"),
        (BOTH, {"responders": ["group:rota"], "exclude": ["telegram:2"]}, "U1 1"),
        (BOTH, {"exclude": ["slack:S1"]}, "U3 U4 3 4"),
        (TELEGRAM, {"exclude": ["slack:U1"]}, "2 3 4"),
        (TELEGRAM, {"exclude": ["person:cy"]}, "1 2 4"),
        # U3 is linked to nobody, so it may be anyone whose Slack account is stale.
        (BOTH, {"exclude": ["slack:U3"]}, "U1 U2 U4 1 2"),
        (TELEGRAM, {"exclude": ["slack:U3"]}, "1 2 4"),
        (BOTH, {"quorum": 2}, "U1 U2 U3 U4 1 2"),
        (BOTH, {"quorum": 2, "responders": ["person:cy", "person:ana", "slack:U3"]}, "U1 U3 1"),
        (BOTH, {"quorum": 2, "responders": ["person:cy", "person:ana"]}, "U1 1 3"),
        (SLACK, {"quorum": 2}, "U1 U2 U3 U4"),
    ],
)
def test_who_may_answer(platforms, options, may_answer):
    assert admitted(Platforms().audience(platforms, **options)) == may_answer


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": ["slack:U9"]}, "exclude: 'slack:U9' names nobody"),
        ({"exclude": ["person:cy"]}, "exclude: .*'slack:cy.old@x.io'"),
        ({"exclude": ["telegram:3"]}, "exclude: .*'slack:cy.old@x.io'"),
        ({"exclude": ["group:authors"]}, "exclude: .*'slack:cy.old@x.io'"),
        ({"exclude": ["person:dee"]}, "exclude: .*'slack:U4OLD'"),
        ({"exclude": ["slack:S0"]}, "exclude: .*'slack:S0' is empty"),
        ({"responders": ["group:idle"]}, "responders: .*'slack:S0' is empty"),
        ({"responders": ["person:dee", "slack:U4"], "quorum": 2}, "quorum: 'slack:U4OLD'"),
    ],
)
def test_a_restriction_that_cannot_be_enforced_is_refused_and_names_the_account(options, message):
    with pytest.raises(RequestError, match=f"^{message}"):
        Platforms().audience(BOTH, **options)


@pytest.mark.parametrize(
    ("platforms", "options", "expected"),
    [
        (BOTH, {"quorum": 2}, ["'slack:U4OLD' under [people]", "'slack:cy.old@x.io' under [people]"]),
        (TELEGRAM, {"exclude": ["discord:9"]}, ["exclude bars nobody on telegram"]),
        (TELEGRAM, {"exclude": ["person:ana", "discord:9"]}, ["exclude cannot bar 'discord:9'"]),
        (BOTH, {"exclude": ["person:ana", "telegram:9"]}, ["exclude cannot bar 'telegram:9'"]),
        (TELEGRAM, {"exclude": ["person:ana"], "quorum": 2}, []),
    ],
)
def test_the_caller_is_warned_of_stale_and_unlinked_accounts(platforms, options, expected):
    first, *others = (f"{platform}:1" for platform in platforms)
    fields = {"target": first, "escalate": [(0, other) for other in others], "approval": True, **options}
    request = Start.parse({"op": "ask", "text": "Deploy?", **fields})
    ask = opened(**fields | {"exclude": []}).but(audience=Platforms().audience(platforms, **options))

    found = warnings.about(request, ask, config=CONFIG, cap_s=3600)

    assert [warning[: len(start)] for warning, start in zip(found, expected, strict=True)] == expected


def test_excluding_a_group_with_an_entry_from_a_later_version_is_refused():
    later = Platforms(CONFIG.but(groups={"board": ("rota:board", "slack:U2")}))

    assert admitted(later.audience(SLACK, responders=["group:board"])) == "U2"
    with pytest.raises(RequestError, match="rota:board"):
        later.audience(SLACK, exclude=["group:board"])


def test_one_account_that_is_listed_under_two_names_has_one_vote():
    people = {"ana": ["slack:ana@x.io", "telegram:1"], "anna": ["slack:U1", "telegram:9"]}

    audience = Platforms(Config.parse({"people": people})).audience(BOTH, quorum=2)

    assert len(audience.voters(["slack:U1", "slack:W1", "telegram:1", "telegram:9"])) == 1


def test_either_enterprise_grid_id_is_excluded():
    audience = Platforms().audience(SLACK, exclude=["slack:U1"])

    assert not audience.admits(Sender(id="slack:W1"))
    assert not Audience(excluded=("slack:W1",)).admits(Sender(id="slack:U1", also=("slack:W1",)))


def test_someone_from_another_organisation_answers_only_when_named():
    outsider = Sender(id="slack:U9", external=True)

    assert not Audience().admits(outsider)
    assert Audience(responders=("slack:U9",)).admits(outsider)


@pytest.mark.parametrize(
    ("platforms", "options", "asked"),
    [
        (SLACK, {"responders": ["slack:U2"]}, []),
        (SLACK, {"responders": ["person:ana"]}, ["ana@x.io"]),
        (SLACK, {"exclude": ["slack:U3"], "quorum": 2}, ["U3"]),
        (BOTH, {"responders": ["slack:U1"]}, ["U1"]),
        (TELEGRAM, {"responders": ["person:ana", "telegram:3"], "exclude": ["slack:U2"], "quorum": 2}, []),
    ],
)
def test_only_those_who_matter_are_looked_up(platforms, options, asked):
    slack = Platforms()

    slack.audience(platforms, **options)

    assert slack.asked == asked


def test_while_slack_is_down_a_telegram_ask_waits_only_for_what_it_needs():
    down = Platforms(slack_down=True)

    assert admitted(down.audience(TELEGRAM, responders=["slack:U1", "telegram:2"])) == "U1 2"
    for options in ({"responders": ["slack:U1"]}, {"exclude": ["slack:U1"]}, {"responders": ["slack:S1"]}):
        with pytest.raises(Unavailable):
            down.audience(TELEGRAM, **options)


def test_an_audience_holds_nothing_about_other_people_or_platforms():
    people = {f"p{n}": [f"slack:U0{n}", f"telegram:{n}", f"discord:{n}"] for n in range(1, 2_001)}
    many = Platforms(Config.parse({"people": people}))

    audience = many.audience(TELEGRAM, exclude=["person:p7"], quorum=2)

    assert audience == Audience(excluded=("telegram:7",), platforms=("telegram",))


def test_mentions_are_for_the_platforms_asked():
    people = Platforms().people

    assert people.mentions(["person:ana", "group:rota"], platforms=SLACK) == ("slack:U1", "slack:S1")
    assert Platforms(slack_down=True).people.mentions(["person:ana"], platforms=TELEGRAM) == ("telegram:1",)


def test_a_sender_is_recognised_by_any_of_their_accounts():
    people = Platforms().people

    assert people.linked_accounts(["telegram:1"]) == people.linked_accounts(["slack:U1"])
    assert people.linked_accounts(["slack:U9"]) == ("slack:U9",)
    found = [people.includes(entry, ["slack:U1"]) for entry in ("group:rota", "person:ana", "group:authors")]
    assert found == [True, True, False]
