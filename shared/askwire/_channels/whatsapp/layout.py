"""Laying a card out as WhatsApp messages: text, buttons, a list, or the operator's template."""

import re
from collections.abc import Sequence
from typing import Any

from askwire._channels.base import split, utf16_length
from askwire._channels.content import without_fences
from askwire._channels.styled import marked
from askwire._rules import limits
from askwire._rules.chats.card import Button, Card, deadline_text, with_provenance_apart
from askwire._rules.chats.styles import Span, Style, runs, within

Json = dict[str, Any]

_MAX_TEXT_UNITS = 4_096
_MAX_BODY_UNITS = 1_024
# A filled template is a body too. This leaves 200 for the template's own words.
_MAX_VARIABLE_UNITS = 824
_HOW_UNITS = 100
_STATUS_UNITS = 620
_ROOM_FOR_LINKS = 250
_LEAST_ROOM = 40
_MAX_BUTTONS, _BUTTON_CHARS = 3, 20
_ROW_CHARS, _DESCRIPTION_CHARS = 24, 72

_MARKS = {Style.BOLD: "*", Style.ITALIC: "_", Style.STRIKE: "~", Style.CODE: "`"}
_FENCE = "```"
_FENCES_UNITS = 2 * len(_FENCE)
# A quote or a list item. An app may start a new line at any of these separators.
_LINE_MARK = re.compile(r"(?:\A|[\n\r\u2028\u2029])[^\S\n\r\u2028\u2029]*[>*-]\s")
_MARKUP = re.compile(rf"(?<![^\W_])([*_~`])\S.*\1|```|{_LINE_MARK.pattern}")
# It could pair with one of the marks that a style adds.
_OPENING_MARK = re.compile(r"(?<![^\W_])[*_~]\S")
# A word that is an address, and holds nothing that could start a style.
_ADDRESS = re.compile(r"((?<!\S)\(?https?://(?:[^\s`*(]|\((?![_~]))+(?!\S))")


def literal(text: str) -> str:
    """Return text that WhatsApp shows as it is.

    WhatsApp has no escapes, so text with markup goes in monospace. Addresses stay outside it, as links.
    """
    if not _MARKUP.search(_ADDRESS.sub("address", text)):
        return text
    pieces = _ADDRESS.split(text)
    pieces[::2] = map(_monospace, pieces[::2])
    return "".join(pieces)


def _monospace(text: str) -> str:
    """Wrap text in backticks, leaving the white space at its ends outside them."""
    if not (core := text.strip()):
        return text
    return text.replace(core, _fenced(core), 1)


def _fenced(text: str) -> str:
    # A backtick at either end would become part of the fence.
    return _FENCE + re.sub(r"\A(?=`)|(?<=`)\Z", "\u200b", without_fences(text)) + _FENCE


def parts(card: Card) -> list[Card]:
    """Split a card. Every part keeps the correlation id, because the question fails if any part does."""
    apart: list[Card] = []
    if utf16_length(_links(card)) > _ROOM_FOR_LINKS:
        apart, card = [Card("", links=(link,)) for link in card.links], card._replace(links=())
    if card.provenance and _room_in_last(card) < _LEAST_ROOM:
        moved, card = with_provenance_apart(card)
        apart += moved
    *first, last = split(
        card, room=_MAX_TEXT_UNITS - _FENCES_UNITS, room_in_last=_room_in_last(card), size=_most_units
    )
    return [*(part._replace(ref=card.ref) for part in (*first, *apart)), last]


def _room_in_last(card: Card) -> int:
    # Messages are never edited, so an ended question need not split in the same way.
    reserved = _FENCES_UNITS + utf16_length(_links(card) + _quoted(*card.provenance)) + 1
    reserved += (_HOW_UNITS if card.instruction else 0) + (_STATUS_UNITS if card.status else 0)
    return (_MAX_BODY_UNITS if card.buttons else _MAX_TEXT_UNITS) - reserved


def fits(card: Card) -> bool:
    room = _MAX_BODY_UNITS if card.buttons else _MAX_TEXT_UNITS
    footer = _HOW_UNITS + _STATUS_UNITS if card.ref else 0
    return utf16_length(_body(card) + _links(card) + _quoted(*card.provenance)) < room - footer


def message(card: Card) -> Json:
    how = f"{card.how_to_answer()} by {deadline_text(card.deadline)}" if card.deadline else None
    own = _quoted(*card.provenance, card.status, how)
    body = f"{_body(card)}{_links(card)}\n{own}".strip()
    if not card.buttons:
        return {"type": "text", "text": {"body": body, "preview_url": False}}
    return {"type": "interactive", "interactive": {"body": {"text": body}, **_choices(card.buttons)}}


def _quoted(*lines: str | None) -> str:
    """Return askwire's own lines as quotes. A caller's line that starts with ">" is in monospace instead."""
    return "".join(f"\n> {_monospace(line) if _MARKUP.search(line) else line}" for line in lines if line)


