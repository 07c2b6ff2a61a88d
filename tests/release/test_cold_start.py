"""What a cold function loads. The time that it takes is the `cold` benchmark's."""

import subprocess
import sys

import pytest
from boto3.dynamodb.types import TypeSerializer

from askwire import _app
from askwire._store import attributes

NOT_FOR_AN_ANSWER = {
    "askwire._rules.asks.requests",
    "askwire._rules.request",
    "askwire._rules.config.config",
    "askwire._rules.conversations",
    "boto3",
    "httpx",
    "jsonschema",
    "markdown_it",
}


@pytest.mark.slow
def test_the_webhook_imports_only_what_an_answer_needs():
    program = "import sys, webhook, askwire._channels.slack; print(*sys.modules)"

    run = subprocess.run(
        [sys.executable, "-B", "-c", program], cwd=_app.FUNCTIONS, check=True, capture_output=True, text=True
    )

    loaded = set(run.stdout.split())
    assert "askwire._service.asks.answers" in loaded
    assert not loaded & NOT_FOR_AN_ANSWER


@pytest.mark.parametrize(
    "value", [None, True, 0, -7, "", "é", b"\0", {"a"}, [1, "a", [False]], {"a": {"b": 1}}]
)
def test_values_are_stored_as_boto3_stores_them(value):
    stored = TypeSerializer().serialize(value)

    assert attributes.encode(value) == stored
    assert attributes.decode(stored) == value
