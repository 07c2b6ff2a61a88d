"""How a tool call is shown and digested."""

import json
from dataclasses import dataclass
from datetime import date

import pytest
from pydantic import BaseModel, Field, SecretStr

from askwire import RequestError
from askwire._rules.asks.requests import Start
from askwire.integrations import _claude, _tool_question
from askwire.integrations._tool_call import ToolCall


class Login(BaseModel):
    user: str
    password: SecretStr
    role: str = Field(default="reader", exclude=True)


@dataclass
class Server:
    login: Login


def content(arguments, secret=(), **call):
    found = _tool_question.content(ToolCall("tool", arguments, **call), secret, {})
    Start.parse({"op": "approve", "target": "slack", **found})
    return found


def digest(arguments, name="tool", secret=(), salt="salt"):
    return ToolCall(name, arguments).digest(secret, salt)


def test_only_the_same_call_has_the_same_digest():
    values = [1, 1.0, True, "1", None, "null", [1], {"1": 1}, b"1", "", " ", float("nan"), float("inf")]
    calls = [*({"a": value} for value in values), {"b": 1}, {"a": 1, "b": 1}, {}]

    assert len({*map(digest, calls), digest({}, name="other")}) == len(calls) + 1
    assert digest({"a": {1, 2}, "b": 2}, salt="one") == digest({"b": 2, "a": {2, 1}}, salt="two")


@pytest.mark.parametrize(
    ("arguments", "secret"),
    [
        (lambda word: {"token": word}, ["token"]),
        (lambda word: {"token": SecretStr(word)}, []),
        (lambda word: {"servers": [Server(Login(user="ana", password=word))]}, []),
    ],
)
def test_a_secret_is_masked_bound_and_cannot_be_guessed_from_the_digest(arguments, secret):
    shown = json.dumps(content(arguments("hunter2"), secret))

    assert "hunter2" not in shown
    assert "(secret)" in shown
    assert digest(arguments("hunter2"), secret=secret) != digest(arguments("hunter3"), secret=secret)
    assert digest(arguments("hunter2"), secret=secret) != digest(
        arguments("hunter2"), secret=secret, salt="x"
    )


@pytest.mark.parametrize(
    ("value", "place", "shown"),
    [
        ("users", "form", "users"),
        (2.5, "form", 2.5),
        (False, "form", False),
        (date(2026, 12, 1), "form", "2026-12-01"),
        (2**70, "fields", str(2**70)),
        (None, "fields", "null"),
        ("", "fields", '""'),
        (" users", "fields", '" users"'),
        (["a", 1], "fields", '["a", 1]'),
        ("a\nb", "code", "a\nb"),
        ("x" * 100_000, "code", "x" * 100_000),
        ("a\0\nb", "code", '{\n  "it": "a\\u0000\\nb"\n}'),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_an_argument_is_shown_whole_where_it_fits(value, place, shown):
    found = content({"it": value})

    places = {
        "form": found["form"] and found["form"]["properties"]["it"]["default"],
        "fields": found["fields"].get("it"),
        "code": found["code"],
    }
    assert {name: each for name, each in places.items() if each is not None} == {place: shown}


def test_no_argument_is_left_out_however_many_there_are():
    arguments = {f"a{number}": number for number in range(50)} | {"A0": 1, "odd name\n": 2}

    found = content(arguments)

    assert sorted([*found["form"]["properties"], *found["fields"], *json.loads(found["code"])]) == sorted(
        arguments
    )


def test_a_field_that_a_model_would_not_serialize_is_shown():
    assert "admin" in content({"login": Login(user="ana", password="x", role="admin")})["fields"]["login"]


@pytest.mark.parametrize("value", [object(), iter([1]), {1: "a", "1": "b"}])
def test_what_cannot_be_shown_is_refused(value):
    with pytest.raises(RequestError, match=r"^it: "):
        content({"it": value})


def test_a_diff_leaves_out_no_line():
    old = "".join(f"{number}\n" for number in range(20))
    code, in_code = _claude._code("Edit", {"old_string": old, "new_string": old.replace("19\n", "x")})

    assert code.split("\n") == [*(f" {number}" for number in range(19)), "-19", "-", "+x"]
    assert in_code == ("old_string", "new_string")


@pytest.mark.parametrize(
    ("more", "secret", "hidden"), [({}, ["command"], "rm -r"), ({"note": "a\nb"}, [], "(secret)")]
)
def test_a_ready_made_rendering_gives_way_to_secrets_and_to_other_long_arguments(more, secret, hidden):
    found = json.dumps(
        content({"command": "rm -r\nls", **more}, secret, code="rm -r\nls", in_code=["command"])
    )

    assert hidden not in found
    assert all(name in found for name in ("command", *more))
