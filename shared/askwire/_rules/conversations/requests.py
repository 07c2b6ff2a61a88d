"""The API function's operations for an agent that is a function."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from askwire._rules.asks.requests import Key, Request, Text, TurnSecret
from askwire._rules.config.agents import Dollars


class BeginTurn(Request):
    """Take a turn and get what it is about. Only one invocation can: the rest get `{"taken": true}`."""

    op: Literal["begin_turn"]
    turn: TurnSecret
    key: Key = Field(description="Random, and the same when this call is retried.")
    seconds_left: Annotated[float, Field(strict=True, gt=0, le=5_400)] = Field(
        default=900, description="The turn has failed if it is not finished a little after this."
    )


class FinishTurn(Request):
    op: Literal["finish_turn"]
    turn: TurnSecret
    text: Text | None = Field(default=None, description="The answer, if there is one.")
    failed: StrictBool = False
    to_be_continued: StrictBool = Field(
        default=False, description="An ask was started, and its turn will answer."
    )
    cost_usd: Dollars = 0
