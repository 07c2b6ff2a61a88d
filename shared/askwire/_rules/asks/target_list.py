"""The request for the targets that a caller may use, and which targets are worth checking for it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from askwire._rules.asks.requests import Send
from askwire._rules.chats import targets
from askwire._rules.chats.policy import Policy
from askwire._rules.config.config import Config
from askwire._rules.model import Plain
from askwire._rules.request import AgentKey, Request, TargetText, TurnSecret

# Checking one may take a call to its platform.
MAX_CHECKED = 50


class ListTargets(Request):
    """The named targets that this caller may send to. Its policy may also permit chats that nothing names."""

    op: Literal["list_targets"]
    origin: TargetText | None = None
    policy: Policy | None = None
    agent_key: AgentKey | None = None
    turn: TurnSecret | None = None

    def as_send(self) -> Send:
        """Return a message from the same caller, so that the list is judged exactly as a message would be."""
        return Send.parse({**dict(self), "op": "send", "target": targets.ORIGIN, "text": "-"})


class TargetList(Plain):
    targets: tuple[str, ...]
    complete: bool = Field(description="False if there were too many to check, or a platform did not answer.")


def candidates(config: Config, narrowing: Sequence[Policy], *, has_origin: bool) -> list[str]:
    """Return the targets that the config and the policies name. The caller's own come first."""
    allowed = (targets.spelling(entry) for policy in (*narrowing, config.policy) for entry in policy.allow)
    named = (
        *([targets.ORIGIN] if has_origin else ()),
        *(entry for entry in allowed if "*" not in entry),
        *config.home,
        *config.aliases,
    )
    return list(dict.fromkeys(named))
