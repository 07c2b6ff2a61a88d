"""`askwire demo`, `askwire sandbox` and the pytest fixtures, each in a process of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from tests.manual.pages import askwire_arguments, save, snippet

ASKWIRE = [sys.executable, "-m", "askwire"]


def run(command, **options):
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240, **options
    )


@pytest.mark.long
def test_with_no_terminal_the_demo_answers_itself_and_shows_the_other_outcomes(tmp_path):
    arguments = askwire_arguments(snippet("README.md", "make demo"))
    assert arguments == askwire_arguments(snippet("docs/tutorial.md", "make demo"))

    demo = run([*ASKWIRE, *arguments], cwd=tmp_path)

    assert demo.returncode == 0, demo.stderr
    rest = " ".join(demo.stdout.split())
    for expected in (
        "Is staging green?",
        'status "reply"',
        'text "yes, all green"',
        "Timeout",
        "Undelivered Sending to 'slack:#exec' is not permitted",
        "NoRoute",
        "Did you mean 'slack:#ops'?",
    ):
        _, found, rest = rest.partition(expected)
        assert found, f"no {expected!r} in its place in:\n{demo.stdout}"


@pytest.mark.long
def test_the_sandbox_command_serves_another_process_until_it_is_told_to_stop(tmp_path):
    (tmp_path / "my.toml").write_text('[aliases]\nboss = "slack:#ops"\n[groups]\noncall = ["person:ana"]\n')
    arguments = askwire_arguments(snippet("docs/tutorial.md", "askwire sandbox"))
    command = [*ASKWIRE, *arguments, "--json", "--config", "my.toml"]
    ask = "import askwire; print(askwire.Client().start('boss', 'Go?', responders=['group:oncall']).status)"

    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            told = json.loads(process.stdout.readline())
            asked = run([sys.executable, "-c", ask], env=os.environ | told["env"])
            seen = httpx.post(f"{told['url']}/api/watch", json={}, trust_env=False, timeout=60).json()
        finally:
            process.send_signal(signal.SIGTERM)
        leftovers = process.communicate(timeout=60)

    assert asked.stdout == "pending\n", asked.stderr
    assert [ask["text"] for ask in seen["world"]["asks"]] == ["Go?"]
    assert seen["world"]["gates"] == [{"name": "prod", "target": "slack:#ops", "quorum": 2}]
    assert (process.returncode, leftovers) == (0, (b"", b""))
    assert not Path(told["env"]["AWS_CONFIG_FILE"]).parent.exists()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(told["url"]).port))


@pytest.mark.parametrize("command", ["demo", "sandbox"])
@pytest.mark.slow
def test_without_the_extra_a_command_says_how_to_install_it(command):
    code = f"import sys; sys.modules['ministack'] = None; from askwire._cli import main; main([{command!r}])"

    result = run([sys.executable, "-c", code])

    assert result.returncode == 1
    assert "pip install '.[sandbox]'" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.long
def test_the_manuals_pytest_example_passes(tmp_path):
    save(snippet("docs/guides/test-with-the-sandbox.md", "# conftest.py"), tmp_path)
    save(snippet("docs/guides/test-with-the-sandbox.md", "# test_deploy.py"), tmp_path)
    no_other_plugins = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    result = run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, env=no_other_plugins)

    assert "2 passed" in result.stdout, result.stdout
