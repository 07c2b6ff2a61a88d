"""Reading the names of chats and people."""

import re
from collections.abc import Mapping
from typing import NamedTuple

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
    """A target that names no chat. The message says why, and how to mend it."""


def parse(text: str) -> Target | None:
    """Read `<platform>[:<chat>[:<thread>]]` in its one canonical spelling, or None if it isn't that."""
    platform, *rest = (part.strip() for part in _INVISIBLE.sub("", text).split(":"))
    platform = platform.lower()
    if platform not in PLATFORMS or len(rest) > 2 or not all(rest) or _UNSTORABLE.search(text):
        return None
    if not rest:
        return Target(platform)
    return Target(platform, _canonical(platform, rest[0]), *rest[1:])


def spelling(text: str) -> str:
    """The form in which two ways to write one target compare equal, with no look-up."""
    return str(parse(text) or _INVISIBLE.sub("", text).strip().lower())


def expand(text: str, *, aliases: Mapping[str, str], home: Mapping[str, str]) -> Target:
    """Follow an alias and a home chat, to a target that names a chat."""
    name = spelling(text)
    target = parse(aliases.get(name, text))
    if target is None:
        raise BadTarget(_why_not(text.strip()))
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


def _why_not(text: str) -> str:
    if text.lower() == ORIGIN:
        return "There is no origin here: the call is not part of a turn, and the client was given none."
    if text.partition(":")[0].strip().lower() in PLATFORMS:
        return f"{text!r} is not of the form <platform>:<chat> or <platform>:<chat>:<thread>."
    return (
        f"{text!r} is not an alias, and does not start with a platform ({', '.join(PLATFORMS)}), "
        "as 'slack:#ops' and 'agent:research' do."
    )
