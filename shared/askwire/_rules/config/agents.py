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
    function: Annotated[str, _line(200), AfterValidator(_function)] | None = Field(
        default=None, description="The Lambda function's name or ARN. Give this or `fingerprint`."
    )
    # In place of `function`: the hash of a registered agent's key. Its name alone could change hands.
    fingerprint: Annotated[str, Tidy, AfterValidator(_fingerprint)] | None = Field(
        default=None, description="The hash of a registered agent's key. That agent gets its turns as mail."
    )
    timeout_s: int = Field(
        default=_DEFAULT_TIMEOUT_S,
        ge=1,
        le=86_400,
        description="How long a registered agent has to answer a turn.",
    )
    description: Annotated[str, _line(MAX_BIO_CHARS)] = Field(
        description="What it does, for people, the directory and the router."
    )
    start: Annotated[
        tuple[Annotated[str, AfterValidator(_who_may_start)], ...], Field(max_length=limits.MAX_PEOPLE), Many
    ] = Field(
        default=(),
        description="Who may start it: `anyone`, or people, groups and agents. The operator always may.",
    )
    input: Annotated[Any, AfterValidator(input_schema.checked)] = Field(
        default=input_schema.TEXT,
        description="`text`, or a JSON Schema as a table or a string. Other input is refused before the "
        "agent runs.",
    )
    daily_budget_usd: Dollars | None = Field(
        default=None, description="No turn starts once the agent has spent this in a day."
    )
    turn_cost_usd: Dollars = Field(
        default=0, description="What each turn counts as spent, besides what it charges."
    )
    policy: Policy = Field(
        default_factory=Policy, description="Its own send policy, which can only narrow the stack's."
    )
    conversational: bool = Field(
        default=True, description="If false, it does single tasks, and neither sees nor adds to a history."
    )
    markdown: bool = Field(default=False, description="Format its answers as CommonMark.")
    continue_from: Annotated[tuple[Annotated[str, Tidy], ...], Many] = Field(
        default=(), description="The agents whose conversations it may take over, or `*` for all."
    )

    @model_validator(mode="after")
    def _is_a_function_or_registered(self) -> Self:
        if (self.function is None) == (self.fingerprint is None):
            raise ValueError("needs either function, for a Lambda, or fingerprint, for a registered agent.")
        if self.function and self.timeout_s != _DEFAULT_TIMEOUT_S:
            raise ValueError("timeout_s is for a registered agent. A function has its Lambda's own timeout.")
        return self


class ModelSettings(Input):
    api: Annotated[Literal["openai", "bedrock"], Tidy] = Field(
        description="`openai` is any OpenAI-compatible server, and `bedrock` is the Converse API."
    )
    model: Annotated[str, _line(300)] = Field(
        description="The model's id. A Bedrock profile's prefix, such as `eu.`, must fit the region."
    )
    endpoint: Annotated[str, _line(500), AfterValidator(_endpoint)] | None = Field(
        default=None,
        description="For `openai`, the address before `/chat/completions`, which is required. Bedrock "
        "defaults to the stack's region.",
    )
    # Prices for a million tokens. They are required, because a forgotten price would switch the budgets off.
    input_price_usd: Dollars = Field(description="The price of a million input tokens.")
    output_price_usd: Dollars = Field(description="The price of a million output tokens.")

    @model_validator(mode="after")
    def _openai_needs_endpoint(self) -> Self:
        if self.api == "openai" and self.endpoint is None:
            raise ValueError("needs an endpoint: the address before /chat/completions.")
        return self


def model_secret(alias: str) -> str:
    """Return the name of the secret that holds a model's API key."""
    return f"model-{alias}"


class RouterTools(Input):
    list_startable: ToolRule = Field(
        default="allow", description="Searching the agents that the person may start."
    )
    hand_over: ToolRule = Field(default="allow", description="Passing the conversation to an agent.")
    delegate: ToolRule = Field(default="allow", description="Giving an agent a task that the model wrote.")

    @property
    def offered(self) -> list[str]:
        return [name for name, rule in self if rule != "refuse"]


class RouterSettings(Input):
    model: AgentName = Field(default="default", description="An alias under `[models]`.")
    label: Annotated[str, _line(100)] = Field(
        default="AI-generated", description="Ends each of the router's answers."
    )
    daily_budget_usd: Dollars | None = Field(default=None, description="What the router may spend in a day.")
    tools: RouterTools = Field(
        default_factory=RouterTools, description="What the model may do with each of its tools."
    )
