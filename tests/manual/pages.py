"""The manual's pages and the snippets on them."""

import re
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
