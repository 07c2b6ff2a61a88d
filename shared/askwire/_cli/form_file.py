"""Reading the JSON Schema that `--form` names."""

import json
from pathlib import Path
from typing import Any

from askwire._operator.text_files import decode
from askwire._rules.errors import RequestError

_MAX_BYTES = 1024 * 1024


def read(path: str) -> Any:
    try:
        with Path(path).open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise RequestError(f"--form: cannot read {path}: {error.strerror}.") from None
    if len(data) > _MAX_BYTES:
        raise RequestError(f"--form: {path} is over 1 MB. It should hold one JSON Schema.")
    try:
        schema = json.loads(decode(data, path), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise RequestError(f"--form: {place}: this is not JSON. {error.msg}.") from None
    except RequestError:
        raise
    except (ValueError, RecursionError):
        raise RequestError(f"--form: {path} holds a huge number, or is nested too deeply.") from None
    if not isinstance(schema, dict):
        raise RequestError(f'--form: {path} must hold a JSON Schema, as in {{"properties": {{…}}}}.')
    return schema


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise RequestError(f"--form: {name[:80]!r} is given twice in one object. Remove one.")
        found[name] = value
    return found
