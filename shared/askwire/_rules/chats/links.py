"""Reading the links and mentions that people copy from a chat app, as targets."""

import re
from urllib.parse import parse_qsl, urlsplit

_LINK = re.compile(
    r"https?://.*|(?:[\w-]+\.)*(?:slack\.com|t\.me|telegram\.me|wa\.me|whatsapp\.com|discord\.(?:com|gg))/.*",
    re.IGNORECASE | re.DOTALL,
)
# Slack and Discord wrap a mention or a link as <code> or <code|label>.
_WRAPPED = re.compile(r"<([^<>|\s]+)(?:\|[^<>]*)?>")
_SLACK_MENTION = re.compile(r"(?:#(?=[CGD])|@(?=[UWB])|!subteam\^(?=S))([A-Z0-9]+)", re.IGNORECASE)
_DISCORD_MENTION = re.compile(r"(?:#|@!?)([0-9]+)")
_SLACK_TS = r"[0-9]{10}\.[0-9]{6}"
_TELEGRAM_PAGES = ("joinchat", "addlist", "addstickers", "share", "proxy", "c", "s")


class BadLink(ValueError):
    """A link that names no single chat. The message gives the cause and the fix."""


def read(text: str) -> str | None:
    """Return the target that a link or a mention names, or None if the text is neither."""
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1]
        if found := _SLACK_MENTION.fullmatch(text):
            return f"slack:{found[1].upper()}"
        if found := _DISCORD_MENTION.fullmatch(text):
            return f"discord:{found[1]}"
        if text.startswith("mailto:"):
            return f"slack:{text.removeprefix('mailto:')}"
    if not _LINK.fullmatch(text):
        return None
    if re.search(r"\s", text):
        raise BadLink("The link has a space or a line break in it. Give one whole link, and nothing else.")
    try:
        url = urlsplit(text if text.lower().startswith(("http://", "https://")) else f"https://{text}")
    except ValueError:
        raise BadLink("The link is damaged. Copy it again.") from None
    host, path = (url.hostname or "").removeprefix("www."), url.path.strip("/")
    query = dict(parse_qsl(url.query.replace("&amp;", "&")))
    if host == "slack.com" or host.endswith(".slack.com"):
        return _slack(path, query)
    if host in ("t.me", "telegram.me"):
        return _telegram(path, query)
    if host in ("wa.me", "api.whatsapp.com", "web.whatsapp.com", "chat.whatsapp.com"):
        return _whatsapp(path if host == "wa.me" else query.get("phone", ""))
    if re.fullmatch(r"(?:(?:ptb|canary)\.)?discord(?:app)?\.com|discord\.gg", host):
        return _discord(path)
    raise BadLink("The link is not to a chat on slack.com, t.me, wa.me or discord.com. Give the chat's id.")


def _slack(path: str, query: dict[str, str]) -> str:
    if found := re.fullmatch(r"(?:archives|messages)/([CGD][A-Z0-9]+)(?:/p([0-9]{10})([0-9]{6}))?", path):
        # A link to a message means its thread. A reply's link names the thread's first message too.
        thread = query.get("thread_ts") or (found[2] and f"{found[2]}.{found[3]}")
        if not thread or re.fullmatch(_SLACK_TS, thread):
            return _joined("slack", found[1], thread)
    if found := re.fullmatch(rf"client/[TE][A-Z0-9]+/([CGD][A-Z0-9]+)(?:/thread/\1-({_SLACK_TS}))?", path):
        return _joined("slack", found[1], found[2])
    if found := re.fullmatch(r"team/([UW][A-Z0-9]+)", path):
        return f"slack:{found[1]}"
    raise BadLink(
        "The Slack link is cut short, or is not to a channel, a message or a person. "
        "Right-click one in Slack and choose Copy link."
    )


def _telegram(path: str, query: dict[str, str]) -> str:
    found = re.fullmatch(r"(?:c/([0-9]{1,13})|(?:s/)?([A-Za-z]\w{1,63}))(?:/([0-9]+))?(/[0-9]+)?", path)
    if not found or found[2] in _TELEGRAM_PAGES:
        raise BadLink(
            "The Telegram link is an invitation or is cut short, so it does not show which chat it is. "
            "Give the chat's id, as in 'telegram:-1002000'."
        )
    # The Bot API's id of a supergroup is -100 and then the link's number.
    chat = f"-100{found[1]}" if found[1] else f"@{found[2]}"
    topic = query.get("thread") or query.get("topic") or (found[4] and found[3])
    if found[3] and not topic:
        raise BadLink(
            f"The Telegram link does not show whether {found[3]} is a message or a topic. "
            f"Write 'telegram:{chat}' for the chat, or 'telegram:{chat}:{found[3]}' for the topic."
        )
    return _joined("telegram", chat, topic)


def _whatsapp(number: str) -> str:
    if found := re.fullmatch(r"(?:[+ ]|%2[Bb])?([0-9]+)", number):
        return f"whatsapp:{found[1]}"
    raise BadLink(
        "The WhatsApp link holds no phone number, and askwire cannot write to a WhatsApp group. "
        "Give a number, as in 'whatsapp:+1 555 010 0002'."
    )


def _discord(path: str) -> str:
    if found := re.fullmatch(
        r"(?:channels/(?:[0-9]+|@me)(?:/[0-9]+/threads)?|users)/([0-9]+)(?:/[0-9]+)?", path
    ):
        return f"discord:{found[1]}"
    raise BadLink(
        "The Discord link is an invitation or names no channel. Right-click a channel and choose Copy Link."
    )


def _joined(*parts: str | None) -> str:
    return ":".join(filter(None, parts))
