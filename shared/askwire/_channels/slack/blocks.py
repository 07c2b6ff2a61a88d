"""Laying a card out in Block Kit."""

import json
import re
from collections.abc import Iterator
from itertools import cycle
from typing import Any

from askwire._channels.base import split
from askwire._channels.slack.markup import escape
from askwire._rules.chats.buttons import REF_PATTERN
from askwire._rules.chats.card import Card, Instruction, deadline_text
from askwire._rules.chats.styles import Style, runs

Json = dict[str, Any]

_STYLES = {"approve": "primary", "reject": "danger"}
_TEXT_STYLES = {Style.BOLD: "bold", Style.ITALIC: "italic", Style.STRIKE: "strike", Style.CODE: "code"}
# chat.update refuses a `text` over 4,000 bytes, though its reference says characters. Mentions need room too.
_MAX_FALLBACK_BYTES = 3_000
# Slack documents no limit on the size of all blocks together, but has refused about 11,300 characters.
_MAX_BLOCKS_CHARS = 11_200
# Kept free in the last part for the most mentions, buttons and status that a card can have.
_RESERVED_CHARS = 4_800
# The JSON that one address adds: its own element, and a new one for the text after it.
_CHARS_PER_ADDRESS = 55
_ADDRESS = re.compile(r"\bhttps?://[^\s<>\"`|]+", re.IGNORECASE)


def parts(card: Card) -> list[Card]:
    """Split a card whose blocks might be too large for one message."""
    room = max(_MAX_BLOCKS_CHARS - _RESERVED_CHARS - _size(_links(card) + _provenance(card)), 200)
    if _size(list(_linked(card.text))) <= room:
        return [card]
    return split(card, room=_MAX_BLOCKS_CHARS - 500, room_in_last=room, size=_size_at_most)


def fits(card: Card) -> bool:
    reserved = _RESERVED_CHARS if card.ref or card.mentions or card.buttons else 500
    return _size([_body(card._replace(mentions=())), *_provenance(card)]) <= _MAX_BLOCKS_CHARS - reserved


def layout(card: Card) -> Json:
    """Return the `text` and `blocks` of a message.

    The card's text goes in rich_text, the one block that parses nothing and keeps line breaks.
    `text` is only what a notification shows.
    """
    blocks = [_body(card), *_provenance(card)]
    if card.buttons:
        blocks.append({"type": "actions", "elements": _buttons(card)})
    if card.status:
        blocks += _set_apart(card.status)
    if card.instruction and card.deadline:
        blocks.append(
            {"type": "context", "elements": [{"type": "mrkdwn", "text": _how(card, card.deadline)}]}
        )
    # Block ids are invisible, and Slack returns them. A question always has two blocks or more.
    if card.nonce:
        blocks[-1]["block_id"] = _nonce_id(card.nonce)
    if card.ref:
        blocks[0]["block_id"] = f"askwire:{card.ref}"
    return {"text": _fallback(card), "blocks": blocks}


def has_nonce(message: Json, nonce: str) -> bool:
    return any(block.get("block_id") == _nonce_id(nonce) for block in message.get("blocks", ()))


def ref_in(message: Json) -> str | None:
    ids = (
        re.fullmatch(rf"askwire:({REF_PATTERN})", str(block.get("block_id")))
        for block in message.get("blocks", ())
    )
    return next((found[1] for found in ids if found), None)


def _body(card: Card) -> Json:
    """Return the block with the caller's text, fields, code and links."""
    # Sections and blocks of code take turns, and the first and last are sections.
    parts: list[list[Json]] = [[element for id in card.mentions for element in (_mention(id), _text(" "))]]
    pieces = list(runs(card.text, card.spans))
    for index, (text, style) in enumerate(pieces):
        if style is Style.BLOCK:
            parts += [[_text(text)], []]
            continue
        # A block of code brings its own line breaks.
        if index and pieces[index - 1][1] is Style.BLOCK:
            text = text.removeprefix("\n")
        if index + 1 < len(pieces) and pieces[index + 1][1] is Style.BLOCK:
            text = text.removesuffix("\n")
        parts[-1] += _styled(text, style)
    for label, value in card.fields:
        # Only a label is bold, so no value can pass for another field.
        parts[-1] += [_text("\n")] if parts[-1] else []
        parts[-1] += [{**_text(f"{label}: "), "style": {"bold": True}}, *_linked(value)]
    if card.code:
        parts += [[_text(card.code.removesuffix("\n") or " ")], []]
    if card.note:
        parts[-1].append(_text(card.note if card.code else f"\n{card.note}"))
    parts[-1] += _links(card)
    if len(parts) == 1:
        return _rich(parts[0])
    kinds = cycle(("rich_text_section", "rich_text_preformatted"))
    elements = [{"type": kind, "elements": each} for kind, each in zip(kinds, parts, strict=False) if each]
    return {"type": "rich_text", "elements": elements}


