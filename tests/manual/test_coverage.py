"""Every snippet of the manual is run: by a test that takes it, or by one that follows its whole page."""

import re

import pytest

from tests.manual.coverage import CANNOT_RUN, calls_of, left_to_follow
from tests.manual.pages import PAGES, name_of, snippets


@pytest.mark.parametrize("page", [name_of(page) for page in PAGES])
def test_every_snippet_is_run(page):
    left = [each.code for each in left_to_follow(page)]

    assert not left or (page,) in calls_of("follow"), f"Call follow({page!r}) or snippet({page!r}, …)."


@pytest.mark.parametrize("command", CANNOT_RUN)
def test_an_exception_is_still_needed(command):
    code = "\n".join(each.code for page in PAGES for each in snippets(name_of(page)))

    assert re.search(f"^{command}", code.replace("\\\n", " "), re.MULTILINE)
