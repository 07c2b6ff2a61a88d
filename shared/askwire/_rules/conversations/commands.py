"""The few things that a person can say to askwire itself."""

import difflib
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

_SLASHED = re.compile(r"/(agents|ask|help|start|new|use)(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_NAME_AND_TEXT = re.compile(r"(?:agent:)?([\w-]{1,32}):?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
# Slack keeps slashes for itself. Without one, a command must be unmistakable.
_PLAIN = re.compile(r"(agents|new)|use\s+([\w-]{1,32})(?::\s+(.*))?", re.IGNORECASE | re.DOTALL)
_A_TYPO_AWAY = 0.8


class Command(NamedTuple):
    kind: Literal["list", "new", "use", "say"]
    text: str = ""
    agent: str | None = None


def parse(text: str, agents: Iterable[str]) -> Command:
    if slashed := _SLASHED.fullmatch(text.strip()):
        word, rest = slashed[1].lower(), slashed[2] or ""
        if word == "ask" and rest:
            # In privacy mode, Telegram passes on a group's commands and not its mentions.
            return Command("say", rest)
        if word == "new":
            return Command("new", rest)
        pick = _NAME_AND_TEXT.fullmatch(rest) if word == "use" else None
        return Command("use", pick[2] or "", pick[1].lower()) if pick else Command("list")
    if plain := _PLAIN.fullmatch(text.strip()):
        if plain[1]:
            return Command("new" if plain[1].lower() == "new" else "list")
        # With a mistyped name too, or a task that was meant for one agent would go to another.
        if plain[3] or difflib.get_close_matches(plain[2].lower(), agents, cutoff=_A_TYPO_AWAY):
            return Command("use", plain[3] or "", plain[2].lower())
    return Command("say", text)
