"""Block Kit's limits."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ..server import Json
from .text import BROADCASTS

MAX_BLOCKS = 50
MAX_TOTAL_CHARS = 11_300  # not documented: blocks of about this size have been refused

_RICH_PARTS = ("rich_text_section", "rich_text_preformatted", "rich_text_quote", "rich_text_list")
_RICH_FIELDS = {
    "text": ("text", r"(?s).+"),
    "user": ("user_id", r"[UW][A-Z0-9]+"),
    "usergroup": ("usergroup_id", r"S[A-Z0-9]+"),
    "channel": ("channel_id", r"[CG][A-Z0-9]+"),
    "broadcast": ("range", "|".join(BROADCASTS)),
    "link": ("url", r"\S+"),
    "emoji": ("name", r"\S+"),
    "date": ("format", r".+"),
}


def faults(blocks: list[Json]) -> Iterator[str]:
    """Yield the faults that Slack would name in an `invalid_blocks` error."""
    if len(blocks) > MAX_BLOCKS:
        yield f"no more than {MAX_BLOCKS} items allowed [json-pointer:/blocks]"
    yield from unique_faults(blocks, "block_id")
    for index, block in enumerate(blocks):
        yield from (f"{fault} [json-pointer:/blocks/{index}]" for fault in _block(block))


def size(blocks: list[Json]) -> int:
    """Return the number of characters in the blocks' JSON."""
    return len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":")))


def _block(block: Json) -> Iterator[str]:
    yield from length_faults(block, "block_id", 255)
    elements = block.get("elements", [])
    match block.get("type"):
        case "section":
            if "text" in block or not block.get("fields"):
                yield from text_faults(block.get("text"), 3000)
            for field in block.get("fields", []):
                yield from text_faults(field, 2000)
            if "accessory" in block:
                yield from _button(block["accessory"])
        case "header":
            yield from text_faults(block.get("text"), 150, plain=True)
        case "context":
            yield from _count(elements, 10)
            for element in elements:
                yield from text_faults(element, 3000)
        case "actions":
            yield from _count(elements, 25)
            yield from unique_faults(elements, "action_id")
            for element in elements:
                yield from _button(element)
        case "rich_text":
            for part in elements:
                yield from _rich(part)
        case "divider":
            pass
        case other:
            yield f"unsupported type: {other}"


def _rich(part: Json) -> Iterator[str]:
    if part.get("type") not in _RICH_PARTS:
        yield f"unsupported type: {part.get('type')}"
    for element in part.get("elements", []):
        if part.get("type") == "rich_text_list":
            yield from _rich(element)
        elif element.get("type") not in _RICH_FIELDS:
            yield f"unsupported type: {element.get('type')}"
        else:
            name, pattern = _RICH_FIELDS[element["type"]]
            if not re.fullmatch(pattern, element.get(name, "")):
                yield f"missing or invalid field: {name}"
            if element["type"] == "date" and not isinstance(element.get("timestamp"), int):
                yield "missing or invalid field: timestamp"


def _button(element: Json) -> Iterator[str]:
    if element.get("type") != "button":
        yield f"unsupported element: {element.get('type')}"
    if element.get("style", "primary") not in ("primary", "danger"):
        yield "style must be a valid enum value"
    yield from text_faults(element.get("text"), 75, plain=True)
    for name, limit in (("action_id", 255), ("value", 2000), ("url", 3000)):
        yield from length_faults(element, name, limit)


def text_faults(text: Any, limit: int, *, plain: bool = False) -> Iterator[str]:
    kinds = ("plain_text",) if plain else ("plain_text", "mrkdwn")
    if not isinstance(text, dict) or text.get("type") not in kinds or "text" not in text:
        yield f"must provide a text object of type {' or '.join(kinds)}"
        return
    if (alien := "emoji" if text["type"] == "mrkdwn" else "verbatim") in text:
        yield f"invalid additional property: {alien}"
    yield from length_faults(text, "text", limit)


def length_faults(owner: Json, name: str, limit: int) -> Iterator[str]:
    if name in owner and not (isinstance(owner[name], str) and 0 < len(owner[name]) <= limit):
        yield f"{name} must be a string of 1 to {limit} characters"


def _count(elements: list[Json], limit: int) -> Iterator[str]:
    if not 0 < len(elements) <= limit:
        yield f"must provide 1 to {limit} elements"


def unique_faults(items: list[Json], name: str) -> Iterator[str]:
    values = [item[name] for item in items if name in item]
    if len(values) != len(set(values)):
        yield f"{name} already exists"
