"""The manual's pages and the snippets on them."""

import re
import shlex
import subprocess
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


class Snippet(NamedTuple):
    page: str
    language: str
    code: str


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def snippets(page):
    """Return the snippets of a page such as "docs/tutorial.md", in order."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return [Snippet(page, language, textwrap.dedent(code)) for language, code in FENCE.findall(text)]


def snippet(page, containing):
    """Return the code of the page's one snippet that contains this text, for a test that runs it.

    Write both arguments as literals: `test_coverage` finds the call in the test's source, and `follow` then
    skips the snippet.
    """
    found = [each.code for each in snippets(page) if containing in each.code]
    assert len(found) == 1, f"{len(found)} snippets of {page} contain {containing!r}"
    return found[0]


def askwire_arguments(script):
    """Return the arguments of a script's first line, which runs askwire directly or through `make`."""
    command = shlex.split(script.splitlines()[0], comments=True)
    if command[0] == "make":
        plan = subprocess.check_output([*command, "-s", "--dry-run", "ARGS="], cwd=ROOT, text=True)
        command = shlex.split(plan.splitlines()[-1])
    assert command[0].endswith("askwire")
    return command[1:]


def save(code, folder):
    """Write a snippet to the file that its first line names, as in `# deploy.py`."""
    (folder / code.splitlines()[0].removeprefix("# ")).write_text(code)
