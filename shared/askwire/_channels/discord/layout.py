"""Laying a card out as a Discord message, and the forms that its buttons open."""

import re
from typing import Any
from urllib.parse import quote

from askwire._channels.base import split, utf16_length
from askwire._channels.content import ADDRESS, without_fences
from askwire._channels.styled import marked
from askwire._rules import limits
from askwire._rules.chats.buttons import button_data
from askwire._rules.chats.card import MAX_FOOTER_CHARS, Button, Card, with_provenance_apart
from askwire._rules.chats.styles import Style, runs

Json = dict[str, Any]

# A button's id may end in one of these. It then opens a form, which is submitted under the same id.
REPLY, REASON = ":reply", ":reason"
# A reply that can have files.
FILES_REPLY = ":files" + REPLY

_MAX_UNITS = 2_000
_MAX_INPUT_CHARS = 4_000
_ROOM_FOR_LINKS = 600
_LEAST_ROOM = 100
_MENTION_UNITS = len("<@> ") + 20
_BUTTONS_PER_ROW = 5
_ROW, _BUTTON, _TEXT_INPUT, _LABEL = 1, 2, 4, 18
_FILE_UPLOAD = 19
_PARAGRAPH = 2
_PRIMARY = 1
_STYLES = {"plain": 2, "approve": 3, "reject": 4}
_MARKS = {Style.STRIKE: "~~", Style.BOLD: "**", Style.ITALIC: "*"}
_NO_PREVIEWS, _EPHEMERAL = 4, 64

# A backslash escapes nothing inside a URL, so URLs are put in angle brackets instead.
_MARKUP = re.compile(
    rf"(?P<url>{ADDRESS.pattern})"
    r"|^ *(?:[0-9]+\.(?= )|-)"
    r"|[\\*_~`|<>\[\]#@]|:(?=//|[\w+-]{1,40}:)",
    re.MULTILINE,
)
# Inside a link's label a backslash escapes nothing, and an emoji breaks the link.
_PLAIN_LABEL = re.compile(r"""(?:[^\W_]|[ .,;!?'"()/&+#%=-])+""")
_MAY_BE_ESCAPED = frozenset("\\*_~`|<>[]#@.-")


def literal(text: str) -> str:
    """Escape text, so that Discord shows it as it is."""
    return _MARKUP.sub(lambda m: f"<{m['url']}>" if m["url"] else f"{m[0][:-1]}\\{m[0][-1]}", text)


def parts(card: Card) -> list[Card]:
    apart: list[Card] = []
    if utf16_length(_links(card)) > _ROOM_FOR_LINKS:
        apart, card = [Card("", links=(link,)) for link in card.links], card._replace(links=())
    if card.provenance and _reserved_units(card) > _MAX_UNITS - _LEAST_ROOM:
        moved, card = with_provenance_apart(card)
        apart += moved
    reserved = _reserved_units(card)
    *first, last = split(card, room=_MAX_UNITS, room_in_last=_MAX_UNITS - reserved, size=_most_units)
    return [*first, *apart, last]


def fits(card: Card) -> bool:
    return utf16_length(_body(card)) <= _MAX_UNITS - _reserved_units(card)


def message(card: Card) -> Json:
    """Return the fields that posting and editing share."""
    mentions = "".join(f"<@{id}> " for id in card.mentions)
    return {
        "content": mentions + _body(card) + _links(card) + _footer(card),
        # Needed on edits too, which otherwise ping whoever the text names.
        "allowed_mentions": {"parse": [], "users": list(card.mentions)},
        "components": _rows(card),
        "flags": _NO_PREVIEWS,
    }


def notice(text: str, *, private: bool) -> Json:
    """Return the message for an interaction's response. A text that is too long for it is cut."""
    first, *rest = split(Card(text), room=_MAX_UNITS - 1, room_in_last=_MAX_UNITS, size=_most_units)
    shown = message(Card(first.text + "…" * bool(rest)))
    return shown | {"flags": _NO_PREVIEWS | _EPHEMERAL} if private else shown


