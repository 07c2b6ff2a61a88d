"""The few moves that the contract tests are written in."""

import re
import time
from typing import NamedTuple

from askwire._rules.asks.ask import ref_of
from askwire._store.asks import Asks
from tests.support import PATIENT_S, WAIT_S, eventually

_HINT = re.compile(r"didn't count|Too late|Several questions|already counted|belongs to no open")


class Asked(NamedTuple):
    id: str
    deadline: float
    question: object


class Scene:
    """Asks in chats of its own, so that tests can share a sandbox without a reset between them."""

    def __init__(self, box):
        self.box = box
        self.chats = box._chats
        self.client = box.client()
        self._started = []

    def group(self, platform):
        return self.box.chat(self.chats.add_chat(platform.name))

    def direct(self, platform):
        return self.box.chat(self.chats.add_chat(platform.name, direct=True))

    def chat(self, platform):
        """A group, where the platform has them."""
        return self.group(platform) if platform.groups else self.direct(platform)

    def start(self, target, text, timeout_s=PATIENT_S, **options):
        state = self.client.start(target, text, timeout_s=timeout_s, **options)
        self._started.append(state.id)
        return state

    def ask(self, chat, text, timeout_s=PATIENT_S, *, target=None, **options):
        """Start an ask, and wait for its question to show."""
        before = max((message.key for message in chat.messages), default=0)
        state = self.start(target or chat.target, text, timeout_s, **options)
        if state.status != "pending":
            raise TimeoutError(f"The ask ended before its question could show: {state}")
        question = self.post_in(chat, text, after=before, timeout_s=min(timeout_s, WAIT_S))
        return Asked(state.id, state.deadline.timestamp(), question)

    def approval(self, chat, text, timeout_s=PATIENT_S, **options):
        return self.ask(chat, text, timeout_s, approval=True, **options)

    def post_in(self, chat, text, *, after=0, timeout_s=WAIT_S):
        def find():
            return next((post for post in posts(chat, text) if post.key > after), None)

        self.chats.wait_until(find, timeout_s)
        return find()

    def outcome(self, ask):
        return self.client.wait(ask.id, max_wait_s=WAIT_S)

    def is_open(self, ask):
        """Webhooks are answered only once they have been acted on, so this needs no wait."""
        return self.client.get(ask.id).status == "pending"

    def stored(self, ask):
        return Asks(self.box._stack.table).get(ref_of(ask.id))

    def confirmed(self, ask):
        """Wait until the stack knows that the question was posted, and return the ask."""
        eventually(lambda: time.time() > ask.deadline or self.stored(ask).deliveries[0].state == "posted")
        return ask

    def closed(self, platform, question, words):
        """Wait until a question shows how it ended, where the platform can edit it."""
        if platform.edit:
            eventually(lambda: words in question.text and not question.buttons, timeout_s=WAIT_S)

    def settle(self):
        """Cancel what is open, and wait until the stack has nothing left to do."""
        for ask_id in self._started:
            self.client.cancel(ask_id)
        self._started.clear()
        self.box._emulator.drain()
        self.chats.flush()


def posts(chat, text=""):
    return [message for message in chat.messages if message.from_bot and text in message.text]


def hints(chat):
    return [post.text for post in posts(chat) if _HINT.search(post.text)]


def speaker(chat):
    """Who speaks in a chat unless a test says otherwise."""
    return chat.owner or "ana"


def in_time(arrange, first_s=2):
    """Call `arrange(timeout_s)` with ever longer timeouts until it finishes before its ask's deadline.

    An idle machine gets a short test, and a busy one still gets a fair one.
    """
    for timeout_s in (first_s, first_s * 4):
        try:
            asked = arrange(timeout_s)
        except TimeoutError:
            continue
        if time.time() < asked.deadline:
            return asked
    return arrange(WAIT_S / 2)


def pass_the_deadline(ask):
    eventually(lambda: time.time() > ask.deadline, timeout_s=WAIT_S)
