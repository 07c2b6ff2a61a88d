"""No ask is approved unless the right people meant to approve it. `make people` searches much further."""

import pytest

from tests.reliability import guards
from tests.reliability.people.search import Result, play_round
from tests.reliability.people.themes import THEMES

pytestmark = pytest.mark.slow


def test_every_approval_was_meant():
    result = sum(map(play_round, range(len(THEMES))), Result())

    assert not result.violations, "\n".join(result.violations)
    # A stack that approved nothing would pass too.
    assert min(result.outcomes[status] for status in ("approved", "rejected", "timeout")) >= 10
    assert result.actions.keys() >= {"press", "reply", "say", "forward", "edit", "delete", "submit"}


@pytest.mark.parametrize(
    ("guard", "theme", "problem"),
    [
        ("stale entries", "stale config", "were eligible"),
        ("talk in the thread", "thread talk", "meant to approve it"),
        ("reading the thread", "thread talk", "meant to approve it"),
        ("the whole question", "long questions", "had seen all of it"),
        ("the current values", "edited values", "had agreed to these values"),
        ("a no with more words", "objections", "had rejected it first"),
        ("the response's id", "anything", "the outcome of another ask"),
        ("edits and deletions", "second thoughts", "had been taken back"),
        ("already voted", "second thoughts", "too few different people"),
    ],
)
def test_a_missing_guard_is_caught(guard, theme, problem, monkeypatch):
    guards.REMOVE[guard](monkeypatch)

    # The search ends at the first catch, so the large bound only makes a miss very unlikely.
    rounds = (play_round(seed, THEMES[theme], asks=5) for seed in range(100))

    assert any(problem in violation for result in rounds for violation in result.violations)
