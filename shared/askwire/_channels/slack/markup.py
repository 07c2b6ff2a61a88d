"""Converting between plain text and Slack's markup, where `<…>` is a mention or a link."""

import re

CONTROL = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_SCHEME = re.compile(r"^(https?://|mailto:)")
_ELLIPSIS = re.compile(r"\[…\]|…|\[\.\.\.\]|\.\.\.")


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_typed(markup: str) -> str:
    """Return the plain text that the markup stands for."""
    return CONTROL.sub(_shown, markup).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def link_as_typed(url: str, label: str | None) -> str:
    """Return a link as plain text. A label that someone chose is kept, with the address after it."""
    if not label:
        return url.removeprefix("mailto:")
    # Slack links "example.com", e-mail addresses and phone numbers by itself.
    if label in (url, _SCHEME.sub("", url)) or url.startswith("tel:"):
        return label
    return url if _is_shortened(url, label) else f"{label} ({url})"


def _is_shortened(url: str, label: str) -> bool:
    """Whether the label is the address with parts left out, as Slack shows a long one."""
    head, *pieces = _ELLIPSIS.split(_bare(label))
    return bool(head and pieces) and _bare(url).startswith(head) and all(piece in url for piece in pieces)


def _bare(address: str) -> str:
    return _SCHEME.sub("", address).removeprefix("www.")


def _shown(control: re.Match[str]) -> str:
    target, label = control[1], control[2]
    if target[0] in "@#":
        return target[0] + (label or target[1:])
    if target[0] == "!":
        return label if label and "^" in target else f"@{target[1:].removeprefix('subteam^')}"
    return link_as_typed(target, label)
