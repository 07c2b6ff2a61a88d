"""The manual's pages on asking and approving say what the product does."""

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
    return tomllib.loads(examples("gates.md", "toml")[0])


@pytest.mark.parametrize("page", ["asking.md", "approvals.md", "gates.md"])
def test_the_config_examples_are_valid_together(page):
    assert Config.parse(tomllib.loads("\n".join(examples(page, "toml")))) != Config()


@pytest.mark.parametrize(("actor", "approvers"), [("cy", "ana, ben"), ("dependabot[bot]", "cy, ana")])
def test_the_deploy_recipe_deploys_once_on_two_approvals_that_are_not_the_pushers(
    box, tmp_path, actor, approvers
):
    box.reset()
    box.configure(config(box))
    workflow = examples("gates.md", "yaml")[-1]
    approve, deploy = map(textwrap.dedent, re.findall(r"run: \|\n((?: {10}.*\n)+)", workflow))
    for name, script in {"plan.sh": "echo '+ create web-2'", "deploy.sh": "echo done >> deployed"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    github = {
        "REPOSITORY": "acme/shop",
        "SHA": "0123456789",
        "ACTOR": actor,
        "RUN_ID": "7",
        "RUN_ATTEMPT": "1",
    }
    role = box._session_of("ci").get_credentials()
    env = {
        **box.env,
        **{f"GITHUB_{name}": value for name, value in github.items()},
        "GITHUB_SERVER_URL": "https://example.com",
        "GITHUB_OUTPUT": "outputs",
        "ASKWIRE_CALLER": re.search(r"ASKWIRE_CALLER: (\w+)", workflow)[1],
        "AWS_ACCESS_KEY_ID": role.access_key,
        "AWS_SECRET_ACCESS_KEY": role.secret_key,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }

    def run(script, **extra):
        command = ["bash", "-e", "-c", script]
        return subprocess.run(command, env=env | extra, cwd=tmp_path, capture_output=True, timeout=2 * WAIT_S)

    with ThreadPoolExecutor() as threads:
        job, ops = threads.submit(run, approve), box.chat("slack:#ops")
        eventually(lambda: job.done() or posts(ops), timeout_s=WAIT_S)
        assert not job.done(), job.result().stderr
        [question] = posts(ops, "Deploy acme/shop?")
        for user in ("cy", "ana", "ben"):
            question.press("Approve", user=user)
    assert job.result().returncode == 0, job.result().stderr
    approval = (tmp_path / "outputs").read_text().strip().removeprefix("id=")

    assert [run(deploy, APPROVAL=approval).returncode for _ in range(2)] == [0, 7]
    assert (tmp_path / "deployed").read_text() == "done\n"
    eventually(lambda: f"Approved by {approvers} ·" in question.text)
    assert "+ create web-2" in question.text
