"""The config's `[agents]`, `[models]` and `[router]`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from askwire._rules import limits
from askwire._rules.chats.people import parse_person
from askwire._rules.chats.policy import Policy
from askwire._rules.config import input_schema
from askwire._rules.fields import Many, Tidy, tidy
from askwire._rules.model import Input
from askwire._rules.parties import MAX_BIO_CHARS, is_name

ANYONE = "anyone"
# As long as a function can run.
_DEFAULT_TIMEOUT_S = 900


def _name(text: str) -> str:
    if not is_name(text):
        raise ValueError("a name has 1 to 32 of A-Z, a-z, 0-9, _ and -.")
    return text


def _who_may_start(text: str) -> str:
    return ANYONE if tidy(text) in (ANYONE, "*") else ":".join(parse_person(text))


def _function(text: str) -> str:
    if not re.fullmatch(r"(arn:[\w-]+:lambda:[\w-]+:\d{12}:function:)?[\w-]{1,64}(:[\w$-]+)?", text):
        raise ValueError("must be a Lambda function's name or ARN.")
    return text


def _fingerprint(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", text):
        raise ValueError("must be the 64 hexadecimal digits that registering printed. It is not the key.")
    return text


def _endpoint(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", text):
        raise ValueError("must be an http:// or https:// address, with no password or query in it.")
    return text.rstrip("/")


def _line(chars: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=chars)


AgentName = Annotated[str, Tidy, AfterValidator(_name)]
Dollars = Annotated[float, Field(ge=0, le=1_000_000, allow_inf_nan=False)]
ToolRule = Annotated[Literal["allow", "refuse", "ask"], Tidy]


class AgentSettings(Input):
    function: Annotated[str, _line(200), AfterValidator(_function)] | None = None
    # In place of `function`: the hash of a registered agent's key. Its name alone could change hands.
    fingerprint: Annotated[str, Tidy, AfterValidator(_fingerprint)] | None = None
    # How long a registered agent has to answer a turn.
    timeout_s: int = Field(default=_DEFAULT_TIMEOUT_S, ge=1, le=86_400)
    description: Annotated[str, _line(MAX_BIO_CHARS)]
    start: Annotated[
        tuple[Annotated[str, AfterValidator(_who_may_start)], ...], Field(max_length=limits.MAX_PEOPLE), Many
    ] = ()
    input: Annotated[Any, AfterValidator(input_schema.checked)] = input_schema.TEXT
    daily_budget_usd: Dollars | None = None
    turn_cost_usd: Dollars = 0
    policy: Policy = Field(default_factory=Policy)
    conversational: bool = True
    markdown: bool = False
    continue_from: Annotated[tuple[Annotated[str, Tidy], ...], Many] = ()

    @model_validator(mode="after")
    def _is_a_function_or_registered(self) -> Self:
        if (self.function is None) == (self.fingerprint is None):
            raise ValueError("needs either function, for a Lambda, or fingerprint, for a registered agent.")
        if self.function and self.timeout_s != _DEFAULT_TIMEOUT_S:
            raise ValueError("timeout_s is for a registered agent. A function has its Lambda's own timeout.")
        return self


class ModelSettings(Input):
    api: Annotated[Literal["openai", "bedrock"], Tidy]
    model: Annotated[str, _line(300)]
    endpoint: Annotated[str, _line(500), AfterValidator(_endpoint)] | None = None
    # Prices for a million tokens. They are required, because a forgotten price would switch the budgets off.
    input_price_usd: Dollars
    output_price_usd: Dollars

    @model_validator(mode="after")
    def _openai_needs_endpoint(self) -> Self:
        if self.api == "openai" and self.endpoint is None:
            raise ValueError("needs an endpoint: the address before /chat/completions.")
        return self


def model_secret(alias: str) -> str:
    """Return the name of the secret that holds a model's API key."""
    return f"model-{alias}"


class RouterTools(Input):
    list_startable: ToolRule = "allow"
    hand_over: ToolRule = "allow"
    delegate: ToolRule = "allow"

    @property
    def offered(self) -> list[str]:
        return [name for name, rule in self if rule != "refuse"]


class RouterSettings(Input):
    model: AgentName = "default"
    label: Annotated[str, _line(100)] = "AI-generated"
    daily_budget_usd: Dollars | None = None
    tools: RouterTools = Field(default_factory=RouterTools)
