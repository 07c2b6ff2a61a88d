"""The tests here run in the development environment, with the sandbox. Their agents run in another."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from tests.support import PATIENT_S, WAIT_S, eventually

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".venv/frameworks/bin/python"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PRAISONAI_TELEMETRY_DISABLED": "true",
}


class Run:
    """One process of an agent."""

    def __init__(self, pid, result):
        self.pid, self._result = pid, result

    def result(self):
        eventually(self._result.exists, timeout_s=WAIT_S)
        result = json.loads(self._result.read_text())
        assert "error" not in result, result["error"]
        return result

    def told(self):
        """What the model was given for each of its calls."""
        return self.result()["told"]

    def paused(self):
        return self.result().get("paused", False)

    def has_exited(self):
        try:
            os.kill(self.pid, 0)
        except ProcessLookupError:
            return True
        return False

    def kill(self):
        with suppress(ProcessLookupError):
            if not self._result.exists():
                os.kill(self.pid, signal.SIGKILL)


class Agent:
    """An agent with a folder for its state, and one tool that records how it was run."""

    def __init__(self, server, folder):
        self._server, self.folder = server, folder
        self._numbers = count()
        self._job = {}
        self.runs = []

    def start(self, *turns, target="slack:#ops", env=None, fault=None, example=None, job=None, **options):
        """Begin a new run. Each turn is the arguments of one call, or a list of them for calls at once."""
        for stored in self.folder.glob("state*"):
            shutil.rmtree(stored) if stored.is_dir() else stored.unlink()
        turns = [turn if isinstance(turn, list) else [turn] for turn in turns]
        self._job = {"turns": turns, "target": target, "options": {"timeout_s": PATIENT_S, **options}}
        return self._run(env=env or {}, fault=fault, example=example, **(job or {}))

    def resume(self, *, fault=None):
        return self._run(resume=True, fault=fault)

    @property
    def ran(self):
        log = self.folder / "ran"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def _run(self, **job):
        result = self.folder / f"result-{next(self._numbers)}"
        job |= {**self._job, "folder": str(self.folder), "result": str(result)}
        print(json.dumps(job), file=self._server.stdin, flush=True)
        self.runs.append(Run(int(self._server.stdout.readline()), result))
        return self.runs[-1]


@pytest.fixture(scope="session")
def servers(sandbox, tmp_path_factory):
    """Returns the process that has a framework imported, and starts it at first use."""
    assert PYTHON.exists(), "Run: make test-frameworks"
    env = {**os.environ, **sandbox.env, **NO_TELEMETRY, "HOME": str(tmp_path_factory.mktemp("home"))}
    started = {}

    def server(framework):
        if framework not in started:
            command = [PYTHON, "-m", "tests.frameworks.agents", framework]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            started[framework] = subprocess.Popen(command, cwd=ROOT, env=env, text=True, **pipes)
        return started[framework]

    yield server
    for process in started.values():
        process.communicate(timeout=WAIT_S)


@pytest.fixture
def agent(framework, servers, box, tmp_path):
    agent = Agent(servers(framework), tmp_path)
    yield agent
    for run in agent.runs:
        if not run.has_exited():
            run.kill()
