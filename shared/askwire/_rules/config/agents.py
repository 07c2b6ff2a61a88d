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
    function: Annotated[str, _line(200), AfterValidator(_function)]
    description: Annotated[str, _line(MAX_BIO_CHARS)]
    start: Annotated[
        tuple[Annotated[str, AfterValidator(_who_may_start)], ...], Field(max_length=limits.MAX_PEOPLE), Many
    ] = ()
    input: Annotated[Any, AfterValidator(input_schema.checked)] = input_schema.TEXT
    daily_budget_usd: Dollars | None = None
    turn_cost_usd: Dollars = 0
    policy: Policy = Field(default_factory=Policy)
    conversational: bool = True
    continue_from: Annotated[tuple[Annotated[str, Tidy], ...], Many] = ()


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


class RouterSettings(Input):
    model: AgentName = "default"
    label: Annotated[str, _line(100)] = "AI-generated"
    daily_budget_usd: Dollars | None = None
    tools: RouterTools = Field(default_factory=RouterTools)
