"""The send policy: which chats may be written to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from askwire._rules import limits
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Chat
from askwire._rules.fields import Many, Tidy
from askwire._rules.model import Input

Pattern = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.MAX_TARGET_CHARS)
]
Patterns = Annotated[tuple[Pattern, ...], Many, Field(max_length=500)]


class Policy(Input):
    """Targets or aliases, in which `*` stands for anything. Deny wins over allow."""

    default: Annotated[Literal["allow", "deny"], Tidy] = Field(
        default="allow", description="What happens to a chat that no pattern matches."
    )
    allow: Patterns = Field(
        default=(),
        description="Patterns of chats that are permitted. They matter only if `default` is `deny`.",
    )
    deny: Patterns = Field(
        default=(), description="Patterns of chats that are refused, even if `allow` matches them too."
    )


class Names:
    """Matches patterns against chats, using the config's aliases, home chats and people."""

    def __init__(
        self,
        *,
        aliases: Mapping[str, str],
        home: Mapping[str, str],
        people: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self._people = people or {}
        self._aliases = aliases
        self._home = home

    def permits(self, policy: Policy, chat: Chat) -> bool:
        if self.forbids(policy, chat):
            return False
        return policy.default == "allow" or any(self.covers(pattern, chat) for pattern in policy.allow)

    def forbids(self, policy: Policy, chat: Chat) -> bool:
        # Version 0.1.0 stored "a, b" as one pattern. It denies both.
        for pattern in (part for entry in policy.deny for part in re.split("[,;]", entry)):
            # A bare platform may mean its home chat or all of it. Under deny it means all of it.
            if targets.spelling(pattern) == chat.platform or self.covers(pattern, chat):
                return True
            if any(_might_match(form, chat) for form in self._forms(pattern)):
                return True
        return False

    def covers(self, pattern: str, chat: Chat) -> bool:
        return any(matches(form, spelling) for form in self._forms(pattern) for spelling in chat.spellings)

    def _forms(self, pattern: str) -> Iterable[str]:
        """Yield the pattern, and the targets of the aliases, home chats or person that it names."""
        pattern = targets.spelling(pattern)
        yield pattern
        if pattern.startswith("person:"):
            yield from self._people.get(pattern.removeprefix("person:").strip(), ())
        for name in (*self._aliases, *self._home):
            if matches(pattern, name):
                try:
                    yield str(targets.expand(name, aliases=self._aliases, home=self._home))
                except targets.BadTarget:
                    continue


def denial(target: str) -> str:
    return f"Sending to '{target}' is not permitted by the current send policy."


def matches(pattern: str, text: str) -> bool:
    """Return whether `text` fits a pattern whose only wildcard is `*`, ignoring case, in linear time."""
    first, *rest = pattern.lower().split("*")
    text = text.lower()
    if not rest:
        return text == first
    *middle, last = rest
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        found = text.find(piece, position)
        if found < 0:
            return False
        position = found + len(piece)
    return text[position:].endswith(last)


def _might_match(pattern: str, chat: Chat) -> bool:
    """Return whether the pattern could match a name of the chat that its platform does not reveal."""
    if chat.may_also_be and re.fullmatch(chat.may_also_be, pattern, re.IGNORECASE):
        return True
    return chat.unnamed and _needs_a_name(pattern, chat.platform)


def _needs_a_name(pattern: str, platform: str) -> bool:
    """Return whether the pattern could match an address or @name on this platform."""
    head, colon, rest = pattern.partition(":")
    if not colon:
        return "*" in pattern
    return matches(head, platform) and not rest.startswith("#") and ("@" in rest or "*" in rest)
