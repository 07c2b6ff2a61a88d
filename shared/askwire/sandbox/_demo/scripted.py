"""A stand-in for a model: a loopback server that speaks OpenAI's Chat Completions API, from a script."""

import json
import secrets
import time
from collections.abc import Callable
from typing import Any, Self

from askwire.sandbox._chats.server import Json, Request, Response, Server

# From the messages so far to the assistant's next, or to a whole response. None drops the connection.
Script = Callable[[list[Json]], Json | Response | None]


def calling(*calls: tuple[str, Any]) -> Json:
    """A message that calls tools, each given as its name and its arguments."""
    functions = ({"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls)
    made = [{"id": f"call_{secrets.token_hex(6)}", "type": "function", "function": f} for f in functions]
    return {"content": None, "tool_calls": made}


def best_match(messages: list[Json]) -> Json:
    """Search with the person's words, and take the first agent found. It understands nothing."""
    said = next(message["content"] for message in reversed(messages) if message["role"] == "user")
    if messages[-1]["role"] == "user":
        return calling(("list_startable", {"query": said}))
    result = json.loads(messages[-1]["content"])
    if "agents" not in result:
        return {"content": result.get("text") or result.get("error") or "The agent had nothing to say."}
    if not result["agents"]:
        return {"content": 'No agent matches those words. Say "agents" to see them all.'}
    agent = result["agents"][0]
    if agent["can_hand_over"]:
        return calling(("hand_over", {"agent": agent["name"], "note": "The best match in the directory."}))
    return calling(("delegate", {"agent": agent["name"], "task": said}))


class ScriptedModel:
    def __init__(self, script: Script = best_match) -> None:
        self.script = script
        self.requests: list[Request] = []

    def __enter__(self) -> Self:
        self._server = Server(self._answer)
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._server.stop()

    @property
    def settings(self) -> Json:
        """The `[models.<alias>]` table that points at this server."""
        free = {"input_price_usd": 0, "output_price_usd": 0}
        return {"api": "openai", "model": "scripted", "endpoint": f"{self._server.url}/v1", **free}

    def _answer(self, request: Request) -> Response | None:
        if (request.verb, request.path) != ("POST", "/v1/chat/completions"):
            return Response(404, "Not Found")
        self.requests.append(request)
        message = self.script(request.params()["messages"])
        if not isinstance(message, dict):
            return message
        # It has no tokenizer, so four bytes stand for a token.
        read, written = len(request.body) // 4, len(json.dumps(message)) // 4
        choice = {
            "index": 0,
            "message": {"role": "assistant", **message},
            "finish_reason": "tool_calls" if message.get("tool_calls") else "stop",
        }
        completion = {
            "id": f"chatcmpl-{len(self.requests)}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": "scripted",
            "choices": [choice],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }
        return Response(200, completion)
