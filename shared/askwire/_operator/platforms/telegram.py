"""Connecting and checking Telegram."""

import secrets
import time
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from askwire._channels.errors import Unauthorized
from askwire._channels.telegram.api import Api, Credentials, TelegramRejected
from askwire._channels.telegram.updates import KINDS
from askwire._operator import connecting
from askwire._operator.connecting import Connected, Dialog, Secret, TokenRefused
from askwire._operator.errors import SetupError
from askwire._operator.findings import Finding, fault, ok, warning
from askwire._operator.stack import Stack
from askwire._rules.chats.chat import Chat

TOKEN = Secret(
    "Bot token",
    "ASKWIRE_TELEGRAM_TOKEN",
    r"[0-9]{1,19}:[\w-]{20,200}",
    "is digits, a colon, and about 35 letters",
)
NEW_BOT = "Send /newbot to https://t.me/BotFather, and copy the token that it gives you.\n"

# For updates that Telegram had already sent off with the old secret.
_OLD_SECRET_LASTS_S = 300
_UNTIL_REPLACED = 2.0**40
_RECENT_S = 3600
# A program whose poll was interrupted polls again within about this time.
_POLL_S = 3
_RECONNECT = "Run `askwire connect telegram`."


class Pairing(NamedTuple):
    code: str
    link: str
    group_link: str


def connect(stack: Stack, dialog: Dialog, *, force: bool) -> Connected:
    webhook_url = stack.webhook_url("telegram")
    old = connecting.current(stack, "telegram", Credentials)
    default_url = old.api_url if old else Credentials.model_fields["api_url"].default
    api_url = connecting.api_url("telegram", default_url)
    if old is None:
        dialog.tell(NEW_BOT)
    token = dialog.secret(TOKEN, current=old.token if old else None)

    api, new = Api(token, api_url), new_credentials(token, api_url)
    if not force:
        refuse_if_taken(new, own_webhook=webhook_url)
        if old and old.bot_id != new.bot_id:
            connecting.keep_open_asks(stack, "telegram")

    # The stack accepts both secrets before Telegram is given the new one, and keeps doing so until
    # Telegram has confirmed it. If this is interrupted, the secret that Telegram sends is still accepted.
    before = old.webhook_secret if old else ""
    both = new.but(webhook_secret=before, previous_secret=new.webhook_secret, previous_until=_UNTIL_REPLACED)
    connecting.store(stack, "telegram", both if old else new)
    api.call("setWebhook", url=webhook_url, secret_token=new.webhook_secret, allowed_updates=KINDS)
    if old:
        rotated = new.but(previous_secret=before, previous_until=time.time() + _OLD_SECRET_LASTS_S)
        stack.put_secret("telegram", rotated.model_dump(mode="json"))
    return Connected(f"@{new.username}", webhook_url)


def new_credentials(token: str, api_url: str) -> Credentials:
    """Check the token with Telegram, and return it with a new webhook secret."""
    try:
        username = Api(token, api_url).call("getMe")["username"]
    except Unauthorized:
        raise TokenRefused(
            "Telegram refused this token. BotFather shows the right one under /mybots."
        ) from None
    return Credentials(token=token, webhook_secret=secrets.token_hex(32), username=username, api_url=api_url)


def refuse_if_taken(bot: Credentials, *, own_webhook: str | None = None) -> None:
    """Raise if the bot's updates go to another webhook, or to a program that polls for them."""
    api = Api(bot.token, bot.api_url)
    info = api.call("getWebhookInfo")
    if (taken := info.get("url")) and taken != own_webhook:
        raise SetupError(
            f"@{bot.username} already sends its updates to a webhook at {_host(taken)}, "
            "which would stop getting them. Use another bot, or add --force."
        )
    if not taken and _is_polled(api, info):
        raise SetupError(
            f"Another program seems to poll @{bot.username} for its updates, and would stop getting them. "
            "Use another bot, or add --force."
        )


def start_pairing(stack: Stack, bot: str) -> Pairing:
    return pairing(bot, stack.homes.new_code("telegram"))


