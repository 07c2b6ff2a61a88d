"""How an ask ends, as callers see it."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, NoReturn, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from askwire._rules.chats.person import Person
from askwire._rules.content.files import Attachment
from askwire._rules.model import Model

M = TypeVar("M", bound=BaseModel)


class Vote(Model):
    by: Person
    approved: bool
    at: datetime


Votes = Annotated[
    tuple[Vote, ...] | None,
    Field(description="Only for an approval: its votes, each with `by`, `approved` and `at`."),
]
_FROM = "The target as the caller wrote it, or the escalation's target if the answer came there."


class Result(Model):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"A {type(self).__name__} is neither true nor false. Check .status, or .approved for an approval."
        )

    def to_dict(self) -> dict[str, Any]:
        """The JSON form as a dict, without absent fields."""
        return self.model_dump(mode="json", exclude_none=True)

    def to_json(self) -> str:
        """The JSON form, without absent fields."""
        return json.dumps(self.to_dict(), ensure_ascii=False)


class AskState(Result):
    status: str
    id: str = Field(description="The ask's id. It lets a caller read the ask, so it never appears in a chat.")
    deadline: datetime = Field(description="When the ask times out.")
    approved: bool = Field(default=False, description="True only for an explicit approval.")
    detail: str | None = Field(
        default=None, description="An explanation in plain words, such as why the ask was not delivered."
    )
    gate: str | None = Field(default=None, description="The gate that it was asked at.")
    subject: str | None = Field(default=None, description="What it is about, as the caller named it.")
    caller: str | None = Field(default=None, description="The named caller that asked.")
    data: dict[str, Any] | None = Field(
        default=None, description="A form's values. An approval has them only if it was approved."
    )
    edited: bool = Field(
        default=False,
        exclude_if=lambda edited: not edited,
        description="True if the approved values differ from the caller's. The JSON has it only then.",
    )

    def parse(self, model: type[M]) -> M:
        """Return `data` as an instance of the form's model. Raises ValueError if there is no data."""
        if self.data is None:
            raise ValueError(
                f"This {type(self).__name__} has no form data. Check .status, or .approved for an approval."
            )
        # A strict model accepts a date or an enum's value as text only from JSON.
        return model.model_validate_json(json.dumps(self.data))


class Pending(AskState):
    """Still open. This is no outcome: only calls that don't wait to the end return it."""

    status: Literal["pending"] = "pending"


class Reply(AskState):
    """Answered in time. A rejection is a reply too."""

    status: Literal["reply"] = "reply"
    from_: str = Field(validation_alias="from", serialization_alias="from", description=_FROM)
    text: str = Field(description="The answer.")
    by: Person = Field(
        description="Who answered, or who cast the last vote. `id` identifies them, and `name` is only for "
        "display."
    )
    at: datetime = Field(description="When the answer came.")
    choice: str | None = Field(default=None, description="The label that was picked.")
    reason: str | None = Field(default=None, description="The reason that the person gave for a rejection.")
    grant: str | None = Field(
        default=None, description="If nobody was asked: the ref of the approval that allowed this call."
    )
    files: tuple[Attachment, ...] = Field(
        default=(),
        exclude_if=lambda files: not files,
        description="The reply's files, each with `id`, `name`, `media_type` and `size`.",
    )
    votes: Votes = None


class Timeout(AskState):
    """Delivered, with no answer in time."""

    status: Literal["timeout"] = "timeout"
    from_: str = Field(validation_alias="from", serialization_alias="from", description=_FROM)
    votes: Votes = None


class Undelivered(AskState):
    """Never confirmed as delivered."""

    status: Literal["undelivered"] = "undelivered"
    reason: str = Field(
        description="Why: policy, rejected, rate_limited, unconfirmed, too_many_open or invalid. "
        "Later versions may add more."
    )
    votes: Votes = None


class NoRoute(AskState):
    """The target names no reachable chat."""

    status: Literal["no_route"] = "no_route"
    votes: Votes = None


class Cancelled(AskState):
    """Withdrawn by the caller."""

    status: Literal["cancelled"] = "cancelled"
    votes: Votes = None


class Receipt(Result):
    """What became of a message that wants no answer."""

    status: Literal["sent", "undelivered", "no_route"] = Field(description="Whether the message was sent.")
    id: str | None = Field(default=None, description="The message's id where it was sent.")
    reason: str | None = Field(
        default=None, description="Why it is `undelivered`. The values are those of an outcome."
    )
    detail: str | None = Field(default=None, description="An explanation in plain words.")


Outcome = Reply | Timeout | Undelivered | NoRoute | Cancelled
TaggedOutcome = Annotated[Outcome, Field(discriminator="status")]

_BY_STATUS: dict[str, type[Outcome | Pending]] = {
    "pending": Pending,
    "reply": Reply,
    "timeout": Timeout,
    "undelivered": Undelivered,
    "no_route": NoRoute,
    "cancelled": Cancelled,
}


def parse_outcome(data: Mapping[str, Any] | str | bytes) -> Outcome | Pending:
    """Turn outcome JSON, from an event or a callback, into its class. It may be parsed already or not."""
    fields = json.loads(data) if isinstance(data, str | bytes) else data
    status = fields.get("status") if isinstance(fields, Mapping) else None
    if not isinstance(status, str) or status not in _BY_STATUS:
        raise ValueError(f"An outcome is a JSON object whose status is one of {', '.join(_BY_STATUS)}.")
    return _BY_STATUS[status].model_validate(fields)
