"""The form in which typed text is compared."""

import unicodedata


def plain(text: str) -> str:
    """Normalize case, spaces and accents, so that a typed answer can be compared with a choice."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
