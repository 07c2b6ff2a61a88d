"""What an answer does to its ask."""

import pytest

from askwire import RequestError
from askwire._rules.asks import cards
from askwire._rules.asks.ask import Answer
from askwire._rules.asks.judge import judge
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.chat import Chat
from tests.asks.records import NOW, answer, opened, posted

TEAM = {
    "people": {"ana": ["slack:U1", "telegram:1"], "ben": "slack:U2"},
    "groups": {"oncall": ["person:ana", "person:ben", "telegram:3"], "nobody": []},
}


def heard(ask, message, *, now=NOW + 1):
    return judge(ask, Answer(message=message, at=now))


@pytest.mark.parametrize(
    ("text", "approved", "reason"),
    [
        *((word, True, None) for word in ("yes", " YES\n", "y", "Approve", "approved")),
        *((word, False, None) for word in ("no", "N", "Reject", "rejected", "deny", "DENIED")),
        ("no: tests are red", False, "tests are red"),
        ("No:tests are red", False, "tests are red"),
        ("reject : one\ntwo", False, "one\ntwo"),
        ("no: yes", False, "yes"),
        *((word, True, None) for word in ("Yes!", "approved.", "*yes*", "_Yes!_", "**YES**!!")),
        *((word, False, None) for word in ("no.", "NO!!!", "no:", "*no*", "No…")),
        ("NO! this drops the table", False, "this drops the table"),
        *(
            (f"No{mark}the tests are red", False, "the tests are red")
            for mark in (", ", ",", ". ", " - ", " — ", "\n", "; ")
        ),
        ("*No*, too risky", False, "too risky"),
    ],
)
def test_a_plain_yes_or_no_decides_an_approval(text, approved, reason):
    outcome = heard(posted(approval=True), answer(text)).outcome

    assert (outcome.approved, outcome.reason, outcome.text) == (approved, reason, text)


@pytest.mark.parametrize(
    "text",
    [
        *("not approved", "yes, but wait", "y?", "yes?", "yes no", "yes: later", "yes\nno", "~yes~"),
        *("> yes", "ok", "👍", "yesterday", "no problem", "no :parrot:", "note: fine"),
        *("yes...", "yes!?", "no?", "no-one minds", "n/a", "no.1 priority", "yes 👎", '"yes"', "ye\u017f"),
    ],
)
def test_anything_else_decides_nothing(text):
    assert heard(posted(approval=True), answer(text)) is Refusal.NOT_YES_OR_NO


@pytest.mark.parametrize("fields", [{}, {"choices": ["Approve", "Reject"]}])
def test_only_an_approval_can_be_approved(fields):
    assert heard(posted(**fields), answer("Approve")).outcome.approved is False


def test_the_deadline_itself_is_too_late():
    ask = posted(timeout_s=10)

    assert heard(ask, answer("Yes"), now=NOW + 9.999).ended
    assert heard(ask, answer("Yes"), now=NOW + 10) is Refusal.TOO_LATE


def test_the_longest_slack_message_is_kept_whole_and_a_larger_one_refused():
    assert heard(posted(), answer("🚀" * 40_000)).outcome.text == "🚀" * 40_000
    assert heard(posted(), answer("🚀" * 50_000)) is Refusal.TOO_LONG


def test_someone_who_approved_can_still_reject():
    ask = heard(posted(approval=True, quorum=2), answer("yes"))

    outcome = heard(ask, answer("no", id="3")).outcome

    assert (outcome.approved, [vote.approved for vote in outcome.votes]) == (False, [True, False])


def test_a_person_is_excluded_under_every_id_that_their_chat_has():
    chat = Chat(platform="whatsapp", id="15550100002", direct=True, also=("US.1",))
    ask = posted(chat=chat, approval=True, exclude=["whatsapp:+1 555 010 0002"])

    assert heard(ask, answer("yes", by="whatsapp:US.1", chat=chat)) is Refusal.NOT_ALLOWED


def test_a_reminder_pings_only_those_who_have_not_voted():
    ask = heard(
        posted(TEAM, approval=True, quorum=2, notify=["group:oncall"]), answer("yes", by="telegram:1")
    )

    assert cards.reminder(ask, 0, NOW + 1).mentions == ("U2",)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"responders": ["group:nobody"]}, "responders: 'group:nobody' names nobody"),
        ({"responders": ["slack:U1", "group:on-call"]}, "responders: .*Did you mean 'oncall'"),
        ({"exclude": ["person:anna"]}, "exclude: .*Did you mean 'ana'"),
        ({"responders": ["slack:U1"], "exclude": ["telegram:1"]}, "responders: none of them"),
        ({"responders": ["telegram:3"]}, "responders: none of them"),
        ({"responders": ["slack:U2", "person:ben"], "quorum": 2}, "quorum: .*only 1"),
        ({"responders": ["group:oncall"], "quorum": 3}, "quorum: .*only 2"),
        ({"responders": ["person:ana"], "quorum": 2, "escalate": [(9, "telegram:-5")]}, "quorum: .*only 1"),
    ],
)
def test_an_approval_that_could_never_be_given_is_refused(fields, message):
    with pytest.raises(RequestError, match=f"^{message}"):
        opened(TEAM, approval=True, **fields)


def test_someone_with_a_stale_account_cannot_approve_but_can_reject():
    ask = posted(approval=True, quorum=2)
    ask = ask.but(audience=ask.audience.but(excluded=("slack:U1",), may_only_reject=("slack:U1",)))

    assert heard(ask, answer("yes")) is Refusal.NOT_ALLOWED
    assert heard(ask, answer("no")).outcome.choice == "Reject"
    assert heard(ask, answer(choice=1, pressed=True)).outcome.choice == "Reject"


@pytest.mark.parametrize(("order", "counts"), [(101, False), (102, False), (103, True)])
def test_a_reply_to_an_earlier_part_must_surely_follow_the_last_on_a_coarse_clock(order, counts):
    ask = posted(approval=True).with_delivery(0, messages=("1", "2"), order=100.5)

    verdict = heard(ask, answer("yes", id="3", order=order, order_margin=2))

    assert (verdict is not Refusal.NOT_ALL_POSTED) == counts
    assert heard(ask, answer("no", id="3", order=order, order_margin=2)).ended
