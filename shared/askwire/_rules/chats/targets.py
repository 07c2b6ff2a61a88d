"""Reading targets: the names of chats, as people type or paste them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from askwire._rules.chats import links
from askwire._rules.model import did_you_mean

CHAT_PLATFORMS = ("slack", "telegram", "discord", "whatsapp")
PLATFORMS = (*CHAT_PLATFORMS, "agent")
ORIGIN = "origin"

_TYPED_PHONE_NUMBER = re.compile(r"\+?[0-9*(][0-9*\s().\-\u2010-\u2015]*")
# Copying a number or a name out of an app often brings direction marks and zero-width spaces along.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")

# Bytes that are not UTF-8 on a command line become halves of surrogate pairs.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


class Target(NamedTuple):
    platform: str
    chat: str | None = None
    thread: str | None = None

    def __str__(self) -> str:
        return ":".join(part for part in self if part)


class BadTarget(ValueError):
    """A target that names no chat. The message gives the cause and the fix."""


def parse(text: str) -> Target | None:
    """Read `<platform>[:<chat>[:<thread>]]`, a link or a mention. Return None for anything else."""
    try:
        platform, *rest = (part.strip() for part in _without_link(text).split(":"))
    except links.BadLink:
        return None
    platform = platform.lower()
    if (
        platform not in PLATFORMS
        or len(rest) > 2
        or not all(rest)
        or _UNSTORABLE.search(text + "".join(rest))
    ):
        return None
    if not rest:
        return Target(platform)
    return Target(platform, _canonical(platform, rest[0]), *rest[1:])


def spelling(text: str) -> str:
    """Return the canonical spelling, in which two ways to write one target are equal."""
    return str(parse(text) or _INVISIBLE.sub("", text).strip().lower())


def gate_named(target: str) -> str | None:
    """Return the name in the target `gate:<name>`, or None for any other target."""
    kind, colon, name = spelling(target).partition(":")
    return name.strip() if colon and kind.strip() == "gate" else None


def is_list(text: str) -> bool:
    """Return whether the text holds several targets or people, where one is expected."""
    return re.search(rf"[,;]|\S\s+(?:{'|'.join(PLATFORMS)}|person|group):", text, re.IGNORECASE) is not None


def expand(
    text: str,
    *,
    aliases: Mapping[str, str],
    home: Mapping[str, str],
    people: Mapping[str, Sequence[str]] | None = None,
) -> Target:
    """Replace an alias, a person or a bare platform with the chat that it means. Raises BadTarget."""
    name = spelling(text)
    if name.startswith("person:"):
        return _first_account(name.removeprefix("person:").strip(), people or {})
    target = parse(aliases.get(name, text))
    if target is None:
        raise BadTarget(why_not(text))
    if target.chat:
        return target
    if target.platform == "agent":
        raise BadTarget("Name the agent, as in 'agent:research'.")
    at_home = parse(home.get(target.platform, ""))
    if at_home is None:
        raise BadTarget(
            f"No home chat is set for {target.platform}. "
            f"Name a chat, or set {target.platform} under [home] in askwire.toml."
        )
    return at_home


def _first_account(name: str, people: Mapping[str, Sequence[str]]) -> Target:
    if name not in people:
        raise BadTarget(f"{name!r} is not under [people] in askwire.toml.{did_you_mean(name, people)}")
    if target := next(filter(None, map(parse, people[name])), None):
        return target
    raise BadTarget(f"{name!r} has no account under [people] in askwire.toml. Add one.")


def _without_link(text: str) -> str:
    """Replace a link or a mention, with or without a platform before it, by the target that it names."""
    text = _INVISIBLE.sub("", text).strip()
    head, _, rest = text.partition(":")
    if (platform := head.strip().lower()) not in PLATFORMS:
        return links.read(text) or text
    linked = links.read(rest.strip())
    if linked and not linked.startswith(f"{platform}:"):
        raise links.BadLink(f"The link is to {linked.partition(':')[0]}, not to {platform}. Give it alone.")
    return linked or text


def _canonical(platform: str, chat: str) -> str:
    if platform == "whatsapp":
        if _TYPED_PHONE_NUMBER.fullmatch(chat):
            # "+44 (0)20…" shows a trunk digit that is not dialled, and "00" stands for "+".
            return re.sub(r"[^0-9*]", "", chat.replace("(0)", "")).removeprefix("00") or chat
        country, dot, rest = chat.partition(".")
        return country.upper() + dot + rest
    if platform == "slack" and re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", chat) and re.search(r"\d", chat):
        return chat.upper()
    if platform == "slack" and chat.isupper() and chat.isalnum():
        return chat
    return chat.lower()


def why_not(text: str) -> str:
    """Return why `parse` cannot read this text, with the fix."""
    text = text.strip()
    try:
        _without_link(text)
    except links.BadLink as error:
        return str(error)
    if text.lower().startswith("group:"):
        return f"{text!r} is a list of people, not a chat. Name a chat, and give the group as responders."
    if gate_named(text) is not None:
        return f"{text!r} is a gate, not a chat. It can only be the target of an approval."
    if text.lower() == ORIGIN:
        return "There is no origin here: the call is not part of a turn, and the client was given none."
    if text.partition(":")[0].strip().lower() in PLATFORMS:
        return f"{text!r} is not of the form <platform>:<chat> or <platform>:<chat>:<thread>."
    return (
        f"{text!r} is not an alias, and does not start with a platform ({', '.join(PLATFORMS)}), "
        "as 'slack:#ops' and 'agent:research' do."
    )
