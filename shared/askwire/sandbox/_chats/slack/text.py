"""How Slack draws what a bot posts, and how it encodes what a person types."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from ..model import URL, Link, Shown
from ..runs import Run, Style, as_lines, styled, text_of
from ..server import Json

BROADCASTS = ("here", "channel", "everyone")
EMOJI = {
    "+1": "👍",
    "-1": "👎",
    "white_check_mark": "✅",
    "x": "❌",
    "smile": "😄",
    "tada": "🎉",
    "rocket": "🚀",
    "eyes": "👀",
}

_RICH_STYLES: tuple[Style, ...] = ("bold", "italic", "underline", "strike", "code")
_EMOJI_NAMES = {emoji: name for name, emoji in EMOJI.items()}
_CONTROL = re.compile(rf"<([^<>\s|][^<>|]*)(?:\|([^<>]*))?>|({URL.pattern})")
_STYLE = re.compile(r"(?<![^\s(])([*_~`])(?=\S)([^\n]*?\S)\1(?![^\s.,;:!?)])")
_BROADCAST = re.compile(rf"(?<!\w)@({'|'.join(BROADCASTS)})\b")
_TYPED = re.compile(
    rf"(?P<url>{URL.pattern})|(?P<email>\b[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+)"
    r"|(?P<domain>(?<![\w.-])(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev)\b)"
    rf"|(?<!\w)(?P<name>[@#][\w-]+)|(?P<emoji>{'|'.join(_EMOJI_NAMES)})"
)


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def typed(text: str, ids: Mapping[str, str]) -> tuple[str, list[Json]]:
    """Encode a person's message as `text` and `blocks`. `ids` maps `@user` and `#channel` to ids."""
    parts: list[tuple[str, Json]] = []
    done = 0
    for match in _TYPED.finditer(text):
        if part := _recognise(match, ids):
            plain = text[done : match.start()]
            parts += [(escape(plain), {"type": "text", "text": plain}), part]
            done = match.end()
    parts.append((escape(text[done:]), {"type": "text", "text": text[done:]}))
    section = {"type": "rich_text_section", "elements": [element for code, element in parts if code]}
    return "".join(code for code, _ in parts), [
        {"type": "rich_text", "block_id": "typed", "elements": [section]}
    ]


def _recognise(match: re.Match[str], ids: Mapping[str, str]) -> tuple[str, Json] | None:
    found = match[0]
    if match["url"]:
        return f"<{escape(found)}>", {"type": "link", "url": found}
    if match["email"] or match["domain"]:
        url = ("mailto:" if match["email"] else "http://") + found
        return f"<{url}|{found}>", {"type": "link", "url": url, "text": found}
    if match["emoji"]:
        name = _EMOJI_NAMES[found]
        return f":{name}:", {"type": "emoji", "name": name, "unicode": f"{ord(found):x}"}
    if _BROADCAST.fullmatch(found):
        return f"<!{found[1:]}>", {"type": "broadcast", "range": found[1:]}
    if found not in ids:
        return None
    if found.startswith("@"):
        return f"<@{ids[found]}>", {"type": "user", "user_id": ids[found]}
    return f"<#{ids[found]}|{found[1:]}>", {"type": "channel", "channel_id": ids[found]}