def form(custom_id: str) -> Json:
    replying = custom_id.endswith(REPLY)
    title, label = ("Reply", "Your answer") if replying else ("Reject", "Reason (optional)")
    field = {
        "type": _TEXT_INPUT,
        "custom_id": "text",
        "style": _PARAGRAPH,
        "required": replying,
        "max_length": _MAX_INPUT_CHARS,
    }
    inputs: dict[str, Json] = {label: field}
    if custom_id.endswith(FILES_REPLY):
        files = {"type": _FILE_UPLOAD, "custom_id": "files", "max_values": limits.MAX_INBOUND_FILES}
        inputs = {"Files": files | {"min_values": 0, "required": False}, label: field | {"required": False}}
    return {
        "custom_id": custom_id,
        "title": title,
        "components": [{"type": _LABEL, "label": name, "component": each} for name, each in inputs.items()],
    }


def _body(card: Card) -> str:
    """Return the caller's text, fields and code. Only a label is bold, so no value can pass for a field."""
    fields = (f"**{literal(label)}:** {literal(value)}" for label, value in card.fields)
    code = card.code and _fenced(card.code.removesuffix("\n"))
    return "\n".join(filter(None, (_styled(card), *fields, code, literal(card.note or ""))))


def _styled(card: Card) -> str:
    shown = ""
    for text, style in runs(card.text, card.spans):
        if style is Style.BLOCK:
            piece = _fenced(text)
        elif style is Style.CODE:
            # Nothing can be escaped inside code, so a backtick would end it.
            piece = literal(text) if "`" in text else f"`{text}`"
        elif style and not any("*" in url or "~~" in url for url in ADDRESS.findall(text)):
            piece = marked(text, style, _MARKS, literal)
        else:
            # A mark inside an address cannot be escaped, and would end the style in the middle of it.
            piece = literal(text)
        # Marks that touch would be read as one.
        touches = shown[-1:] == piece[0] and piece[0] in "*~`"
        shown += "\u200b" * touches + piece
    return shown


def _fenced(code: str) -> str:
    return f"```\n{without_fences(code)}\n```"


def _reserved_units(card: Card) -> int:
    # The status holds names and answers, in which every character may need two units.
    footer = MAX_FOOTER_CHARS + 300 if card.ref else 0
    return len(card.mentions) * _MENTION_UNITS + utf16_length(_links(card) + _provenance(card)) + footer


def _most_units(text: str) -> int:
    """Return an upper bound for the length of `literal(text)`. Each URL has a colon, and adds `<>`."""
    return utf16_length(text) + sum(char in _MAY_BE_ESCAPED for char in text) + 2 * text.count(":")


def _links(card: Card) -> str:
    return "".join(f"\n{_link(label, _address(url))}" for label, url in card.links)


def _link(label: str, url: str) -> str:
    return f"[{label}](<{url}>)" if _PLAIN_LABEL.fullmatch(label) else f"{literal(label)}: <{url}>"


def _address(url: str) -> str:
    return re.sub(r"[<>\s]", lambda found: quote(found[0]), url)


def _provenance(card: Card) -> str:
    return "".join(f"> {literal(line)}\n" for line in card.provenance)


def _footer(card: Card) -> str:
    if not card.ref:
        return _provenance(card)
    # The status is a block quote. In a caller's text ">" is escaped, so it cannot imitate one.
    status = f"> {literal(card.status)}\n" if card.status else ""
    by_when = f"{_how(card)} by <t:{int(card.deadline)}:f> · " if card.deadline else ""
    return f"\n\n{_provenance(card)}{status}-# {by_when}ref {card.ref}"


def _how(card: Card) -> str:
    """Return the instruction. Typed messages never reach the bot, so free text needs the Reply button."""
    return card.how_to_answer(None if card.buttons else "Press Reply")


def _rows(card: Card) -> list[Json]:
    buttons = [_button(button) for button in card.buttons]
    if card.ref and not card.ending and not buttons:
        data = button_data(card.ref, 0) + (FILES_REPLY if card.accept_files else REPLY)
        buttons = [{"type": _BUTTON, "style": _PRIMARY, "label": "Reply", "custom_id": data}]
    return [
        {"type": _ROW, "components": buttons[start : start + _BUTTONS_PER_ROW]}
        for start in range(0, len(buttons), _BUTTONS_PER_ROW)
    ]


def _button(button: Button) -> Json:
    data = button.data + REASON if button.style == "reject" else button.data
    return {"type": _BUTTON, "style": _STYLES[button.style], "label": button.label, "custom_id": data}
