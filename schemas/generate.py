"""Writes the JSON Schemas and the OpenAPI document from the models. Run it with `make schemas`."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

import askwire
from askwire._aws.events import EVENT_SOURCE, EVENT_TYPE
from askwire._rules.asks.download import Piece
from askwire._rules.asks.target_list import TargetList
from askwire._rules.limits import MAX_HTTP_BODY_BYTES
from askwire._service.entry.api import OPERATIONS

FOLDER = Path(__file__).parent
Schema = dict[str, Any]


class Pending(askwire.Pending):
    """Still open. This is no outcome: call `get` again."""

    remaining_s: float = Field(ge=0, description="Seconds until the deadline, by the stack's clock.")


class Error(BaseModel):
    """The payload of an invoke whose response has `FunctionError` set."""

    errorType: str = Field(
        description="RequestError: the call is wrong, and nothing was sent. "
        "NotApproved: there is no approval to redeem, and the message starts with the reason and a colon. "
        "Unavailable, or any of Lambda's own: call again with the same key."
    )
    errorMessage: str


class Detail(BaseModel):
    outcome: askwire.Outcome
    context: Any = Field(default=None, description="What the caller who opened the ask passed.")


class OutcomeEvent(BaseModel):
    """What the stack's bus gets, at least once, for every ask. EventBridge adds its usual fields."""

    source: Literal[EVENT_SOURCE]
    detail_type: Literal[EVENT_TYPE] = Field(alias="detail-type")
    detail: Detail


class Registration(askwire.Agent):
    agent_key: str = Field(description="Shown once.")
    fingerprint: str = Field(description="No secret. Under `[agents]`, it lets people start this agent.")


class Identity(BaseModel):
    name: str


class FoundAgent(BaseModel):
    agent: askwire.Agent | None = None


class Messages(BaseModel):
    messages: list[askwire.Message]


class Finished(BaseModel):
    counted: bool = Field(description="False if the turn had already ended.")


class Empty(BaseModel):
    pass


STARTS = ("ask", "start", "approve")
RESPONSES: dict[str, Any] = {
    **dict.fromkeys((*STARTS, "get", "wait"), askwire.Outcome | Pending),
    "cancel": askwire.Outcome,
    "redeem": askwire.Reply,
    "send": askwire.Receipt,
    "download": Piece,
    "list_targets": TargetList,
    "register": Registration,
    "whoami": Identity,
    "unregister": Empty,
    "get_agent": FoundAgent,
    "list_agents": askwire.AgentPage,
    "search_agents": askwire.AgentMatches,
    **dict.fromkeys(("read_inbox", "wait_for_mail", "read_conversation", "open_questions"), Messages),
    "message_status": askwire.MessageStatus,
    "finish_turn": Finished,
    "show_progress": Finished,
}
WARNINGS = {
    "description": "What the stack changed about the request, such as a timeout above its cap.",
    "items": {"type": "string"},
    "type": "array",
}
HTTP_ERRORS = {
    "400": "`RequestError`: the call is wrong, and nothing was sent.",
    "401": "`Unauthorized`: the token is missing, wrong, expired or revoked.",
    "404": "`RequestError`: the path is not `/`.",
    "405": "`RequestError`: the method is not POST.",
    "409": "`NotApproved`: there is no approval to redeem. The message starts with the reason and a colon.",
    "413": f"`RequestError`: the body is over {MAX_HTTP_BODY_BYTES:,} bytes.",
    "503": "`Unavailable`: the call may have taken effect. Call again with the same key.",
}


class WireForm(GenerateJsonSchema):
    """JSON as it travels: an absent field is left out, never null, and a response has every other."""

    def nullable_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema):
        if self.mode == "serialization" or schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_is_required(self, field, total):
        if field.get("serialization_exclude_if"):
            return False
        if self.mode == "serialization" and field["schema"].get("default") is not None:
            return True
        return super().field_is_required(field, total)

    def field_title_should_be_set(self, schema):
        return False


