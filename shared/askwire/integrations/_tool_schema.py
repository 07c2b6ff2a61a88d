"""What a tool's JSON Schema says about the values of one call: secrets, defaults and unknown names."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

MASK = "(secret)"

Definition = Mapping[str, Any]


@dataclass(frozen=True)
class Schema:
    """The definitions that one value may match. A union has several, and an unknown value has none."""

    root: Definition
    choices: tuple[Definition, ...]

    @classmethod
    def of(cls, root: Definition | None) -> "Schema":
        return cls(root or {}, ())._below([root])

    def masked(self, value: Any, secret: Collection[str]) -> Any:
        """Return a JSON value without its secrets: what `secret` names at any depth, and passwords."""
        if isinstance(value, dict):
            return {
                name: MASK if name in secret else self._entry(name).masked(item, secret)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self._item(index).masked(item, secret) for index, item in enumerate(value)]
        # This is how pydantic describes a SecretStr.
        is_password = any(each.get("format") == "password" for each in self.choices)
        return MASK if is_password and value is not None else value

    def with_defaults(self, value: Any) -> Any:
        """Return a JSON value with the defaults that validation will add to it."""
        if isinstance(value, list):
            return [self._item(index).with_defaults(item) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        completed = {name: self._entry(name).with_defaults(item) for name, item in value.items()}
        # Of several kinds of object, only validation can tell which one applies.
        if len(objects := self._objects()) == 1:
            for name, definition in objects[0]["properties"].items():
                if isinstance(definition, Mapping) and "default" in definition:
                    completed.setdefault(name, definition["default"])
        return completed

    def undeclared(self, value: Any) -> Iterator[str]:
        """Yield the names in a JSON value that the schema lacks. Most frameworks drop them silently."""
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._item(index).undeclared(item)
        elif isinstance(value, dict):
            for name, item in value.items():
                if (entry := self._entry(name)).choices:
                    yield from entry.undeclared(item)
                elif self._objects():
                    yield name

    def _objects(self) -> list[Definition]:
        return [each for each in self.choices if "properties" in each]

    def _entry(self, name: str) -> "Schema":
        return self._below(
            [each.get("properties", {}).get(name, each.get("additionalProperties")) for each in self.choices]
        )

    def _item(self, index: int) -> "Schema":
        return self._below(
            [[*each.get("prefixItems", ())[index:], each.get("items")][0] for each in self.choices]
        )

    def _below(self, definitions: list[Any]) -> "Schema":
        return Schema(self.root, tuple(found for each in definitions for found in self._resolved(each)))

    def _resolved(self, definition: Any) -> Iterator[Definition]:
        if definition is True:
            yield {}
        elif isinstance(definition, Mapping):
            yield definition
            if "$ref" in definition:
                section, _, name = definition["$ref"].removeprefix("#/").partition("/")
                yield from self._resolved(self.root.get(section, {}).get(name))
            for keyword in ("anyOf", "oneOf", "allOf"):
                for each in definition.get(keyword, ()):
                    yield from self._resolved(each)
