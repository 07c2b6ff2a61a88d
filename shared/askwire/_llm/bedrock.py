"""Amazon Bedrock's Converse API."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from askwire._llm.base import MAX_OUTPUT_TOKENS, TIMEOUT_S, ModelFailed, read_arguments
from askwire._rules.config.agents import ModelSettings
from askwire._rules.conversations.transcript import Completion, Line, Tool, ToolCall


def complete(
    model: ModelSettings, instructions: str, lines: Sequence[Line], tools: Sequence[Tool]
) -> Completion:
    specs = [
        {"name": tool.name, "description": tool.description, "inputSchema": {"json": tool.parameters}}
        for tool in tools
    ]
    try:
        response = _client(model.endpoint).converse(
            modelId=model.model,
            system=[{"text": instructions}],
            messages=_messages(lines),
            toolConfig={"tools": [{"toolSpec": spec} for spec in specs]},
            inferenceConfig={"maxTokens": MAX_OUTPUT_TOKENS},
        )
        return _completion(response)
    except ClientError as error:
        raise ModelFailed(f"Bedrock refused the call ({error.response['Error']['Code']})") from None
    except BotoCoreError as error:
        raise ModelFailed(f"Bedrock could not be reached ({type(error).__name__})") from None
    except (ResponseParserError, AttributeError, KeyError, TypeError, ValueError):
        raise ModelFailed("Bedrock did not answer with a message") from None


@cache
def _client(endpoint: str | None) -> Any:
    # A retry would be a second call to pay for, and to wait for.
    config = Config(connect_timeout=5, read_timeout=TIMEOUT_S, retries={"total_max_attempts": 1})
    return boto3.client("bedrock-runtime", endpoint_url=endpoint, config=config)


def _messages(lines: Sequence[Line]) -> list[dict[str, Any]]:
    """Converse wants roles that alternate, and tools' results as the user's."""
    by_role = groupby(lines, key=lambda line: "assistant" if line.role == "assistant" else "user")
    return [
        {"role": role, "content": [block for line in group for block in _blocks(line)]}
        for role, group in by_role
    ]


def _blocks(line: Line) -> list[dict[str, Any]]:
    if line.role == "tool":
        return [{"toolResult": {"toolUseId": line.answers, "content": [{"text": line.text}]}}]
    # A name that the model made up may not be one that Converse takes back.
    uses = [
        {
            "toolUseId": call.id,
            "name": re.sub(r"[^\w-]", "_", call.name, flags=re.ASCII)[:64] or "_",
            "input": call.arguments or {},
        }
        for call in line.calls
    ]
    return [*([{"text": line.text}] if line.text.strip() else ()), *({"toolUse": use} for use in uses)]


def _completion(response: dict[str, Any]) -> Completion:
    blocks = response["output"]["message"]["content"]
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    calls = (
        ToolCall(id=use["toolUseId"], name=use["name"], arguments=read_arguments(use.get("input")))
        for use in uses
    )
    text = "".join(block.get("text", "") for block in blocks).encode(errors="replace").decode()
    return Completion(
        line=Line(role="assistant", text=text, calls=tuple(calls)),
        input_tokens=response["usage"]["inputTokens"],
        output_tokens=response["usage"]["outputTokens"],
    )
