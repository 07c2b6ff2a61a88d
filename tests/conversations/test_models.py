"""Each model API against its own specification: botocore's service model, and the openai package's types."""

import json
import re
from collections.abc import Iterator

import botocore.session
import pytest
from botocore.validate import validate_parameters
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

from askwire._llm import bedrock, openai
from askwire._llm.base import ModelFailed
from askwire._rules.config.agents import ModelSettings
from askwire._rules.conversations import router
from askwire._rules.conversations.transcript import Line, ToolCall
from askwire.sandbox._chats.server import Response, Server
from askwire.sandbox._demo.scripted import calling

# An exchange with all that is awkward: two calls at once, blank text, a made-up tool, unreadable arguments.
CALLS = (
    ToolCall(id="a", name="list_startable", arguments={"query": "rain"}),
    ToolCall(id="b", name="rm -rf é", arguments=None),
)
LINES = [
    Line(role="user", text="Hello"),
    Line(role="assistant", text="What do you need?"),
    Line(role="user", text="Rain?"),
    Line(role="assistant", text=" ", calls=CALLS),
    Line(role="tool", text='{"agents": []}', answers="a"),
    Line(role="tool", text='{"error": "no"}', answers="b"),
]
HAND_OVER = {"agent": "weather"}


@pytest.fixture(scope="module")
def server():
    running = Server(lambda _: None)
    yield running
    running.stop()


@pytest.fixture
def complete(server):
    """Call a model whose server gives these responses. `complete.sent` has the requests."""

    def run(api, *responses, model="m-1", lines=LINES):
        pending = list(responses)
        server.answer = lambda request: run.sent.append(request) or pending.pop(0)
        model = ModelSettings(
            api=api, model=model, endpoint=server.url, input_price_usd=1, output_price_usd=1
        )
        if api == "bedrock":
            return bedrock.complete(model, router.instructions(), lines, router.tools())
        return openai.complete(model, router.instructions(), lines, router.tools(), api_key=None)

    run.sent = []
    return run


def chat_completion(**message):
    return Response(200, {"choices": [{"message": message}]})


def unrolled(value):
    """pydantic checks an Iterable only as it is read."""
    if isinstance(value, dict):
        return {name: unrolled(each) for name, each in value.items()}
    return [unrolled(each) for each in value] if isinstance(value, list | Iterator) else value


def breaches(value, shape):
    """The patterns, enums and longest lengths of a service model, which botocore leaves to the service."""
    rules = shape.metadata
    if shape.type_name == "structure" and not shape.is_document_type:
        return [each for name, member in value.items() for each in breaches(member, shape.members[name])]
    if shape.type_name == "list":
        return [each for member in value for each in breaches(member, shape.member)]
    if shape.type_name != "string":
        return []
    fits = re.fullmatch(rules.get("pattern", ".*"), value, re.DOTALL) and value in rules.get("enum", [value])
    return [] if fits and len(value) <= rules.get("max", len(value)) else [value]


def test_the_router_has_exactly_three_tools():
    assert [tool.name for tool in router.tools()] == ["list_startable", "hand_over", "delegate"]


def test_converse_is_spoken_as_its_service_model_says(complete):
    converse = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    blocks = [
        {"reasoningContent": {"reasoningText": {"text": "Hm."}}},
        {"text": "One moment."},
        {"toolUse": {"toolUseId": "tooluse_1", "name": "hand_over", "input": HAND_OVER}},
    ]
    response = {
        "output": {"message": {"role": "assistant", "content": blocks}},
        "stopReason": "tool_use",
        "usage": {"inputTokens": 30, "outputTokens": 7, "totalTokens": 37},
        "metrics": {"latencyMs": 1},
    }
    validate_parameters(response, converse.output_shape)

    completion = complete("bedrock", Response(200, response))

    call = ToolCall(id="tooluse_1", name="hand_over", arguments=HAND_OVER)
    assert completion.line == Line(role="assistant", text="One moment.", calls=(call,))
    assert (completion.input_tokens, completion.output_tokens) == (30, 7)
    (sent,) = complete.sent
    assert sent.path == "/model/m-1/converse"
    request = json.loads(sent.body)
    validate_parameters(request | {"modelId": "m-1"}, converse.input_shape)
    assert breaches(request, converse.input_shape) == []
    # Beyond its model, the service wants roles that alternate, no blank text, and a result for each use.
    messages = request["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant"] * 2 + ["user"]
    assert [block["toolUse"]["toolUseId"] for block in messages[3]["content"]] == ["a", "b"]
    assert [block["toolResult"]["toolUseId"] for block in messages[4]["content"]] == ["a", "b"]


def converse_response(*blocks):
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    return Response(200, {"output": {"message": {"role": "assistant", "content": blocks}}, "usage": usage})


