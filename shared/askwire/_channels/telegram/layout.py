"""Laying a card out as a Telegram message. With entities instead of a parse mode, nothing needs escaping."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from askwire._channels.base import split, utf16_length
from askwire._channels.content import ADDRESS
from askwire._rules.chats.buttons import REF_PATTERN
from askwire._rules.chats.card import MAX_FOOTER_CHARS, Card, deadline_text
from askwire._rules.chats.styles import Span, Style

Json = dict[str, Any]

_MAX_UNITS = 4_096
_MAX_NAME_CHARS = 20
_SHORT_LABEL_CHARS = 12
# Telegram pings an @name that it finds in plain text, but not one inside code or a link.
_AT_NAME = re.compile(r"(?<!\w)@[A-Za-z0-9_]{2,}")
# It also drops every entity after the hundredth. The text and the status each get this many.
_MAX_LITERAL_ENTITIES = 32
_MAX_ENTITIES = 100
# It refuses the whole message if a link is invalid to it, such as http://jenkins:8080, which has no dot.
_LINKABLE = re.compile(
    r"https?://[\w-]+(?:\.[\w-]+)+(?::(?P<port>[1-9][0-9]{0,4}))?(?:[/?#].*)?", re.IGNORECASE
)
_ROOM_FOR_LINKS = 1_000
_EMPHASIS = {Style.BOLD: "bold", Style.ITALIC: "italic", Style.STRIKE: "strikethrough"}
_MONOSPACE = {Style.CODE: "code", Style.BLOCK: "pre"}
_REF_LINE = re.compile(rf"\bref ({REF_PATTERN})\Z")


class _Text:
    def __init__(self) -> None:
        self.text = ""
        self.entities: list[Json] = []

    def add(self, text: str, type: str, **fields: str | int) -> None:
        self._mark(text, type, fields)
        self.text += text

    def add_literal(self, text: str, *, most_entities: int = _MAX_LITERAL_ENTITIES) -> None:
        """Add text that pings nobody. Each @name is shown as code, unless it is part of an address."""
        spans = list(_spans_that_ping(text))
        if len(spans) > most_entities:
            spans[most_entities - 1 :] = [(spans[most_entities - 1][0], spans[-1][1], None)]
        position = 0
        for start, end, url in spans:
            self.text += text[position:start]
            if url:
                self.add(url, "text_link", url=url)
            else:
                self.add(text[start:end], "code")
            position = end
        self.text += text[position:]

    def add_styled(self, text: str, spans: Sequence[Span]) -> None:
        """Add text with its styles. An @name is found even if a style begins in the middle of it."""
        base, done = utf16_length(self.text), 0
        names = [found.span() for found in _AT_NAME.finditer(text)]
        # A correlation id in italics would make a reply to this text an answer to that question.
        barred = Style.ITALIC if re.search(REF_PATTERN, text) else None
        emphasis = {each: name for each, name in _EMPHASIS.items() if each is not barred}
        for start, end, style in spans:
            if style in _MONOSPACE:
                self.add_literal(text[done:start])
                self.add(text[start:end], _MONOSPACE[style])
                done = end
            # Telegram would split the style around the name, and so might exceed its number of entities.
            elif not any(first < end and start < last for first, last in names):
                where = {"offset": base + utf16_length(text[:start]), "length": utf16_length(text[start:end])}
                self.entities += [{"type": name, **where} for each, name in emphasis.items() if each in style]
        self.add_literal(text[done:])

    def add_status(self, status: str, *, most_entities: int = _MAX_LITERAL_ENTITIES) -> None:
        """Add the status as a block quote. A caller's text cannot have that style."""
        self._mark(status, "blockquote", {})
        self.add_literal(status, most_entities=most_entities)

    def add_field(self, label: str, value: str) -> None:
        """Add a line with its label in bold, so that no value can pass for another field."""
        self.new_line()
        self._mark(f"{label}:", "bold", {})
        self.add_literal(f"{label}: ", most_entities=1)
        self.add_literal(value, most_entities=1)

    def new_line(self) -> None:
        self.text += "\n" if self.text else ""

    def _mark(self, text: str, type: str, fields: Mapping[str, str | int]) -> None:
        """Add an entity for text that is about to be appended."""
        self.entities.append(
            {"type": type, "offset": utf16_length(self.text), "length": utf16_length(text), **fields}
        )

    def add_link(self, label: str, url: str) -> None:
        if _is_linkable(url):
            self.add(label, "text_link", url=url)
        else:
            self.add_literal(f"{label}: ", most_entities=1)
            # A tap on code copies it.
            self.add(url, "code")


