"""A person's approval in front of any function, in any framework."""

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, Unpack, cast, get_type_hints

from pydantic import PydanticUserError, TypeAdapter

from askwire._rules.errors import RequestError
from askwire._rules.model import did_you_mean
from askwire.integrations import _run
from askwire.integrations._approver import ApprovalOptions, Approver, Edits, denying, names
from askwire.integrations._tool_call import ToolCall

__all__ = ["requires_approval", "run"]

F = TypeVar("F", bound=Callable[..., Any])

# What a framework passes to a tool by itself. It is no part of the call, and may hold credentials.
_CONTEXTS = {
    "agents": "RunContextWrapper",
    "google.adk.tools": "ToolContext",
    "langgraph.prebuilt": "ToolRuntime",
    "mcp.server.mcpserver": "Context",
    "pydantic_ai": "RunContext",
    "strands": "ToolContext",
}
_PLAIN_DATA = (str, bytes, int, float, bool, list, tuple, set, dict)


def requires_approval(
    target: str, *, ignore: Collection[str] = (), **options: Unpack[ApprovalOptions]
) -> Callable[[F], F]:
    """Make each call of a function wait for approval at `target`, and run with the approved arguments.

    Anything but an approval raises `NotApproved`, whose message a model can act on. `secret` names the
    arguments to mask in the chat. `ignore` names those that are neither shown nor bound, such as a
    database connection. With `grants`, the approver may allow the function for the rest of a `run()` block.
    The other options are `client` and those of `approve`.
    """
    if callable(target):
        raise RequestError('target: is missing. Write @requires_approval("slack:#ops").')
    ignored = names("ignore", ignore)

    def decorate(function: F) -> F:
        approver = Approver(target, options)
        parameters = _Parameters(function, ignored, approver.secret)

        @functools.wraps(function)
        def blocking(*args: Any, **kwargs: Any) -> Any:
            bound = parameters.bind(args, kwargs)
            with denying(parameters.tool):
                parameters.apply(bound, approver.authorize(parameters.call(bound)))
            return function(*bound.args, **bound.kwargs)

        @functools.wraps(function)
        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            bound = parameters.bind(args, kwargs)
            with denying(parameters.tool):
                parameters.apply(bound, await approver.authorize_async(parameters.call(bound)))
            return await function(*bound.args, **bound.kwargs)

        return cast("F", awaiting if inspect.iscoroutinefunction(function) else blocking)

    return decorate


@contextmanager
def run() -> Iterator[None]:
    """Make this block one run, for this thread or task and the tasks that it starts.

    A grant that is given in the block holds nowhere else. Where the framework does not tell which run a
    call belongs to, a grant is offered only inside such a block.
    """
    token = _run.current.set(_run.Run())
    try:
        yield
    finally:
        _run.current.reset(token)


class _Parameters:
    """Translates between a function's arguments and a `ToolCall`."""

    def __init__(self, function: Any, ignored: frozenset[str], secret: frozenset[str]) -> None:
        if not inspect.isroutine(function) or inspect.isasyncgenfunction(function):
            raise RequestError(
                "requires_approval wraps a plain or async function. Put it below the framework's decorator."
            )
        if isinstance(function, staticmethod):
            raise RequestError("Put requires_approval below @staticmethod.")
        self.tool: str = function.__name__
        self._function = function
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters
        self._ignored = ignored
        self._owner = next((name for name in [*parameters][:1] if name in ("self", "cls")), None)
        self._keywords = next((p.name for p in parameters.values() if p.kind is p.VAR_KEYWORD), None)
        # A misspelt name would put the secret in the chat.
        for name in () if self._keywords else sorted((secret | ignored) - parameters.keys()):
            option = "secret" if name in secret else "ignore"
            raise RequestError(
                f"{option}: {self.tool} has no argument {name!r}.{did_you_mean(name, parameters)}"
            )
        self._secret = secret

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound

    def call(self, bound: inspect.BoundArguments) -> ToolCall:
        arguments = dict(bound.arguments)
        # A plain function's first argument can be named `cls` too, and then the approver must see it.
        owner = None
        if self._owner and type(arguments[self._owner]) not in _PLAIN_DATA:
            owner = arguments.pop(self._owner)
        if self._keywords and self._keywords not in self._secret | self._ignored:
            extra = arguments.pop(self._keywords)
            for name in sorted(extra.keys() & arguments.keys()):
                raise RequestError(f"{name}: was given twice, so an approver could not tell the two apart.")
            arguments |= extra
        contexts = _loaded_contexts()
        arguments = {
            name: value
            for name, value in arguments.items()
            if name not in self._ignored and not isinstance(value, contexts)
        }
        return ToolCall(self.tool, arguments, self._schema, owner=owner)

    def apply(self, bound: inspect.BoundArguments, edits: Edits) -> None:
        for name, value in edits.items():
            is_extra = self._keywords is not None and name in bound.arguments[self._keywords]
            values = bound.arguments[self._keywords or ""] if is_extra else bound.arguments
            # Without an annotation, an edited date or path keeps the type that the caller gave it.
            adapter = self._adapters.get(name) or TypeAdapter(type(values[name]))
            values[name] = adapter.validate_python(value, strict=False)

    @functools.cached_property
    def _adapters(self) -> dict[str, TypeAdapter[Any]]:
        """The annotations, read at the first call, when the names that they refer to exist."""
        adapters: dict[str, TypeAdapter[Any]] = {}
        with suppress(NameError):
            for name, hint in get_type_hints(self._function, include_extras=True).items():
                if name in self._signature.parameters and name not in self._ignored and hint is not Any:
                    with suppress(PydanticUserError):
                        adapters[name] = TypeAdapter(hint)
        return adapters

    @functools.cached_property
    def _schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"properties": {}, "$defs": {}}
        for name, adapter in self._adapters.items():
            with suppress(PydanticUserError):
                definition = schema["properties"][name] = adapter.json_schema()
                schema["$defs"] |= definition.pop("$defs", {})
        return schema


def _loaded_contexts() -> tuple[type, ...]:
    found = (getattr(sys.modules.get(module), name, None) for module, name in _CONTEXTS.items())
    return tuple(each for each in found if isinstance(each, type))
