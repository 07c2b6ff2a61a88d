"""What a blocking wait is like: how soon it wakes, and what it calls meanwhile."""

import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from askwire.sandbox import Sandbox
from askwire.sandbox._chats import Chats
from tests.benchmarks import asks, prices
from tests.benchmarks.figures import Figure, p95, quicker
from tests.benchmarks.functions import PROGRAMS

PEER_PYTHON = Path(__file__).resolve().parents[2] / ".venv" / "peer" / "bin" / "python"
PEER, LOOP = "PraisonAI `SlackApproval`", "a check every second"
# More waits at once would measure the emulator, which is a single Python process.
LANES, ANSWERS_A_LANE, LATEST_ANSWER_S, SEED = 6, 8, 15, 1
CYCLE_S, LONG_WAIT_S = 3, 60


def waiting():
    if not PEER_PYTHON.exists():
        raise FileNotFoundError(f"{PEER_PYTHON} is missing. `make bench` installs it.")
    # The long wait is mostly sleep, so it runs meanwhile, in a sandbox of its own.
    with Sandbox() as box, Sandbox() as quiet_box, ThreadPoolExecutor() as threads:
        long_waits = threads.submit(_wait_long, quiet_box), threads.submit(_peer_waits_long)
        ours, loop, peer = _wake_ups(box)
        (calls, reads), peer_calls = (each.result() for each in long_waits)
    for label, summary in (("median", median), ("p95", p95)):
        yield quicker(12, f"Wake-up, {label}", summary(ours), summary(peer), PEER)
        yield quicker(4, f"Wake-up, {label}", summary(ours), summary(loop), LOOP)
    yield Figure("Chat API calls in a one-minute wait", str(calls), f"{PEER}: {peer_calls}", "0", calls == 0)
    # The first minute is the dearest. An eventually consistent read is half a unit.
    price = 1000 * reads / 2 * prices.READ_UNIT
    value = f"${price:.3f} ({reads} reads in the first minute)"
    yield Figure("Price of 1,000 minutes of blocking wait", value, "", "at most $0.05", price <= 0.05)


def _wake_ups(box):
    """Seconds from each answer to the return of askwire's caller, of a loop, and of the peer."""
    with Chats() as slack, ThreadPoolExecutor(2 * LANES) as threads:
        targets, ours, peers = [box._chats.add_chat("slack") for _ in range(LANES)], [], []
        # Untimed, so that the functions are warm. Cold starts have a benchmark of their own.
        list(threads.map(lambda target: _our_lane(box, target, [0, 0, 0]), targets))
        for target, moments in zip(targets, _moments(), strict=True):
            ours.append(threads.submit(_our_lane, box, target, moments))
            peers.append(threads.submit(_peer_lane, slack, slack.add_chat("slack"), moments))
        pairs = [pair for lane in ours for pair in lane.result()]
        return *zip(*pairs, strict=True), [late_s for lane in peers for late_s in lane.result()]


def _moments():
    """For each lane, when to answer.

    The moments are random, but spread evenly over the wait and over the peer's cycle of polls.
    In so small a sample, luck would otherwise move a polling baseline by a quarter.
    """
    draw, count = random.Random(SEED), LANES * ANSWERS_A_LANE
    cycles = [number * (LATEST_ANSWER_S // CYCLE_S) // count for number in range(count)]
    phases = draw.sample([(number + draw.random()) / count for number in range(count)], count)
    moments = [(cycle + phase) * CYCLE_S for cycle, phase in zip(cycles, phases, strict=True)]
    return [draw.sample(moments[lane::LANES], ANSWERS_A_LANE) for lane in range(LANES)]


def _our_lane(box, target, moments):
    client, chat, pairs = box.client(), box.chat(target), []

    def block(ask_id):
        assert client.wait(ask_id).status == "reply"
        return time.time()

    def check_every_second(ask_id):
        # It reads the outcome table, which is the quickest check that there is.
        while client._calls.connection.read_outcome(ask_id) is None:
            time.sleep(1)
        return time.time()

    with ThreadPoolExecutor() as threads:
        for moment_s in moments:
            ask_id = client.start(target, asks.QUESTION).id
            callers = threads.submit(block, ask_id), threads.submit(check_every_second, ask_id)
            answered_at = _answer(chat, moment_s)
            pairs.append([caller.result() - answered_at for caller in callers])
    return pairs


def _peer_lane(slack, target, moments):
    chat, late_s = slack.chat(target), []
    with _Peer(slack) as peer:
        for moment_s in moments:
            peer.ask(chat)
            answered_at = _answer(chat, moment_s)
            late_s.append(peer.returned_at() - answered_at)
    return late_s


def _answer(chat, after_s):
    question = chat.next_message(60)
    time.sleep(after_s)
    answered_at = time.time()
    question.reply("yes")
    return answered_at


def _wait_long(box):
    """The chat API calls of a long wait, and the table reads of its first minute."""
    read_at = []
    box._caller_session.events.register("before-call.dynamodb", lambda **_: read_at.append(time.time()))
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(box.client().ask, asks.TARGET, asks.QUESTION, timeout_s=LONG_WAIT_S * 2)
        calls = _calls_until_answered(box._chats)
        assert outcome.result().status == "reply"
    return calls, sum(at < read_at[0] + 60 for at in read_at)


def _peer_waits_long():
    with Chats() as slack, _Peer(slack) as peer:
        peer.ask(slack.chat(asks.TARGET))
        calls = _calls_until_answered(slack)
        peer.returned_at()
        return calls


def _calls_until_answered(chats):
    question = chats.chat(asks.TARGET).next_message(60)
    before = len(chats.calls("slack"))
    time.sleep(LONG_WAIT_S)
    calls = len(chats.calls("slack")) - before
    question.reply("yes")
    return calls


class _Peer(subprocess.Popen):
    def __init__(self, slack):
        credentials = slack.credentials("slack")
        super().__init__(
            [PEER_PYTHON, "-I", PROGRAMS / "peer.py", credentials["api_url"], credentials["token"]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"DO_NOT_TRACK": "1"},
            text=True,
        )

    def ask(self, chat):
        print(chat.id, file=self.stdin, flush=True)

    def returned_at(self):
        decision = json.loads(self.stdout.readline())
        assert decision["approved"]
        return decision["at"]
