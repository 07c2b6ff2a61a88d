"""How a tool call is shown. Every argument appears whole: in the form, in a field or in the code."""

import dataclasses
import json
from collections.abc import Collection, Mapping
from typing import Any

from askwire._rules import limits
from askwire._rules.forms.form import MAX_FIELDS, Form, FormField
from askwire._rules.forms.schema import form_of, to_schema
from askwire.integrations._tool_call import ToolCall
from askwire.integrations._tool_schema import MASK

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}
# A longer text reads better as code, and a form's values must fit in one message.
_MAX_EDITABLE_CHARS = 200
_MAX_NAMES_CHARS = 300


def content(call: ToolCall, secret: Collection[str], fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `text`, `form`, `fields` and `code` of the approval. `fields` are the developer's own."""
    shown = call.shown(secret)
    form = _form(shown, call.schema or {})
    # The framework's own rendering knows nothing of secrets.
    code = call.code if (call.code or "").strip() and {*secret}.isdisjoint(call.in_code) else None
    placed = {field.name for field in form.fields} | {*(call.in_code if code else ())}
    labelled, rest = {**call.setting, **fields}, {}
    for name, value in shown.items():
        if name in placed:
            continue
        text = value if value is MASK else json.dumps(value, ensure_ascii=False)
        if _fits_a_field(name, text) and name not in labelled and len(labelled) < limits.MAX_FIELDS:
            labelled[name] = text
        else:
            rest[name] = value
    if rest and code:
        return content(dataclasses.replace(call, code=None), secret, fields)
    question = f"Run {call.name}?"
    if undeclared := call.undeclared(secret):
        listed = limits.clipped(", ".join(map(json.dumps, dict.fromkeys(undeclared))), _MAX_NAMES_CHARS)
        question += f" The tool does not declare these arguments, and may ignore them: {listed}."
    if code and any(field.name in call.in_code for field in form.fields):
        question += " An edit changes the values that run, but not the code shown."
    if len(rest) == 1 and _reads_as_code(*(only := next(iter(rest.items())))):
        question, code = f"{question} The code below is its argument {only[0]}.", only[1]
    elif rest:
        code = json.dumps(rest, indent=2, ensure_ascii=False)
    return {
        "text": question,
        "form": to_schema(form) if form.fields else None,
        "fields": labelled,
        "code": code,
    }


def _form(shown: Mapping[str, Any], schema: Mapping[str, Any]) -> Form:
    """Return the form of the arguments that a person can edit, with their values as its defaults."""
    fields: list[FormField] = []
    for name, value in shown.items():
        if len(fields) < MAX_FIELDS and (field := _field(name, value, schema)):
            try:
                fields = [*form_of(to_schema(Form(fields=(*fields, field)))).fields]
            except ValueError:
                # Its name looks like that of an earlier field.
                continue
    return Form(fields=tuple(fields))


def _field(name: str, value: Any, schema: Mapping[str, Any]) -> FormField | None:
    if value is MASK or value is None or (isinstance(value, str) and not _survives_typing(value)):
        return None
    definition = schema.get("properties", {}).get(name)
    if not isinstance(definition, Mapping):
        definition = {"type": _TYPES.get(type(value))}
    alone = {
        "properties": {name: {**definition, "title": name, "default": value}},
        "required": [name],
        "$defs": schema.get("$defs", {}),
    }
    try:
        field = form_of(alone).fields[0]
    except ValueError:
        return None
    # A form that changed the value, as by rounding it, would not show what is to run.
    return field if field.name == name and field.default == value else None


def _survives_typing(text: str) -> bool:
    return 0 < len(text) <= _MAX_EDITABLE_CHARS and text.isprintable() and text == " ".join(text.split())


def _fits_a_field(name: str, text: str) -> bool:
    is_short = len(text) <= min(limits.MAX_FIELD_CHARS, _MAX_EDITABLE_CHARS)
    is_one_line = "\\n" not in text and text.isprintable() and "  " not in text
    return name.isidentifier() and len(name) <= limits.MAX_LABEL_CHARS and is_short and is_one_line


def _reads_as_code(name: str, value: Any) -> bool:
    return name.isidentifier() and isinstance(value, str) and bool(value.strip()) and "\0" not in value
