"""Showing the characters that can make a text read differently from what it is."""

import re

# Overrides, embeddings and isolates reorder the text around them. Terminal escapes and other control
# characters show as nothing. So do tag characters, except in the flags of England, Scotland and Wales.
# A carriage return with no line feed lets the text after it overwrite its line.
_DECEPTIVE = re.compile(
    "(?P<flag>\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f)"
    "|\r(?!\n)"
    "|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]"
)


# Pasted text often has these. They reorder nothing, but can make two names look the same.
ZERO_WIDTH = "\u200b\u2060\ufeff"


def visible(text: str, *, keeping: str = "") -> str:
    """Replace each invisible or reordering character with its code point, as in `[U+202E]`."""
    return _DECEPTIVE.sub(
        lambda found: found[0] if found["flag"] or found[0] in keeping else f"[U+{ord(found[0]):04X}]", text
    )
