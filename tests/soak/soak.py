"""Runs the soak's asks on the sandbox, and checks their results."""

import itertools
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from askwire._operator.stack import Stack
from askwire._rules.asks.ask import ref_of
from askwire._store.asks import Asks
from askwire._store.outcomes import Outcomes
from tests.reliability.audit import KINDS, Finding, audit
from tests.reliability.people.cast import Cast
from tests.reliability.stories import PLATFORMS, USERS, config_for
from tests.soak.actor import PATIENCE_S, Actor
from tests.soak.mail import Correspondence
from tests.soak.plots import PLOTS
from tests.support import eventually

# What posts and what edits a message.
METHODS = {
    "slack": ("chat.postMessage", "chat.update"),
    "telegram": ("sendMessage", "editMessageText"),
    "discord": ("create_message", "edit_message"),
    "whatsapp": ("messages",),
}
# (status, whether the call takes effect first). None drops the connection.
FAULTS = [(429, False)] * 4 + [(503, False)] * 3 + [(500, False), (502, True), (503, True), (None, True)]
FAULTS_PER_ASK = 0.3
# Asks that are being started, answered, or left to time out, beside the crowd that lingers.
UNDER_WAY = 30


class Crowd:
    """Holds each ask back until `size` others are open, or no more will come."""

    def __init__(self, size, asks):
        self._size, self._expected = size, asks
        self._held, self._counted = [], threading.local()
        self._lock = threading.Lock()

    def join(self):
        self._counted.already = True
        self._arrive(turn := threading.Event())
        turn.wait()

    def leave(self):
        """Count an ask that has finished without ever joining."""
        if not vars(self._counted).pop("already", False):
            self._arrive(None)

    def _arrive(self, turn):
        with self._lock:
            self._expected -= 1
            self._held += [turn] if turn else []
            while len(self._held) > (self._size if self._expected else 0):
                self._held.pop(0).set()


@dataclass
class Report:
    findings: list
    facts: dict

    def __str__(self):
        counts = Counter(finding.kind for finding in self.findings)
        lines = [f"{name}: {value}" for name, value in self.facts.items()]
        lines += [f"  {story}: {kind}: {what}" for kind, story, what in self.findings[:40]]
        return "\n".join([*lines, ", ".join(f"{kind} {counts[kind]}" for kind in KINDS)])


