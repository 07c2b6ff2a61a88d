"""What an approver is shown of arguments that the framework has yet to validate."""

from types import SimpleNamespace

import pytest
from pydantic import BaseModel, ConfigDict, SecretStr

from askwire.integrations import langchain
from askwire.integrations._tool_call import ToolCall


class Login(BaseModel):
    user: str
    password: SecretStr | None
    admin: bool = True


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class Arguments(BaseModel):
    token: SecretStr
    login: Login | None
    logins: list[Login]
    vault: dict[str, SecretStr]
    pair: tuple[str, SecretStr]
    headers: dict
    more: Open
    cascade: bool = True


def call(**arguments):
    return ToolCall("connect", arguments, Arguments.model_json_schema(), unvalidated=True)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (lambda secret: {"token": secret}, {"token": "(secret)"}),
        (lambda secret: {"vault": {"a": secret}}, {"vault": {"a": "(secret)"}}),
        (lambda secret: {"pair": ["a", secret]}, {"pair": ["a", "(secret)"]}),
        (lambda secret: {"headers": {"cookie": secret, "a": 1}}, {"headers": {"cookie": "(secret)", "a": 1}}),
        (lambda secret: {"login": {"password": secret}}, {"login": {"password": "(secret)", "admin": True}}),
        (
            lambda secret: {"logins": [{"password": secret, "admin": False}]},
            {"logins": [{"password": "(secret)", "admin": False}]},
        ),
    ],
)
def test_a_secret_is_masked_at_any_depth_and_bound_by_a_keyed_digest(given, shown):
    first, second = call(**given("hunter2")), call(**given("hunter3"))

    assert first.shown(["cookie"]) == {**shown, "cascade": True}
    digests = {each.digest(["cookie"], salt) for each in (first, second) for salt in "ab"}
    assert len(digests) == 4


@pytest.mark.parametrize(
    ("arguments", "undeclared"),
    [
        ({"token": "a", "headers": {"any": 1}, "more": {"any": 1}, "vault": {"any": "a"}}, []),
        ({"dry_run": True}, ["dry_run"]),
        ({"logins": [{"user": "a", "read_only": True}]}, ["read_only"]),
    ],
)
def test_an_argument_that_the_tool_lacks_is_found(arguments, undeclared):
    assert call(**arguments).undeclared(()) == undeclared


def test_langchain_runs_differ_even_if_their_prompts_have_the_same_id():
    def run(*messages):
        return langchain._run_of(None, [SimpleNamespace(type=type, id=id) for type, id in messages])

    first = ("human", "1"), ("ai", "a")

    assert run(*first) == run(*first, ("tool", "t"), ("ai", "b")) != run(("human", "1"), ("ai", "c"))
    assert run(*first) != run(*first, ("human", "1"), ("ai", "d"))
    assert run(("ai", "a")) is run(("human", "1"), ("ai", None)) is None
