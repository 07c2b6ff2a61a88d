"""Laying a card out in Block Kit, and reading Slack's markup back as plain text."""

import re
from contextlib import suppress
from typing import Any

from askwire._rules.chats.buttons import REF_PATTERN
from askwire._rules.chats.card import Card, Instruction, deadline_text

Json = dict[str, Any]

_STYLES = {"approve": "primary", "reject": "danger"}
# chat.update refuses a `text` over 4,000 bytes, though its reference says characters. Mentions need room too.
_MAX_FALLBACK_BYTES = 3_000
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def layout(card: Card) -> Json:
    """The `text` and `blocks` of a message.

    Anyone's words go in rich_text, the one block that parses nothing and keeps line breaks.
    `text` is only what a notification shows.
    """
    mentions = [element for id in card.mentions for element in (_mention(id), _text(" "))]
    links = [
        element
        for label, url in card.links
        for element in (_text("\n"), {"type": "link", "url": url, "text": label})
    ]
    blocks = [_rich([*mentions, _text(card.text), *links])]
    if card.ref:
        blocks[0]["block_id"] = f"askwire:{card.ref}"
    if card.buttons:
        blocks.append({"type": "actions", "elements": _buttons(card)})
    if card.status:
        blocks.append(_rich([{**_text(card.status), "style": {"bold": True}}]))
    if card.instruction and card.deadline:
        blocks.append(
            {"type": "context", "elements": [{"type": "mrkdwn", "text": _how(card, card.deadline)}]}
        )
    return {"text": _fallback(card), "blocks": blocks}


def ref_in(message: Json) -> str | None:
    ids = (
        re.fullmatch(rf"askwire:({REF_PATTERN})", str(block.get("block_id")))
        for block in message.get("blocks", ())
    )
    return next((found[1] for found in ids if found), None)


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_typed(text: str, blocks: object = None) -> str:
    """A message as its sender wrote it. `text` has only the names of emoji, and `blocks` the characters."""
    if emoji := _emoji_in(blocks):
        # Longest first, so that a skin tone stays with its emoji.
        codes = "|".join(map(re.escape, sorted(emoji, key=len, reverse=True)))
        text = re.sub(codes, lambda code: emoji[code[0]], text)
    return _MARKUP.sub(_shown, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _emoji_in(blocks: object) -> dict[str, str]:
    found, lists = {}, [blocks]
    while lists:
        elements = lists.pop()
        for element in elements if isinstance(elements, list) else ():
            match element:
                case {"type": "emoji", "name": str(name), "unicode": str(points)}:
                    tone = f":skin-tone-{element['skin_tone']}:" if "skin_tone" in element else ""
                    with suppress(ValueError, OverflowError):
                        found[f":{name}:{tone}"] = "".join(chr(int(point, 16)) for point in points.split("-"))
                case {"elements": inner}:
                    lists.append(inner)
    return found


def _shown(markup: re.Match[str]) -> str:
    target, label = markup[1], markup[2]
    if target[0] in "@#":
        return target[0] + (label or target[1:])
    if target[0] == "!":
        return label if label and "^" in target else f"@{target[1:]}"
    if not label:
        return target.removeprefix("mailto:")
    # Slack links "example.com" by itself. A label that someone chose would otherwise hide the address.
    is_own_label = label in (target, re.sub(r"^(https?://|mailto:)", "", target))
    return label if is_own_label or target.startswith("tel:") else f"{label} ({target})"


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
