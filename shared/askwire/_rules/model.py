"""The base classes of every model, and validation errors in plain words."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

Location = Sequence[int | str]

# Our wording for each of pydantic's error types. Its own is about Python, not about the JSON or TOML given.
_MESSAGES = {
    "missing": "is required.",
    **dict.fromkeys(("tuple_type", "list_type", "set_type", "frozen_set_type"), "must be a list."),
    **dict.fromkeys(
        ("dict_type", "model_type", "model_attributes_type"), "must be a table of names and values."
    ),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number."),
    **dict.fromkeys(("float_type", "float_parsing"), "must be a number."),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false."),
    **dict.fromkeys(("literal_error", "enum"), "must be {expected}."),
    "finite_number": "must be a finite number.",
    "greater_than": "must be more than {gt}.",
    "greater_than_equal": "must be at least {ge}.",
    "less_than": "must be less than {lt}.",
    "less_than_equal": "must be at most {le}.",
    "string_type": "must be text.",
    "string_unicode": "is not valid Unicode. Check how the text was decoded.",
    "string_too_short": "is too short: the least number of characters is {min_length}.",
    "string_pattern_mismatch": "must match the pattern {pattern}.",
    "too_short": "has too few items: the least number is {min_length}.",
    "invalid_key": "a field's name must be text.",
}


class Model(BaseModel):
    """A frozen value. Unknown fields are ignored, so that what a later version wrote still opens."""

    # Deferred, so that a cold function builds only the models that it uses.
    # Input is hidden because errors reach logs, and input holds questions and tokens.
    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        hide_input_in_errors=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def but(self, **changes: Any) -> Self:
        """Return a copy with these fields changed. The values are not validated."""
        if unknown := changes.keys() - type(self).__pydantic_fields__.keys():
            raise TypeError(f"{type(self).__name__} has no field {', '.join(sorted(unknown))}.")
        return self.model_copy(update=changes)


class Record(Model):
    """A model that is stored as one item. Each write increases its revision."""

    revision: int = 0


class Input(Model):
    """A model of user input, which refuses unknown fields."""

    model_config = ConfigDict(extra="forbid")


def stored_as(name: str) -> Any:
    """Annotate a field whose name in the table differs from its name in the code."""
    return Field(validation_alias=name, serialization_alias=name)


def unless_empty(default: Any) -> Any:
    """Declare a field that is stored only when it is set, since every kilobyte of a write is billed."""
    return Field(default=default, exclude_if=lambda value: not value)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Suggest the known name that `word` misspells or abbreviates, or return an empty string."""
    word, names = word.lower(), sorted(known)
    near = difflib.get_close_matches(word, names, n=1, cutoff=0.75) or [
        name
        for name in names
        # Two swapped letters make a short word score low.
        if (name[:1] == word[:1] and sorted(name) == sorted(word))
        or (min(len(word), len(name)) >= 3 and (name.startswith(word) or word.startswith(name)))
    ]
    return f" Did you mean {near[0]!r}?" if near else ""


def describe(error: ValidationError, model: type[BaseModel]) -> list[str]:
    """Return one line for each mistake, which names its field and never repeats its value."""
    lines = []
    for mistake in error.errors(include_url=False)[:20]:
        message = _message(mistake, model)
        lines.append(f"{path_of(mistake['loc'])}: {message}" if mistake["loc"] else message)
    return lines


def too_many(count: int | None, limit: int) -> str:
    return f"{count or 'too many'} were given, and the limit is {limit}."


def too_long(chars: int, limit: int) -> str:
    return f"has {chars} characters, and the limit is {limit}."


# What other APIs call askwire's fields. By its spelling alone, `format` would be taken for `form`.
_SYNONYMS = {"format": "markdown", "parse_mode": "markdown", "options": "choices"}


def _message(mistake: Mapping[str, Any], model: type[BaseModel]) -> str:
    kind, location, facts = mistake["type"], mistake["loc"], mistake.get("ctx", {})
    if kind == "value_error":
        return str(facts["error"])
    if kind == "extra_forbidden":
        known = {name for schema in schemas_at(model, location[:-1]) for name in schema.get("properties", ())}
        name = str(location[-1])[:80]
        return "is not a known field." + did_you_mean(_SYNONYMS.get(name, name), known)
    if kind == "too_long":
        return too_many(facts["actual_length"], facts["max_length"])
    if kind == "string_too_long":
        return too_long(len(mistake["input"]), facts["max_length"])
    numbers = {name: f"{value:.15g}" for name, value in facts.items() if isinstance(value, float)}
    return _MESSAGES.get(kind, "is not valid here.").format_map(facts | numbers)


def path_of(location: Location) -> str:
    """Return a field's location as people write it, such as `links[0]` or `policy.deny`."""
    steps = (
        f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in location if step != "[key]"
    )
    return "".join(steps).removeprefix(".")


def schemas_at(model: type[BaseModel], location: Location) -> list[dict[str, Any]]:
    """Return the JSON Schemas that the value at `location` may have: one for each member of a union."""
    root = model.model_json_schema()

    def members(schema: Any) -> Iterator[dict[str, Any]]:
        if isinstance(schema, dict):
            yield schema
            if "$ref" in schema:
                yield from members(root["$defs"][schema["$ref"].rpartition("/")[2]])
            for member in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
                yield from members(member)

    def child(schema: dict[str, Any], step: int | str) -> Any:
        if isinstance(step, int):
            return dict(enumerate(schema.get("prefixItems", ()))).get(step, schema.get("items"))
        any_name = next(
            iter(schema.get("patternProperties", {}).values()), schema.get("additionalProperties")
        )
        return schema.get("properties", {}).get(step, any_name)

    found = list(members(root))
    for step in location:
        found = [member for schema in found for member in members(child(schema, step))]
    return found


class Plain(Model):
    def to_dict(self) -> dict[str, Any]:
        """The JSON form as a dict, without absent fields."""
        return self.model_dump(mode="json", exclude_none=True)
