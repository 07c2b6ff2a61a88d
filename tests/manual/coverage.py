"""Which test runs which snippet, and the commands that no test can run."""

import ast
import re
from functools import cache

from tests.manual.pages import ROOT, snippet, snippets

# Diagrams, and what a program prints. A test may still compare output with one.
NOT_CODE = {"mermaid", "text"}

# Commands that no test runs, each with the reason.
CANNOT_RUN = {
    r"(pip|pipx|uv tool) install ": "It downloads packages. tests/release/test_packaging.py tests the wheel.",
    r"make (test|quick|bench)\b": "It runs the tests or the benchmarks themselves.",
    r"claude ": "It needs Claude Code. tests/agents starts the same server for the MCP SDKs' clients.",
    r"curl .*https://graph\.facebook\.com/": "It calls Meta's real API.",
}


def runnable(script):
    """Return a shell snippet without the commands that no test runs."""
    lines = re.sub(r"\\\n", " ", script).splitlines()
    return "\n".join(line for line in lines if not any(re.match(each, line) for each in CANNOT_RUN))


def left_to_follow(page):
    """Return the page's snippets that hold something to run, and that no test takes with `snippet`."""
    taken = {snippet(*arguments) for arguments in calls_of("snippet") if arguments[0] == page}
    return [
        each
        for each in snippets(page)
        if each.language not in NOT_CODE and each.code not in taken and runnable(each.code).strip()
    ]


@cache
def calls_of(function):
    """Return the positional arguments of each call of this function in the tests, where they are literals."""
    sources = (file.read_text(encoding="utf-8") for file in (ROOT / "tests").rglob("*.py"))
    return {
        tuple(argument.value for argument in node.args)
        for source in sources
        if re.search(rf"\b{function}\(\s*\"", source)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == function
        if all(isinstance(argument, ast.Constant) for argument in node.args)
    }
