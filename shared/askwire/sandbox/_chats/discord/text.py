"""How Discord draws markdown, and whom a message pings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from ..model import Link, Shown
from ..runs import Run, Style, as_lines, line_start, styled, text_of, with_line_styles
from ..server import Json

_INNER = r"(?:\\.|[^\\])+?"
_MARKDOWN = re.compile(
    r"\\(?P<escaped>[^0-9A-Za-z\s])"
    r"|```(?:[\w+-]+\n|\n)?(?P<block>.+?)\n?```|`(?P<code>[^`]+)`"
    # A label cannot hold an emoji, and shows its backslashes.
    r"|\[(?P<label>[^\[\]\u2600-\u27bf\U0001f000-\U0001faff]+)\]"
    r"\((?:<(?P<quiet>https?://[^\s>]+)>|(?P<href>https?://[^\s)]+))\)"
    # A backslash inside a URL escapes nothing.
    r"|<(?P<angled>https?://[^\s>]+)>|(?P<url>https?://[^\s<]+[^\s<.,:;\"')\]])"
    r"|<(?P<sigil>@[!&]?|#)(?P<id>\d+)>|<t:(?P<time>\d{1,11})(?::[tTdDfFRsS])?>"
    rf"|(?P<mark>\*\*|__|~~|\|\|)(?P<strong>{_INNER})(?P=mark)(?!(?<=\*)\*)"
    rf"|\*(?=\S)(?P<starred>{_INNER})(?<=\S)\*|\b_(?P<scored>{_INNER})_\b"
    r"|^(?P<prefix>(?:#{1,3}|-#|>|>>>) )|^(?P<bullet> *[-*] )",
    re.DOTALL | re.MULTILINE,
)
_MARKS: dict[str, Style] = {"**": "bold", "__": "underline", "~~": "strike"}
_PREFIXES: dict[str, Style] = {"#": "heading", "-": "small", ">": "quote"}


def draw(raw: Json, names: Mapping[str, str]) -> Shown:
    """Return how a message looks. `names` maps the ids of users and channels to their names."""
    shown = Shown()

    def markdown(text: str) -> list[Run]:
        return with_line_styles(tokens(text.strip()))

    def tokens(text: str) -> list[Run]:
        runs, done = [], 0
        for match in _MARKDOWN.finditer(text):
            runs += [Run(text[done : match.start()]), *token(match)]
            done = match.end()
        return [*runs, Run(text[done:])]

    def token(match: re.Match[str]) -> list[Run]:
        if inner := match["strong"] or match["starred"] or match["scored"]:
            style = _MARKS.get(match["mark"]) if match["mark"] else "italic"
            runs = [run for run in tokens(inner) if run.text]
            return styled(runs, style) if style else runs
        if url := match["quiet"] or match["href"] or match["angled"] or match["url"]:
            label = match["label"] or url
            shown.links.append(Link(label, url))
            return [Run(label, url=url)]
        if match["block"]:
            shown.code.append(match["block"])
            return styled([Run(match["block"])], "pre")
        if match["code"]:
            return styled([Run(match["code"])], "code")
        if match["prefix"]:
            return [line_start(_PREFIXES[match["prefix"][0]])]
        if match["id"]:
            return [Run(match["sigil"][0] + names.get(match["id"], match["id"]).lstrip("#"))]
        if match["time"]:
            return [Run(f"{datetime.fromtimestamp(int(match['time']), UTC):%Y-%m-%d %H:%M} UTC")]
        return [Run("• " if match["bullet"] else match["escaped"])]

    lines = [markdown(raw["content"])]
    for embed in raw["embeds"]:
        lines += [[Run(embed.get("author", {}).get("name") or "")], markdown(embed.get("title", ""))]
        lines.append(markdown(embed.get("description", "")))
        lines += [markdown(field[part]) for field in embed.get("fields", []) for part in ("name", "value")]
        lines.append([Run(embed.get("footer", {}).get("text") or "")])
    shown.runs = as_lines(lines)
    shown.text = text_of(shown.runs)

    for button in (button for row in raw["components"] for button in row["components"]):
        label = button.get("label") or button["emoji"]["name"]
        if "url" in button:
            shown.links.append(Link(label, button["url"]))
        elif not button.get("disabled"):
            shown.buttons.setdefault(label, button)

    shown.mentions = [user["username"] for user in raw["mentions"]]
    shown.mentions += [f"@{role}" for role in raw["mention_roles"]]
    shown.mentions += re.findall(r"@everyone|@here", raw["content"]) if raw["mention_everyone"] else []
    return shown


def pinged(content: str, allowed: Json) -> tuple[list[str], list[str], bool]:
    """Return the users and roles that are pinged, and whether everyone is. No escape prevents a ping."""
    parse = allowed.get("parse") or []

    def permitted(kind: str, pattern: str) -> list[str]:
        listed = [str(id) for id in allowed.get(kind) or []]
        return [id for id in dict.fromkeys(re.findall(pattern, content)) if kind in parse or id in listed]

    everyone = "everyone" in parse and bool(re.search(r"@everyone|@here", content))
    return permitted("users", r"<@!?(\d+)>"), permitted("roles", r"<@&(\d+)>"), everyone
