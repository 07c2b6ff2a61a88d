"""Refusing input that is far past its limit, before validation spends time and memory on it."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any

from pydantic import BaseModel

from askwire._rules.errors import RequestError
from askwire._rules.model import Location, path_of, schemas_at, too_long, too_many

# Validating anything up to these sizes is cheap. They are also the limits of a field that declares none.
_CHEAP_CHARS = 65_536
_CHEAP_ITEMS = 1_000
_MAX_VALUES = 20_000
_MAX_DEPTH = 8
_SIZE_KEYWORDS = ("maxLength", "maxItems", "maxProperties")


def checked(data: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Return the data with its iterators read into lists, or raise RequestError if a value is far too large.

    A field of type `Any` is skipped, and must limit its own size.
    """
    if len(data) > _CHEAP_ITEMS:
        raise RequestError(f"The request has {len(data)} fields, and only {len(model.model_fields)} exist.")
    skipped = {name for name, field in model.model_fields.items() if field.annotation is Any}
    walk = _Walk(model)
    return {name: value if name in skipped else walk.visit(value, (name,)) for name, value in data.items()}


class _Walk:
    def __init__(self, model: type[BaseModel]) -> None:
        self._model = model
        self._values = 0

    def visit(self, value: Any, location: Location) -> Any:
        self._values += 1
        if self._values > _MAX_VALUES or len(location) > _MAX_DEPTH:
            raise RequestError(f"{path_of(location[:1])}: holds too many values, or nests them too deeply.")
        if isinstance(value, str | bytes | bytearray):
            if len(value) > _CHEAP_CHARS and len(value) > (limit := self._limit(location, _CHEAP_CHARS)):
                raise RequestError(f"{path_of(location)}: {too_long(len(value), limit)}")
            return value
        if isinstance(value, BaseModel) or not isinstance(value, Iterable):
            return value
        count = len(value) if isinstance(value, Collection) else None
        if count is None:
            value = list(islice(value, _CHEAP_ITEMS + 1))
        if len(value) > _CHEAP_ITEMS:
            limit = self._limit(location, _CHEAP_ITEMS)
            raise RequestError(f"{path_of(location)}: {too_many(count, limit)}")
        if isinstance(value, Mapping):
            return {name: self.visit(item, (*location, str(name))) for name, item in value.items()}
        for index, item in enumerate(value):
            self.visit(item, (*location, index))
        return value

    def _limit(self, location: Location, default: int) -> int:
        """Return the largest size that the model declares for this value."""
        schemas = schemas_at(self._model, location)
        declared = (schema[keyword] for schema in schemas for keyword in _SIZE_KEYWORDS if keyword in schema)
        return int(max(declared, default=default))
