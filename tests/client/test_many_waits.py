"""Many waits in one client share one poll. The stack is simulated, and the client runs in real time."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue

import pytest

from askwire import AsyncClient, Client, RequestError, Unavailable
from askwire._client import poller, waiting
from askwire._client.connection import Connection
from askwire._client.transport import Retryable
from askwire._rules.asks.ask import ref_of
from askwire._store.signals import RECENT, Ended, short_ref
from tests.reliability.sim import World
from tests.reliability.sim.faults import Fault
from tests.support import WAIT_S, eventually

SIGNAL = "5" * 32


class Bridge:
    """A transport for other threads. The simulator has one thread, so `until` makes their calls for them."""

    reads_outcome_table = True

    def __init__(self, world):
        self.world, self.counts, self.refuses = world, Counter(), lambda kind, request: None
        self._real, self._jobs = world.client._calls.connection._transport, SimpleQueue()
        self._stopped = False

    def call(self, request, *, timeout_s):
        kind = "named" if "signal" in request else "call"
        return self._run(kind, request, lambda: self._real.call(request, timeout_s=timeout_s))

    def read_outcome(self, ask_id):
        return self._run("outcome", ask_id, lambda: self._real.read_outcome(ask_id))

    def read_signal(self, read):
        return self._run("signal", None, lambda: self._real.read_signal(read))

    def until(self, condition):
        def serve():
            try:
                while True:
                    self._jobs.get(timeout=0.005)()
                    if condition():
                        return True
            except Empty:
                return condition()

        eventually(serve)

    def stop(self):
        self._stopped = True

    def _run(self, kind, request, work):
        results = SimpleQueue()

        def job():
            self.counts[kind] += 1
            try:
                results.put(self.refuses(kind, request) or work())
            except Exception as error:
                results.put(error)

        self._jobs.put(job)
        while not self._stopped:
            try:
                result = results.get(timeout=0.05)
            except Empty:
                continue
            if isinstance(result, Exception):
                raise result
            return result
        raise Unavailable("The test is over.")


class Crowd:
    def __init__(self, world, threads, kind):
        self.world, self.bridge, self._threads = world, Bridge(world), threads
        self.client = kind(session=object())
        self.client._calls.connection = Connection(self.bridge)
        self.poller = self.client._calls.connection.poller
        world.client.register("reviewer")

    def wait_for(self, count):
        ids = [self.world.client.start("agent:reviewer", "Go?", 600).id for _ in range(count)]
        waits = {id: self._threads.submit(self._wait, id) for id in ids}
        eventually(lambda: self.poller.waits == count)
        return waits

    def end(self, waits, *ids):
        for id in ids:
            self.world.client.cancel(id)
        self.bridge.until(lambda: all(waits[id].done() for id in ids))
        assert [(waits[id].result().id, waits[id].result().status) for id in ids] == [
            (id, "cancelled") for id in ids
        ]

    def let_poll(self, times):
        goal = self.bridge.counts["signal"] + times
        self.bridge.until(lambda: self.bridge.counts["signal"] >= goal)

    def _wait(self, id):
        result = self.client.wait(id, WAIT_S * 4)
        return asyncio.run(result) if asyncio.iscoroutine(result) else result


@pytest.fixture
def crowd(request, monkeypatch):
    # So that only the signal can end a wait in time.
    monkeypatch.setattr(waiting, "_SHORTEST_SAFETY_PAUSE_S", WAIT_S * 2.0)
    with World() as world, ThreadPoolExecutor(RECENT + 4) as threads:
        crowd = Crowd(world, threads, getattr(request, "param", Client))
        yield crowd
        crowd.bridge.stop()
        assert not world.aws.denied


@pytest.mark.parametrize("crowd", [Client, AsyncClient], indirect=True)
@pytest.mark.slow
def test_many_waits_read_one_signal_and_only_the_ended_one_wakes(crowd):
    waits = crowd.wait_for(8)
    crowd.bridge.until(lambda: crowd.bridge.counts["named"] == 8)
    crowd.let_poll(2)
    before, (first, *rest) = crowd.bridge.counts["outcome"], waits

    crowd.let_poll(3)
    crowd.end(waits, first)

    assert crowd.bridge.counts["outcome"] == before + 1
    assert not any(waits[id].done() for id in rest)
    crowd.end(waits, *rest)
    crowd.bridge.until(lambda: not crowd.poller._running)


def test_a_few_waits_cost_the_stack_nothing_more(crowd):
    waits = crowd.wait_for(poller.MANY_WAITS - 1)
    crowd.bridge.until(lambda: crowd.bridge.counts["outcome"] >= 6)

    crowd.end(waits, *waits)

    assert crowd.bridge.counts.keys() == {"call", "outcome"}


@pytest.mark.slow
def test_more_endings_than_the_signal_holds_lose_none(crowd):
    waits = crowd.wait_for(RECENT + 3)
    crowd.bridge.until(lambda: crowd.bridge.counts["named"] == len(waits))

    crowd.end(waits, *waits)


@pytest.mark.parametrize(
    ("refused", "error"),
    [
        ("named", RequestError("signal: is not a known field.")),
        ("named", Retryable("The function is down.")),
        ("signal", Unavailable("These credentials may not read it.")),
    ],
)
def test_without_a_signal_each_wait_reads_its_own_outcome(crowd, refused, error):
    crowd.bridge.refuses = lambda kind, request: kind == refused and error
    waits = crowd.wait_for(5)
    crowd.bridge.until(lambda: crowd.bridge.counts["outcome"] >= 10)

    crowd.end(waits, *waits)

    assert crowd.bridge.counts[refused]


def test_a_lost_report_only_delays_a_wait(crowd, monkeypatch):
    monkeypatch.setattr(waiting, "_SHORTEST_SAFETY_PAUSE_S", 0.1)
    monkeypatch.setattr(waiting, "_SAFETY_READS_A_SECOND", 100)
    crowd.bridge.refuses = lambda kind, request: kind == "signal" and Ended()
    waits = crowd.wait_for(5)
    crowd.bridge.until(lambda: crowd.bridge.counts["named"] == 5)

    crowd.end(waits, *waits)


def test_the_signal_names_the_latest_reports_first():
    with World() as world:
        signals, refs = world.operator.outcomes.signals, [f"{n:08}" for n in range(RECENT + 2)]

        for ref in refs:
            signals.report_ended(SIGNAL, ref, expires_at=1)

        assert signals.read_ended(SIGNAL) == (RECENT + 2, tuple(refs[:1:-1]))


@pytest.mark.parametrize("how", ["answer", "answer and crash", "timeout"])
def test_every_ending_is_reported(how):
    with World() as world:
        ask = world.client.start("slack", "Go?", 60)
        world.invoke("api", {"op": "get", "id": ask.id, "signal": SIGNAL})
        world.time.run(2)
        assert world.operator.outcomes.signals.read_ended(SIGNAL) == Ended()

        if how == "answer and crash":
            world.door.faults.append(Fault("die before", "webhook dynamodb:PutItem outcome"))
        if how != "timeout":
            world.time.spawn(world.chats.chat("slack").messages[-1].reply, "Yes")
        world.time.run(120)

        assert world.operator.outcomes.signals.read_ended(SIGNAL).recent[0] == short_ref(ref_of(ask.id))
        assert not world.aws.denied
