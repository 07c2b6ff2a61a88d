import pytest

from askwire._rules.agents.agent import Agent
from askwire._rules.agents.search import Index
from askwire._service.agents.search import LiveIndex
from askwire._store.directory import Directory
from tests.benchmarks.search import CountedTable, Prose, fill, recall

BIOS = {
    "ledger": "Reconciles invoices and finance reports",
    "PDFReader2": "Opens documents",
    "GitHub": "Triages pull requests",
    "cafe": "Commande des crêpes",
    "honyaku": "日本語の翻訳",
    "help": "",
}


def found(index, query):
    return [agent.name for agent in index.search(query).agents]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Could you please reconcile my invoice?", ["ledger"]),
        ("financial", ["ledger"]),
        ("pdf", ["PDFReader2"]),
        ("a reader", ["PDFReader2"]),
        ("my github", ["GitHub"]),
        ("CREPES", ["cafe"]),
        ("翻訳", ["honyaku"]),
        (" Help ", ["help"]),
        ("w1 the w2 and w3 w3 w4 w5 w6 w7 of invoices", ["ledger"]),
        ("w1 w2 w3 w4 w5 w6 w7 w8 invoices", []),
        ("what is the", []),
        ("", []),
        (".* ( \\", []),
    ],
)
def test_what_a_query_finds(query, expected):
    assert found(Index(Agent(name=name, bio=bio) for name, bio in BIOS.items()), query) == expected


def test_the_best_25_are_returned_with_how_many_matched():
    index = Index(Agent(name=f"a{number}", bio="Sales reports") for number in range(40))
    index.add(Agent(name="zed", bio="Sales forecasts"))

    matches = index.search("sales forecast")

    assert (matches.matched, len(matches.agents), matches.agents[0].name) == (41, 25, "zed")


@pytest.mark.slow
def test_recall_on_the_routing_set(shared):
    assert recall(shared / "routing")[25] >= 0.75


def test_a_warm_index_reads_only_what_changed_and_starts_afresh_if_the_log_has_a_gap(box):
    counted = CountedTable(box)
    fill(counted.table, 60, Prose())
    directory = Directory(counted.table)
    live = LiveIndex(directory)

    def items_read():
        return counted.during(lambda: live.current({}))[1]

    assert (items_read(), items_read()) == (61, 1)
    directory.add(Agent(name="tides", bio=""), "r1")
    directory.remove("a7", "r7")
    assert (items_read(), items_read()) == (3, 1)
    assert (found(live.current({}), "tides"), found(live.current({}), "a7")) == (["tides"], [])

    directory.add(Agent(name="comets", bio=""), "r2")
    counted.table.delete("agents#changes", f"{directory.version().number:012}")
    assert found(live.current({}), "comets") == ["comets"]
