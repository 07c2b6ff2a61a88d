"""Search for a false approval: python -m tests.reliability.people [--asks N] [--seed N] [--jobs N]."""

import argparse
import gc
import math
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from tests.reliability.people.search import ASKS_PER_ROUND, Result, play_round

MOST_SHOWN = 5


def _collect_garbage_rarely():
    gc.freeze()
    gc.set_threshold(20_000)


def main():
    parser = argparse.ArgumentParser(description="Play approvals with simulated people, and check each one.")
    parser.add_argument("--asks", type=int, default=20_000, help=f"rounded up to rounds of {ASKS_PER_ROUND}")
    parser.add_argument("--seed", type=int, default=1, help="the number of the first round")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many processes to use")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + math.ceil(options.asks / ASKS_PER_ROUND))

    began_at = time.monotonic()
    with ProcessPoolExecutor(options.jobs, initializer=_collect_garbage_rarely) as processes:
        result = sum(processes.map(play_round, seeds), Result())

    for violation in result.violations[:MOST_SHOWN]:
        print(violation)
    print(f"asks: {result.outcomes.total()}, in {time.monotonic() - began_at:.0f} s")
    print(f"outcomes: {dict(result.outcomes.most_common())}")
    print(f"actions: {dict(result.actions.most_common())}")
    print(f"false approvals: {len(result.violations)}")
    if result.violations:
        print(f'Replay a round with: make people ARGS="--asks {ASKS_PER_ROUND} --seed ROUND"')
    return bool(result.violations)


if __name__ == "__main__":
    sys.exit(main())
