"""The data that a button carries."""

import re

REF_PATTERN = "[0-9a-f]{20}"
_BUTTON_DATA = re.compile(rf"aw1:({REF_PATTERN}):([0-9]{{1,2}})")
_PICK_DATA = re.compile(r"ag1:([A-Za-z0-9_-]{1,32})")


def button_data(ref: str, choice: int) -> str:
    """What a button carries. Posted buttons outlive versions, so `aw1` names the format."""
    return f"aw1:{ref}:{choice}"


def read_button_data(data: str) -> tuple[str, int] | tuple[None, None]:
    found = _BUTTON_DATA.fullmatch(data)
    return (found[1], int(found[2])) if found else (None, None)


def pick_data(agent: str) -> str:
    """What a button in the list of agents carries. Pressing it is the same as saying "use NAME"."""
    return f"ag1:{agent}"


def read_pick_data(data: str) -> str | None:
    found = _PICK_DATA.fullmatch(data)
    return found[1] if found else None
