"""Agents' names, and the two ends of a message."""

import re

from askwire._rules.model import Model

ROUTER = "router"
# The sender of what a client with no registration asks.
CALLER = "caller"
# A message to it goes to every registered agent.
EVERYONE = "all"
RESERVED_NAMES = frozenset({EVERYONE, ROUTER, CALLER})
NAME_PATTERN = "[A-Za-z0-9_-]{1,32}"
MAX_BIO_CHARS = 500


class Party(Model):
    """One end of a message. Mail belongs to the registration, so a name's next owner gets none of it."""

    name: str
    # None for a caller, and for an agent that is a function: neither has an inbox.
    registration: str | None = None

    @property
    def id(self) -> str:
        return f"agent:{self.name.lower()}"

    @property
    def chat_id(self) -> str:
        return self.registration or self.name.lower()


def is_name(text: str) -> bool:
    return re.fullmatch(NAME_PATTERN, text) is not None
