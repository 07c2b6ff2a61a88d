"""The webhook and `start`, cold and warm, beside a bare boto3 handler that makes the same AWS calls."""

import secrets
from statistics import median

from askwire._store.asks import Asks
from askwire.sandbox import Sandbox
from tests.benchmarks import asks, functions
from tests.benchmarks.figures import Figure, at_most, beside
from tests.benchmarks.functions import Function, signed_reply

COLD_ROUNDS, WARM_ROUNDS, WARM_UP_ROUNDS = 11, 40, 3
BARE = "bare boto3"


def cold():
    ours, theirs = [], []
    with Sandbox() as box:
        client = box.client()
        for _ in range(COLD_ROUNDS):
            with Function(box, "webhook") as webhook:
                ours.append(reply(box, client, webhook))
            with Function(box, "rehearsal") as rehearsal, Function(box, "bare_tuned") as bare:
                theirs.append(reply(box, client, _replaying("webhook", rehearsal, bare)))
    yield from _compared(1.5, "Cold webhook", ours, theirs)
    size = sum(file.stat().st_size for file in functions.layer().rglob("*") if file.is_file())
    yield Figure("The layer, unzipped", f"{size / 2**20:.0f} MB")


def warm():
    with Sandbox() as box:
        client = box.client()
        for name, module, step in (("Warm webhook", "webhook", reply), ("Warm `start`", "api", _start)):
            with (
                Function(box, module) as ours,
                Function(box, "rehearsal") as rehearsal,
                Function(box, "bare") as bare,
            ):
                sides = (ours, _replaying(module, rehearsal, bare))
                rounds = [
                    [step(box, client, side) for side in sides] for _ in range(WARM_UP_ROUNDS + WARM_ROUNDS)
                ]
            yield from _compared(1.3, name, *zip(*rounds[WARM_UP_ROUNDS:], strict=True))


def reply(box, client, webhook):
    ask_id, question = asks.new_ask(box, client)
    invocation = webhook(signed_reply(box, question))
    asks.answered(box, ask_id)
    return invocation


def _start(box, client, api):
    request = {"op": "start", "target": asks.TARGET, "text": asks.QUESTION, "key": secrets.token_hex(16)}
    invocation = api(request)
    # The baseline returns nothing, so both sides' asks are found by their key.
    store = Asks(box._stack.table)
    ask_id = store.get(store.under_key(request["key"]).ref).id
    asks.waiting(box, ask_id).reply("Ship it")
    asks.answered(box, ask_id)
    return invocation


def _replaying(module, rehearsal, bare):
    return lambda event: bare(rehearsal({"function": module, "event": event}).result)


def _compared(times, name, ours, bare):
    yield at_most(times, name, *(median(each.seconds for each in side) for side in (ours, bare)), BARE)
    yield beside("… in CPU time", *(median(each.cpu_s for each in side) for side in (ours, bare)), BARE)