def parts(card: Card) -> list[Card]:
    apart: list[Card] = []
    if _links_length(card) > _ROOM_FOR_LINKS:
        apart, card = [Card("", links=(link,)) for link in card.links], card._replace(links=())
    reserved = _reserved_units(card) + _links_length(card)
    *first, last = split(card, room=_MAX_UNITS, room_in_last=_MAX_UNITS - reserved, size=utf16_length)
    return [*first, *apart, last]


def fits(card: Card) -> bool:
    body = layout(card._replace(mentions=(), ref=None, buttons=()), {})
    # The footer has the status's entities and six more. Telegram splits a bold label around an @name.
    others = len(card.mentions) + len(card.fields) + (_MAX_LITERAL_ENTITIES + 6 if card.ref else 0)
    has_room = utf16_length(body["text"]) <= _MAX_UNITS - _reserved_units(card)
    return has_room and len(body["entities"] or ()) + others <= _MAX_ENTITIES


def _reserved_units(card: Card) -> int:
    """Return the room for the mentions and the footer. Any character may take two UTF-16 units."""
    footer = MAX_FOOTER_CHARS + 300 + utf16_length("\n".join(card.provenance)) if card.ref else 0
    return 2 * len(card.mentions) * (_MAX_NAME_CHARS + 1) + footer


def layout(card: Card, names: Mapping[str, str]) -> Json:
    """Return the fields that sendMessage and editMessageText share. `names` labels the mentions."""
    text = _Text()
    for id in card.mentions:
        text.add(names[id][:_MAX_NAME_CHARS], "text_link", url=f"tg://user?id={id}")
        text.add_literal(" ")
    text.add_styled(card.text, card.spans)
    for label, value in card.fields:
        text.add_field(label, value)
    if card.code:
        text.new_line()
        text.add(card.code.removesuffix("\n") or " ", "pre")
    if card.note:
        text.new_line()
        text.add_literal(card.note, most_entities=1)
    for label, url in card.links:
        text.add_literal("\n")
        text.add_link(label, url)
    if card.ref:
        text.add_literal("\n\n")
        if card.provenance:
            text.add_status("\n".join(card.provenance), most_entities=1)
            text.add_literal("\n")
        if card.status:
            text.add_status(card.status)
            text.add_literal("\n")
        if card.deadline:
            text.add(f"{card.how_to_answer()} by ", "italic")
            # Current apps replace this text with the date and time in the reader's zone.
            text.add(
                deadline_text(card.deadline), "date_time", unix_time=int(card.deadline), date_time_format="DT"
            )
            text.add_literal(" · ")
        # A reply includes the message that it quotes, so this finds the ask even if the post's id was lost.
        text.add(f"ref {card.ref}", "italic")
    return {
        "text": text.text,
        "entities": text.entities or None,
        "link_preview_options": {"is_disabled": True},
        # No force_reply: a message that has it can never be edited. An edit without markup drops the buttons.
        "reply_markup": {"inline_keyboard": _keyboard(card)} if card.buttons else None,
    }


def ref_in(text: str) -> str | None:
    found = _REF_LINE.search(text[-40:])
    return found[1] if found else None


def _spans_that_ping(text: str) -> Iterator[tuple[int, int, str | None]]:
    """Yield the start and end of each @name, or of the address that holds it together with that address."""
    addresses = [found for found in ADDRESS.finditer(text) if _is_linkable(found[0])]
    position = 0
    while name := _AT_NAME.search(text, position):
        holders = (each for each in addresses if position <= each.start() < name.start() < each.end())
        address = next(holders, None)
        start, position = (address or name).span()
        yield start, position, address[0] if address else None


def _is_linkable(url: str) -> bool:
    found = _LINKABLE.fullmatch(url)
    return found is not None and int(found["port"] or 0) < 2**16


def _links_length(card: Card) -> int:
    return utf16_length(layout(Card("", links=card.links), {})["text"])


def _keyboard(card: Card) -> list[list[Json]]:
    buttons = [{"text": button.label, "callback_data": button.data} for button in card.buttons]
    per_row = 3 if all(len(button.label) <= _SHORT_LABEL_CHARS for button in card.buttons) else 1
    return [buttons[start : start + per_row] for start in range(0, len(buttons), per_row)]