def schemas() -> dict[str, str]:
    """Each file's text, by name."""
    models = list(dict.fromkeys(model for model, _ in OPERATIONS.values()))
    found = {
        "request": _one_of(models, "validation", "Request"),
        "response": _responses(),
        "outcome": _one_of(list(askwire.Outcome.__args__), "serialization", "Outcome"),
        "error": _schema(Error, "serialization"),
        "outcome-event": _schema(OutcomeEvent, "serialization"),
    }
    documents = {name: {"$schema": WireForm.schema_dialect, **schema} for name, schema in found.items()}
    documents["openapi"] = _openapi(found["request"], found["response"], found["error"])
    return {f"{name}.json": json.dumps(document, indent=2) + "\n" for name, document in documents.items()}


def _schema(kind: Any, mode: JsonSchemaMode) -> Schema:
    return TypeAdapter(kind).json_schema(mode=mode, schema_generator=WireForm)


def _together(kinds: dict[Any, Any], mode: JsonSchemaMode) -> tuple[dict[Any, Schema], Schema]:
    """A schema for each type, and the definitions that they share."""
    inputs = [(key, mode, TypeAdapter(kind)) for key, kind in kinds.items()]
    found, shared = TypeAdapter.json_schemas(inputs, schema_generator=WireForm)
    return {key: schema for (key, _), schema in found.items()}, shared["$defs"]


def _one_of(models: list[Any], mode: JsonSchemaMode, title: str) -> Schema:
    found, definitions = _together(dict(enumerate(models)), mode)
    return {"title": title, "oneOf": list(found.values()), "$defs": definitions}


def _responses() -> Schema:
    found, definitions = _together({op: RESPONSES.get(op, dict) for op in OPERATIONS}, "serialization")
    for op in STARTS:
        found[op] = {**found[op], "properties": {"warnings": WARNINGS}}
    return {
        "title": "Response",
        "description": "The response to an operation is #/$defs/<op>. Later versions may add fields.",
        "anyOf": [{"$ref": f"#/$defs/{op}"} for op in found],
        "$defs": found | definitions,
    }


def _openapi(request: Schema, response: Schema, error: Schema) -> Schema:
    """Describe the HTTPS API with the same schemas. OpenAPI 3.1 uses their dialect."""

    def content(name: str) -> Schema:
        return {"content": {"application/json": {"schema": {"$ref": f"#/$defs/{name}"}}}}

    shared = request["$defs"].keys() & response["$defs"].keys()
    assert all(request["$defs"][name] == response["$defs"][name] for name in shared), shared
    models = {op: f"#/$defs/{model.__name__}" for op, (model, _) in OPERATIONS.items()}
    operation = {
        "operationId": "call",
        "summary": "Run the operation that `op` names. None waits for an answer: call `get` again.",
        "requestBody": {"required": True, **content("Request")},
        "responses": {
            "200": {"description": "The schema that is named like the operation.", **content("Response")},
            **{status: {"description": text, **content("Error")} for status, text in HTTP_ERRORS.items()},
            "429": {"description": "Lambda has no concurrency left. Call again after a pause."},
        },
    }
    document = {
        "openapi": "3.1.0",
        "info": {"title": "askwire", "version": "1", "description": "The stack's HTTPS API."},
        "servers": [{"url": "{HttpApiUrl}", "variables": {"HttpApiUrl": {"default": "https://localhost"}}}],
        "security": [{"token": []}],
        "paths": {"/": {"post": operation}},
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {
                "Request": {
                    "oneOf": request["oneOf"],
                    "discriminator": {"propertyName": "op", "mapping": models},
                },
                "Response": {"anyOf": response["anyOf"]},
                "Error": {**error, "description": "The body of an error response."},
                **request["$defs"],
                **response["$defs"],
            },
        },
    }
    return json.loads(json.dumps(document).replace("#/$defs/", "#/components/schemas/"))


if __name__ == "__main__":
    for file_name, text in schemas().items():
        (FOLDER / file_name).write_text(text)
