"""The JSON operations, driven by the samples in events/ and held to the schemas in schemas/."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from askwire._service.entry.api import OPERATIONS
from schemas import generate
from tests.support import eventually

ROOT = Path(__file__).resolve().parents[2]


def validator(name, part=None):
    """The published schemas allow later fields. Here a field that they don't describe is a fault."""
    schema = json.loads((ROOT / "schemas" / f"{name}.json").read_text())
    if part:
        schema = {"$defs": schema["$defs"], "$ref": f"#/$defs/{part}", "unevaluatedProperties": False}
    return Draft202012Validator(schema)


def sample(op):
    return json.loads((ROOT / "events" / "api" / f"{op}.json").read_text())


def checked(call, op, **changes):
    response = call(sample(op) | changes)
    validator("response", op).validate(response)
    return response


@pytest.mark.slow
def test_the_schemas_are_what_the_models_give():
    written = {path.name: path.read_text() for path in generate.FOLDER.glob("*.json")}

    assert written == generate.schemas(), "Run: make schemas"
    for text in written.values():
        Draft202012Validator.check_schema(json.loads(text))


def test_every_operation_has_a_sample_that_both_the_schema_and_the_function_take():
    assert {path.stem for path in (ROOT / "events" / "api").iterdir()} == OPERATIONS.keys()
    for op, (model, _) in OPERATIONS.items():
        validator("request").validate(sample(op))
        assert model.parse(sample(op)).op == op


def test_asking_through_json(box, call):
    asked = checked(call, "ask")
    assert (asked["status"], asked["approved"]) == ("pending", False)
    assert 0 < checked(call, "wait", id=asked["id"])["remaining_s"] <= asked["remaining_s"] <= 600.001
    assert checked(call, "ask")["id"] == asked["id"]
    box.chat("slack:#ops").next_message().reply("yes")
    eventually(lambda: checked(call, "get", id=asked["id"]).get("text") == "yes")

    approval = checked(call, "approve", timeout_s=7200)
    assert "MaxTimeoutSeconds" in approval["warnings"][0]
    box.chat("slack:#ops").next_message().press("Approve", user="ben")
    cancelled = checked(call, "cancel", id=approval["id"])
    assert (cancelled["status"], len(cancelled["votes"])) == ("cancelled", 1)
    validator("outcome").validate(cancelled)
    assert not validator("outcome").is_valid(asked)

    targets = ("slack:#exec", "nowhere", "slack")
    assert [checked(call, "start", target=to)["status"] for to in targets] == [
        "undelivered",
        "no_route",
        "pending",
    ]
    assert [checked(call, "send", target=to)["status"] for to in targets] == [
        "undelivered",
        "no_route",
        "sent",
    ]


def test_agents_and_mail_through_json(call):
    me = {"agent_key": checked(call, "register")["agent_key"]}
    writer = checked(call, "register", name="writer", bio="")["agent_key"]
    letter = checked(call, "send", target="agent:research", agent_key=writer)

    assert checked(call, "whoami", **me) == {"name": "research"}
    assert checked(call, "get_agent")["agent"]["bio"] == "Finds revenue figures"
    assert len(checked(call, "list_agents")["agents"]) == 2
    eventually(lambda: checked(call, "search_agents")["matched"] == 1)
    assert [message["id"] for message in checked(call, "read_inbox", **me)["messages"]] == [letter["id"]]
    assert checked(call, "wait_for_mail", **me) == {"messages": []}
    assert len(checked(call, "read_conversation", **me)["messages"]) == 1
    assert checked(call, "message_status", **me, id=letter["id"])["read"]
    assert checked(call, "unregister", **me) == {}
    assert checked(call, "begin_turn") == {"taken": True}
    assert checked(call, "finish_turn") == {"counted": False}


def test_a_mistake_is_an_error_that_names_the_field(box, call, emulator):
    for request, message in [
        ([], "op: send a JSON object"),
        ({"op": "aks"}, "Did you mean 'ask'?"),
        ({"op": "ask", "text": "Hi?"}, "target: is required."),
        (sample("ask") | {"text": "x" * 4001}, "text: "),
        (sample("ask") | {"timeout": 5}, "Did you mean 'timeout_s'?"),
        (sample("approve") | {"quorum": "2"}, "quorum: "),
        ({"op": "get", "id": 42}, "id: "),
    ]:
        error = call(request)

        assert error["errorType"] == "RequestError"
        assert message in error["errorMessage"]
        validator("error").validate(error)
        assert not validator("request").is_valid(request)
    assert box.calls("slack", "chat.postMessage") == []

    emulator.fail("askwire-api", "GetItem", code="AccessDeniedException", status=400, times=100)
    assert call(sample("get"))["errorType"] == "Unavailable"


def test_an_unusable_timeout_warns_in_the_response(call):
    request = {"op": "ask", "target": "nowhere", "text": "When?"}

    assert "default of 120 seconds" in call(request | {"timeout_s": "soon"})["warnings"][0]
    assert "warnings" not in call(request | {"timeout_s": "10m"})
