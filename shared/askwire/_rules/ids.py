"""Reading ids and agent keys as people paste them."""

import re
from collections.abc import Mapping
from typing import Any
from uuid import UUID

_ASK_ID_DIGITS = 32
# Spaces, quotes, brackets, punctuation and zero-width characters that get copied along with a value.
_AROUND = " \t\r\n\xa0\"'`\u2018\u2019\u201c\u201d<>()[],.;\u200b\u200e\u200f\u2060\ufeff"
# Begins the id of a message that carries a turn to a registered agent.
TURN_PREFIX = "turn-"


def unwrap(value: Any) -> Any:
    """Remove what copying left around an id. A value that is not text is returned unchanged."""
    return value.strip(_AROUND) if isinstance(value, str) else value


def as_text(value: Any) -> Any:
    """Turn a UUID into text, and refuse a whole result that was passed in place of its id."""
    if hasattr(value, "id") or isinstance(value, Mapping):
        raise ValueError("is the whole result. Pass its `id`.")
    return value.hex if isinstance(value, UUID) else unwrap(value)


def ask_id(text: str) -> str:
    """Return the id in its stored form, or raise ValueError that says how it is damaged."""
    # A UUID column adds dashes, and a narrow terminal adds a line break.
    digits = re.sub(r"[\s-]", "", text.lower())
    if not digits:
        cause = "It is empty: check the variable that holds it."
    elif not re.fullmatch("[0-9a-f]+", digits):
        cause = "It has other characters: copy the id alone, and whole."
    elif len(digits) < _ASK_ID_DIGITS:
        cause = f"It has only {len(digits)}: it was cut short, or is the short reference that chats show."
    elif len(digits) > _ASK_ID_DIGITS:
        cause = f"It has {len(digits)}: copy one id alone."
    else:
        return digits
    raise ValueError(
        f"must be the {_ASK_ID_DIGITS} hexadecimal digits that starting the ask returned. {cause}"
    )


def is_turn(message_id: object) -> bool:
    """Whether a value, which need not be valid, is the id of a message that carries a turn."""
    return isinstance(message_id, str) and message_id.strip().startswith(TURN_PREFIX)
