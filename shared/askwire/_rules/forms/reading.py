"""Reading values as people type them. Text that could mean two values is refused, with an example."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from askwire._rules.forms.form import EXAMPLES, MAX_VALUE_CHARS, FormField, WrongValue
from askwire._rules.forms.showing import as_typed

# Typed text, or the keys of the options that were picked from a menu.
Typed = str | Sequence[str]

_GROUPED = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<group>[,. '\u2019])(?:[0-9]{2,3}(?P=group))*[0-9]{3})"
    r"(?:(?!(?P=group))[.,](?P<fraction>[0-9]+))?"
)
_UNGROUPED = re.compile(r"(?=.*[0-9])(?P<whole>[0-9]*)(?:[.,](?P<fraction>[0-9]+))?")
_THOUSANDS_OR_DECIMALS = re.compile(r"([1-9][0-9]{0,2})[.,]([0-9]{3})")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_BOOLEAN_WORDS = {True: ("y", "true", "on"), False: ("n", "false", "off")}


def read(field: FormField, typed: Typed, current: Any = None) -> Any:
    """Return the checked value that a person means, or raise WrongValue. They were shown `current`."""
    if not isinstance(typed, str):
        return _from_options(field, [_with_key(field, key) for key in typed], current)
    # An input drops the white space around its text, which must not count as a change.
    text = _trimmed(typed)
    if current is not None and text == _trimmed(as_typed(field, current)):
        return current
    if not text:
        return field.empty()
    if len(text) > MAX_VALUE_CHARS:
        raise WrongValue(f"Has {len(text)} characters, and the limit is {field.max_chars}.")
    if field.options:
        return _from_options(field, _named_options(field, text), current)
    if field.is_number:
        return field.checked(_number(text, whole=field.kind == "integer"))
    return field.checked({"date": _date, "date-time": _date_and_time}.get(field.kind, str)(text))


def _trimmed(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _ascii_digits(text: str) -> str:
    """Replace other scripts' digits, and wide or narrow punctuation and spaces. A superscript stays."""
    return "".join(
        str(int(char))
        if char.isdecimal()
        else char
        if char.isnumeric()
        else unicodedata.normalize("NFKC", char)
        for char in text
    )


def _number(text: str, *, whole: bool) -> int | float:
    text = _ascii_digits(text).replace("\u2212", "-")
    sign, digits = (text[0], text[1:].lstrip()) if text[0] in "+-" else ("", text)
    if unclear := _THOUSANDS_OR_DECIMALS.fullmatch(digits):
        before, after = sign + unclear[1], unclear[2]
        decimal = f"{before}.{after.rstrip('0') or '0'}" if after.endswith("0") else f"{before}.{after}0"
        other = "" if whole else f", or {decimal} for the decimal"
        raise WrongValue(f"That can be read in two ways. Write {before}{after}{other}.")
    if not (found := _UNGROUPED.fullmatch(digits) or _GROUPED.fullmatch(digits)):
        raise WrongValue(f"Write only a number, such as {'80' if whole else '80.50'}.")
    exact = Decimal(f"{sign}0{re.sub('[^0-9]', '', found['whole'])}.{found['fraction'] or 0}")
    if exact == int(exact):
        return int(exact)
    if Decimal(repr(float(exact))) != exact:
        raise WrongValue("Has too many digits. Use at most 15.")
    return float(exact)


def _date(text: str) -> str:
    words = re.findall(
        r"[0-9]+|[^\W\d_]+", re.sub(r"(?<=[0-9])(?:st|nd|rd|th)\b|\bof\b", "", _folded(_ascii_digits(text)))
    )
    readings = set()
    if len(words) == 3:
        first, second, third = words
        for year, month, day in ((first, second, third), (third, second, first), (third, first, second)):
            with suppress(ValueError):
                if len(year) == 4 and len(day) <= 2:
                    readings.add(date(int(year), _month(month), int(day)))
    if len(readings) > 1:
        examples = (f"{day.day} {_MONTHS[day.month - 1][:3]} {day.year}" for day in sorted(readings))
        raise WrongValue(f"That can be read in two ways. Write {' or '.join(examples)}.")
    if not readings:
        raise WrongValue(f"Write a real date with its year, such as {EXAMPLES['date']} or 1 Dec 2026.")
    return readings.pop().isoformat()


def _month(word: str) -> int:
    for number, name in enumerate(_MONTHS, 1):
        if len(word) >= 3 and name.lower().startswith(word):
            return number
    return int(word[:3])


def _date_and_time(text: str) -> str:
    """A time needs its zone, since nothing says where the person is."""
    compact = re.sub(r"\s*(?:UTC|GMT|Z)$", "Z", _ascii_digits(text).upper())
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(re.sub(r"\s+(?=[+-])", "", compact))).tzinfo and ":" in compact:
            return moment.isoformat()
    raise WrongValue(
        "Write a date, a time and its zone, such as 2026-12-01 14:30 UTC or 2026-12-01 14:30+01:00."
    )


def _with_key(field: FormField, key: str) -> Any:
    for option in field.options:
        if option.key == key:
            return option.value
    raise WrongValue("Pick one of the options.")


def _named_options(field: FormField, text: str) -> list[Any]:
    """Return the values of the options that the text names, by label, value or number."""
    whole = field.kind != "choices" or _meanings(field, text)
    separator = r"[,;\s]+" if re.fullmatch(r"[\d,;\s]+", text) else r"\n" if "\n" in text else r"[,;]"
    values = []
    for name in [text] if whole else filter(str.strip, re.split(separator, text)):
        if len(meanings := _meanings(field, name)) > 1:
            raise WrongValue("That can mean two of the options. Write it as listed, with its number.")
        if not meanings:
            raise WrongValue(f"Pick from: {', '.join(option.label for option in field.options)}.")
        values += meanings
    return values


def _meanings(field: FormField, name: str) -> list[Any]:
    typed, meanings = _folded(name), []
    for number, option in enumerate(field.options, 1):
        names = [option.label, option.key]
        names += _BOOLEAN_WORDS[bool(option.value)] if field.kind == "boolean" else ()
        names += (f"{number}", f"{number}.", f"{number}. {option.label}") if field.is_listed else ()
        if typed in map(_folded, names):
            meanings.append(option.value)
    return meanings


def _from_options(field: FormField, values: list[Any], current: Any) -> Any:
    if field.kind == "choices" and current is not None and set(values) == set(current):
        return current
    if not values:
        return field.empty()
    if field.kind != "choices" and len(values) > 1:
        raise WrongValue("Pick only one.")
    return field.checked(list(dict.fromkeys(values)) if field.kind == "choices" else values[0])
