"""Calling any server that implements OpenAI's Chat Completions API."""

import json
import time
from collections.abc import Sequence
from typing import Any

import httpx
from pydantic import Field, ValidationError

from askwire._llm.base import MAX_OUTPUT_TOKENS, TIMEOUT_S, ModelFailed, estimated_tokens, read_arguments
from askwire._rules.config.agents import ModelSettings
from askwire._rules.conversations.transcript import Completion, Line, Tool, ToolCall
from askwire._rules.model import Model

_MAX_RESPONSE_BYTES = 1_000_000


class _Function(Model):
    name: str = Field(max_length=200)
    # A string by the specification, and an object from some servers.
    arguments: Any = None


class _Call(Model):
    id: str | None = Field(default=None, max_length=200)
    function: _Function


class _Message(Model):
    content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Model):
    message: _Message


class _Usage(Model):
    prompt_tokens: int = Field(ge=0, le=10**8)
    completion_tokens: int = Field(ge=0, le=10**8)


class _Response(Model):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def complete(
    model: ModelSettings,
    instructions: str,
    lines: Sequence[Line],
    tools: Sequence[Tool],
    *,
    api_key: str | None,
) -> Completion:
    request = {
        "model": model.model,
        "messages": [{"role": "system", "content": instructions}, *map(_message, lines)],
        "tools": [{"type": "function", "function": tool.model_dump()} for tool in tools],
    }
    # Ollama ignores the newer name, and so would have no limit. OpenAI's reasoning models refuse the older.
    status, body = _post(model, {**request, "max_tokens": MAX_OUTPUT_TOKENS}, api_key)
    if status == 400 and b"max_completion_tokens" in body:
        status, body = _post(model, {**request, "max_completion_tokens": MAX_OUTPUT_TOKENS}, api_key)
    if status != 200:
        raise ModelFailed(f"the model's server answered HTTP {status}")
    try:
        parsed = _Response.model_validate_json(body)
    except ValidationError:
        raise ModelFailed("the model's server did not answer with a chat completion") from None

    message, usage = parsed.choices[0].message, parsed.usage
    calls = (
        ToolCall(
            id=call.id or f"call_{len(lines)}_{i}",
            name=call.function.name,
            arguments=read_arguments(call.function.arguments),
        )
        for i, call in enumerate(message.tool_calls or ())
    )
    line = Line(role="assistant", text=message.content or "", calls=tuple(calls))
    if usage:
        return Completion(line=line, input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens)
    sent = estimated_tokens(lines, instructions, json.dumps(request["tools"]))
    return Completion(line=line, input_tokens=sent, output_tokens=estimated_tokens([line]))


def _post(model: ModelSettings, request: dict[str, Any], api_key: str | None) -> tuple[int, bytes]:
    url, body, stop_at = f"{model.endpoint}/chat/completions", b"", time.monotonic() + TIMEOUT_S
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    timeout = httpx.Timeout(TIMEOUT_S, connect=5)
    try:
        with httpx.stream("POST", url, json=request, headers=headers, timeout=timeout) as response:
            # httpx times each read, and some servers keep a slow call alive with blank lines.
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MAX_RESPONSE_BYTES or time.monotonic() > stop_at:
                    raise ModelFailed("the model's answer was too long, or too slow")
    except httpx.ReadTimeout:
        raise ModelFailed(f"the model did not answer within {TIMEOUT_S} s") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ModelFailed(f"the model could not be reached ({type(error).__name__})") from None
    return response.status_code, body


def _message(line: Line) -> dict[str, Any]:
    if line.role == "tool":
        return {"role": "tool", "tool_call_id": line.answers, "content": line.text}
    if not line.calls:
        return {"role": line.role, "content": line.text}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments or {})},
        }
        for call in line.calls
    ]
    return {"role": "assistant", "content": line.text or None, "tool_calls": calls}
