"""`python -m tests.benchmarks [NAME...]` prints each figure as it is measured, as a Markdown table row."""

import argparse
import os
import platform
import re
import sys
import time
import traceback
from pathlib import Path

from tests.benchmarks import (
    cost,
    crowd,
    export,
    figures,
    handlers,
    local,
    memory,
    scale,
    search,
    turn,
    waiting,
)

PAGE = Path(__file__).resolve().parents[2] / "docs" / "performance.md"
# The table of that page.
BENCHMARKS = {
    "waiting": waiting.waiting,
    "crowd": crowd.crowd,
    "cold": handlers.cold,
    "warm": handlers.warm,
    "memory": memory.memory,
    "export": export.memory,
    "cost": cost.cost,
    "turn": turn.turn,
    "scale": scale.scale,
}
# These take minutes, and their figures are in docs/guides/run-without-aws.md and docs/performance.md.
ONLY_BY_NAME = {"local": local.local_stack, "search": search.figures}
ALL = BENCHMARKS | ONLY_BY_NAME


def main():
    options = _options()
    began, load, failed = time.monotonic(), os.getloadavg()[0], []
    lines = [figures.HEADER]
    print(figures.HEADER, flush=True)
    for name in options.names or BENCHMARKS:
        try:
            for figure in ALL[name]():
                lines.append(figures.row(figure))
                print(lines[-1], flush=True)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"({name} ended after {time.monotonic() - began:.0f} s)", file=sys.stderr)
    machine = f"{os.cpu_count()} cores ({_processor()}), Python {platform.python_version()}"
    lines.append(f"\nMeasured on {machine}, with a load of {load:.1f} at the start.")
    print(lines[-1])
    if failed:
        raise SystemExit(f"These benchmarks failed, so no page was written: {', '.join(failed)}.")
    if options.write:
        _write("\n".join(lines))


def _options():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    names = f"{', '.join(BENCHMARKS)} by default; {' and '.join(ONLY_BY_NAME)} only by name"
    parser.add_argument("names", nargs="*", metavar="NAME", help=names)
    parser.add_argument("--write", action="store_true", help="replace the table in docs/performance.md")
    options = parser.parse_args()
    if unknown := options.names - ALL.keys():
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}. Choose from {', '.join(ALL)}.")
    if options.write and options.names:
        parser.error("--write replaces the whole table. Leave out the names.")
    return options


def _write(table):
    page = PAGE.read_text(encoding="utf-8")
    old = re.search(rf"{re.escape(figures.HEADER)}.*?at the start\.", page, re.DOTALL)
    PAGE.write_text(page.replace(old[0], table), encoding="utf-8")


def _processor():
    cpus = Path("/proc/cpuinfo")
    named = cpus.exists() and re.search(r"model name\s*: (.+)", cpus.read_text())
    return named[1].strip() if named else platform.machine()


main()
