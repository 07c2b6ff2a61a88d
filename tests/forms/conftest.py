from tests.asks.room import room  # noqa: F401
