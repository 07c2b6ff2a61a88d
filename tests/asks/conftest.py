"""The tests of one module share a reset and a config, and each has chats of its own."""

import pytest

pytest.register_assert_rewrite("tests.asks.scene")

from tests.asks.room import room  # noqa: E402
from tests.asks.scene import Scene  # noqa: E402

__all__ = ["room"]


@pytest.fixture(scope="module")
def box(sandbox, request):
    """A module may define `config(box)`, which can add chats and returns the config for its tests."""
    sandbox.reset()
    if config := getattr(request.module, "config", None):
        sandbox.configure(config(sandbox))
    return sandbox


@pytest.fixture
def scene(box):
    scene = Scene(box)
    yield scene
    for platform in box._chats.platforms:
        getattr(box._chats, platform).faults.clear()
    scene.settle()
