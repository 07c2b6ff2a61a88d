"""Amazon Bedrock's Converse API."""

import base64
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from askwire._llm.base import MAX_OUTPUT_TOKENS, TIMEOUT_S, ModelFailed, read_arguments
from askwire._rules.config.agents import ModelSettings
from askwire._rules.conversations.transcript import Completion, Line, Reasoning, Tool, ToolCall

# Advice, keyed by a phrase in Bedrock's error. That error is not passed on: it can quote the conversation.
_FIXES = {
    "marketplace": "An administrator must subscribe to the model once, by calling it in the Bedrock console",
    "use case details": "Submit the vendor's use case form in the Bedrock console",
    "bedrock:invokemodel": "Add the model's ARN to BedrockModelArns, and for a profile its models' ARNs too",
    "on-demand throughput": "Use an inference profile: put your region's prefix, such as eu., first",
    "model identifier": "Check the model's id. A profile's prefix, such as us., must fit the stack's region",
}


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
            inferenceConfig=_inference_config(model.model),
        )
        return _completion(response)
    except ClientError as error:
        raise ModelFailed(_refusal(error)) from None
    except BotoCoreError as error:
        raise ModelFailed(f"Bedrock could not be reached ({type(error).__name__})") from None
    except (ResponseParserError, AttributeError, KeyError, TypeError, ValueError):
        raise ModelFailed("Bedrock did not answer with a message") from None


def _inference_config(model: str) -> dict[str, int]:
    # Nova garbles tool calls unless its temperature is 0. Thinking models refuse that setting.
    return {"maxTokens": MAX_OUTPUT_TOKENS} | ({"temperature": 0} if "amazon.nova" in model else {})


def _refusal(error: ClientError) -> str:
    code, message = (error.response["Error"].get(field) or "" for field in ("Code", "Message"))
    fix = next((f". {fix}" for words, fix in _FIXES.items() if words in message.lower()), "")
    return f"Bedrock refused the call ({code}){fix}"


@cache
def _client(endpoint: str | None) -> Any:
    # No retries: each would be billed, and would make the person wait longer.
    config = Config(connect_timeout=5, read_timeout=TIMEOUT_S, retries={"total_max_attempts": 1})
    return boto3.client("bedrock-runtime", endpoint_url=endpoint, config=config)


def _messages(lines: Sequence[Line]) -> list[dict[str, Any]]:
    """Convert a transcript for Converse, in which roles alternate and the user sends tools' results."""
    by_role = groupby(lines, key=lambda line: "assistant" if line.role == "assistant" else "user")
    return [
        {"role": role, "content": [block for line in group for block in _blocks(line)]}
        for role, group in by_role
    ]


def _blocks(line: Line) -> list[dict[str, Any]]:
    if line.role == "tool":
        return [{"toolResult": {"toolUseId": line.answers, "content": [{"text": line.text}]}}]
    # The model may invent a tool name with characters that Converse refuses in a request.
    uses = [
        {
            "toolUseId": call.id,
            "name": re.sub(r"[^\w-]", "_", call.name, flags=re.ASCII)[:64] or "_",
            "input": call.arguments or {},
        }
        for call in line.calls
    ]
    return [
        *({"reasoningContent": _reasoning_block(each)} for each in line.reasoning),
        *([{"text": line.text}] if line.text.strip() else ()),
        *({"toolUse": use} for use in uses),
    ]


def _reasoning_block(reasoning: Reasoning) -> dict[str, Any]:
    if reasoning.redacted:
        return {"redactedContent": base64.b64decode(reasoning.redacted)}
    return {"reasoningText": {"text": reasoning.text, "signature": reasoning.signature}}


def _reasoning(blocks: list[dict[str, Any]]) -> Iterator[Reasoning]:
    """Yield signed and redacted reasoning, which the next request must repeat. Other reasoning is dropped."""
    for content in (block.get("reasoningContent", {}) for block in blocks):
        if redacted := content.get("redactedContent"):
            yield Reasoning(redacted=base64.b64encode(redacted).decode())
        elif (signed := content.get("reasoningText", {})).get("signature"):
            yield Reasoning(text=signed["text"], signature=signed["signature"])


def _completion(response: dict[str, Any]) -> Completion:
    blocks = response["output"]["message"]["content"]
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    calls = (
        ToolCall(id=use["toolUseId"], name=use["name"], arguments=read_arguments(use.get("input")))
        for use in uses
    )
    text = "".join(block.get("text", "") for block in blocks).encode(errors="replace").decode()
    return Completion(
        line=Line(
            role="assistant",
            text=text,
            calls=tuple(calls),
            reasoning=tuple(_reasoning(blocks) if uses else ()),
        ),
        input_tokens=response["usage"]["inputTokens"],
        output_tokens=response["usage"]["outputTokens"],
    )
