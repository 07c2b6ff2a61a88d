"""Reading a duration as people write it: 600, "600", "10m", "1h 30m" or a timedelta."""

import re
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from numbers import Real

_EXAMPLES = "Write seconds, or a duration such as 90s, 10m, 2h or 1d."
_MAX_CHARS = 64
_UNITS_S = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3_600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
}
_PART = r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]+)[\s,]*"


def to_seconds(value: object) -> float:
    """Return the duration in seconds, or raise ValueError with the cause.

    The caller checks the range: the result may be negative, infinite or NaN.
    """
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, str) and len(value) <= _MAX_CHARS:
        return _parse(value.strip().lower())
    if isinstance(value, bool) or not isinstance(value, int | float | Real | Decimal):
        raise ValueError(f"is not a number of seconds. {_EXAMPLES}")
    # An integer can be too large for a float.
    return value if isinstance(value, int) else float(value)


def _parse(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    if re.search(r"\d,\d", text):
        raise ValueError("has a comma, which could mark decimals or thousands. Write 1.5h or 1500.")
    if re.search(r"\d:\d", text):
        raise ValueError("has a colon, which could follow hours or minutes. Write 1h30m or 1m30s.")
    sign = -1 if text.startswith("-") else 1
    # ISO 8601 writes hours, minutes and seconds in the same way, after "PT".
    text = text.removeprefix("-").removeprefix("pt")
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f"is not a number of seconds. {_EXAMPLES}")
    parts = re.findall(_PART, text)
    if any(unit not in _UNITS_S for _, unit in parts):
        raise ValueError("has a unit that is not known. Use s, m, h, d or w.")
    if len({_UNITS_S[unit] for _, unit in parts}) < len(parts):
        raise ValueError(f"has the same unit twice. {_EXAMPLES}")
    return sign * sum(float(number) * _UNITS_S[unit] for number, unit in parts)