class Drawing:
    """Draws one message. `names` maps the ids of users and channels to their names."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names
        self._shown = Shown()

    def message(
        self, text: str, blocks: list[Json], *, markup: bool = True, link_names: bool = False
    ) -> Shown:
        # Beside blocks the text is only the notification, but a mention in it still pings.
        self._shown.text = self._mrkdwn(text, styles=markup, link_names=link_names)
        if blocks:
            self._shown.links.clear()
            kinds_before = [None, *(block["type"] for block in blocks)]
            self._shown.runs = as_lines(
                styled(self._block(block), "quote") if before == "divider" else self._block(block)
                for before, block in zip(kinds_before, blocks, strict=False)
            )
            self._shown.text = text_of(self._shown.runs)
        return self._shown

    def _block(self, block: Json) -> list[Run]:
        match block["type"]:
            case "section" | "header":
                if accessory := block.get("accessory"):
                    self._button(accessory, block)
                texts = filter(None, [block.get("text"), *block.get("fields", [])])
                runs = [Run("\n".join(map(self._text, texts)))]
                return styled(runs, "heading") if block["type"] == "header" else runs
            case "context":
                words = " ".join(self._text(element) for element in block["elements"] if "text" in element)
                return styled([Run(words)], "small")
            case "rich_text":
                return [run for part in block["elements"] for run in (Run("\n"), *self._rich_part(part))][1:]
            case "actions":
                for element in block["elements"]:
                    self._button(element, block)
        return []

    def _button(self, element: Json, block: Json) -> None:
        if element["type"] != "button":
            return
        label = self._text(element["text"])
        if "url" in element:
            self._link(label, element["url"])
        else:
            self._shown.buttons.setdefault(label, element | {"block_id": block["block_id"]})

    def _text(self, text: Json) -> str:
        if text["type"] == "mrkdwn":
            return self._mrkdwn(text["text"], styles=True, link_names=not text.get("verbatim"))
        return unescape(_emojize(text["text"]) if text.get("emoji", True) else text["text"])

    def _mrkdwn(self, text: str, *, styles: bool, link_names: bool) -> str:
        if link_names:
            text = _BROADCAST.sub(r"<!\1>", text)
        if styles:
            text = _STYLE.sub(r"\2", _emojize(text))
        return unescape(_CONTROL.sub(self._control, text))

    def _control(self, match: re.Match[str]) -> str:
        code, label = match[1] or match[3], match[2]
        if code.startswith("@"):
            return self._user(code[1:])
        if code.startswith("#"):
            return self._names.get(code[1:], code)
        if code.startswith("!subteam^"):
            return self._group(code.partition("^")[2])
        if code.startswith("!"):
            return self._group(code[1:]) if code[1:] in BROADCASTS else label or match[0]
        self._link(unescape(label or code), unescape(code))
        return label or code

    def _rich_part(self, part: Json) -> list[Run]:
        if part["type"] == "rich_text_list":
            return [
                run for item in part["elements"] for run in (Run("• "), *self._rich_part(item), Run("\n"))
            ]
        runs = [
            Run(
                self._rich(element),
                frozenset(style for style in _RICH_STYLES if element.get("style", {}).get(style)),
                element.get("url"),
            )
            for element in part["elements"]
        ]
        if part["type"] == "rich_text_preformatted":
            self._shown.code.append(text_of(runs))
            return styled(runs, "pre")
        return styled(runs, "quote") if part["type"] == "rich_text_quote" else runs

    def _rich(self, element: Json) -> str:
        match element["type"]:
            case "user":
                return self._user(element["user_id"])
            case "usergroup":
                return self._group(element["usergroup_id"])
            case "broadcast":
                return self._group(element["range"])
            case "channel":
                return self._names.get(element["channel_id"], "#private-channel")
            case "link":
                return self._link(element.get("text") or element["url"], element["url"])
            case "emoji":
                return _emojize(f":{element['name']}:")
            case "date":
                at = datetime.fromtimestamp(element["timestamp"], UTC)
                return str(element.get("fallback") or f"{at:%Y-%m-%d %H:%M} UTC")
        return str(element["text"])

    def _user(self, user_id: str) -> str:
        if user_id in self._names:
            self._shown.mentions.append(self._names[user_id])
        return f"@{self._names.get(user_id, user_id)}"

    def _group(self, name: str) -> str:
        self._shown.mentions.append(f"@{name}")
        return f"@{name}"

    def _link(self, label: str, url: str) -> str:
        self._shown.links.append(Link(label, url))
        return label


def _emojize(text: str) -> str:
    return re.sub(r":([\w+-]+):", lambda match: EMOJI.get(match[1], match[0]), text)
