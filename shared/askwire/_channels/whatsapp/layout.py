"""Laying a card out as WhatsApp messages: text, buttons, a list, or the operator's template."""

import re
from collections.abc import Sequence
from typing import Any

from askwire._channels.base import split, utf16_length
from askwire._rules import limits
from askwire._rules.chats.card import Button, Card, deadline_text

Json = dict[str, Any]

_MAX_TEXT_UNITS = 4_096
_MAX_BODY_UNITS = 1_024
# A filled template is a body too. This leaves 200 for the template's own words.
_MAX_VARIABLE_UNITS = 824
_HOW_UNITS = 100
_STATUS_UNITS = 620
_ROOM_FOR_LINKS = 250
_MAX_BUTTONS, _BUTTON_CHARS = 3, 20
_ROW_CHARS, _DESCRIPTION_CHARS = 24, 72

_FENCE = "```"
_FENCES_UNITS = 2 * len(_FENCE)
_MARKUP = re.compile(r"(?<![^\W_])([*_~`])\S.*\1|```|^ *[>*-] ", re.MULTILINE)


def literal(text: str) -> str:
    """WhatsApp has no escapes, but it leaves marks alone inside monospace."""
    if not _MARKUP.search(text):
        return text
    # Three backticks would end the monospace, so a zero-width space parts them.
    return _FENCE + re.sub("``(?=`)", "``\u200b", text) + _FENCE


def parts(card: Card) -> list[Card]:
    """Every part keeps the correlation id, as the failure of any of them is the question's."""
    apart: list[Card] = []
    if utf16_length(_links(card)) > _ROOM_FOR_LINKS:
        apart, card = [Card("", links=(link,)) for link in card.links], card._replace(links=())
    # Nothing is ever edited, so only an open question's parts have to stay alike.
    reserved = _FENCES_UNITS + utf16_length(_links(card))
    reserved += (_HOW_UNITS if card.instruction else 0) + (_STATUS_UNITS if card.status else 0)
    room_in_last = (_MAX_BODY_UNITS if card.buttons else _MAX_TEXT_UNITS) - reserved
    *first, last = split(
        card, room=_MAX_TEXT_UNITS - _FENCES_UNITS, room_in_last=room_in_last, size=_most_units
    )
    return [*(part._replace(ref=card.ref) for part in (*first, *apart)), last]


def message(card: Card) -> Json:
    status = f"\n\n{literal(card.status)}" if card.status else ""
    how = f"\n\n{card.how_to_answer()} by {deadline_text(card.deadline)}" if card.deadline else ""
    body = (literal(card.text) + _links(card) + status + how).strip()
    if not card.buttons:
        return {"type": "text", "text": {"body": body, "preview_url": False}}
    return {"type": "interactive", "interactive": {"body": {"text": body}, **_choices(card.buttons)}}


def templates(card: Card, name: str, language: str) -> list[Json]:
    """The card in a template's one variable, which holds no line break and brings no buttons."""
    lines = [card.text, *(f"{label}: {url}" for label, url in card.links), card.status, _how_to_type(card)]
    text = " ↵ ".join(" ".join(line.split()) for line in "\n".join(filter(None, lines)).strip().splitlines())
    room = _MAX_VARIABLE_UNITS - _FENCES_UNITS
    return [
        _template(name, language, literal(piece.text.strip()))
        for piece in split(Card(text), room=room, room_in_last=room, size=_most_units)
    ]


def reaction(card: Card, message_id: str) -> Json:
    """React to a question with the emoji for how it ended."""
    emoji = card.ending.value if card.ending else ""
    return {"type": "reaction", "reaction": {"message_id": message_id, "emoji": emoji}}


def _most_units(text: str) -> int:
    return utf16_length(text) + text.count("`")


def _links(card: Card) -> str:
    return "".join(f"\n{literal(label)}: {url}" for label, url in card.links)


def _choices(buttons: Sequence[Button]) -> Json:
    if len(buttons) <= _MAX_BUTTONS and all(_fits_a_button(button.label) for button in buttons):
        replies = [{"type": "reply", "reply": {"id": each.data, "title": each.label}} for each in buttons]
        return {"type": "button", "action": {"buttons": replies}}
    titles = [_cut(button.label) for button in buttons]
    if len(set(titles)) < len(titles):
        titles = [_cut(f"{number}. {button.label}") for number, button in enumerate(buttons, 1)]
    rows = [_row(button, title) for button, title in zip(buttons, titles, strict=True)]
    return {"type": "list", "action": {"button": "Choose", "sections": [{"rows": rows}]}}


def _fits_a_button(label: str) -> bool:
    """Meta allows no markup in a button's title."""
    return len(label) <= _BUTTON_CHARS and not _MARKUP.search(label)


def _cut(title: str) -> str:
    return limits.clipped(title, _ROW_CHARS)


def _row(button: Button, title: str) -> Json:
    """Between them, the title and the description show all of the label."""
    row, label = {"id": button.data, "title": title}, button.label
    if title.endswith(label):
        return row
    whole = len(label) <= _DESCRIPTION_CHARS
    return row | {"description": label if whole else "…" + label[1 - _DESCRIPTION_CHARS :]}


def _how_to_type(card: Card) -> str | None:
    if not card.deadline:
        return None
    when = deadline_text(card.deadline)
    if not card.buttons:
        return f"{card.how_to_answer()} by {when}"
    labels = " / ".join(button.label for button in card.buttons)
    return f"{card.how_to_answer()} by {when}. Swipe this message to reply, and type one of: {labels}"


def _template(name: str, language: str, text: str) -> Json:
    body = {"type": "body", "parameters": [{"type": "text", "text": text}]}
    return {
        "type": "template",
        "template": {"name": name, "language": {"code": language}, "components": [body]},
    }
