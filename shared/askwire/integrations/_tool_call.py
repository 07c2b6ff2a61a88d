"""A tool call in terms that fit every framework, and the digest that binds an approval to it."""

import dataclasses
import hashlib
import hmac
import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import PydanticSerializationError, to_jsonable_python

from askwire._rules.errors import RequestError
from askwire.integrations._tool_schema import MASK, Schema


@dataclasses.dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Mapping[str, Any] = dataclasses.field(repr=False)
    # The JSON Schema of the arguments, if the framework has one.
    schema: Mapping[str, Any] | None = None
    # Set if the framework can replay this call. It must be the same each time, and for no other call.
    id: str | None = None
    # The agent's run, if the framework can tell. A grant holds within it.
    run: str | None = None
    # A text that shows some of the arguments better than their values do, such as a diff, and their names.
    code: str | None = dataclasses.field(default=None, repr=False)
    in_code: Collection[str] = ()
    # Labelled values for the approver that are no arguments, such as the working directory.
    setting: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # Set if the arguments are as the model wrote them, and the framework has yet to validate them.
    unvalidated: bool = False
    # The object whose method the tool is. A grant holds for no other.
    owner: object = dataclasses.field(default=None, repr=False)

    def shown(self, secret: Collection[str]) -> dict[str, Any]:
        """Return the arguments as JSON values, with the secret ones masked."""
        shown: dict[str, Any] = Schema.of(self.schema).masked(self._values(reveal=False), secret)
        return shown

    def undeclared(self, secret: Collection[str]) -> list[str]:
        """Return the names that the model passed and that the tool may never get."""
        return [*Schema.of(self.schema).undeclared(self.shown(secret))] if self.unvalidated else []

    def digest(self, secret: Collection[str], salt: str) -> str:
        """Return a digest of the name and of all arguments, the secret ones included.

        The chat shows it. With secrets it is keyed by `salt`, so that nobody there can test guesses.
        """
        encoded = json.dumps([self.name, self._values(reveal=True)], sort_keys=True).encode()
        if json.dumps([self.name, self.shown(secret)], sort_keys=True).encode() == encoded:
            return f"sha256:{hashlib.sha256(encoded).hexdigest()}"
        return f"hmac-sha256:{hmac.new(salt.encode(), encoded, 'sha256').hexdigest()}"

    def _values(self, *, reveal: bool) -> Any:
        values = {name: _as_json(name, value, reveal=reveal) for name, value in self.arguments.items()}
        return Schema.of(self.schema).with_defaults(values) if self.unvalidated else values


def _as_json(name: str, value: Any, *, reveal: bool) -> Any:
    def convert(value: Any) -> Any:
        if isinstance(value, Secret | SecretStr | SecretBytes):
            return convert(value.get_secret_value()) if reveal else MASK
        # Fields are read directly, since a model's own serializer may leave some out.
        if isinstance(value, BaseModel):
            value = dict(value)
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, Mapping):
            entries = {str(convert(key)): convert(item) for key, item in value.items()}
            if len(entries) < len(value):
                raise RequestError(f"{name}: has two keys that would look the same to an approver.")
            return entries
        if isinstance(value, list | tuple):
            return [convert(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(convert, value), key=json.dumps)
        if isinstance(value, bytes | bytearray):
            return repr(bytes(value))
        # Showing an iterator would use it up.
        if isinstance(value, Iterator):
            raise _cannot_show(name, value)
        try:
            return value if type(value) in (str, int, float) else to_jsonable_python(value)
        except PydanticSerializationError:
            raise _cannot_show(name, value) from None

    return convert(value)


def _cannot_show(name: str, value: object) -> RequestError:
    return RequestError(
        f"{name}: a {type(value).__name__} cannot be shown to an approver. "
        "Pass plain data, or name the argument in `ignore`."
    )
