"""The public surface changes only on purpose. See docs/compatibility.md."""

import pkgutil

import pytest

import askwire
from tests.snapshots import surface

REFRESH = "python -m tests.snapshots.surface"


@pytest.fixture(scope="module")
def changes():
    return surface.compare(surface.pinned(), surface.current())


def test_nothing_public_was_removed_or_changed(changes):
    breaking, _ = changes

    if breaking:
        advice = f"Undo it. If it only widens what is accepted, or was never released, run: {REFRESH}"
        pytest.fail("\n".join(["This can break users:", *breaking, advice]), pytrace=False)


def test_nothing_became_public_by_accident(changes):
    _, added = changes

    if added:
        advice = f"Once released it can never be taken back. Make it private, or run: {REFRESH}"
        pytest.fail("\n".join(["This is new:", *added, advice]), pytrace=False)


def test_every_other_module_is_private():
    names = (
        each.name for each in pkgutil.walk_packages(askwire.__path__, "askwire.") if "._" not in each.name
    )

    assert {name for name in names if not name.startswith("askwire.integrations.")} == {
        "askwire.integrations",
        "askwire.sandbox",
        "askwire.sandbox.fixtures",
    }


@pytest.mark.parametrize(
    ("before", "after", "breaks"),
    [
        (["op get", "op get id: string"], ["op get"], True),
        (["op get", "op get id: string"], ["op get", "op get id: integer"], True),
        (["op get"], ["op get", "op get id: string, required"], True),
        (["a.f: function"], ["a.f: function", "a.f(x): keyword, int, required"], True),
        (["a.f: function"], ["a.f: function", "a.f(x): keyword, int = 1"], False),
        (["op get"], ["op get", "op put", "op put id: string, required"], False),
    ],
)
def test_a_break_is_told_from_an_addition(before, after, breaks):
    breaking, added = surface.compare(before, after)

    assert bool(breaking) == breaks
    assert breaking or added
