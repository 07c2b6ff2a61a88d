"""Messages to all agents, the state of questions in an inbox, and registering again."""

import pytest

from askwire import File, RequestError
from askwire._service.agents import broadcast
from tests.reliability.play import Play


@pytest.fixture
def world():
    with Play() as world:
        yield world


@pytest.fixture
def agents(world):
    return [world.client.register(name, f"Is {name}") for name in ("ada", "bob", "cy")]


def inboxes(agents):
    return [[message.text for message in agent.read_inbox()] for agent in agents]


def test_a_message_to_all_reaches_each_other_agent_once(world, agents):
    ada, bob, _ = agents

    first, again = (ada.send("agent:ALL", "Freeze", key="k", files=[File("a.txt", "x")]) for _ in range(2))

    (copy,) = bob.read_inbox()
    assert (first, first.detail, inboxes(agents)) == (again, "Agents reached: 2.", [[], [], ["Freeze"]])
    assert (copy.sender, copy.id.startswith(first.id), bob.download(copy.files[0])) == ("ada", True, b"x")
    bob.send("agent:ada", "Noted", in_reply_to=copy.id)
    assert inboxes([ada]) == [["Noted"]]
    with pytest.raises(RequestError, match="another request"):
        ada.send("agent:all", "Thaw", key="k")
    with pytest.raises(RequestError, match="no one status"):
        ada.message_status(first.id)


@pytest.mark.parametrize(
    ("policy", "status", "reached"),
    [
        ({"deny": ["agent:bob"]}, "sent", [[], [], ["Hi"]]),
        ({"default": "deny", "allow": ["agent:bob"]}, "sent", [[], ["Hi"], []]),
        ({"deny": ["agent:all"]}, "undelivered", [[], [], []]),
        ({"default": "deny"}, "no_route", [[], [], []]),
    ],
)
def test_the_send_policy_says_whom_it_reaches(world, agents, policy, status, reached):
    world.configure({"policy": policy})
    world.time.sleep(1)

    assert (agents[0].send("agent:all", "Hi").status, inboxes(agents)) == (status, reached)


def test_past_the_cap_it_reaches_nobody(world, agents, monkeypatch):
    monkeypatch.setattr(broadcast, "MAX_RECIPIENTS", 2)

    assert world.client.send("agent:all", "Too many").reason == "rejected"
    assert agents[0].send("agent:all", "Hi").status == "sent"
    assert inboxes(agents) == [[], ["Hi"], ["Hi"]]


def test_a_question_cannot_go_to_all(agents):
    assert (agents[0].ask("agent:all", "Anyone?").status, inboxes(agents)) == ("no_route", [[], [], []])


def test_a_restarted_agent_lists_what_it_has_read_and_not_answered(world, agents):
    ada, bob, _ = agents
    asks = {}
    for text, timeout_s in [("answered", 600), ("open", 600), ("withdrawn", 600), ("overdue", 10)]:
        asks[text] = ada.start("agent:bob", text, timeout_s)
        world.time.sleep(2)
    bob.send("agent:ada", "Yes", in_reply_to=bob.read_inbox()[0].id)
    ada.cancel(asks["withdrawn"].id)
    ada.start("agent:bob", "unread", 600)
    world.time.sleep(10)

    assert [message.text for message in world.client.mailbox(bob.key).open_questions()] == ["open"]


def test_an_approval_that_it_has_voted_on_is_not_open_for_it(world, agents):
    ada, bob, _ = agents
    ada.start("agent:bob", "Ship?", 600, approval=True, quorum=2, escalate=[(1, "agent:cy")])
    bob.send("agent:ada", "yes", in_reply_to=bob.wait_for_mail(10)[0].id)
    question = agents[2].wait_for_mail(10)

    assert (bob.open_questions(), agents[2].open_questions()) == ([], question)


def test_a_question_that_is_over_says_so_in_the_inbox(world, agents):
    ada, bob, _ = agents
    withdrawn = ada.start("agent:bob", "withdrawn", 600)
    ada.start("agent:bob", "overdue", 5)
    ada.start("agent:bob", "open", 600)
    ada.send("agent:bob", "no question")
    world.time.sleep(10)
    ada.cancel(withdrawn.id)

    ended = {message.text: message.ended for message in bob.read_inbox()}

    assert ended == {"withdrawn": "cancelled", "overdue": "timeout", "open": None, "no question": None}


def test_a_question_that_another_agent_has_answered_says_so(world, agents):
    ada, bob, cy = agents
    ada.start("agent:bob", "Which quarter?", 600, escalate=[(1, "agent:cy")])

    cy.send("agent:ada", "Q3", in_reply_to=cy.wait_for_mail(10)[0].id)

    assert (bob.read_inbox()[0].ended, cy.read_conversation("ada")[0].ended) == ("reply", None)


def test_registering_again_with_the_key_changes_only_the_bio(world, agents):
    ada, bob, _ = agents
    bob.send("agent:ada", "Hi")
    assert world.client.search_agents("tides").matched == 0

    again = world.client.register("ADA", "Knows tides", key=ada.key)
    world.client.register("ada", key=ada.key)

    assert (again.name, again.key, inboxes([again])) == ("ada", ada.key, [["Hi"]])
    assert [agent.bio for agent in world.client.search_agents("tides").agents] == ["Knows tides"]
    with pytest.raises(RequestError, match="not the key of 'bob'"):
        world.client.register("bob", "Mine now", key=ada.key)
