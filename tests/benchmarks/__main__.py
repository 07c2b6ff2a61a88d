"""`python -m tests.benchmarks [NAME...]` prints its figures as the Markdown table of docs/performance.md."""

import argparse
import os
import platform
import re
import sys
import time
from pathlib import Path

from tests.benchmarks import cost, export, figures, handlers, local, memory, scale, search, waiting

BENCHMARKS = {
    "waiting": waiting.waiting,
    "cold": handlers.cold,
    "warm": handlers.warm,
    "memory": memory.memory,
    "export": export.memory,
    "cost": cost.cost,
    "scale": scale.scale,
    "local": local.local_stack,
}
# Search has no target, and prints figures of its own for docs/agents.md.
NAMES = [*BENCHMARKS, "search"]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; all by default")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}. Choose from {', '.join(NAMES)}.")
    load, found = os.getloadavg()[0], []
    for name in filter(names.__contains__, BENCHMARKS):
        print(f"Measuring {name}", end=": ", file=sys.stderr, flush=True)
        began = time.monotonic()
        found += BENCHMARKS[name]()
        print(f"{time.monotonic() - began:.0f} s", file=sys.stderr)
    if found:
        print(f"\n{figures.table(found)}\n")
        machine = f"{os.cpu_count()} cores ({_processor()}), Python {platform.python_version()}"
        print(f"Measured on {machine}, with a load of {load:.1f} at the start.\n", flush=True)
    if "search" in names:
        search.main()


def _processor():
    cpus = Path("/proc/cpuinfo")
    named = cpus.exists() and re.search(r"model name\s*: (.+)", cpus.read_text())
    return named[1].strip() if named else platform.machine()


main()
