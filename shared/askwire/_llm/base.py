"""What the model APIs share."""

import json
from collections.abc import Sequence
from typing import Any

from askwire._rules.conversations.transcript import Line

TIMEOUT_S = 60
MAX_OUTPUT_TOKENS = 2_048
_MAX_ARGUMENT_BYTES = 6_000


class ModelFailed(Exception):
    """The model is down, or its response is malformed. The message never quotes the conversation."""


def read_arguments(given: Any) -> dict[str, Any] | None:
    try:
        arguments = json.loads(given or "{}") if isinstance(given, str) else given
        size = len(json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode())
    except (TypeError, ValueError, RecursionError):
        return None
    return (
        arguments
        if isinstance(arguments, dict) and size <= _MAX_ARGUMENT_BYTES and _is_shallow(arguments)
        else None
    )


def estimated_tokens(lines: Sequence[Line], *more: str) -> int:
    """Estimate a number of tokens. Some servers report no usage, yet their calls count against budgets."""
    return (
        sum(len(line.model_dump_json(exclude_defaults=True)) for line in lines) + sum(map(len, more))
    ) // 4 + 1


def _is_shallow(value: Any, depth: int = 16) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and all(_is_shallow(child, depth - 1) for child in children)