class Soak:
    platforms = PLATFORMS

    def __init__(self, box, *, asks, open_at_once, seed):
        self.box, self.chats, self.client, self.seed = box, box._chats, box.client(), seed
        self.asks = Asks(Stack("askwire", box.session).table)
        self.outcomes = Outcomes(box.session.client("dynamodb"), "askwire-outcomes")
        self.crowd = Crowd(open_at_once, asks)
        self.starting, self.answering = threading.Semaphore(3), threading.Semaphore(2)
        self.stories, self.stuck = [], []
        self.mail = Correspondence(self, rounds=max(asks // 10, 2))
        self._count, self._threads = asks, open_at_once + UNDER_WAY
        self._machine = box.session.client("stepfunctions")
        limits = {"min_remind_every_s": 1, "max_reminders": 2, "open_per_chat": max(open_at_once, 100)}
        # Other people than the sample users, so that the stale entry affects only the plot that uses them.
        self.cast = Cast(self.chats, random.Random(seed), users=("eve", "fay", "gus"), stale=("gus",))
        people = config_for(self.chats)["people"] | self.cast.config["people"]
        box.configure({"people": people, "limits": limits})
        self.targets = {
            name: [self.chats.add_chat(name) for _ in range(6)] for name in PLATFORMS if name != "whatsapp"
        }
        self.groups = list(itertools.chain(*self.targets.values()))
        self.targets["whatsapp"] = [box.person(user, "whatsapp") for user in USERS]

    def run(self):
        began_at = time.monotonic()
        with ThreadPoolExecutor(self._threads) as threads:
            mailing = threads.submit(self.mail.run)
            self.stories = list(threads.map(self._play, range(self._count)))
            mailing.result()
        self._executions = self._wait_for_closing()
        self._took_s = time.monotonic() - began_at
        return self

    def inject_faults(self, random):
        if random.random() < FAULTS_PER_ASK:
            platform, (status, after) = random.choice(PLATFORMS), random.choice(FAULTS)
            self.box.fail(platform, random.choice(METHODS[platform]), status, after=after)
        if random.random() < FAULTS_PER_ASK / 3:
            function = random.choice(["api", "webhook", "lifecycle", "recovery"])
            self.box._emulator.fail(f"askwire-{function}", after=random.random() < 0.5)

    def report(self, *, grace_s):
        records = {record.id: record for record in self.asks.scan()}
        findings = [
            Finding("lost", story.name, "it was neither posted nor given up on") for story in self.stuck
        ]
        findings += self.mail.audit(records)
        for story in self.stories:
            record = records.pop(min(story.ids), None)
            findings += audit(story, record, grace_s=grace_s)
            summary = record and {"status": record.state.status, "approved": record.state.approved}
            if record and self._executions.get(record.ref) != summary:
                findings.append(Finding("wrong", story.name, "its execution did not end with its outcome"))
        findings += [Finding("doubled", each.text, "no caller knows this ask") for each in records.values()]
        return Report(findings, self._facts())

    def _play(self, number):
        actor = Actor(self, number)
        # The first asks show every plot, however small the soak.
        plots = list(PLOTS)
        plot = plots[number] if number < len(plots) else actor.random.choices(plots, PLOTS.values())[0]
        try:
            plot(actor)
            actor.finish()
        finally:
            self.crowd.leave()
        return actor.story

    def _wait_for_closing(self):
        """The output of each ask's execution, by correlation id."""
        [machine] = [
            each["stateMachineArn"]
            for each in self._machine.list_state_machines()["stateMachines"]
            if each["name"] == "askwire-ask"
        ]

        def running():
            return self._machine.list_executions(stateMachineArn=machine, statusFilter="RUNNING")[
                "executions"
            ]

        with suppress(AssertionError):
            eventually(lambda: not running(), timeout_s=PATIENCE_S)
        outputs = {}
        for ref in (ref_of(min(story.ids)) for story in self.stories):
            arn = f"{machine.replace(':stateMachine:', ':execution:')}:{ref}"
            with suppress(self._machine.exceptions.ExecutionDoesNotExist):
                outputs[ref] = json.loads(
                    self._machine.describe_execution(executionArn=arn).get("output") or "0"
                )
        return outputs

    def _facts(self):
        records = list(self.asks.scan())
        ends = {record.id: record.ends_at for record in records}
        steps = sorted([(each.created_at, 1) for each in records] + [(end, -1) for end in ends.values()])
        lateness_s = [story.known_at - ends.get(min(story.ids), story.known_at) for story in self.stories]
        calls = [call for platform in PLATFORMS for call in self.chats.calls(platform)]
        webhooks = [each for platform in PLATFORMS for each in self.chats.webhooks(platform)]
        return {
            "asks": len(self.stories),
            "mail between agents": len(self.mail.sent),
            "seconds": round(self._took_s),
            "most open at once": max(itertools.accumulate(step for _, step in steps)),
            "platforms": dict(Counter(story.target.partition(":")[0] for story in self.stories)),
            "outcomes": dict(Counter(record.state.status for record in records)),
            "reminders": sum(len(delivery.reminders) for record in records for delivery in record.deliveries),
            "escalations": sum(
                delivery.state == "posted" for record in records for delivery in record.deliveries[1:]
            ),
            "webhooks": len(webhooks),
            "webhooks delivered again": sum(each.attempts > 1 for each in webhooks),
            "webhooks that took over 3 s": len(self.chats.slow_webhooks()),
            "platform calls": dict(Counter(call.status or "dropped" for call in calls)),
            "failed AWS calls": sum(call.failed for call in self.box._emulator.aws_calls()),
            "slowest outcome, in seconds after its answer or deadline": round(max(lateness_s), 1),
        }
