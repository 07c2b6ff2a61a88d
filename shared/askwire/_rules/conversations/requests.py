"""The API function's operations for an agent that is a function."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from askwire._rules.config.agents import Dollars
from askwire._rules.content import wire
from askwire._rules.request import Answer, Key, Request, Text, TurnSecret


class BeginTurn(Request):
    """Take a turn and get what it is about. Only one invocation can: the rest get `{"taken": true}`."""

    op: Literal["begin_turn"]
    turn: TurnSecret
    key: Key = Field(description="Random, and the same when this call is retried.")
    seconds_left: Annotated[float, Field(strict=True, gt=0, le=5_400)] = Field(
        default=900, description="The turn has failed if it is not finished a little after this."
    )


class ShowProgress(Request):
    """Show one status line in the person's chat, until the answer comes."""

    op: Literal["show_progress"]
    turn: TurnSecret
    text: Text = Field(description="Its first 200 characters are shown.")


class FinishTurn(Request):
    """End a turn with its answer, or say that it failed."""

    op: Literal["finish_turn"]
    turn: TurnSecret
    text: Answer | None = Field(default=None, description="The answer, if there is one.")
    files: wire.Files = ()
    failed: StrictBool = False
    cause: Literal["error", "answer", "askwire"] = Field(
        default="error", description="What failed: the agent's code, its answer, or a call to askwire."
    )
    to_be_continued: StrictBool = Field(
        default=False, description="An ask was started, and its turn will answer."
    )
    cost_usd: Dollars = 0

    @model_validator(mode="after")
    def _files_fit(self) -> Self:
        wire.check_total(None, self.files)
        return self
