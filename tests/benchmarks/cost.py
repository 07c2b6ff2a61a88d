"""What an answered ask costs, from all that the stack does for it."""

import math
import re
from collections import Counter

from askwire.sandbox import Sandbox
from askwire.sandbox._sandbox import STACK, STATE_TABLE
from tests.benchmarks import asks, prices
from tests.benchmarks.figures import Figure

ASKS = 20
# What version 0.1.0 measured.
FIRST_RELEASE_USD = 0.159
# The emulator's task tokens have 36 characters, and AWS's have up to this many.
TOKEN_BYTES = 2_048
KB = 1_024


def cost():
    with Sandbox() as box:
        client = box.client()
        _ask_and_answer(box, client)
        before = _usage(box)
        for _ in range(ASKS):
            _ask_and_answer(box, client)
        usage = _usage(box)
    each = {what: (amount - before[what]) / ASKS for what, amount in usage.items()}
    dollars = {what: 1000 * amount * what[1] for what, amount in each.items()}
    total = sum(dollars.values())
    baseline, met = f"version 0.1.0: ${FIRST_RELEASE_USD}", round(total, 3) <= FIRST_RELEASE_USD
    yield Figure("Price of 1,000 answered asks", f"${total:.3f}", baseline, "no higher", met)
    for what, amount in each.items():
        yield Figure(
            f"… {what[0]}", f"${dollars[what]:.4f} ({round(amount, 2 if amount < 100 else 0):,g} an ask)"
        )


def _ask_and_answer(box, client):
    """One at a time, so that no two asks share an invocation of the recovery function."""
    ask_id, question = asks.new_ask(box, client)
    question.reply("Ship it")
    asks.answered(box, ask_id)
    box._emulator.drain()


def _usage(box):
    """All that has been used so far, by its name and unit price."""
    functions = [each["FunctionName"] for each in box.session.client("lambda").list_functions()["Functions"]]
    lines = [line for function in functions for line in box._emulator.logs(function)]
    reports = re.findall(r"Billed Duration: (\d+) ms\tMemory Size: (\d+) MB", "\n".join(lines))
    calls = Counter(call.operation for call in box._emulator.aws_calls())
    write_units, read_units = _table_units(box, calls)
    return {
        ("state transitions, with Start and End", prices.TRANSITION): _transitions(box),
        ("table write units", prices.WRITE_UNIT): write_units,
        ("table read units", prices.READ_UNIT): read_units,
        ("invocations", prices.INVOCATION): len(reports),
        ("GB-seconds", prices.ARM_GB_SECOND): sum(int(ms) / 1000 * int(mb) / KB for ms, mb in reports),
        ("bytes of logs", prices.LOG_BYTE): sum(len(line.encode()) + 26 for line in lines),
        ("events", prices.EVENT): calls["PutEvents"],
        ("KMS requests", prices.KMS_REQUEST): calls["GetParameter"],
    }


def _transitions(box):
    states = box.session.client("stepfunctions")
    (machine,) = (
        each for each in states.list_state_machines()["stateMachines"] if each["name"] == f"{STACK}-ask"
    )
    executions = states.list_executions(stateMachineArn=machine["stateMachineArn"])["executions"]
    histories = (
        states.get_execution_history(executionArn=each["executionArn"])["events"] for each in executions
    )
    # A retry counts as a transition too, and shows as one more scheduling of its task.
    counted = ("ExecutionStarted", "TaskScheduled", "WaitStateEntered", "ExecutionSucceeded")
    return sum(event["type"] in counted for history in histories for event in history)


def _table_units(box, calls):
    """Writes to the state table by their items' sizes. Every other call is charged for the largest item."""
    sizes, units, seen = {}, 0, 0
    for record in _stream(box):
        pk, size = record["Keys"]["pk"]["S"], _size(record.get("NewImage", {}))
        in_transaction = pk not in sizes and pk.startswith(("ask#", "key#"))
        units += math.ceil(max(size, sizes.get(pk, 0)) / KB) * (2 if in_transaction else 1)
        seen += not in_transaction
        sizes[pk], sizes["largest"] = size, max(size, sizes.get("largest", 0))
    unseen = calls["PutItem"] + calls["UpdateItem"] + calls["DeleteItem"] - seen
    reads = calls["GetItem"] + calls["BatchGetItem"] + calls["Query"]
    return units + unseen * math.ceil(sizes["largest"] / KB), reads * math.ceil(sizes["largest"] / (4 * KB))


def _stream(box):
    arn = box.session.client("dynamodb").describe_table(TableName=STATE_TABLE)["Table"]["LatestStreamArn"]
    streams = box.session.client("dynamodbstreams")
    for shard in streams.describe_stream(StreamArn=arn)["StreamDescription"]["Shards"]:
        position = streams.get_shard_iterator(
            StreamArn=arn, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
        )["ShardIterator"]
        while (page := streams.get_records(ShardIterator=position))["Records"]:
            yield from (record["dynamodb"] for record in page["Records"])
            position = page["NextShardIterator"]


def _size(item):
    size = sum(len(name) + len(str(*value.values()).encode()) for name, value in item.items())
    return size + TOKEN_BYTES * ('"token":' in item.get("ask", {}).get("S", ""))
