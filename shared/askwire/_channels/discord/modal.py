"""One page of a form as a Discord modal."""

from typing import Any

from askwire._channels.discord.layout import message, notice
from askwire._rules import limits
from askwire._rules.chats.card import Card
from askwire._rules.forms import showing
from askwire._rules.forms.modal import Input, Modal, Unfinished

Json = dict[str, Any]

_STRING_SELECT, _TEXT_INPUT, _LABEL = 3, 4, 18
_SHORT, _PARAGRAPH = 1, 2
_MAX_DESCRIPTION_CHARS = 100
_MAX_INPUT_CHARS = 4_000
_ONE_LINE_CHARS = 100


def layout(modal: Modal) -> Json:
    return {"custom_id": modal.data, "title": modal.title, "components": [*map(_labelled, modal.inputs)]}


def next_step(unfinished: Unfinished) -> Json:
    """Return a private message with a button, since a submission cannot be answered with another modal."""
    components = message(Card("", buttons=(unfinished.button,)))["components"]
    return notice(unfinished.text, private=True) | {"components": components}


def _labelled(input: Input) -> Json:
    field = input.field
    note = f"⚠ {input.error}" if input.error else showing.guidance(field, _MAX_DESCRIPTION_CHARS)
    component = _menu(input) if field.options else _text_input(input)
    return {
        "type": _LABEL,
        "label": field.title,
        **({"description": limits.clipped(note, _MAX_DESCRIPTION_CHARS)} if note else {}),
        "component": {"custom_id": field.name, "required": field.required, **component},
    }


def _text_input(input: Input) -> Json:
    field = input.field
    multiline = field.kind == "text" and (field.max_chars > _ONE_LINE_CHARS or "\n" in input.text)
    initial = {"value": input.text[:_MAX_INPUT_CHARS]} if input.text else {}
    return {"type": _TEXT_INPUT, "style": _PARAGRAPH if multiline else _SHORT, **initial}


def _menu(input: Input) -> Json:
    field = input.field
    return {
        "type": _STRING_SELECT,
        "min_values": int(field.required),
        "max_values": len(field.options) if field.kind == "choices" else 1,
        "options": [
            {"label": option.label, "value": option.key, "default": option.key in input.picked}
            for option in field.options
        ],
    }
