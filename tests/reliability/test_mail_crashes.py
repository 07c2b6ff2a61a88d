"""Every outside call behind agents and their mail fails in turn, and no mail is lost or doubled."""

import pytest

from askwire import RequestError
from tests.reliability.play import EXPECTED_ERRORS
from tests.reliability.sim import Fault, World
from tests.reliability.sweep import faults_in


def texts(messages):
    return [message.text for message in messages]


def the_question(agent):
    (question,) = agent.wait_for_mail(50)
    return question


def an_agent_registers_and_leaves(world, ada, bob):
    assert world.client.search_agents("tides").matched == 0
    cy = world.client.register("cy", "Knows tides")
    assert [agent.name for agent in world.client.search_agents("tides").agents] == ["cy"]
    assert cy.read_inbox() == []
    cy.unregister()
    assert world.client.search_agents("tides").matched == 0


def mail_is_read_in_pages(world, ada, bob):
    sent = [ada.send("agent:bob", text) for text in "abc"]
    assert [texts(bob.read_inbox(limit=2)) for _ in range(2)] == [["a", "b"], ["c"]]
    assert ada.message_status(sent[0].id).read
    assert texts(bob.read_conversation("ada")) == ["a", "b", "c"]


def readers_race(world, ada, bob):
    for text in "abc":
        ada.send("agent:bob", text)
    read = []
    for _ in range(3):
        world.time.spawn(lambda: read.extend(bob.read_inbox(limit=1)))
    world.time.run()
    assert sorted(texts(read)) == ["a", "b", "c"]


def a_blocked_asker_is_answered_twice(world, ada, bob):
    outcomes = []
    world.time.spawn(lambda: outcomes.append(ada.ask("agent:bob", "Which quarter?", 60)))
    question = the_question(bob)
    first, second = (bob.send("agent:ada", text, in_reply_to=question.id) for text in ("Q3", "Q4"))
    world.time.run()
    assert (texts(outcomes), texts(ada.read_inbox())) == (["Q3"], ["Q4"])
    assert (first.detail, "ordinary mail" in second.detail) == (None, True)


def an_answer_comes_late(world, ada, bob):
    ask = ada.start("agent:bob", "Ship it?", 20, approval=True)
    question = the_question(bob)
    world.time.sleep(20)
    bob.send("agent:ada", "yes", in_reply_to=question.id)
    assert (ada.get(ask.id).status, texts(ada.read_inbox())) == ("timeout", ["yes"])


def an_agent_is_removed_between_two_asks(world, ada, bob):
    asks = [ada.start("agent:bob", "There?", 600), bob.start("agent:ada", "And you?", 600)]
    the_question(ada), the_question(bob)
    bob.unregister()
    assert [world.client.get(ask.id).status for ask in asks] == ["no_route", "cancelled"]
    with pytest.raises(RequestError, match="not registered"):
        bob.get(asks[1].id)


def a_message_goes_to_all(world, ada, bob):
    assert world.client.send("agent:all", "Freeze at noon").status == "sent"
    assert [texts(agent.read_inbox()) for agent in (ada, bob)] == [["Freeze at noon"]] * 2


def an_agent_restarts_with_a_question_open(world, ada, bob):
    ask = ada.start("agent:bob", "Which quarter?", 600)
    question = the_question(bob)
    restarted = world.client.register("bob", "Knows quarters", key=bob.key)
    assert restarted.open_questions() == [question]
    ada.cancel(ask.id)
    assert (restarted.open_questions(), world.client.get_agent("bob").bio) == ([], "Knows quarters")


def perform(flow, fault=None):
    with World() as world:
        ada, bob = world.client.register("ada"), world.client.register("bob")
        world.door.calls.clear()
        world.door.faults += [fault] if fault else []
        flow(world, ada, bob)
        world.time.run()
        calls = list(world.door.calls)
        world.door.faults.clear()

        assert ada.read_inbox() == []
        assert not world.client.get_agent("bob") or bob.read_inbox() == []
        assert world.errors <= {*EXPECTED_ERRORS, "RequestError"}, world.errors
        assert (bool(world.aws.denied), world.dead_letters) == (False, [])
        for id, versions in world.history.items():
            outcomes = [version.outcome for version in versions if version.ended]
            assert {outcome.to_json() for outcome in outcomes} == {world.operator.outcomes.read(id).to_json()}
    return calls


def is_worth_trying(flow, call, how):
    # Every flow posts and closes in the same way, so one of them is enough to fail that in.
    if call.function != "api" and flow is not a_blocked_asker_is_answered_twice:
        return False
    # Dying before a call leaves the same behind as dying after the write before it.
    return how != "die before"


@pytest.mark.parametrize(
    "flow",
    [
        an_agent_registers_and_leaves,
        mail_is_read_in_pages,
        readers_race,
        a_blocked_asker_is_answered_twice,
        an_answer_comes_late,
        an_agent_is_removed_between_two_asks,
        a_message_goes_to_all,
        an_agent_restarts_with_a_question_open,
    ],
)
@pytest.mark.slow
def test_no_single_failure_loses_or_doubles_mail(flow):
    for number, call, how in faults_in(perform(flow)):
        if is_worth_trying(flow, call, how):
            fault = Fault(how, skip=number)
            try:
                perform(flow, fault)
                assert fault.struck == call, "the run did not repeat the clean one"
            except Exception as error:
                error.add_note(f"Call {number} ({call}) was made to: {how}.")
                raise
