"""A form's fields, and the checks on their values. Values are in their JSON form throughout."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, Literal

from askwire._rules.model import Model, did_you_mean

MAX_FIELDS = 10
MAX_OPTIONS = 25
MAX_VALUE_CHARS = 1_000
# Larger whole numbers change when a JSON reader turns them into floats.
MAX_NUMBER = 2**53 - 1
# WhatsApp shows ten rows, and a prompt has up to four of its own.
_MAX_OPTION_BUTTONS = 6
_MAX_BUTTON_CHARS = 20

Values = dict[str, Any]
FieldKind = Literal[
    "text", "email", "uri", "date", "date-time", "number", "integer", "boolean", "choice", "choices"
]

EXAMPLES = {
    "email": "name@example.com",
    "uri": "https://example.com/page",
    "date": "2026-12-01",
    "date-time": "2026-12-01T14:30+01:00",
}
_PATTERNS = {
    "email": r"[^\s@]+@[^\s@.]+(?:\.[^\s@.]+)+",
    "uri": r"[A-Za-z][A-Za-z0-9+.-]*:\S+",
    "date": r"[0-9]{4}-[0-9]{2}-[0-9]{2}",
    "date-time": r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}\S*",
}
_NOUNS = {"email": "an e-mail address", "uri": "an address", "date": "a date", "date-time": "a date and time"}


class WrongValue(ValueError):
    """A field does not take a value. The message is a sentence for whoever gave it."""


class Option(Model):
    value: bool | int | str
    label: str

    @property
    def key(self) -> str:
        """The value as text, which names the option in a menu."""
        return str(self.value)


class FormField(Model):
    name: str
    kind: FieldKind
    title: str
    description: str | None = None
    # True if it cannot be left empty.
    required: bool = True
    nullable: bool = False
    default: Any = None
    # For booleans and lists.
    options: tuple[Option, ...] = ()
    # Inclusive bounds of a number, of a text's length, or of how many options are picked.
    at_least: int | float | None = None
    at_most: int | float | None = None
    # Exclusive bounds of a number.
    above: int | float | None = None
    below: int | float | None = None

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "integer")

    @property
    def is_listed(self) -> bool:
        """Whether a prompt shows its options as a numbered list, since they do not fit on buttons."""
        too_long = any(len(option.label) > _MAX_BUTTON_CHARS for option in self.options)
        return self.kind == "choices" or len(self.options) > _MAX_OPTION_BUTTONS or too_long

    @property
    def max_chars(self) -> int:
        limit = None if self.is_number else self.at_most
        return MAX_VALUE_CHARS if limit is None else min(int(limit), MAX_VALUE_CHARS)

    def empty(self) -> Any:
        """Return the value of the field when it is left empty, or raise WrongValue if it may not be."""
        if self.required:
            raise WrongValue("This is required.")
        if self.nullable:
            return None
        if self.kind == "choices" and not self.at_least:
            return []
        # Leaving it out would bring back a default that the person has just removed.
        return "" if self.kind == "text" and self.default is not None else None

    def checked(self, value: Any) -> Any:
        """Return the value in its normal form, or raise WrongValue."""
        if value is None:
            return self.empty()
        if self.is_number:
            return self._number(value)
        if self.kind == "choices":
            return self._several(value)
        return self.options[self.index_of(value)].value if self.options else self._text(value)

    def index_of(self, value: Any) -> int:
        """Return the position of the option with this value, or raise WrongValue."""
        for index, option in enumerate(self.options):
            if type(option.value) is type(value) and option.value == value:
                return index
        raise WrongValue(f"Must be one of: {', '.join(_as_json(option.value) for option in self.options)}.")

    def _number(self, value: Any) -> int | float:
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or (isinstance(value, float) and math.isnan(value))
        ):
            raise WrongValue("Must be a number.")
        if not abs(value) <= MAX_NUMBER:
            raise WrongValue(f"Must be a number no larger than {MAX_NUMBER}.")
        if self.kind == "integer" and value != math.floor(value):
            raise WrongValue("Must be a whole number.")
        if self.above is not None and value <= self.above:
            raise WrongValue(f"Must be more than {self.above:.16g}.")
        if self.below is not None and value >= self.below:
            raise WrongValue(f"Must be less than {self.below:.16g}.")
        self._within_bounds(value, "Must be {}.")
        return int(value) if self.kind == "integer" else float(value)

    def _several(self, value: Any) -> list[Any]:
        if not isinstance(value, list | tuple) or len(value) > MAX_OPTIONS:
            raise WrongValue(f"Must be a list of at most {MAX_OPTIONS} of the options.")
        picked = dict.fromkeys(map(self.index_of, value))
        if len(picked) < len(value):
            raise WrongValue("Pick each option at most once.")
        self._within_bounds(len(picked), "Pick {}.")
        return [self.options[index].value for index in picked]

    def _text(self, value: Any) -> str:
        if not isinstance(value, str):
            raise WrongValue("Must be text.")
        if len(value) > self.max_chars:
            raise WrongValue(f"Has {len(value)} characters, and the limit is {self.max_chars}.")
        if re.search("[\0\ud800-\udfff]", value):
            raise WrongValue("Holds a character that no chat can show.")
        if self.required and not value.strip():
            raise WrongValue("This is required.")
        self._within_bounds(len(value), "Must have {} characters.")
        if self.kind != "text" and not _has_format(value, self.kind):
            raise WrongValue(f"Must be {_NOUNS[self.kind]}, such as {EXAMPLES[self.kind]}.")
        return value

    def _within_bounds(self, amount: float, sentence: str) -> None:
        if self.at_least is not None and amount < self.at_least:
            raise WrongValue(sentence.format(f"at least {self.at_least:.16g}"))
        if self.at_most is not None and amount > self.at_most:
            raise WrongValue(sentence.format(f"at most {self.at_most:.16g}"))


class Form(Model):
    fields: tuple[FormField, ...]

    @property
    def defaults(self) -> Values:
        """The values before anyone has typed. A required field that has no default is absent."""
        return self.check({field.name: field.default for field in self.fields})[0]

    def check(self, values: Mapping[str, Any]) -> tuple[Values, dict[str, str]]:
        """Return the right values in the form's order, and what is wrong with each of the others."""
        right, wrong = {}, {}
        for field in self.fields:
            try:
                value = field.checked(values.get(field.name))
            except WrongValue as error:
                wrong[field.name] = str(error)
            else:
                if value is not None or field.nullable:
                    right[field.name] = value
        names = [field.name for field in self.fields]
        for unknown in [name[:80] for name in values if name not in names][:MAX_FIELDS]:
            wrong[unknown] = "Is not a field of this form." + did_you_mean(unknown, names)
        return right, wrong


def _has_format(text: str, kind: str) -> bool:
    try:
        if kind in ("date", "date-time"):
            (date if kind == "date" else datetime).fromisoformat(text)
    except ValueError:
        return False
    return re.fullmatch(_PATTERNS[kind], text) is not None


def _as_json(value: bool | int | str) -> str:
    return f'"{value}"' if isinstance(value, str) else str(value).lower()
