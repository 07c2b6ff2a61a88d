"""Asks brought to a known state, so that nothing else runs while something is timed."""

from askwire._rules.asks.ask import ref_of
from askwire._store.asks import Asks
from tests.support import eventually

TARGET = "slack:#ops"
QUESTION = "Release 1.4 passed staging. What should happen next?"


def stored(box, ask_id):
    return Asks(box._stack.table).get(ref_of(ask_id))


def waiting(box, ask_id, target=TARGET):
    """The ask's question, once its execution waits for an answer."""
    question = box.chat(target).next_message(60)
    eventually(lambda: stored(box, ask_id).token)
    box._chats.flush()
    return question


def new_ask(box, client, target=TARGET):
    ask_id = client.start(target, QUESTION, timeout_s=3600).id
    return ask_id, waiting(box, ask_id, target)


def answered(box, ask_id):
    """Wait until an ask has closed, and check that the answer is what ended it."""
    eventually(lambda: stored(box, ask_id).told)
    box._chats.flush()
    assert stored(box, ask_id).outcome.status == "reply"
