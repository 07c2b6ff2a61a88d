"""An exchange with a model, in terms that fit every model API."""

from typing import Any, Literal

from askwire._rules.model import Model


class Tool(Model):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Model):
    id: str
    name: str
    # None if the model's were not a JSON object of a sane size.
    arguments: dict[str, Any] | None = None


class Reasoning(Model):
    """A thinking model's signed or encrypted reasoning. It wants this back, unchanged, with its calls."""

    text: str = ""
    signature: str | None = None
    # In base64.
    redacted: str | None = None


class Line(Model):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: tuple[Reasoning, ...] = ()
    # For a tool's result: the id of its call.
    answers: str | None = None


class Completion(Model):
    line: Line
    input_tokens: int
    output_tokens: int
