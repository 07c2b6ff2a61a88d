"""Version 0.1.0, taken from the repository's history, and a program that has it installed."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

COMMIT = "b58f324"
ROOT = Path(__file__).parents[2]
PARTS = ("template.yaml", "functions", "shared", "tests/security/agent")

# Evaluates one expression a line, and prints its value as JSON.
_PROGRAM = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
import askwire, boto3
from askwire._operator.stack import Stack

threads = ThreadPoolExecutor()
for line in sys.stdin:
    expression, values = json.loads(line)
    globals().update(values)
    value = eval(expression)
    print(json.dumps(value, default=lambda each: getattr(each, "to_dict", each.__repr__)()), flush=True)
"""


def extract(folder):
    """Write the release's files into `folder`, or skip the test."""
    archive = subprocess.run(["git", "archive", COMMIT, *PARTS], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"needs the commit {COMMIT}, and this checkout lacks the history")
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


@contextmanager
def program(folder, env):
    """Yield a function that evaluates an expression in one process, which imports askwire from `folder`."""
    env = {**os.environ, **env, "PYTHONPATH": str(folder / "shared")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", _PROGRAM], cwd=folder, env=env, text=True, **pipes
    ) as process:

        def evaluate(expression, **values):
            print(json.dumps([expression, values]), file=process.stdin, flush=True)
            line = process.stdout.readline()
            assert line, f"The program failed at {expression}. Its traceback is in the captured stderr."
            return json.loads(line)

        try:
            assert Path(evaluate("askwire.__file__")).is_relative_to(folder)
            yield evaluate
        finally:
            process.kill()
