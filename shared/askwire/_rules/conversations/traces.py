"""What the operator may see of a turn. Neither record holds anyone's words."""

from typing import Literal

from askwire._rules.model import Model


class Check(Model):
    action: Literal["start", "list", "hand_over", "delegate", "model", "tool"]
    agent: str | None = None
    # The check that refused, or None if all passed.
    refused_by: str | None = None
    detail: str | None = None


class Trace(Model):
    """It names no person, so that no list of traces can say who asked the router what."""

    turn: str
    at: float
    how: str
    agent: str | None = None
    status: Literal["running", "answered", "handed_over", "refused", "failed"] = "running"
    detail: str | None = None
    came_from: str | None = None
    handed_to: str | None = None
    children: tuple[str, ...] = ()
    # The names in each list that the router was shown.
    lists: tuple[tuple[str, ...], ...] = ()
    checks: tuple[Check, ...] = ()
    model: str | None = None
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0


class AuditEntry(Model):
    at: float
    action: str
    agent: str | None = None
    refused_by: str | None = None
    detail: str | None = None
    turn: str | None = None
    # Who was refused, or who threw a switch. Left out of what the router does on someone's behalf.
    by: str | None = None
