"""The manual's pages on asking and approving say what the product does."""

import json
import os
import re
import subprocess
import sys
import textwrap
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from askwire._rules.config.config import Config
from tests.asks.scene import posts
from tests.support import WAIT_S, eventually

DOCS = Path(__file__).resolve().parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def config(box):
    return tomllib.loads(examples("approvals.md", "toml")[0])


@pytest.mark.parametrize("page", ["asking.md", "approvals.md"])
def test_the_config_examples_are_valid_together(page):
    assert Config.parse(tomllib.loads("\n".join(examples(page, "toml")))) != Config()


def test_the_deploy_gate_passes_on_two_approvals_that_are_not_the_pushers(scene):
    workflow = examples("approvals.md", "yaml")[-1]
    script = textwrap.dedent(re.search(r"run: \|\n(.*?)\n\n", workflow, re.DOTALL)[1])
    github = {
        "REPOSITORY": "acme/shop",
        "SHA": "0123456789",
        "ACTOR": "cy",
        "RUN_ID": "7",
        "RUN_ATTEMPT": "1",
    }
    env = {
        **scene.box.env,
        **{f"GITHUB_{name}": value for name, value in github.items()},
        "GITHUB_SERVER_URL": "https://example.com",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }

    with ThreadPoolExecutor() as threads:
        job = threads.submit(
            subprocess.run, ["bash", "-e", "-c", script], env=env, capture_output=True, timeout=2 * WAIT_S
        )
        ops = scene.box.chat("slack:#ops")
        eventually(lambda: job.done() or posts(ops), timeout_s=WAIT_S)
        assert not job.done(), job.result().stderr
        [question] = posts(ops, "Deploy acme/shop at 0123456?")
        for user in ("cy", "ana", "ben"):
            question.press("Approve", user=user)

    assert job.result().returncode == 0, job.result().stderr
    assert [vote["by"]["name"] for vote in json.loads(job.result().stdout)["votes"]] == ["ana", "ben"]
