"""These tests are written in the contract suite's moves, for what only one platform does."""

from tests.asks.conftest import box, scene

__all__ = ["box", "scene"]
