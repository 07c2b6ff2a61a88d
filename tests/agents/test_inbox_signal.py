"""An agent that waits for mail reads its inbox's signal, and runs a function only when that changes."""

import pytest

from askwire import RequestError, Unavailable
from askwire._rules import limits
from askwire._rules.parties import Party
from askwire._store.signals import Signals
from tests.reliability.sim import World


@pytest.fixture
def world():
    with World() as world:
        yield world
        assert not world.aws.denied


def begin_waiting(world, mailbox, timeout_s=300):
    """Return a list that gets the texts or the error, and the time at which the wait ended."""
    ended = []

    def wait():
        try:
            result = [message.text for message in mailbox.wait_for_mail(timeout_s)]
        except RequestError as error:
            result = error
        ended.extend([result, world.time.now])

    world.time.spawn(wait)
    world.time.run(1)
    return ended


def test_a_wait_for_mail_runs_no_function_until_mail_comes(world):
    ada = world.client.register("ada")
    ended = begin_waiting(world, ada)
    world.invocations.clear()

    world.time.run(200)
    assert world.invocations == []

    world.client.send("agent:ada", "Hello")
    sent_at = world.time.now
    world.time.run(5)
    assert ended[0] == ["Hello"]
    assert ended[1] - sent_at < 1.5


def test_hidden_mail_is_found_when_it_appears(world):
    ada = world.client.register("ada")
    ended, written_at = begin_waiting(world, ada), world.time.now
    to = Party(name="ada", registration=ada.fingerprint)

    world.operator.inboxes.write(Party(name="bob"), to, id="1", text="Q3", hidden_for_s=limits.HIDE_ANSWER_S)
    world.time.run(20)

    assert ended[0] == ["Q3"]
    assert 0 <= ended[1] - written_at - limits.HIDE_ANSWER_S < 1.5


def test_removal_ends_a_wait(world):
    ada = world.client.register("ada")
    ended = begin_waiting(world, ada)

    ada.unregister()
    world.time.run(3)

    assert isinstance(ended[0], RequestError)


@pytest.mark.parametrize("lack", ["the item", "the permission"])
def test_without_the_signal_the_inbox_is_read_as_before(world, monkeypatch, lack):
    def refuse(*_):
        raise Unavailable("These credentials may not read it.")

    monkeypatch.setattr(Signals, "read_inbox", refuse if lack == "the permission" else lambda *_: None)
    ended = begin_waiting(world, world.client.register("ada"))

    world.client.send("agent:ada", "Hello")
    world.time.run(2)

    assert ended[0] == ["Hello"]


def test_mail_whose_signal_is_lost_is_found_in_the_end(world, monkeypatch):
    ada = world.client.register("ada")
    unchanged = world.operator.outcomes.signals.read_inbox(ada.fingerprint)
    monkeypatch.setattr(Signals, "read_inbox", lambda *_: unchanged)
    ended = begin_waiting(world, ada, None)

    world.client.send("agent:ada", "Hello")
    world.time.run(605)

    assert ended[0] == ["Hello"]
