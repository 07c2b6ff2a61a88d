"""`follow` runs a page of the manual from top to bottom in the sandbox, as a reader would."""

import io
import os
import tomllib
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import boto3
import pytest

from askwire._rules.config.config import Config
from askwire.sandbox._sandbox import _merged
from tests.manual import people, shell
from tests.manual.coverage import left_to_follow, runnable


@pytest.fixture
def follow(box, tmp_path, monkeypatch):
    """Return a function that runs each snippet of a page that no other test takes with `snippet`.

    Python snippets share their names, and shell snippets their variables and folder. TOML snippets are
    merged into `askwire.toml`, which is put in force before the next code runs. Other languages need a test
    of their own. The options supply what the page leaves to its reader:

    - `names`: Python names. `before`: bash that runs before each shell snippet, to define functions.
    - `programs`: real programs that the shell may run. `config`: settings beneath the page's own.
    - `after`: Python that runs last, to call a function that the page only defines.
    - `answers`: see `people.answering`. `skip_config`: check the page's TOML, but do not apply it.

    The result has `printed`, the `names` at the end, and the `questions` that were answered.
    """
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", box.session)

    def run(page, *, names=(), before="", after="", programs=(), config=(), answers=(), skip_config=False):
        names, settings, applied, printed = dict(names), dict(config), {}, io.StringIO()
        with people.answering(box, dict(answers)) as questions:
            for _, language, code in left_to_follow(page):
                if code.startswith("parameter_overrides"):
                    check_parameters(box, code)
                    continue
                if language == "toml":
                    with Path("askwire.toml").open("a") as file:
                        file.write(code)
                    merged = _merged(settings, tomllib.loads(code))
                    Config.parse(merged)
                    settings = settings if skip_config else merged
                    continue
                if settings != applied:
                    box.configure(applied := settings)
                if language == "python":
                    with redirect_stdout(printed):
                        exec(compile(code, page, "exec"), names)
                else:
                    assert language == "sh", f"Give this snippet a test of its own:\n{code}"
                    printed.write(shell.run(f"{before}\n{runnable(code)}", tmp_path / "shell", programs))
            exec(after, names)
        return SimpleNamespace(printed=printed.getvalue(), names=names, questions=questions)

    with mock.patch.dict(os.environ, box.env | {"COLUMNS": "200"}):
        yield run


def check_parameters(box, code):
    """Check a line of `samconfig.toml`. tests/cli/test_deployment_guide.py deploys with such a line."""
    names = {each.partition("=")[0] for each in tomllib.loads(code)["parameter_overrides"]}
    assert names <= box._stack.parameters.keys()
