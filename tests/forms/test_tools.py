"""A model's tools ask for one choice, several choices or a form."""

import io
import json
from types import SimpleNamespace

import pytest

from askwire.integrations import _terminal, tools
from tests.forms.refunds import FILLED, Refund


def call(room, tool, act, *arguments, **options):
    """Call a tool with a client whose question is answered by `act`."""

    def ask(_target, text, **options):
        started, question = room.ask("slack", text, **options)
        act(question)
        return room.state(started)

    with tools.bind(SimpleNamespace(ask=ask, send=print)):
        return json.loads(tool(*arguments, **options))


def test_clarify_takes_choices(room):
    result = call(room, tools.clarify, lambda question: question.press("us"), "Where?", ["eu", "us"])

    assert result["text"] == "us"


@pytest.mark.parametrize(
    ("options", "values", "data"),
    [
        ({"choices": '["a", "b", "c"]', "multiple": True}, {"choices": ["a", "c"]}, {"choices": ["a", "c"]}),
        ({"form": json.dumps(Refund.model_json_schema()), "choices": []}, FILLED, FILLED | {"amount": 80}),
    ],
)
def test_a_plain_tool_returns_the_values_as_json(room, options, values, data):
    result = call(
        room, tools.ask_conversation, lambda question: question.submit(values), "slack", "?", **options
    )

    assert json.loads(result["text"]) == data


@pytest.mark.parametrize("options", [{"multiple": True}, {"form": "{oops"}])
def test_a_wrong_argument_asks_nobody(room, options):
    result = call(room, tools.ask_conversation, None, "slack", "?", **options)

    assert (result["status"], "Nobody was asked" in result["detail"]) == ("undelivered", True)


def test_at_a_terminal_only_a_choice_or_its_number_answers(monkeypatch, capsys):
    monkeypatch.setattr(_terminal, "_discard_input", lambda: None)
    monkeypatch.setattr(_terminal, "_wait_for_input", lambda deadline: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("asia\n2\n"))

    assert _terminal._prompt("Where?", ("eu", "us"), deadline=0) == "us"
    assert "1. eu\n2. us" in capsys.readouterr().err
