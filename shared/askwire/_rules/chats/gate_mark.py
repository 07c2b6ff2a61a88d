"""The lock that marks a gate's question. A caller's words never show one in the style of askwire's own."""

import re

GATE_MARK = "🔒"
# At a glance, any of the locks passes for the mark.
_LOCKS = re.compile("[🔒🔐🔏🔓]")


def has_lock(text: str) -> bool:
    return _LOCKS.search(text) is not None


def without_locks(text: str) -> str:
    """Replace each lock with its code point, as in `[U+1F512]`."""
    return _LOCKS.sub(lambda found: f"[U+{ord(found[0]):X}]", text)
