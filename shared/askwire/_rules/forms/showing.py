"""Showing a form's values, and what its fields take, as text."""

import json
from decimal import Decimal
from typing import Any

from askwire._rules import limits
from askwire._rules.forms.form import EXAMPLES, Form, FormField, Values

_EMPTY = "(empty)"
_MAX_CHANGE_CHARS = 40


def as_typed(field: FormField, value: Any) -> str:
    """Return the text that an input holds for this value."""
    if value is None:
        return ""
    if field.options:
        picked = value if field.kind == "choices" else [value]
        labels = [field.options[field.index_of(each)].label for each in picked]
        quoted = field.kind == "choices" and any("," in option.label for option in field.options)
        return ", ".join(f'"{label}"' if quoted else label for label in labels)
    if not field.is_number:
        return str(value)
    digits = f"{Decimal(repr(value)).normalize():f}"
    # Half of the world reads 1.234 as a thousand and more.
    return digits + "0" if len(digits.partition(".")[2]) == 3 and abs(value) >= 1 else digits


def shown(field: FormField, value: Any) -> str:
    """Return the whole value. Its further lines are marked, so that they cannot pass for other fields."""
    text = as_typed(field, value)
    if value == "" or text != text.strip() or text == _EMPTY:
        return json.dumps(text, ensure_ascii=False) if text or field.nullable else _EMPTY
    return "\n  | ".join(text.splitlines()) or _EMPTY


def summary(form: Form, values: Values) -> str:
    return "\n".join(f"{field.title}: {shown(field, values.get(field.name))}" for field in form.fields)


def changes(form: Form, before: Values, after: Values) -> str:
    """Say briefly which values differ, as in "Amount from 120 to 80, Note"."""
    found = []
    for field in form.fields:
        if (old := before.get(field.name)) != (new := after.get(field.name)):
            both = f" from {shown(field, old)} to {shown(field, new)}"
            found.append(field.title + (both if len(both) <= 2 * _MAX_CHANGE_CHARS else ""))
    return ", ".join(found)


def guidance(field: FormField, max_chars: int) -> str:
    """Return the field's description, and what it takes where that is not obvious."""
    bounds = {"more than": field.above, "at least": field.at_least, "less than": field.below}
    bounds["at most"] = field.at_most
    limit = " and ".join(f"{words} {bound:.16g}" for words, bound in bounds.items() if bound is not None)
    if field.is_number:
        takes = ", ".join(filter(None, ("A whole number" if field.kind == "integer" else "A number", limit)))
    elif field.kind == "choices":
        takes = f"Pick {limit or 'any that apply'}"
    elif field.kind in EXAMPLES:
        takes = f"Such as {EXAMPLES[field.kind]}"
    else:
        takes = limit and f"{limit.capitalize()} characters"
    return limits.clipped(" ".join(filter(None, (field.description, takes and f"{takes}."))), max_chars)
