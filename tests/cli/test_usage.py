"""Help and mistakes. None of these needs a stack."""

import subprocess
import sys
import tomllib

import pytest
import typer

from askwire import _cli
from askwire._cli import app


def leaves(command, path):
    if not hasattr(command, "commands"):
        yield path, command
    for name, each in getattr(command, "commands", {}).items():
        yield from leaves(each, (*path, name))


@pytest.mark.parametrize("name", [each.name for each in _cli.COMMANDS if each.panel != _cli.TRY])
def test_every_command_explains_itself_and_has_the_common_options(offline, name):
    root = typer.main.get_command(app._build(_cli.COMMANDS, typed=name))
    for path, command in leaves(root.commands[name], (name,)):
        ran = offline(*path, "--help")

        assert (ran.code, ran.err) == (0, "")
        assert command.help
        assert all(parameter.help for parameter in command.params), path
        assert "--stack" in ran.out
        # The MCP server's standard output is the protocol's.
        assert "--json" in ran.out or name == "mcp"


def test_the_first_help_loads_no_sdk():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "askwire", "--help"], capture_output=True, text=True
    )

    assert "approve" in ran.stdout
    assert "typer" in ran.stderr
    assert "botocore" not in ran.stderr
    assert "httpx" not in ran.stderr


@pytest.mark.parametrize(
    ("args", "code", "says"),
    [
        (["aprove"], 2, "Did you mean 'approve'"),
        (["ask", "slack"], 2, "TEXT"),
        (["ask", "slack", "Is", "staging", "green?"], 2, "quotes"),
        (["send", "slack", "All", "done"], 2, "quotes"),
        (["ask", "slack", "Hi", "--timeout", "soon"], 2, "90s, 10m"),
        (["ask", "slack", "Hi", "--escalate", "telegram"], 2, "SECONDS=TARGET"),
        (["ask", "slack", "Hi", "--link", "https://example.com/?a=https://b"], 2, "LABEL=URL"),
        (["ask", "slack", "Hi", "--context", "[" * 100_000], 2, "write JSON"),
        (["ask", "slack", "Hi", "--responder", "ana"], 1, "responders[0]: must name people by id"),
        (["ask", "slack", "Hi", "--responder", ""], 1, "responders[0]"),
        (["ask", "slack", " "], 1, "text: is empty"),
        (["ask", "slack", "caf\udce9"], 1, "text:"),
        (["ask", "slack", "-"], 1, "over 4,000 characters"),
        (["get", "[/bold]"], 1, "32 hexadecimal digits"),
        (["show", "42"], 1, "correlation id"),
        (["connect", "telegram", "--token", "1:abc"], 2, "No such option"),
        (["connect", "slack", "--home", "telegram:1"], 1, "--home must be a chat on slack"),
        (["config", "check"], 1, "There is no askwire.toml"),
        (["config", "check", "."], 1, "Is a directory"),
    ],
)
def test_a_mistake_is_named(offline, args, code, says):
    ran = offline(*args, stdin=b"x" * 100_000)

    assert (ran.code, ran.out) == (code, "")
    assert says in ran.err
    assert "ASKWIRE_DEBUG" not in ran.err


def test_a_question_that_reads_as_help_is_no_approval(offline):
    assert offline("approve", "slack", "--help").code == 2
    assert offline("approve", "slack", "--version").code == 2


@pytest.mark.parametrize("command", [["ask", "slack", "Hi"], ["list"], ["connect", "slack"]])
def test_a_missing_region_is_explained_in_json_too(offline, monkeypatch, command):
    monkeypatch.delenv("AWS_DEFAULT_REGION")

    ran = offline(*command, "--json")

    assert ran.code == 1
    assert "AWS_DEFAULT_REGION" in ran.json["message"]
    assert ran.err.startswith("error: No AWS region")


@pytest.mark.slow
def test_init_writes_an_app_and_replaces_only_its_own(offline, tmp_path):
    folder = tmp_path / "my app"
    assert offline("init", "my app", "--stack", "gate").code == 0
    assert (folder / "shared/askwire/_service/entry/api.py").is_file()
    assert tomllib.loads((folder / "samconfig.toml").read_text())["default"]["global"]["parameters"] == {
        "stack_name": "gate"
    }
    (folder / "askwire.toml").write_text("# mine")
    (folder / "functions/old.py").touch()

    refused, upgraded = offline("init", "my app"), offline("init", "my app", "--upgrade", "--json")

    assert "--upgrade" in refused.err
    assert upgraded.json["written"] == ["functions", "shared", "template.yaml"]
    assert (folder / "askwire.toml").read_text() == "# mine"
    assert not (folder / "functions/old.py").exists()

    (tmp_path / "template.yaml").write_text("another app")
    assert "has its own template.yaml" in offline("init", ".", "--upgrade").err
    assert sorted(each.name for each in tmp_path.iterdir()) == ["my app", "template.yaml"]
