"""askwire's own lines on a question: which gate it is for, who asks, and what is approved."""

import re
from collections.abc import Sequence

from askwire._rules import limits
from askwire._rules.asks.ask import Ask, Gate
from askwire._rules.chats.gate_mark import GATE_MARK
from askwire._rules.chats.visible import visible

_MAX_NAMES_CHARS = 100
# Spaces, and the printable characters that show as one. A run of them could start a line of the caller's own.
_BLANKS = re.compile("[ \u115f\u1160\u2800\u3164\uffa0]{2,}")


def lines(ask: Ask) -> tuple[str, ...]:
    found = []
    if ask.gate:
        found.append(f"{GATE_MARK} Gate {ask.gate.name}: {_rule(ask.gate, ask.quorum)}")
    if ask.caller or ask.asker or ask.gate:
        found.append(f"Asked by {asker(ask)}")
    if ask.subject:
        found.append(f"Subject: {_BLANKS.sub(' ', ask.subject)}")
    return tuple(found)


def asker(ask: Ask) -> str:
    """Return who asks, as far as that is proved."""
    return who(ask.caller, ask.asker.name if ask.asker else None, label=ask.caller_label)


def who(caller: str | None, agent: str | None, *, label: str | None = None) -> str:
    named = caller and f"caller {caller}" + (f" ({label})" if label else "")
    return ", through ".join(filter(None, (agent and f"agent {agent}", named))) or "an unnamed caller"


def _rule(gate: Gate, quorum: int) -> str:
    # A caller can put any words in an account's id, so only names from the config are shown.
    named = [entry for entry in gate.exclude if entry.startswith(("person:", "group:"))]
    others = len(gate.exclude) - len(named)
    excluded = [*named, *([f"{others} excluded by id"] if others else ())]
    rule = f"needs {quorum} of {_names(gate.responders)}"
    return f"{rule}, except {_names(excluded)}" if excluded else rule


def _names(entries: Sequence[str]) -> str:
    names = [entry.removeprefix("person:") for entry in entries]
    shown = names[:]
    while len(shown) > 1 and len(", ".join(shown)) > _MAX_NAMES_CHARS:
        shown.pop()
    text = limits.clipped(visible(", ".join(shown)), _MAX_NAMES_CHARS)
    return text if shown == names else f"{text} and {len(names) - len(shown)} more"
