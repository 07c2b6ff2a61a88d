"""A Discord modal of text inputs and menus, as its person sees it and as it is submitted."""

from __future__ import annotations

from ..modals import Input, Modal
from ..server import Json
from .forms import LABEL, MAX_INPUT_CHARS, STRING_SELECT, TEXT_INPUT


def inputs_of(modal: Json) -> list[Input]:
    fields = [(part, part["component"]) for part in modal["components"] if part["type"] == LABEL]
    return [
        Input(
            name=field["custom_id"],
            label=label["label"],
            hint=label.get("description", ""),
            required=field.get("required", True),
            multiline=field.get("style") == 2,
            max_chars=field.get("max_length", MAX_INPUT_CHARS),
            text=field.get("value", ""),
            options={option["value"]: option["label"] for option in field.get("options", ())},
            several=field.get("max_values", 1) > 1,
            picked=[option["value"] for option in field.get("options", ()) if option.get("default")],
        )
        for label, field in fields
        if field["type"] in (TEXT_INPUT, STRING_SELECT)
    ]


def submitted(modal: Modal) -> list[Json]:
    """Return the components of the submission."""
    return [
        {
            "type": LABEL,
            "id": 2 * number - 1,
            "component": {"id": 2 * number, "custom_id": each.name, **_value(each)},
        }
        for number, each in enumerate(modal.inputs, 1)
    ]


def _value(input: Input) -> Json:
    if input.options:
        return {"type": STRING_SELECT, "values": list(input.picked)}
    return {"type": TEXT_INPUT, "value": input.text}
