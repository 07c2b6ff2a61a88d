"""The bases of every model."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

# Where pydantic's own words are about Python, and not about the JSON or TOML that someone wrote.
_PLAINER = {"missing": "is required.", "tuple_type": "must be a list."}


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
        return self.model_copy(update=changes)


class Record(Model):
    """Something stored whole, whose every write makes a new revision."""

    revision: int = 0


class Input(Model):
    """Something that a user wrote, where an unknown field is a mistake worth naming."""

    model_config = ConfigDict(extra="forbid")


def stored_as(name: str) -> Any:
    """Annotate a field whose name in the table differs from its name in the code."""
    return Field(validation_alias=name, serialization_alias=name)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {near[0]!r}?" if near else ""


def describe(error: ValidationError, model: type[BaseModel]) -> list[str]:
    """One line for each mistake, naming its field and never repeating its value."""
    lines = []
    for mistake in error.errors(include_url=False, include_input=False)[:20]:
        message = mistake["msg"].removeprefix("Value error, ")
        if mistake["type"] == "extra_forbidden":
            message = "is not a known field." + did_you_mean(
                str(mistake["loc"][-1])[:80], _field_names(model)
            )
        else:
            message = _PLAINER.get(mistake["type"], message)
        lines.append(f"{_path(mistake['loc'])}: {message}" if mistake["loc"] else message)
    return lines


def _path(location: Sequence[int | str]) -> str:
    steps = (
        f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in location if step != "[key]"
    )
    return "".join(steps).removeprefix(".")


def _field_names(model: type[BaseModel]) -> set[str]:
    schema = model.model_json_schema()
    return {
        name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", {})
    }


class Plain(Model):
    def to_dict(self) -> dict[str, Any]:
        """The JSON form as a dict, without absent fields."""
        return self.model_dump(mode="json", exclude_none=True)
