"""Telegram's entities, whose offsets count UTF-16 units, and its keyboards."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

from ..model import URL, Link, Shown, User
from ..runs import Run, Style
from ..server import Json, Response
from ..traffic import Refused

MAX_TEXT_CHARS = 4096
MAX_CAPTION_CHARS = 1024
MAX_ENTITIES = 100
MAX_CALLBACK_BYTES = 64

_STYLES = ("bold", "italic", "underline", "strikethrough", "spoiler", "blockquote", "expandable_blockquote")
# Telegram looks for no mention, command or URL inside these.
_OPAQUE = ("code", "pre", "text_link", "text_mention", "custom_emoji", "date_time")
# It finds these by itself, and ignores the sender's.
_FOUND = ("mention", "bot_command", "url", "email", "hashtag", "cashtag", "phone_number")
_DRAWN_AS: dict[str, Style] = {
    "bold": "bold",
    "italic": "italic",
    "underline": "underline",
    "strikethrough": "strike",
    "code": "code",
    "pre": "pre",
    "blockquote": "quote",
    "expandable_blockquote": "quote",
}
_FINDER = re.compile(
    rf"(?P<url>{URL.pattern})|(?<!\w)(?P<mention>@\w{{2,32}})\b|(?<![\w/<>])(?P<bot_command>/\w+(?:@\w+)?)(?![\w/])"
)


def refuse(status: int, reason: str, **parameters: Any) -> Refused:
    kind = {400: "Bad Request: ", 403: "Forbidden: ", 409: "Conflict: "}.get(status, "")
    body = {"ok": False, "error_code": status, "description": kind + reason}
    return Refused(Response(status, body | ({"parameters": parameters} if parameters else {})))


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def split(text: str) -> list[str]:
    """Cut a long text like Telegram Desktop: at the last break in the second half of a message."""
    parts = []
    while units(text) > MAX_TEXT_CHARS:
        fits = text.encode("utf-16-le")[: 2 * MAX_TEXT_CHARS].decode("utf-16-le", "ignore")
        breaks = (fits.rfind(separator) for separator in ("\n\n", "\n", " "))
        cut = next((at for at in breaks if at > 0 and units(fits[:at]) > MAX_TEXT_CHARS // 2), len(fits))
        parts.append(text[:cut])
        text = text[cut:].lstrip()
    return [*parts, text] if text or not parts else parts


def compose(text: str, given: list[Json]) -> Json:
    """Return the text, trimmed, and its entities, including those that Telegram detects itself."""
    for entity in given:
        _check(entity, text)
    shift, text = units(text) - units(text.lstrip()), text.strip()
    entities = []
    for entity in [entity for entity in given if entity["type"] not in _FOUND][:MAX_ENTITIES]:
        start = max(entity["offset"] - shift, 0)
        end = min(entity["offset"] - shift + entity["length"], units(text))
        if start < end:
            entities.append(entity | {"offset": start, "length": end - start})
    opaque = [(e["offset"], e["offset"] + e["length"]) for e in entities if e["type"] in _OPAQUE]
    for match in _FINDER.finditer(text):
        start, length = units(text[: match.start()]), units(match[0])
        if not any(first < start + length and start < last for first, last in opaque):
            entities.append({"offset": start, "length": length, "type": match.lastgroup})
    entities.sort(key=lambda entity: (entity["offset"], -entity["length"]))
    return {"text": text, "entities": entities} if entities else {"text": text}


def caption(text: str, given: list[Json]) -> Json:
    """Like `compose`, for the words that go with a file."""
    content = compose(text, given)
    if len(content["text"]) > MAX_CAPTION_CHARS:
        raise refuse(400, "message caption is too long")
    names = {"text": "caption", "entities": "caption_entities"}
    return {names[name]: value for name, value in content.items() if value}


def _check(entity: Json, text: str) -> None:
    if entity.get("type") not in (*_STYLES, *_OPAQUE, *_FOUND):
        raise refuse(400, "can't parse entities: Unsupported type specified")
    needed = {"text_link": "url", "text_mention": "user", "date_time": "unix_time"}.get(entity["type"])
    if needed and needed not in entity:
        raise refuse(400, f"can't parse entities: Can't find field \"{needed}\"")
    if entity["type"] == "text_link" and (fault := _url_fault(entity["url"])):
        raise refuse(400, f"entity URL '{entity['url']}' is invalid: {fault}")
    if not re.fullmatch(r"r|w?[dD]?[tT]?", entity.get("date_time_format", "")):
        raise refuse(400, "can't parse entities: Invalid date format specified")
    start, end = entity["offset"], entity["offset"] + entity["length"]
    if not 0 <= start <= end <= units(text):
        raise refuse(400, f"entity beginning at UTF-16 offset {start} ends after the end of the text")
    try:
        _covered(entity, text)
    except UnicodeDecodeError:
        raise refuse(400, "entity begins or ends in a middle of a UTF-16 symbol") from None


def _url_fault(url: str) -> str | None:
    if url.startswith("tg://"):
        return None
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return "Wrong port number specified in the URL"
    if parts.scheme not in ("http", "https"):
        return "Unsupported URL protocol"
    if port == 0:
        return "Wrong port number specified in the URL"
    if re.search(r'["<>\\^`{|}\s]', parts.netloc):
        return "Disallowed character in URL host"
    return None if "." in host or ":" in host else "Wrong HTTP URL"


def _covered(entity: Json, text: str) -> str:
    return text.encode("utf-16-le")[2 * entity["offset"] :][: 2 * entity["length"]].decode("utf-16-le")


def check_markup(markup: Any) -> None:
    if not isinstance(markup, dict):
        raise refuse(400, "can't parse reply keyboard markup JSON object")
    if len(markup.get("input_field_placeholder", "")) > 64:
        raise refuse(400, "REPLY_MARKUP_INVALID")
    for button in _buttons(markup):
        if not button.get("text"):
            raise refuse(400, "can't parse inline keyboard button: Can't find field \"text\"")
        if "url" in button:
            if not re.match(r"(https?|tg)://\S+$", button["url"]):
                raise refuse(400, "BUTTON_URL_INVALID")
        elif "callback_data" not in button:
            raise refuse(400, "text buttons are unallowed in the inline keyboard")
        elif not 0 < len(button["callback_data"].encode()) <= MAX_CALLBACK_BYTES:
            raise refuse(400, "BUTTON_DATA_INVALID")


def _buttons(markup: Json) -> list[Json]:
    return [button for row in markup.get("inline_keyboard", []) for button in row]


def _runs(text: str, entities: list[Json]) -> list[Run]:
    """Cut the text wherever an entity begins or ends."""
    edges = {edge for each in entities for edge in (each["offset"], each["offset"] + each["length"])}
    runs = []
    for start, end in pairwise(sorted({0, *edges, units(text)})):
        over = [each for each in entities if each["offset"] <= start < each["offset"] + each["length"]]
        urls = (
            each.get("url") or _covered(each, text) for each in over if each["type"] in ("text_link", "url")
        )
        styles = frozenset(_DRAWN_AS[each["type"]] for each in over if each["type"] in _DRAWN_AS)
        runs.append(Run(_covered({"offset": start, "length": end - start}, text), styles, next(urls, None)))
    return runs


def draw(raw: Json, members: Iterable[User]) -> Shown:
    """Return how a message looks. A mention pings only a member of the chat."""
    shown = Shown(raw.get("text") or raw.get("caption", ""))
    names = {
        key: user.name for user in members for key in (f"@{user.name.lower()}", f"tg://user?id={user.id}")
    }
    entities = raw.get("entities") or raw.get("caption_entities", [])
    shown.runs = _runs(shown.text, entities)
    for entity in entities:
        covered = _covered(entity, shown.text)
        match entity["type"]:
            case "pre":
                shown.code.append(covered)
                continue
            case "mention":
                target = covered.lower()
            case "text_mention":
                target = f"tg://user?id={entity['user']['id']}"
            case "text_link" | "url":
                target = entity.get("url", covered)
            case _:
                continue
        if target in names:
            shown.mentions.append(names[target])
        elif not target.startswith(("@", "tg://user")):
            shown.links.append(Link(covered, target))
    for button in _buttons(raw.get("reply_markup", {})):
        if "url" in button:
            shown.links.append(Link(button["text"], button["url"]))
        else:
            shown.buttons.setdefault(button["text"], button)
    return shown
