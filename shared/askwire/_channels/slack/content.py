"""Reading what a Slack message says: its text, blocks, attachments and files."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from askwire._channels.slack.kinds import ATTACHMENT_FIELDS, BLOCKS, ELEMENTS, MESSAGE_FIELDS, Kind
from askwire._channels.slack.markup import CONTROL, as_typed, escape, link_as_typed

_MARKS = {"bold": "*", "italic": "_", "strike": "~", "code": "`"}
# Slack nests blocks five deep at most.
_MAX_DEPTH = 10


class Content(NamedTuple):
    text: str
    mentions_bot: bool
    forwarded: bool
    unreadable: bool


def read_content(message: Mapping[str, Any], bot_ids: Iterable[str]) -> Content:
    """Return the message as plain text, without a mention of the bot at its start."""
    text = message.get("text") or ""
    reader = _Reader(text)
    # Slack shows the blocks where there are any, and `text` is then only a summary of them.
    own = reader.blocks(message.get("blocks"))
    if not own or _has_only_tables(message.get("blocks")):
        own = _lines([text, own])
    parts, forwarded = [own], False
    for attachment in reader.items(message.get("attachments")):
        if not isinstance(attachment, dict) or not _has(attachment, ATTACHMENT_FIELDS, Kind.OTHERS):
            parts.append(reader.attachment(attachment))
        elif _is_forward(attachment, own):
            forwarded = True
    markup = _lines(parts)
    mention = re.compile(rf"<@(?:{'|'.join(map(re.escape, bot_ids))})(?:\|[^<>]*)?>[:,]?\s*")
    leading = mention.match(markup)
    return Content(
        text=as_typed(markup[leading.end() :] if leading else markup),
        mentions_bot=bool(mention.search(markup)),
        forwarded=forwarded,
        unreadable=reader.unreadable or _has(message, MESSAGE_FIELDS, Kind.UNREADABLE),
    )


def _is_forward(attachment: Mapping[str, Any], own: str) -> bool:
    """Tell a forwarded message from the preview of a link that the sender typed."""
    shows_a_message = attachment.get("is_msg_unfurl") or attachment.get("is_reply_unfurl")
    return bool(attachment.get("is_share") or (shows_a_message and "/archives/" not in own))


def _has_only_tables(blocks: object) -> bool:
    """Whether the blocks are tables, which `text` introduces and does not repeat."""
    return isinstance(blocks, list) and all(_type(block) in ("table", "data_table") for block in blocks)


def _has(fields: Mapping[str, Any], table: Mapping[str, Kind], kind: Kind) -> bool:
    return any(value and table.get(name) is kind for name, value in fields.items())


class _Reader:
    """Turns blocks and attachments into Slack's markup, and notes whether anything was left out."""

    def __init__(self, text: str) -> None:
        self.unreadable = False
        # Blocks give a mention's id only. Its label, if Slack sent one, is in the message's `text`.
        self._controls = {control[1]: control[0] for control in CONTROL.finditer(text)}
        self._depth = 0

    def items(self, value: object) -> list[Any]:
        if value and not isinstance(value, list):
            self.unreadable = True
        return value if isinstance(value, list) else []

    def blocks(self, blocks: object) -> str:
        return _lines(map(self._node, self.items(blocks)))

    def attachment(self, attachment: object) -> str:
        if not isinstance(attachment, dict) or _has(attachment, ATTACHMENT_FIELDS, Kind.UNREADABLE):
            return self._skip()
        names = (name for name, kind in ATTACHMENT_FIELDS.items() if kind is Kind.OWN)
        return _lines(self._attachment_field(name, attachment.get(name)) for name in names) or self._skip()

    def _attachment_field(self, name: str, value: object) -> str:
        match name, value:
            case "blocks", _:
                return self.blocks(value)
            case "fields", _:
                return _lines(map(self._titled_value, self.items(value)))
            case _, str(markup):
                return markup
        return self._skip() if value else ""

    def _titled_value(self, field: object) -> str:
        if not isinstance(field, dict):
            return self._skip()
        return ": ".join(str(field[name]) for name in ("title", "value") if field.get(name))

    def _node(self, node: Any) -> str:
        """Read one block or element."""
        kind = BLOCKS.get(_type(node)) or ELEMENTS.get(_type(node))
        if kind is Kind.NOT_WORDS:
            return ""
        if kind is not Kind.OWN or self._depth >= _MAX_DEPTH:
            return self._skip()
        self._depth += 1
        markup = self._container(node)
        self._depth -= 1
        return self._leaf(node) if markup is None else markup

    def _container(self, node: dict[str, Any]) -> str | None:
        elements = self.items(node.get("elements"))
        match node["type"]:
            case "rich_text" | "context":
                return self.blocks(elements)
            case "section" | "header":
                self.unreadable |= _type(node.get("accessory")) == "image"
                return self.blocks(
                    [part for part in (node.get("text"), *self.items(node.get("fields"))) if part]
                )
            case "table" | "data_table":
                caption = escape(str(node.get("caption") or ""))
                return _lines([caption, *map(self._row, self.items(node.get("rows")))])
            case "rich_text_section":
                return self._run(elements)
            case "rich_text_quote":
                return "\n".join(f"&gt; {line}" for line in self._run(elements).split("\n"))
            case "rich_text_preformatted":
                return f"```{''.join(map(self._node, elements))}```"
            case "rich_text_list":
                indent, first = "    " * min(_count(node.get("indent")), 8), _count(node.get("offset")) + 1
                return _lines(
                    f"{indent}{f'{number}.' if node.get('style') == 'ordered' else '•'} {self._node(item)}"
                    for number, item in enumerate(elements, first)
                )
        return None

    def _leaf(self, node: dict[str, Any]) -> str:
        match node:
            case {"type": "mrkdwn", "text": str(markup)}:
                return markup
            case {"type": "user" | "canvas_user_mention", "user_id": str(id)}:
                return self._control(f"@{id}")
            case {"type": "channel", "channel_id": str(id)}:
                return self._control(f"#{id}")
            case {"type": "usergroup", "usergroup_id": str(id)}:
                return self._control(f"!subteam^{id}")
            case {"type": "broadcast", "range": str(name)} | {"type": "team", "team_id": str(name)}:
                return escape(f"@{name}")
            case {"type": "emoji", "name": str(name)}:
                return escape(_emoji(name, node.get("unicode")))
            case {"type": "date", "timestamp": int(timestamp)}:
                return escape(str(node.get("fallback") or timestamp))
            case {"url": str(url)}:
                return escape(link_as_typed(url, str(node.get("text") or "")))
            case {"text": str(text)}:
                return escape(text)
            case {"type": "color" | "raw_number", "value": str() | int() | float() as value}:
                return escape(str(value))
        return self._skip()

    def _run(self, elements: list[Any]) -> str:
        """Join inline elements, with the marks that a person types for bold, italic, strike and code."""
        return "".join(
            _marked("".join(map(self._node, alike)), marks) for marks, alike in groupby(elements, _marks_of)
        )

    def _row(self, row: object) -> str:
        cells = (self._node(cell) if cell else "" for cell in self.items(row))
        # A bar inside a mention's markup is not one that the person typed.
        return " | ".join(re.sub(r"\|(?![^<>]*>)", r"\\|", cell).replace("\n", " ") for cell in cells)

    def _control(self, target: str) -> str:
        return self._controls.get(target) or f"<{escape(target)}>"

    def _skip(self) -> str:
        self.unreadable = True
        return ""


def _type(node: object) -> str:
    return str(node.get("type")) if isinstance(node, dict) else ""


def _count(value: object) -> int:
    return value if isinstance(value, int) and value > 0 else 0


def _lines(parts: Iterable[str]) -> str:
    """Join the parts that are not empty, each on a new line."""
    *first, last = [part for part in parts if part] or [""]
    return "".join(part if part.endswith("\n") else f"{part}\n" for part in first) + last


def _marks_of(element: object) -> str:
    match element:
        case {"style": dict(style)}:
            return "".join(mark for name, mark in _MARKS.items() if style.get(name))
    return ""


def _marked(text: str, marks: str) -> str:
    words = text.strip()
    return text.replace(words, f"{marks}{words}{marks[::-1]}", 1) if words else text


def _emoji(name: str, code_points: object) -> str:
    """Return the emoji's characters, or `:name:` for one of the workspace's own."""
    with suppress(ValueError, OverflowError):
        if isinstance(code_points, str):
            return "".join(chr(int(point, 16)) for point in code_points.split("-"))
    return f":{name}:"
