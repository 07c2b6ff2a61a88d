"""One approval, one use."""

import pytest

from askwire import NotApproved
from askwire._rules.asks import redeem
from tests.gates import rig
from tests.gates.rig import OPS, SUBJECT, approved, last_question, press

RIGHT = {"gate": "prod", "subject": SUBJECT}


def reason(client, ask_id, **options):
    with pytest.raises(NotApproved) as refused:
        client.redeem(ask_id, **options)
    return refused.value.reason


def test_an_approval_is_used_once_and_its_question_says_so(play, ci):
    ask_id, question = approved(play, ci)
    assert "used" not in question.text

    reply = ci.redeem(ask_id, **RIGHT, key="run-1")
    play.time.run(5)

    assert reply.to_dict() == ci.redeem(ask_id, **RIGHT, key="run-1").to_dict() == ci.get(ask_id).to_dict()
    assert reason(ci, ask_id, **RIGHT, key="run-2") == reason(ci, ask_id, **RIGHT) == "used"
    assert "Approved by ana, ben · 🏁 used at" in question.text


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"gate": "staging", "subject": SUBJECT}, "other_gate"),
        ({"subject": SUBJECT}, "other_gate"),
        ({"gate": "prod", "subject": SUBJECT.upper()}, "other_subject"),
        ({"gate": "prod"}, "other_subject"),
    ],
)
def test_a_wrong_redemption_fails_and_uses_nothing_up(play, ci, options, expected):
    ask_id, _ = approved(play, ci)

    assert reason(ci, ask_id, **options) == expected
    assert ci.redeem(ask_id, gate="gate:prod", subject=SUBJECT).approved


def test_an_approval_at_no_gate_does_not_pass_for_one(play, ci):
    ask_id, _ = approved(play, ci, OPS)

    assert reason(ci, ask_id, **RIGHT) == "other_gate"
    assert ci.redeem(ask_id, subject=SUBJECT).approved


def test_nothing_but_an_approval_can_be_redeemed(play, ci):
    def start(**options):
        return ci.start("gate:prod", "Deploy?", subject=SUBJECT, **options).id

    rejected = start()
    press(play, last_question(play), "ana", label="Reject")
    half_approved = start()
    press(play, last_question(play), "ana")
    choice = ci.start(OPS, "Deploy?", choices=["Approve", "Reject"]).id
    press(play, last_question(play), "ana")
    timed_out, cancelled = start(timeout_s=5), ci.cancel(start()).id
    play.time.run(10)

    for ask_id in (rejected, half_approved, timed_out, cancelled, "0" * 32):
        assert reason(ci, ask_id, **RIGHT) == "not_approved"
    assert reason(ci, choice) == "not_approved"


def test_another_caller_redeems_only_if_the_gate_names_it(play, ci, rival):
    ask_id, _ = approved(play, ci)
    assert reason(rival, ask_id, **RIGHT) == reason(play.client, ask_id, **RIGHT) == "not_approved"

    rig.configure(play, open_to=["ci", "rival"])

    assert rival.redeem(ask_id, **RIGHT, key="run-1").approved
    assert reason(ci, ask_id, **RIGHT, key="run-1") == "used"


def test_an_approval_expires_even_under_its_key(play, ci):
    rig.configure(play, valid_for_s=60)
    (used, _), (unused, _) = approved(play, ci), approved(play, ci)
    ci.redeem(used, **RIGHT, key="run-1")

    play.time.sleep(60)

    assert reason(ci, unused, **RIGHT) == reason(ci, used, **RIGHT, key="run-1") == "expired"


def test_an_approval_stays_valid_past_the_usual_retention(play, ci, skip_days):
    rig.configure(play, valid_for_s="20d", limits={"retention_days": 1})
    ask_id, _ = approved(play, ci)

    skip_days(19)

    assert ci.redeem(ask_id, **RIGHT).approved
    assert reason(ci, ask_id, **RIGHT) == "used"


def test_a_record_that_an_older_version_rewrote_cannot_be_redeemed_again(play):
    ask_id, _ = approved(play, play.client, OPS, subject=None)
    play.client.redeem(ask_id)

    rewritten = play.history[ask_id][-1].but(redemption=None, valid_for_s=None)

    with pytest.raises(NotApproved, match="expired"):
        redeem.redeem(rewritten, redeem.Redeem(op="redeem", id=ask_id), None, play.time.now)


def test_of_many_racing_redemptions_one_succeeds(play, ci):
    ask_id, _ = approved(play, ci)
    results = []

    def attempt():
        try:
            results.append(ci.redeem(ask_id, **RIGHT).status)
        except NotApproved as error:
            results.append(error.reason)

    for _ in range(20):
        play.time.spawn(attempt)
    play.time.run(5)

    assert sorted(results) == ["reply", *["used"] * 19]
