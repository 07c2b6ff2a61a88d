"""What one person has filled in so far. Each has their own draft, so people do not disturb each other."""

from pydantic import Field

from askwire._rules.forms.form import Values
from askwire._rules.model import Model, Record


class Mistake(Model):
    typed: str
    error: str


class Draft(Record):
    id: str
    # The message on which the person opened the form, and the version of the values that it showed.
    question: str | None = None
    version: int = 0
    values: Values = Field(default_factory=dict, repr=False)

    # With a modal: the pages that have been saved, and what was wrong on them, by field name.
    pages: tuple[int, ...] = ()
    mistakes: dict[str, Mistake] = Field(default_factory=dict, repr=False)

    # With one field at a time: the index of the field being asked. The summary follows the last field,
    # and None means that nothing is being asked.
    position: int | None = None
    # The position that each of the latest prompts is about, by message id.
    prompts: dict[str, int] = Field(default_factory=dict)
    # The keys of the latest messages that were applied, so that a redelivery changes nothing.
    applied: tuple[str, ...] = ()

    def started(self, question: str | None, version: int, values: Values) -> "Draft":
        """Return an empty draft in place of this one."""
        return Draft(
            id=self.id,
            revision=self.revision,
            applied=self.applied,
            question=question,
            version=version,
            values=values,
        )
