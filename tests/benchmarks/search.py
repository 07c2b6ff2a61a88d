"""How well search finds the right agent, and what it costs."""

import json
import random
import statistics
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path

from askwire._rules.agents.agent import Agent
from askwire._rules.agents.search import Index
from askwire._service.agents.search import LiveIndex
from askwire._store.directory import Directory
from askwire._store.table import Put, Table
from tests.benchmarks.figures import Figure

ROUTING = Path(__file__).resolve().parents[3] / "shared" / "routing"
AGENTS, SEARCHES, SEED = 5_000, 200, 1


def recall(folder, ks=(1, 5, 25)):
    """The share of requests whose agent is among the first k results."""
    agents, requests = (
        [json.loads(line) for line in (folder / name).read_text(encoding="utf-8").splitlines()]
        for name in ("agents.jsonl", "requests.jsonl")
    )
    index = Index(Agent(name=agent["name"], bio=agent["description"]) for agent in agents)
    results = [
        (each["agent"], [hit.name for hit in index.search(each["request"]).agents]) for each in requests
    ]
    return {k: statistics.fmean(wanted in found[:k] for wanted, found in results) for k in ks}


class Prose:
    """Made-up words with a natural language's frequencies, so that the common ones match most agents."""

    def __init__(self):
        self._random = random.Random(SEED)
        self._words = ["".join(self._random.choices("bcdfghklmnprstaeiou", k=7)) for _ in range(8_000)]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def __call__(self, words):
        return " ".join(self._random.choices(self._words, cum_weights=self._weights, k=words))


class CountedTable:
    """The state table, and how many requests and items have been read from it."""

    def __init__(self, box):
        self.reads = Counter()
        dynamodb = box.session.client("dynamodb")
        dynamodb.meta.events.register("after-call.dynamodb", self._count)
        self.table = Table(dynamodb, "askwire-state", time.time)

    def during(self, action):
        self.reads.clear()
        action()
        return self.reads["requests"], self.reads["items"]

    def _count(self, parsed, **_):
        self.reads.update(requests=1, items=parsed.get("ScannedCount", int("Item" in parsed)))


def fill(table, count, prose):
    """All but the last are written in bulk, since registering takes a transaction each."""
    items = [
        Put({"pk": "agents", "sk": f"a{n}", "name": f"a{n}", "bio": prose(20), "registration": f"r{n}"})
        for n in range(count - 1)
    ]
    for start in range(0, len(items), 100):
        table.put_all(items[start : start + 100])
    Directory(table).add(Agent(name="last", bio=prose(20)), "r")


def cost():
    from askwire.sandbox import Sandbox

    prose = Prose()
    with Sandbox() as box:
        counted, client = CountedTable(box), box.client()
        fill(counted.table, AGENTS, prose)
        live = LiveIndex(Directory(counted.table))

        def reads():
            return "{:,} requests, {:,} items".format(*counted.during(lambda: live.current({})))

        yield "table reads, first search", reads()
        yield "table reads, warm search", reads()
        client.register("newcomer", prose(20))
        yield "table reads, after one registration", reads()
        queries = [prose(8) for _ in range(SEARCHES)]
        yield "ranking alone", _timed(live.current({}).search, queries, time.process_time) + " of CPU"
        yield "whole call, first search", _timed(client.search_agents, queries[:1])
        yield "whole call, warm search", _timed(client.search_agents, queries)


def _timed(search, queries, clock=time.perf_counter):
    times_ms = []
    for query in queries:
        began = clock()
        search(query)
        times_ms.append((clock() - began) * 1000)
    if len(times_ms) == 1:
        return f"{times_ms[0]:.0f} ms"
    return (
        f"median {statistics.median(times_ms):.1f} ms, p95 {statistics.quantiles(times_ms, n=20)[-1]:.1f} ms"
    )


def figures():
    if ROUTING.is_dir():
        yield Figure(
            "Search recall", ", ".join(f"{share:.3f} at k={k}" for k, share in recall(ROUTING).items())
        )
    else:
        yield Figure("Search recall", "not measured: it needs the outside data in ../shared/routing")
    for label, value in cost():
        yield Figure(f"Search among {AGENTS:,} agents: {label}", value)
