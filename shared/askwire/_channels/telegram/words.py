"""Turning what a Telegram message says into plain text.

Styles are dropped, except those that change the meaning: a link keeps its address, struck-out text
reads `~yes~`, and quoted text reads `> yes`.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field

from askwire._channels.content import labelled, link_text, quotation
from askwire._channels.payloads import Id, Payload
from askwire._channels.telegram.fields import PLAIN_ENTITIES

Number = Annotated[int, Field(ge=0, lt=2**53)]

_QUOTES = ("blockquote", "expandable_blockquote", "pullquote")
READABLE_ENTITIES = PLAIN_ENTITIES | {"strikethrough", "text_link", *_QUOTES}
# Nodes of a rich message that are read as their `text`.
_PLAIN_NODES = PLAIN_ENTITIES | {
    *("paragraph", "heading", "footer", "thinking", "marked", "subscript", "superscript"),
    *("email_address", "anchor", "anchor_link", "reference", "reference_link"),
}
_MAX_DEPTH = 32


class User(Payload):
    id: Id
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""


class Entity(Payload):
    type: str = ""
    # In UTF-16 units.
    offset: Number = 0
    length: Number = 0
    url: str = ""
    user: User | None = None

    @property
    def end(self) -> int:
        return self.offset + self.length

    def covered(self, text: str) -> str:
        return _decode(_encode(text)[2 * self.offset : 2 * self.end])


class Contact(Payload):
    first_name: str = ""
    last_name: str = ""
    phone_number: str = ""
    vcard: str = ""

    def __str__(self) -> str:
        name = f"{self.first_name} {self.last_name}".strip()
        return f"{labelled('Contact', name, self.phone_number)}\n{self.vcard}".strip()


class Location(Payload):
    latitude: float
    longitude: float

    def __str__(self) -> str:
        return labelled("Location", str(self.latitude), str(self.longitude))


class Venue(Payload):
    title: str = ""
    address: str = ""

    def __str__(self) -> str:
        return labelled("Place", self.title, self.address)


def with_entities(text: str, entities: Iterable[Entity]) -> str:
    """Return the text with the marks and addresses that its entities add."""
    units = _encode(text)
    inserts: dict[int, str] = defaultdict(str)
    for entity in entities:
        if entity.type == "strikethrough":
            inserts[entity.offset] += "~"
            inserts[entity.end] += "~"
        elif entity.type == "text_link":
            label = entity.covered(text)
            inserts[entity.end] += link_text(label, entity.url).removeprefix(label)
        elif entity.type in _QUOTES:
            start = entity.offset
            for line in entity.covered(text).split("\n"):
                inserts[start] = "> " + inserts[start]
                start += len(_encode(line)) // 2 + 1
    pieces, position = [], 0
    for offset in sorted(inserts):
        pieces += [_decode(units[2 * position : 2 * offset]), inserts[offset]]
        position = offset
    return "".join(pieces) + _decode(units[2 * position :])


class RichText:
    """Reads a `rich_message`, which Telegram's apps send for headings, lists and tables."""

    def __init__(self, message: Any) -> None:
        # True if it holds media, buttons or a type of node that is not known.
        self.unreadable = False
        # The usernames, in lower case and with their @, and the user ids that it mentions.
        self.mentions: set[str] = set()
        self.text = self._blocks(message, 0)

    def _blocks(self, owner: Any, depth: int) -> str:
        match owner:
            case {"blocks": list(blocks)}:
                return "\n".join(self._read(block, depth + 1) for block in blocks).strip("\n")
        return self._skip()

    def _read(self, node: Any, depth: int) -> str:
        def read(child: Any) -> str:
            return self._read(child, depth + 1)

        if depth > _MAX_DEPTH:
            return self._skip()
        match node:
            case None:
                return ""
            case str():
                return node
            case list():
                return "".join(map(read, node))
            case {"type": "mention", "username": str(username)}:
                self.mentions.add("@" + username.removeprefix("@").lower())
                return read(node.get("text"))
            case {"type": "text_mention", "user": {"id": user_id}}:
                self.mentions.add(str(user_id))
                return read(node.get("text"))
            case (
                {"type": "url", "url": str(address)}
                | {"type": "email_address", "email_address": str(address)}
                | {"type": "phone_number", "phone_number": str(address)}
            ):
                return link_text(read(node.get("text")), address)
            case {"type": "strikethrough"}:
                return f"~{read(node.get('text'))}~"
            case {"type": "custom_emoji", "alternative_text": str(text)} | {
                "type": "mathematical_expression",
                "expression": str(text),
            }:
                return text
            case {"type": "divider"}:
                return "---"
            case {"type": "list", "items": list(items)}:
                return "\n".join(self._list_item(item, depth) for item in items)
            case {"type": "table", "cells": list(rows)}:
                return _lines(read(node.get("caption")), *(self._table_row(row, depth) for row in rows))
            case {"type": "details"}:
                return _lines(read(node.get("summary")), self._blocks(node, depth))
            case {"type": str(kind)} if kind in _QUOTES:
                quoted = self._blocks(node, depth) if "blocks" in node else read(node.get("text"))
                return quotation(_lines(quoted, read(node.get("credit"))))
            case {"type": str(kind)} if kind in _PLAIN_NODES:
                return read(node.get("text"))
        return self._skip()

    def _list_item(self, item: Any, depth: int) -> str:
        if not isinstance(item, dict):
            return self._skip()
        box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
        return f"{item.get('label') or '-'} {box}" + self._blocks(item, depth).replace("\n", "\n  ")

    def _table_row(self, row: Any, depth: int) -> str:
        if not isinstance(row, list) or not all(isinstance(cell, dict) for cell in row):
            return self._skip()
        return " | ".join(self._read(cell.get("text"), depth + 1) for cell in row)

    def _skip(self) -> str:
        self.unreadable = True
        return ""


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def _encode(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def _decode(units: bytes) -> str:
    return units.decode("utf-16-le", "replace")