def templates(card: Card, name: str, language: str) -> list[Json]:
    """Put the card in a template's one variable, which can hold no line breaks or buttons."""
    fields = (f"{label}: {value}" for label, value in card.fields)
    # Nor can it hold a run of spaces, so dots show the code's indentation.
    code = re.sub(r"(?m)^[ \t]+", lambda found: "·" * len(found[0]), card.code or "")
    lines = [
        card.text,
        *fields,
        code,
        card.note,
        *(f"{label}: {url}" for label, url in card.links),
        _how_to_type(card),
    ]
    text = " ↵ ".join(" ".join(line.split()) for line in "\n".join(filter(None, lines)).strip().splitlines())
    # A variable cannot hold a quote, so bold marks the status.
    status = f"*Status:* {_monospace(card.status)} ↵ " if card.status else ""
    origin = (
        f"*askwire:* {_monospace(' '.join(' · '.join(card.provenance).split()))}" if card.provenance else ""
    )
    ahead: list[str] = []
    if utf16_length(origin + status) > _MAX_VARIABLE_UNITS - 2 * _LEAST_ROOM:
        ahead = [origin]
    elif origin:
        status = f"{origin} ↵ {status}"
    room = _MAX_VARIABLE_UNITS - _FENCES_UNITS - utf16_length(status)
    pieces = split(Card(text), room=room, room_in_last=room, size=_most_units)
    first, *rest = (literal(piece.text.strip()) for piece in pieces)
    return [_template(name, language, variable) for variable in (*ahead, status + first, *rest)]


def reaction(card: Card, message_id: str) -> Json:
    """React to a question with the emoji for how it ended."""
    emoji = card.ending.value if card.ending else ""
    return {"type": "reaction", "reaction": {"message_id": message_id, "emoji": emoji}}


def _most_units(text: str) -> int:
    """Return an upper bound for what `literal` needs. Each address has a colon, and may add two fences."""
    return utf16_length(text) + text.count("`") + _FENCES_UNITS * text.count(":")


def _body(card: Card) -> str:
    code = card.code and _fenced(card.code.removesuffix("\n") or " ")
    fields = (_field(label, value) for label, value in card.fields)
    return "\n".join(filter(None, (_styled(card), *fields, code, literal(card.note or ""))))


def _styled(card: Card) -> str:
    if not card.spans:
        return literal(card.text)
    blocks = [span for span in card.spans if span.style is Style.BLOCK]
    shown, start = [], 0
    for text, style in runs(card.text, blocks):
        lines = []
        for line in text.split("\n"):
            lines.append(line if style else _styled_line(line, within(card.spans, start, start + len(line))))
            start += len(line) + 1
        start -= 1
        shown.append(_fenced(text) if style else "\n".join(lines))
    return "".join(shown)


def _styled_line(line: str, spans: Sequence[Span]) -> str:
    """Return a line with its styles, or without them if its own characters could be read as marks."""
    spans = [span for span in spans if _can_be_marked(line, span)]
    outside_code = "".join("code" if style is Style.CODE else text for text, style in runs(line, spans))
    words = _ADDRESS.sub("address", outside_code)
    if "`" in line or _LINE_MARK.search(line) or _MARKUP.search(words) or _OPENING_MARK.search(words):
        return literal(line)
    return "".join(marked(text, style, _MARKS) if style else text for text, style in runs(line, spans))


def _can_be_marked(line: str, span: Span) -> bool:
    """Return whether marks would work here: around whole words, and not where they would join an address."""
    text, before, after = line[span.start : span.end], line[: span.start][-1:], line[span.end :][:1]
    opens = text[:1].isspace() or before in " ("
    closes = text[-1:].isspace() or after in " .,;:!?)"
    return opens and closes and (span.style is Style.CODE or not re.search(r"://|[*~]", text))


def _field(label: str, value: str) -> str:
    """Return a line with its label in bold, unless a mark in the label would spoil that."""
    return literal(f"{label}: {value}") if re.search("[*_~`]", label) else f"*{label}:* {literal(value)}"


def _links(card: Card) -> str:
    return "".join(f"\n{literal(label)}: {url}" for label, url in card.links)


def _choices(buttons: Sequence[Button]) -> Json:
    if len(buttons) <= _MAX_BUTTONS and all(_fits_a_button(button.label) for button in buttons):
        replies = [{"type": "reply", "reply": {"id": each.data, "title": each.label}} for each in buttons]
        return {"type": "button", "action": {"buttons": replies}}
    rows = [_row(button) for button in buttons]
    return {"type": "list", "action": {"button": "Choose", "sections": [{"rows": rows}]}}


def _fits_a_button(label: str) -> bool:
    """Check a label's length, and that it has no markup, which Meta refuses in a button's title."""
    return len(label) <= _BUTTON_CHARS and not _MARKUP.search(label)


def _row(button: Button) -> Json:
    """Return a list row. If the title cuts the label, the description shows the rest."""
    label = button.label
    row = {"id": button.data, "title": limits.clipped(label, _ROW_CHARS)}
    if row["title"] == label:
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
