"""Checking that a chat or an account in the config has a form that its platform can have."""

import re
from typing import NamedTuple

from askwire._rules.chats import targets
from askwire._rules.chats.targets import Target

ONE_AT_A_TIME = 'holds several entries in one text. Write a list, as in ["a", "b"].'
_EMAIL = r"[^\s@#<>\"]+@[^\s@<>\"']+\.\w[\w-]*"
_WHATSAPP = r"[1-9][0-9]{6,14}|[A-Z]{2}\.(?:ENT\.)?[A-Za-z0-9]+"
_AGENT = r"[\w.-]+"


class _Format(NamedTuple):
    chat: str
    # None if the platform has no threads.
    thread: str | None
    account: str
    # What a chat with a `*` in it can look like.
    wildcard: str
    chat_fix: str
    account_fix: str


_FORMATS = {
    "slack": _Format(
        chat=rf"#[^\s#@?\[\]{{}}|\"'<>/]+|[CGDUW][A-Z0-9]+|{_EMAIL}",
        thread=r"[0-9]{1,12}\.[0-9]{1,6}",
        account=rf"[UWB][A-Z0-9]+|{_EMAIL}",
        wildcard=r"[^\s@?\[\]{}|\"<>/][^\s?\[\]{}|\"<>/]*",
        chat_fix="Write a #channel, an id or an e-mail address, and a thread as in ':1766458026.240809'.",
        account_fix="Write a member id (U…) or an e-mail address.",
    ),
    "telegram": _Format(
        chat=r"-?[0-9]{1,19}|@\w{2,64}",
        thread=r"[0-9]{1,10}",
        account=r"[0-9]{1,19}",
        wildcard=r"-?[0-9*]+|[@*][\w*]*",
        chat_fix="Write a chat id or a public group's @name, and a topic by its number.",
        account_fix="Write the person's numeric id, which is positive.",
    ),
    "discord": _Format(
        chat=r"[0-9]{1,20}",
        thread=r"[0-9]{1,20}",
        account=r"[0-9]{1,20}",
        wildcard=r"[0-9*]+",
        chat_fix="Write its id: turn on Developer Mode, right-click it and choose Copy ID.",
        account_fix="Write their id: turn on Developer Mode, right-click them and choose Copy User ID.",
    ),
    "whatsapp": _Format(
        chat=_WHATSAPP,
        thread=None,
        account=_WHATSAPP,
        wildcard=r"[1-9*][0-9*]*|[A-Z*]{1,3}(?:\.[\w.*]*)?",
        chat_fix="Write a phone number with its country code.",
        account_fix="Write a phone number with its country code.",
    ),
    "agent": _Format(
        chat=_AGENT,
        thread=None,
        account=_AGENT,
        wildcard=r"[\w.*-]+",
        chat_fix="Write the agent's name.",
        account_fix="Write the agent's name.",
    ),
}


def chat_mistake(target: Target, *, wildcards: bool = False) -> str | None:
    """Return why no chat can ever have this name, with the fix, or None if one can."""
    if target.chat is None:
        return None
    if targets.is_list(str(target)):
        return ONE_AT_A_TIME if wildcards else "names several chats. Name one."
    form, chat, thread = _FORMATS[target.platform], target.chat, target.thread
    if "*" in str(target) and not wildcards:
        return "has a *, which works only in a policy and under [chats]. Name one chat."
    # A Discord channel cannot be found by its name, but a pattern can match it.
    by_name = wildcards and target.platform == "discord" and chat.startswith(("#", "*"))
    chat_fits = by_name or re.fullmatch(form.wildcard if "*" in chat else form.chat, chat)
    thread_fits = not thread or (form.thread and re.fullmatch(rf"{form.thread}|[0-9.]*\*[0-9.*]*", thread))
    if chat_fits and thread_fits:
        return None
    if target.platform == "slack" and re.fullmatch(r"[\w-]+", chat) and not chat_fits:
        return f"names no Slack chat. Did you mean 'slack:#{chat.lower()}'?"
    return f"names no chat on {target.platform}. {form.chat_fix}"


def account_mistake(account: str) -> str | None:
    """Return why nobody can ever have this account, with the fix, or None if someone can."""
    platform, _, name = account.partition(":")
    if targets.is_list(account):
        return ONE_AT_A_TIME
    form = _FORMATS[platform]
    return None if re.fullmatch(form.account, name) else f"is no account on {platform}. {form.account_fix}"
