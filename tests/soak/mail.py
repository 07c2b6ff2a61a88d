"""Agents that mail and ask each other beside the soak's other asks, and under the same faults."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.reliability.audit import Finding
from tests.soak.actor import PATIENCE_S

LETTERS_PER_ROUND = 3
READERS = 2


class Correspondence:
    """Each round, one agent mails and asks another. Racing readers take that mail, and two answers race."""

    def __init__(self, soak, rounds):
        self._soak, self._rounds = soak, rounds
        self._random = random.Random(f"{soak.seed}/mail")
        # By text, which is different for each message.
        self.sent, self.received = [], Counter()
        self._replies = {}

    def run(self):
        agents = [self._soak.client.register(f"soak{number}") for number in range(3)]
        with ThreadPoolExecutor(READERS) as threads:
            for number in range(self._rounds):
                self._round(f"Round {number}", *self._random.sample(agents, 2), threads)
        for agent in agents:
            while messages := agent.read_inbox():
                self.received.update(message.text for message in messages)

    def audit(self, records):
        """Takes this correspondence's asks out of `records`."""
        findings = [
            Finding(
                "doubled" if self.received[text] else "lost", text, f"received {self.received[text]} times"
            )
            for text in self.sent
            if self.received[text] != 1
        ]
        for id, (name, outcome) in self._replies.items():
            stored = records.pop(id).state.to_dict()
            if outcome != stored or not outcome.get("text", "").startswith(f"{name}: answer"):
                findings.append(Finding("wrong", name, f"its asker got {outcome}"))
        return findings

    def _round(self, name, asker, asked, threads):
        self._soak.inject_faults(self._random)
        target, back = f"agent:{asked.name}", f"agent:{asker.name}"
        for number in range(LETTERS_PER_ROUND):
            asker.send(target, self._new(f"{name}: letter {number}"))
        ask = asker.start(target, text := self._new(f"{name}: question"), 3600)

        question, give_up_at = None, time.monotonic() + PATIENCE_S
        while question is None and time.monotonic() < give_up_at:
            pages = list(threads.map(lambda _: asked.wait_for_mail(0.5, limit=2), range(READERS)))
            messages = [message for page in pages for message in page]
            self.received.update(message.text for message in messages)
            question = next((message for message in messages if message.text == text), None)
        if question:
            answers = [self._new(f"{name}: answer {number}") for number in range(2)]
            list(threads.map(lambda answer: asked.send(back, answer, in_reply_to=question.id), answers))

        outcome = asker.get(ask.id).to_dict()
        self._replies[ask.id] = name, outcome
        # The answer that counted comes by the ask, and the other by mail.
        self.received.update([outcome.get("text")])

    def _new(self, text):
        self.sent.append(text)
        return text
