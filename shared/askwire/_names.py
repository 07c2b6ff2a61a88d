"""What a stack's resources are called. The template spells the same names."""

import os

DEFAULT_STACK = "askwire"


def stack_name(given: str | None = None) -> str:
    return (given or os.environ.get("ASKWIRE_STACK", "")).strip() or DEFAULT_STACK


def api_function(stack: str, caller: str | None = None) -> str:
    """Return the API function's name, or that of a named caller's alias of it."""
    return f"{stack}-api:{caller}" if caller else f"{stack}-api"


def state_table(stack: str) -> str:
    return f"{stack}-state"


def outcome_table(stack: str) -> str:
    return f"{stack}-outcomes"


def secret_parameter(stack: str, name: str) -> str:
    return f"/askwire/{stack}/secrets/{name}"
