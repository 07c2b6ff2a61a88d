"""The story and the manual's example, as a newcomer runs them."""

import os
import re
import subprocess
import sys

import pytest

from tests.manual.pages import save, snippet

pytestmark = pytest.mark.long


def run(*args, **options):
    command = [sys.executable, "-m", *args]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240, **options
    )


def test_the_demo_tells_the_whole_story_and_says_that_its_model_is_scripted(tmp_path):
    demo = run("askwire", "demo", "--story", cwd=tmp_path)

    assert demo.returncode == 0, demo.stderr
    story = (
        r"scripted.*\[ deploy \].*build 42.*Handing you over to deploy.*Why: .*⏳ Waiting for #ops"
        r".*green, go ahead.*Telegram.*askwire Deploying build 42\n.*• Target: production"
    )
    assert re.search(story, demo.stdout, re.DOTALL), demo.stdout


def test_the_manuals_agent_passes_the_manuals_test(tmp_path):
    for code in (
        snippet("docs/guides/build-a-chat-agent.md", "# deploy.py"),
        snippet("docs/guides/build-a-chat-agent.md", "# template.yaml"),
        snippet("docs/guides/build-a-chat-agent.md", "# askwire.toml"),
        snippet("docs/guides/build-a-chat-agent.md", "# test_release.py"),
    ):
        save(code, tmp_path)

    result = run("pytest", "-q", cwd=tmp_path, env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})

    assert "1 passed" in result.stdout, result.stdout
