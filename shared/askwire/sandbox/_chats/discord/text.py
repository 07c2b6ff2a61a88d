"""How Discord draws markdown, and whom a message pings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from ..model import Link, Shown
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
    rf"|(?P<mark>\*\*|__|~~|\|\|)(?P<strong>{_INNER})(?P=mark)"
    rf"|\*(?=\S)(?P<starred>{_INNER})(?<=\S)\*|\b_(?P<scored>{_INNER})_\b"
    r"|^(?P<prefix>(?:#{1,3}|-#|>|>>>) )|^(?P<bullet> *[-*] )",
    re.DOTALL | re.MULTILINE,
)


def draw(raw: Json, names: Mapping[str, str]) -> Shown:
    """Return how a message looks. `names` maps the ids of users and channels to their names."""
    shown = Shown()

    def markdown(text: str) -> str:
        return _MARKDOWN.sub(token, text.strip())

    def token(match: re.Match[str]) -> str:
        if inner := match["strong"] or match["starred"] or match["scored"]:
            return _MARKDOWN.sub(token, inner)
        if url := match["quiet"] or match["href"] or match["angled"] or match["url"]:
            label = match["label"] or url
            shown.links.append(Link(label, url))
            return label
        shown.code += filter(None, [match["block"]])
        if match["id"]:
            return match["sigil"][0] + names.get(match["id"], match["id"]).lstrip("#")
        if match["time"]:
            return f"{datetime.fromtimestamp(int(match['time']), UTC):%Y-%m-%d %H:%M} UTC"
        return "• " if match["bullet"] else match["escaped"] or match["block"] or match["code"] or ""

    lines = [markdown(raw["content"])]
    for embed in raw["embeds"]:
        lines += [embed.get("author", {}).get("name"), markdown(embed.get("title", ""))]
        lines.append(markdown(embed.get("description", "")))
        lines += [markdown(field[part]) for field in embed.get("fields", []) for part in ("name", "value")]
        lines.append(embed.get("footer", {}).get("text"))
    shown.text = "\n".join(filter(None, lines))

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
