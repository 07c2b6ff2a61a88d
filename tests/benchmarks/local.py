"""`askwire local` with both stand-ins: the time to start, idle CPU, and memory over many asks."""

import os
import tempfile
import time
from pathlib import Path

from askwire.sandbox._chats import Chats
from tests.benchmarks.figures import Figure
from tests.local.process import local, slack_tokens
from tests.support import WAIT_S

ASKS = 2_000
# It stops sooner on a slow machine, and reports how many asks it made.
LONGEST_S = float(os.environ.get("BENCH_LOCAL_SECONDS", 900))
WARM_UP_S, SETTLE_S, IDLE_S = 45, 10, 30
PLATFORMS = ("telegram", "slack")


def local_stack():
    if not Path("/proc/self/status").exists():
        yield Figure("`askwire local`", "not measured: it needs Linux")
        return
    with tempfile.TemporaryDirectory() as name, Chats() as chats:
        folder = Path(name)
        chats.slack.use_socket_mode()
        homes = [f'{each} = "{chats.chat(each).id}"' for each in PLATFORMS]
        (config := folder / "askwire.toml").write_text("\n".join(["[home]", *homes]))
        tokens = slack_tokens(chats) | {"ASKWIRE_TELEGRAM_TOKEN": chats.credentials("telegram")["token"]}
        with local(chats, folder, "--config", config, env=tokens) as first:
            first.interrupt()
        began = time.monotonic()
        with local(chats, folder, "--config", config) as running:
            start_s, pid = time.monotonic() - began, running.process.pid
            cpu_s = _cpu_s(pid)
            value = f"{start_s:.1f} s ({cpu_s:.1f} s of CPU)"
            yield Figure("`askwire local`, a later start", value, "", "10 s", start_s <= 10)
            yield _memory(running, chats)
            yield _idle(pid)
            idle_mb = _resident_mb(pid)
            value = f"{sum(idle_mb.values()):.0f} MB in {len(idle_mb)} processes"
            yield Figure("`askwire local`, idle memory afterwards", value)
            running.interrupt()


def _memory(running, chats):
    """Measure growth under load, from when history is first dropped."""
    pid, count, first, before = running.process.pid, 0, 0, None
    began = time.monotonic()
    while count < ASKS and (elapsed_s := time.monotonic() - began) < LONGEST_S:
        if before is None and elapsed_s > WARM_UP_S:
            first, before = count, _resident_mb(pid)
        _ask(running.client, chats, PLATFORMS[count % 2])
        count += 1
    after = _resident_mb(pid)
    # A worker that started meanwhile is a step that ends with the load, so it is not growth.
    per_ask_mb = sum(after[each] - before[each] for each in before.keys() & after.keys()) / (count - first)
    total_mb = sum(before.values())
    name = f"`askwire local`, memory from ask {first:,} to {count:,}"
    value = f"{per_ask_mb * 1024:.0f} KB more an ask, on {total_mb:.0f} MB in {len(before)} processes"
    return Figure(name, value, "", f"under 10% more over {ASKS:,}", per_ask_mb * ASKS < total_mb / 10)


def _ask(client, chats, platform):
    ask = client.start(platform, "Deploy build 42?", choices=["Yes", "No"])
    chats.chat(platform).next_message(WAIT_S).press("Yes")
    assert client.wait(ask.id).choice == "Yes"


def _idle(pid):
    time.sleep(SETTLE_S)
    before = _cpu_s(pid)
    time.sleep(IDLE_S)
    share = (_cpu_s(pid) - before) / IDLE_S
    return Figure("`askwire local`, idle CPU", f"{share:.1%} of a core", "", "under 2%", share < 0.02)


def _family(pid):
    """The process and all its descendants: the emulator, and the functions' workers."""
    family = [pid]
    for member in family:
        for task in Path(f"/proc/{member}/task").iterdir():
            try:
                family += map(int, (task / "children").read_text().split())
            except (FileNotFoundError, ProcessLookupError):
                continue
    return list(dict.fromkeys(family))


def _resident_mb(pid):
    """By process. Pages that they share are counted in each."""
    pages = {each: int(Path(f"/proc/{each}/statm").read_text().split()[1]) for each in _family(pid)}
    return {each: count * os.sysconf("SC_PAGE_SIZE") / 2**20 for each, count in pages.items()}


def _cpu_s(pid):
    """User and system time, with that of workers that have ended."""
    stats = (Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split() for each in _family(pid))
    return sum(int(ticks) for fields in stats for ticks in fields[11:15]) / os.sysconf("SC_CLK_TCK")