def pairing(bot: str, code: str) -> Pairing:
    address = f"https://t.me/{bot.removeprefix('@')}"
    return Pairing(code, f"{address}?start={code}", f"{address}?startgroup={code}")


def check(stack: Stack, stored: str) -> Iterator[Finding]:
    credentials = Credentials.model_validate_json(stored)
    api = Api(credentials.token, credentials.api_url)
    bot = api.call("getMe")
    yield ok("telegram token", f"@{bot['username']}")
    yield _privacy(hears_everything=bool(bot.get("can_read_all_group_messages")))
    yield _delivery(api.call("getWebhookInfo"), stack.webhook_url("telegram"))
    headers = {"x-telegram-bot-api-secret-token": credentials.webhook_secret}
    yield connecting.check_webhook(stack, "telegram", b'{"update_id":0}', headers)


def obstacle(stored: str, chat: Chat) -> str | None:
    if chat.direct:
        return None
    credentials = Credentials.model_validate_json(stored)
    api = Api(credentials.token, credentials.api_url)
    member = api.call("getChatMember", chat_id=chat.id, user_id=int(credentials.bot_id))
    if member["status"] in ("left", "kicked"):
        return f"The bot is not in the group. Add @{credentials.username} to it."
    if chat.buttons_only and not member.get("can_post_messages"):
        return "The bot may not post in the channel. Make it an admin that can post messages."
    if member.get("can_send_messages") is False:
        return "The bot may not write in the group. Lift its restriction."
    return None


def chats(stored: str) -> Iterator[Chat]:
    """Yield nothing, because Telegram has no list of a bot's chats."""
    return iter(())


def _is_polled(api: Api, info: dict[str, Any]) -> bool:
    """Check whether another program calls getUpdates for a bot that has no webhook."""
    # Telegram remembers the kinds of update that a poller has asked for.
    if not set(info.get("allowed_updates") or ()) <= set(KINDS):
        return True
    # A new poll ends the one before it with a conflict. Without an offset, this one consumes no update.
    try:
        api.call("getUpdates", timeout=_POLL_S, limit=1)
    except TelegramRejected as error:
        if "other getUpdates request" not in error.description:
            raise
        return True
    return False


def _privacy(*, hears_everything: bool) -> Finding:
    subject = "telegram privacy"
    if hears_everything:
        return ok(subject, "Privacy mode is off, so the bot gets every message in its groups.")
    detail = "Privacy mode is on, so in groups the bot gets only presses, replies and commands."
    fix = (
        "For `any_message` or @mentions, make the bot an admin of the group. "
        "Or send /setprivacy to BotFather, and add the bot to the group again."
    )
    return warning(subject, detail, fix)


def _delivery(info: dict[str, Any], webhook_url: str) -> Finding:
    subject, waiting = "telegram delivery", info.get("pending_update_count", 0)
    if not info.get("url"):
        return fault(subject, "The bot has no webhook, so no answer arrives.", _RECONNECT)
    if info["url"] != webhook_url:
        detail = f"The bot's updates go to {_host(info['url'])}, not to this stack."
        return fault(subject, detail, "Run `askwire connect telegram --force`.")
    if missing := [kind for kind in KINDS if kind not in (info.get("allowed_updates") or KINDS)]:
        return fault(subject, f"The webhook does not get {' or '.join(missing)} updates.", _RECONNECT)
    # Telegram keeps its last error after the cause is fixed, so it is a fault only if updates are waiting.
    if time.time() - info.get("last_error_date", 0) < _RECENT_S:
        detail = (
            f"Telegram's last failure, within the hour: {info.get('last_error_message')}. {waiting} waiting."
        )
        fix = f"{_RECONNECT} If it comes back, read the webhook function's log."
        return (fault if waiting else warning)(subject, detail, fix)
    return ok(subject, f"Updates go to this stack. {waiting} waiting.")


def _host(url: str) -> str:
    """Return only the host, because many bots keep a secret in their webhook's path."""
    return urlsplit(url).hostname or "another address"
