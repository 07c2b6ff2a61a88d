"""An agent's input contract: any text, or JSON that fits a schema."""

import json
from typing import Any

TEXT = "text"


def checked(contract: Any) -> Any:
    """Return the contract as it is stored. A schema may be a TOML table, or JSON in a string."""
    if isinstance(contract, str) and contract.strip().lower() == TEXT:
        return TEXT
    try:
        schema = json.loads(contract if isinstance(contract, str) else json.dumps(contract))
    except (TypeError, ValueError, RecursionError):
        schema = None
    if not isinstance(schema, dict):
        raise ValueError('must be "text" or a JSON Schema.')
    return schema


def schema_mistake(contract: Any) -> str | None:
    if contract == TEXT:
        return None
    # Imported here, since it is slow to load and few agents have a schema.
    import jsonschema

    try:
        jsonschema.validators.validator_for(contract).check_schema(contract)
    except jsonschema.SchemaError as error:
        return f"is not a valid JSON Schema, at {error.json_path}: {error.message[:200]}"
    return None


def parsed(text: str) -> Any:
    """Parse JSON. Raises ValueError for NaN or half a surrogate pair, which cannot be sent on."""
    value = json.loads(text)
    json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    return value


def breach(contract: Any, text: str) -> str | None:
    """Return the rule of the contract that `text` breaks, or None. It repeats none of the text."""
    if contract == TEXT:
        return None
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With a registry of its own, the validator fetches no `$ref` from the network.
    validator = jsonschema.validators.validator_for(contract)(contract, registry=Registry())
    try:
        error = jsonschema.exceptions.best_match(validator.iter_errors(parsed(text)))
    except (ValueError, RecursionError):
        return "it takes JSON, and this is not JSON"
    except Unresolvable:
        return "its schema has a $ref that points outside it"
    if error is None:
        return None
    rule = "/".join(map(str, error.absolute_schema_path))
    return f"the input breaks its schema's rule {rule} = {json.dumps(error.validator_value)[:200]}"
