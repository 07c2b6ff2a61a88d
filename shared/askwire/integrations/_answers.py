"""The kinds of answer that a model can ask for: one choice, several choices, or a form."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from askwire._rules.errors import RequestError


def options(choices: object = None, multiple: object = False, form: object = None) -> dict[str, Any]:
    """Return the options of `ask` for a tool's arguments. Models often send JSON as text, or empty values."""
    choices, multiple, form = parsed(choices), parsed(multiple), parsed(form)
    if not multiple:
        return {name: value for name, value in (("choices", choices), ("form", form)) if value}
    if form or not choices or isinstance(choices, str) or not isinstance(choices, Sequence):
        raise RequestError("multiple: needs a list of choices, and no form.")
    picked = {"type": "array", "items": {"enum": list(choices)}, "minItems": 1}
    return {"form": {"properties": {"choices": picked}, "required": ["choices"]}}


def parsed(value: Any) -> Any:
    """Parse a value that was sent as JSON text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
