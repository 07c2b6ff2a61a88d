"""An agent as a target."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from askwire import RequestError
from tests.agents.post import answer, next_mail, texts, to
from tests.support import PATIENT_S, WAIT_S, eventually, timed_out


@pytest.fixture
def threads():
    with ThreadPoolExecutor() as threads:
        yield threads


def test_the_earliest_answer_is_the_reply_and_is_read_only_once_it_is_handed_over(pair):
    ada, bob = pair
    ask = ada.start(f" Agent:{bob.name.upper()} ", "Which quarter?", PATIENT_S)
    question = next_mail(bob)
    assert (question.sender, question.text, question.deadline) == (ada.name, "Which quarter?", ask.deadline)
    bob.send(to(ada), "no in_reply_to")
    ada.send(to(bob), "the asker's own", in_reply_to=question.id)
    assert ada.get(ask.id).status == "pending"

    first, second = answer(bob, question, "Q3"), answer(bob, question, "Q4")

    assert not bob.message_status(first.id).read
    reply = ada.wait(ask.id)
    assert (reply.text, reply.by.id, reply.by.name) == ("Q3", to(bob).lower(), bob.name)
    assert bob.message_status(first.id).read
    assert "ordinary mail" in second.detail
    assert [(each.text, each.in_reply_to) for each in ada.read_inbox()] == [
        ("no in_reply_to", None),
        ("Q4", question.id),
    ]


def test_of_racing_answers_one_is_the_reply_and_the_others_are_mail(pair, threads):
    ada, bob = pair
    ask = ada.start(to(bob), "Pick one?", PATIENT_S)
    question, start = next_mail(bob), threading.Barrier(3)

    receipts = list(threads.map(lambda text: (start.wait(), answer(bob, question, text))[1], "abc"))

    winner = ada.wait(ask.id).text
    assert [text for text, receipt in zip("abc", receipts, strict=True) if not receipt.detail] == [winner]
    assert sorted([winner, *texts(ada.read_inbox())]) == list("abc")


def test_an_answer_settles_only_its_own_ask_and_a_blocked_asker_gets_it_once(client, pair, threads):
    ada, bob = pair
    other = client.start(to(bob), "First?", PATIENT_S)
    unsigned = next_mail(bob)
    asking = threads.submit(ada.ask, to(bob), "Second?", WAIT_S)

    sent = answer(bob, next_mail(bob), "2")

    assert (asking.result().text, ada.read_inbox(), bob.message_status(sent.id).read) == ("2", [], True)
    assert (unsigned.sender, client.get(other.id).status) == ("caller", "pending")
    answer(bob, unsigned, "1")
    assert client.wait(other.id).text == "1"
    assert "no inbox" in answer(bob, unsigned, "again").detail


def test_an_answer_after_the_timeout_arrives_as_mail(pair):
    ada, bob = pair
    timeout = timed_out(lambda timeout_s: ada.ask(to(bob), "Quick?", timeout_s))
    assert timeout.status == "timeout"
    question = bob.read_inbox()[-1]

    assert "Too late" in answer(bob, question, "Sorry").detail

    assert [(each.text, each.in_reply_to) for each in ada.read_inbox()] == [("Sorry", question.id)]
    assert ada.get(timeout.id) == timeout


def test_an_unknown_agent_is_no_route_with_near_matches(pair):
    ada, bob = pair

    outcome = ada.ask(f"{to(bob)}x", "Anyone?")

    assert (outcome.status, to(bob) in outcome.detail) == ("no_route", True)
    assert ada.ask("agent:all", "Anyone?").status == "no_route"
    for target in ("agent:caller", "agent", f"{to(bob)}:thread", "agent:not a name"):
        assert (ada.ask(target, "Anyone?").status, ada.send(target, "Hi").status) == ("no_route", "no_route")
    assert bob.read_inbox() == []


def test_removing_the_one_asked_ends_the_ask_at_once(pair, threads):
    ada, bob = pair
    asking = threads.submit(ada.ask, to(bob), "Still there?", WAIT_S)
    next_mail(bob)

    bob.unregister()

    assert asking.result().status == "no_route"
    assert "removed" in asking.result().detail


def test_an_agent_that_is_removed_while_it_waits_fails_as_not_registered(pair, threads):
    ada, bob = pair
    waits = [
        threads.submit(ada.ask, to(bob), "Still there?", WAIT_S),
        threads.submit(ada.wait_for_mail, WAIT_S),
    ]
    next_mail(bob)

    ada.unregister()

    for wait in waits:
        with pytest.raises(RequestError, match="not registered"):
            wait.result()


def test_choices_and_approvals_hold_for_an_agent_as_for_a_person(pair):
    ada, bob = pair
    region = ada.start(
        to(bob), "Where?", PATIENT_S, choices=["eu", "us"], links=[("Map", "https://a.example")]
    )
    question = next_mail(bob)
    assert (question.choices, question.links) == (("eu", "us"), (("Map", "https://a.example"),))
    assert "pick one of the choices" in answer(bob, question, "mars").detail
    answer(bob, question, " EU ")
    assert ada.wait(region.id).choice == "eu"

    for words, approved, reason in [("Approve", True, None), ("no: too risky", False, "too risky")]:
        approval = ada.start(to(bob), "Deploy?", PATIENT_S, approval=True)
        question = next_mail(bob)
        assert "didn't count" in answer(bob, question, "yes, but wait").detail
        answer(bob, question, words)
        outcome = ada.wait(approval.id)
        assert (outcome.approved, outcome.reason) == (approved, reason)

    guarded = ada.start(to(bob), "Deploy?", PATIENT_S, approval=True, exclude=[to(bob)])
    assert "not allowed" in answer(bob, next_mail(bob), "yes").detail
    assert not ada.cancel(guarded.id).approved


def test_an_ask_escalates_to_an_agent_whose_answer_closes_the_chats_question(box, client, pair):
    _, bob = pair
    ask = client.start("slack:#ops", "Is staging green?", PATIENT_S, escalate=[(0.2, to(bob))])
    in_chat = box.chat("slack:#ops").next_message(timeout_s=WAIT_S)

    answer(bob, next_mail(bob), "Green")

    reply = client.wait(ask.id)
    assert (reply.text, reply.from_) == ("Green", to(bob))
    eventually(lambda: bob.name in in_chat.text)


def test_a_reminder_is_mail_and_an_answer_to_it_counts(box, pair):
    ada, bob = pair
    box.configure({"limits": {"min_remind_every_s": 1}})
    ask = ada.start(to(bob), "Which quarter?", PATIENT_S, remind_every_s=1)
    question, reminder = next_mail(bob), next_mail(bob)
    assert reminder.in_reply_to == question.id

    answer(bob, reminder, "Q3")

    assert ada.wait(ask.id, WAIT_S).text == "Q3"


def test_the_policy_gates_agents_by_any_spelling_but_never_an_answer(box, pair):
    ada, bob = pair
    narrowed = box.client(policy={"deny": ["agent:*"]}).mailbox(bob.key)
    assert narrowed.send(to(ada), "Hi").reason == "policy"
    box.configure({"policy": {"deny": [to(ada)]}, "aliases": {"pal": to(ada), "scribe": to(bob)}})

    for target in (to(ada), to(ada).upper(), "pal"):
        assert (bob.ask(target, "May I?").reason, bob.send(target, "Hi").reason) == ("policy", "policy")
    assert repr(to(ada)) not in bob.ask(f"{to(ada)}x", "May I?").detail
    assert ada.read_inbox() == []

    ask = ada.start("scribe", "Which quarter?", PATIENT_S)
    answer(bob, next_mail(bob), "Q3")
    assert ada.wait(ask.id, WAIT_S).text == "Q3"
