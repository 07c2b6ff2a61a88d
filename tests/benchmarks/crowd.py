"""One client with many waits, beside one with a single wait, and an agent that waits for mail."""

import json
import os
import random
import secrets
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from askwire._store import asks as stored_asks
from askwire._store.compare_and_swap import stamped
from askwire._store.table import Put
from askwire.sandbox import Sandbox
from tests.benchmarks import asks
from tests.benchmarks.figures import Figure, at_most, p95
from tests.benchmarks.functions import PROGRAMS
from tests.support import eventually

MANY, CROWD, ANSWERS, SEED = 100, 1_000, 30, 1
# Long enough for each of the many waits to make the direct read that is its safety net.
WINDOW_S = 20
ONE = "one wait"


def crowd():
    with Sandbox() as box, _Waiter(box) as busy:
        client = box.client()
        open_ask = asks.stored(box, asks.new_ask(box, client)[0])
        _wait_on_copies(box, busy, open_ask, MANY)
        yield from _while_nothing_happens(box, busy, open_ask.id)
        _wait_on_copies(box, busy, open_ask, CROWD - MANY - 1)
        with _Waiter(box) as alone:
            draw = random.Random(SEED)
            # The first answer warms the webhook, and is not counted.
            _, *pairs = [_wake_ups(box, client, busy, alone, draw) for _ in range(1 + ANSWERS)]
    yield at_most(2, f"Wake-up among {CROWD:,} waits, p95", *map(p95, zip(*pairs, strict=True)), ONE)


def _wait_on_copies(box, waiter, ask, count):
    """Wait on copies of one real ask, since asking so many would take minutes."""
    copies = [ask.but(id=secrets.token_hex(16)) for _ in range(count)]
    for batch in (copies[start : start + 100] for start in range(0, count, 100)):
        box._stack.table.put_all([Put(stamped(stored_asks._item(each), each)) for each in batch])
        for each in batch:
            waiter.send(each.id)
        refs = [each.ref for each in batch]
        while not all(each.signals for each in stored_asks.Asks(box._stack.table).get_many(refs)):
            assert waiter.poll() is None, "The waiting process has failed."
            time.sleep(0.5)


def _while_nothing_happens(box, busy, ask_id):
    with _Waiter(box) as alone, ThreadPoolExecutor() as threads:
        alone.send(ask_id)
        eventually(lambda: alone.usage()["reads"])
        mail = [threads.submit(_mail_invocations, box, name) for name in ("signalled", "unsignalled")]
        before = busy.usage(), alone.usage()
        time.sleep(WINDOW_S)
        many, one = (
            {what: amount - earlier[what] for what, amount in waiter.usage().items()}
            for waiter, earlier in zip((busy, alone), before, strict=True)
        )
        invocations, unsignalled = (each.result() for each in mail)
    yield at_most(
        4, f"CPU time of {MANY} waits in one client, over {WINDOW_S} s", many["cpu_s"], one["cpu_s"], ONE
    )
    times = many["reads"] / one["reads"]
    value, baseline = f"{many['reads']}, {times:.2f} times", f"{ONE}: {one['reads']}"
    yield Figure("… their table reads", value, baseline, "at most 4 times", times <= 4)
    name = f"Invocations in a {WINDOW_S} s wait for mail, after its first look"
    yield Figure(name, str(invocations), f"with no signal: {unsignalled}", "0", invocations == 0)


def _mail_invocations(box, name):
    mailbox, invocations = box.client().register(name), []
    if name == "unsignalled":
        box._stack.outcomes.signals.delete_inbox(mailbox.fingerprint)

    for each in mailbox._calls.connection._transport._clients.values():
        each.meta.events.register("before-call.lambda", lambda **_: invocations.append(None))
    assert mailbox.wait_for_mail(WINDOW_S) == []
    return len(invocations) - 1


def _wake_ups(box, client, busy, alone, draw):
    """Seconds from one answer to the return of each process's wait for it."""
    ask_id, question = asks.new_ask(box, client)
    reads = alone.usage()["reads"]
    busy.send(ask_id)
    alone.send(ask_id)
    eventually(lambda: asks.stored(box, ask_id).signals and alone.usage()["reads"] > reads)
    # So that the answer comes at any moment between two polls.
    time.sleep(draw.uniform(0.05, 0.21))
    answered_at = time.time()
    question.reply("Ship it")
    ended = busy.receive(), alone.receive()
    assert [(each["id"], each["status"]) for each in ended] == [(ask_id, "reply")] * 2
    asks.answered(box, ask_id)
    return [each["at"] - answered_at for each in ended]


class _Waiter(subprocess.Popen):
    def __init__(self, box):
        super().__init__(
            [sys.executable, "-P", PROGRAMS / "waiter.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **box.env},
            text=True,
        )

    def __exit__(self, *error):
        self.terminate()
        super().__exit__(*error)

    def send(self, line):
        print(line, file=self.stdin, flush=True)

    def receive(self):
        return json.loads(self.stdout.readline())

    def usage(self):
        self.send("")
        return self.receive()