def _styled(text: str, style: Style) -> list[Json]:
    flags = {name: True for each, name in _TEXT_STYLES.items() if each in style}
    return [element | {"style": flags} if flags else element for element in _linked(text)]


def _provenance(card: Card) -> list[Json]:
    return _set_apart("\n".join(card.provenance)) if card.provenance else []


def _set_apart(own_words: str) -> list[Json]:
    """Return askwire's own words below a divider, which no caller's text can draw."""
    return [{"type": "divider"}, _rich([{**_text(own_words), "style": {"bold": True}}])]


def _nonce_id(nonce: str) -> str:
    return f"askwire-post:{nonce}"


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def _size_at_most(text: str) -> int:
    """Return an upper bound of the text's size in blocks. Any colon may belong to an address."""
    return _size(text) - len('""') + text.count(":") * _CHARS_PER_ADDRESS


def _linked(text: str) -> Iterator[Json]:
    """Yield the text as elements, with each address as a link. Slack links nothing in rich_text by itself."""
    done = 0
    for found in _ADDRESS.finditer(text):
        address = _without_punctuation(found[0])
        # An address with invisible characters could lead somewhere other than it seems to.
        if address.isprintable() and address.partition("://")[2]:
            if found.start() > done:
                yield _text(text[done : found.start()])
            yield {"type": "link", "url": address}
            done = found.start() + len(address)
    if text[done:]:
        yield _text(text[done:])


def _without_punctuation(address: str) -> str:
    """Remove the sentence's punctuation from the end of an address, but not a bracket that it opened."""
    bare = address.rstrip(".,;:!?'*)]}")
    for closer in address[len(bare) :]:
        opener = {")": "(", "]": "[", "}": "{"}.get(closer)
        if not opener or bare.count(opener) <= bare.count(closer):
            break
        bare += closer
    return bare


def _links(card: Card) -> list[Json]:
    return [
        element
        for label, url in card.links
        for element in (_text("\n"), {"type": "link", "url": url, "text": label})
    ]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _rich(elements: list[Json]) -> Json:
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


def _mention(id: str) -> Json:
    return (
        {"type": "usergroup", "usergroup_id": id} if id.startswith("S") else {"type": "user", "user_id": id}
    )


def _buttons(card: Card) -> list[Json]:
    return [
        {
            "type": "button",
            "action_id": f"askwire-{index}",
            "text": {"type": "plain_text", "text": button.label, "emoji": False},
            "value": button.data,
            **({"style": _STYLES[button.style]} if button.style in _STYLES else {}),
        }
        for index, button in enumerate(card.buttons)
    ]


def _how(card: Card, deadline: float) -> str:
    how = card.how_to_answer("Reply in the thread" if card.instruction is Instruction.REPLY else None)
    return f"{how} by <!date^{int(deadline)}^{{time_secs}}, {{date_short_pretty}}|{deadline_text(deadline)}>"


def _fallback(card: Card) -> str:
    mentions = "".join(f"<!subteam^{id}> " if id.startswith("S") else f"<@{id}> " for id in card.mentions)
    text = escape(f"{card.text}\n{card.status}" if card.status else card.text)
    if len(encoded := text.encode()) > _MAX_FALLBACK_BYTES:
        text = re.sub(r"&\w*$", "", encoded[:_MAX_FALLBACK_BYTES].decode(errors="ignore")) + "…"
    return mentions + text
