"""The most memory that each function's process holds, after every kind of work."""

import re
from collections import defaultdict
from pathlib import Path

from askwire import Client, File
from askwire._operator import tokens
from askwire._rules import limits
from askwire.sandbox import Sandbox
from askwire.sandbox._demo import sample_agents
from askwire.sandbox._demo.scripted import ScriptedModel
from askwire.sandbox._sandbox import FUNCTIONS, STACK
from tests.benchmarks import asks
from tests.benchmarks.figures import Figure
from tests.support import eventually

LIMIT_MB, ROUNDS = 128, 3


def memory():
    if not Path("/proc/self/status").exists():
        yield Figure("Peak memory", "not measured: it needs Linux")
        return
    with (
        ScriptedModel() as model,
        Sandbox(sample_agents.with_samples({"callers": {"ci": {}}}, model), {"HttpApi": "true"}) as box,
    ):
        sample_agents.deploy(box)
        _work(box)
        _largest_content(box)
        peaks_mb = _peaks_mb(box._emulator._process.pid)
    for name in (*(function.removeprefix(f"{STACK}-") for function in FUNCTIONS), "http_api"):
        peak_mb = max(peaks_mb[name])
        yield Figure(
            f"Peak memory, {name}", f"{peak_mb:.0f} MB", "", f"under {LIMIT_MB} MB", peak_mb < LIMIT_MB
        )


def _work(box):
    client = box.client()
    for platform in box._chats.platforms * ROUNDS:
        ask_id, question = asks.new_ask(box, client, platform)
        question.reply("Ship it")
        asks.answered(box, ask_id)
    client.register("reviewer", "Reviews releases.")
    assert client.search_agents("review a release").agents
    chat = box.chat(box._chats.add_chat("telegram", direct=True))
    chat.say("Count the words in this text")
    chat.next_message(60)
    box._emulator.drain(60)


def _largest_content(box):
    """Ask with as large a file as there can be, through each way in, and get the largest back."""
    secret = tokens.new_secret()
    tokens.create(box._stack, "ci", secret)
    for client in (box.client(), Client(url=box.outputs["HttpApiUrl"], token=secret)):
        chat = box.chat(target := box._chats.add_chat("slack"))
        file = File("plan.bin", bytes(limits.MAX_CONTENT_BYTES))
        ask = client.start(target, "**Signed** copy?", files=[file], accept_files=True, markdown=True)
        eventually(lambda id=ask.id: asks.stored(box, id).deliveries[0].state == "posted")
        chat.messages[-1].reply("Here", files=[File("signed.bin", bytes(limits.MAX_INBOUND_FILE_BYTES))])
        assert len(client.download(client.wait(ask.id).files[0])) == limits.MAX_INBOUND_FILE_BYTES


def _peaks_mb(emulator):
    """By handler, for each of the emulator's workers."""
    peaks = defaultdict(list)
    for children in Path(f"/proc/{emulator}/task").glob("*/children"):
        for worker in (Path("/proc", pid) for pid in children.read_text().split()):
            if handler := re.search(r"(\w+)\.handler\0", (worker / "cmdline").read_text()):
                peak_kb = re.search(r"VmHWM:\s+(\d+)", (worker / "status").read_text())[1]
                peaks[handler[1]].append(int(peak_kb) / 1024)
    return peaks
