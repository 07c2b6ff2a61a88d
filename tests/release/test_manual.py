"""Every page of the manual: its links lead somewhere, and its snippets fit the product as it is.

tests/manual runs the snippets.
"""

import ast
import json
import re
import shlex
import textwrap
from importlib import import_module

import pytest
import typer

from askwire import _cli
from askwire._cli import app
from tests.manual.pages import FENCE, PAGES, ROOT


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return FENCE.sub("", text_of(page))


def snippets(language):
    return [
        pytest.param(textwrap.dedent(code), id=f"{page.name}-{number}")
        for page in PAGES
        for number, (kind, code) in enumerate(FENCE.findall(text_of(page)))
        if kind == language
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link into the project, as the file and the anchor that it names."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def commands():
    """Each line of a shell snippet that runs askwire, from that word to the end of the command."""
    for snippet in snippets("sh"):
        script = re.sub(r"\\\n| +# .*", " ", snippet.values[0])
        for found in re.findall(r"(?:^|\$\(|\| |-- )askwire (.*?)(?: [|<>&].*|\))? *$", script, re.MULTILINE):
            yield pytest.param(shlex.split(found), id=f"{snippet.id}-{found.split()[0]}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), path


def test_every_page_is_linked_from_another():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}

    assert set(PAGES[1:]) - linked == set()


def test_the_tests_and_make_targets_that_are_named_exist():
    manual = "\n".join(map(text_of, PAGES))
    paths = set(re.findall(r"\btests/[\w/.]+\w(?![\w/.]*-)", manual))
    targets = set(re.findall(r"(?:^|`)make ([a-z-]+)", manual, re.MULTILINE))

    assert {"tests/asks", "demo"} <= paths | targets
    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert targets <= set(re.findall(r"^([a-z-]+):", text_of(ROOT / "Makefile"), re.MULTILINE))


@pytest.mark.parametrize("code", snippets("python"))
def test_python_imports_only_public_names(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("askwire"):
            assert {name.name for name in node.names} <= set(import_module(node.module).__all__)


@pytest.mark.parametrize("code", snippets("json"))
def test_json_parses(code):
    assert all(isinstance(json.loads(each), dict) for each in re.split(r"(?<=})\n(?={)", code))


@pytest.mark.parametrize("args", list(commands()))
def test_a_command_line_is_understood(args):
    command = typer.main.get_command(app._build(_cli.COMMANDS, typed=args[0]))
    while hasattr(command, "commands"):
        command, args = command.commands[args[0]], args[1:]

    with command.make_context(command.name, args) as context:
        assert context.args == []
