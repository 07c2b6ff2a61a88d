"""The base model for webhook payloads and API responses."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, StringConstraints, ValidationError

from askwire._channels.base import Unreadable
from askwire._rules.model import Model

# Ids become table keys, which have a size limit.
Id = Annotated[str, StringConstraints(pattern=r"^[!-~]{1,200}$")]


class Payload(Model):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, validate_by_name=False)

    @classmethod
    def read(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError:
            raise Unreadable from None

    @classmethod
    def try_read(cls, data: Any) -> Self | None:
        try:
            return cls.read(data)
        except Unreadable:
            return None