def test_a_thinking_model_gets_its_reasoning_back_unchanged(complete):
    blocks = [
        {"reasoningContent": {"reasoningText": {"text": "Hm. ", "signature": "c2lnbmVk"}}},
        {"reasoningContent": {"redactedContent": "AP8="}},
        {"toolUse": {"toolUseId": "a", "name": "list_startable", "input": {}}},
    ]

    line = complete("bedrock", converse_response(*blocks)).line
    stored = Line.model_validate_json(line.model_dump_json())
    complete("bedrock", converse_response({"text": "None."}), lines=[LINES[0], stored, LINES[4]])

    assert json.loads(complete.sent[1].body)["messages"][1]["content"] == blocks


@pytest.mark.parametrize(("model", "temperature"), [("eu.amazon.nova-lite-v1:0", 0), ("m-1", None)])
def test_only_nova_is_given_a_temperature(complete, model, temperature):
    complete("bedrock", converse_response({"text": "Hi"}), model=model)

    assert json.loads(complete.sent[0].body)["inferenceConfig"].get("temperature") == temperature


@pytest.mark.parametrize(
    ("message", "fix"),
    [
        ("Rain? not authorized to perform: bedrock:InvokeModel", "BedrockModelArns"),
        ("Rain? not authorized to perform the required AWS Marketplace actions", "subscribe"),
    ],
)
def test_two_causes_of_one_error_code_get_their_own_fixes(complete, message, fix):
    with pytest.raises(ModelFailed, match=fix) as failure:
        complete(
            "bedrock", Response(403, {"message": message}, {"x-amzn-ErrorType": "AccessDeniedException"})
        )

    assert "Rain?" not in str(failure.value)


def test_chat_completions_are_spoken_as_the_openai_packages_types_say(complete):
    message = {"role": "assistant", **calling(("hand_over", HAND_OVER))}
    response = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "m-1",
        "choices": [{"index": 0, "finish_reason": "tool_calls", "message": message}],
        "usage": {"prompt_tokens": 30, "completion_tokens": 7, "total_tokens": 37},
    }
    ChatCompletion.model_validate(response)

    completion = complete("openai", Response(200, response))

    assert [(call.name, call.arguments) for call in completion.line.calls] == [("hand_over", HAND_OVER)]
    assert (completion.input_tokens, completion.output_tokens) == (30, 7)
    (sent,) = complete.sent
    request, specification = sent.params(), TypeAdapter(CompletionCreateParamsNonStreaming)
    # Validation drops the fields that the types lack, so equality shows that there are none.
    assert unrolled(specification.validate_python(request)) == request
    assert (sent.path, "authorization" in sent.headers) == ("/chat/completions", False)


def test_the_output_limit_goes_by_the_name_that_the_server_takes(complete):
    refusal = {"error": {"message": "'max_tokens' is not supported. Use 'max_completion_tokens' instead."}}

    completion = complete("openai", Response(400, refusal), chat_completion(content="Hi"))

    assert completion.line.text == "Hi"
    limits = [[name for name in sent.params() if name.startswith("max_")] for sent in complete.sent]
    assert limits == [["max_tokens"], ["max_completion_tokens"]]


@pytest.mark.parametrize(
    ("given", "read"),
    [(HAND_OVER, HAND_OVER), ("", {}), ('{"agent": ', None), ("[" * 9999, None), ('{"a": NaN}', None)],
    ids=["an object", "empty", "cut off", "deep", "NaN"],
)
def test_a_lax_servers_call_is_read_and_still_metered(complete, given, read):
    call = {"function": {"name": "hand_over", "arguments": given}}

    completion = complete("openai", chat_completion(tool_calls=[call]))

    assert completion.line.calls[0].arguments == read
    assert completion.line.calls[0].id
    assert completion.input_tokens > len(router.instructions()) // 4


@pytest.mark.parametrize(
    ("api", "response", "says"),
    [
        ("openai", Response(401, {"error": {"message": "Rain?"}}), "HTTP 401"),
        ("openai", Response(200, {"choices": []}), "did not answer with a chat completion"),
        ("openai", chat_completion(content="x" * 2_000_000), "too long"),
        (
            "bedrock",
            Response(429, {"message": "Rain?"}, {"x-amzn-ErrorType": "ThrottlingException"}),
            "Throttling",
        ),
        ("bedrock", Response(200, {"output": {}}), "did not answer with a message"),
        ("bedrock", None, "could not be reached"),
    ],
)
def test_a_failure_is_named_without_anyones_words_and_is_not_paid_for_twice(complete, api, response, says):
    with pytest.raises(ModelFailed, match=says) as failure:
        complete(api, response)

    assert "Rain?" not in str(failure.value)
    assert len(complete.sent) == 1
