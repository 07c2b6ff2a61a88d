"""One reply in a stack that is nearly empty, and in one that is full."""

import secrets
from collections import Counter
from statistics import median

from askwire._rules.asks.open_asks import OpenAsk
from askwire._store import asks as stored_asks
from askwire._store.chats import Chats
from askwire._store.table import Put
from askwire.sandbox import Sandbox
from tests.benchmarks import asks
from tests.benchmarks.figures import Figure, at_most
from tests.benchmarks.functions import Function
from tests.benchmarks.handlers import WARM_UP_ROUNDS, reply

ROUNDS = 25
# With the ask that is answered, its chat is as full as the default config allows.
OPEN_IN_A_CHAT = 99


def scale():
    with Sandbox() as few, Sandbox() as many:
        _fill(few, stored=10, of_them_open=2)
        _fill(many, stored=5_000, of_them_open=1_000)
        with Function(few, "webhook") as on_few, Function(many, "webhook") as on_many:
            sides = ((few, few.client(), on_few), (many, many.client(), on_many))
            rounds = [[reply(*side).seconds for side in sides] for _ in range(WARM_UP_ROUNDS + ROUNDS)]
        few_calls, many_calls = _table_calls(few), _table_calls(many)
    few_s, many_s = map(median, zip(*rounds[WARM_UP_ROUNDS:], strict=True))
    yield at_most(1.2, "A reply, with 5,000 asks stored and 1,000 open", many_s, few_s, "with 10")
    value, baseline = str(many_calls.total()), f"with 10: {few_calls.total()}"
    yield Figure("… its table calls", value, baseline, "the same", many_calls == few_calls)


def _fill(box, *, stored, of_them_open):
    """Copy one real ask, as it was while open and once ended. Asking thousands would take minutes."""
    ask_id, question = asks.new_ask(box, box.client())
    while_open = asks.stored(box, ask_id)
    question.reply("Ship it")
    asks.answered(box, ask_id)
    ended, table, items = asks.stored(box, ask_id), box._stack.table, []
    for number in range(stored):
        ask = (while_open if number < of_them_open else ended).but(id=secrets.token_hex(16))
        chat = ask.deliveries[0].chat
        chat = chat.but(id=f"{chat.id}{number // OPEN_IN_A_CHAT or ''}")
        ask = ask.with_delivery(0, chat=chat, messages=(f"{number}.1",))
        items += [stored_asks._item(ask), {"pk": f"post#{chat.address}:{number}.1", "ref": ask.ref}]
        if not ask.ended:
            Chats(table).enter(chat.address, OpenAsk.of(ask, ask.deliveries[0]), cap=None)
    for start in range(0, len(items), 100):
        table.put_all([Put(item) for item in items[start : start + 100]])
    box._emulator.drain(120)


def _table_calls(box):
    """Counted in the stack's own webhook function."""
    ask_id, question = asks.new_ask(box, box.client())
    box._emulator.reset_faults()
    question.reply("Ship it")
    asks.answered(box, ask_id)
    calls = (call.operation for call in box._emulator.aws_calls() if call.function.endswith("-webhook"))
    return Counter(call for call in calls if "Item" in call or call in ("Query", "Scan"))
