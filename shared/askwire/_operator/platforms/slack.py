"""Connecting and checking Slack."""

import hmac
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from askwire._channels import http
from askwire._channels.errors import ChannelError, Unauthorized
from askwire._channels.slack import files
from askwire._channels.slack.api import Api, Credentials
from askwire._channels.slack.directory import Directory
from askwire._operator import connecting
from askwire._operator.connecting import Connected, Dialog, Secret, TokenRefused
from askwire._operator.errors import SetupError
from askwire._operator.findings import Finding, fault, ok, warning
from askwire._operator.stack import Stack
from askwire._rules.chats.chat import Chat

SCOPES = (
    "app_mentions:read",
    "channels:history",
    "channels:read",
    "chat:write",
    "groups:history",
    "groups:read",
    "im:history",
    "im:read",
    "im:write",
    "mpim:history",
    "mpim:read",
    "users:read",
    "users:read.email",
)
EVENTS = ("app_mention", "message.channels", "message.groups", "message.im", "message.mpim")
TOKEN = Secret(
    "Bot User OAuth Token",
    "ASKWIRE_SLACK_TOKEN",
    r"xoxb-[\w-]{10,250}",
    "has about 50 characters and starts with xoxb-",
)
SIGNING_SECRET = Secret(
    "Signing Secret", "ASKWIRE_SLACK_SIGNING_SECRET", r"[0-9a-f]{32}", "is 32 hexadecimal digits"
)

# An app without it works, except that no ask can name a user group.
_USER_GROUP_SCOPE = "usergroups:read"
# An app without it works, except that no reaction shows a person that an agent is working.
_REACTION_SCOPE = "reactions:write"
_APPS = "https://api.slack.com/apps"
_ADD_SCOPES = "Add them under OAuth & Permissions in the app's settings, and reinstall the app."
_TEST_NEW_SECRET = (
    "To test the new signing secret, send the bot a direct message and run `askwire doctor`. It warns if "
    "the webhook was refused. Slack remembers that a URL was Verified, so that label proves nothing."
)


class Identity(NamedTuple):
    answer: dict[str, Any]
    missing_scopes: list[str]
    reads_user_groups: bool
    missing_file_scopes: list[str]
    can_react: bool

    def __str__(self) -> str:
        return f"@{self.answer.get('user')} in {self.answer.get('team')}"


def manifest(stack: Stack) -> dict[str, Any]:
    return app_manifest(stack.name.lower()[:35], stack.webhook_url("slack"))


def app_manifest(name: str, webhook_url: str | None) -> dict[str, Any]:
    """Return the manifest of an app. With no webhook, the app uses Socket Mode."""
    address = {"request_url": webhook_url} if webhook_url else {}
    return {
        "display_information": {"name": name, "description": "Asks questions on behalf of programs."},
        "features": {
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "bot_user": {"display_name": name, "always_online": True},
        },
        "oauth_config": {"scopes": {"bot": [*SCOPES, *files.SCOPES, _USER_GROUP_SCOPE, _REACTION_SCOPE]}},
        "settings": {
            "event_subscriptions": {**address, "bot_events": list(EVENTS)},
            "interactivity": {"is_enabled": True, **address},
            "socket_mode_enabled": not webhook_url,
            "token_rotation_enabled": False,
        },
    }


def creation_link(stack: Stack) -> str:
    return link_to(manifest(stack))


def link_to(manifest: dict[str, Any]) -> str:
    """Return the link that creates an app from this manifest."""
    text = json.dumps(manifest, separators=(",", ":"))
    return f"{_APPS}?new_app=1&manifest_json={quote(text, safe='')}"


def connect(stack: Stack, dialog: Dialog, *, force: bool) -> Connected:
    webhook_url = stack.webhook_url("slack")
    old = connecting.current(stack, "slack", Credentials)
    api_url = connecting.api_url("slack", old.api_url if old else Credentials.model_fields["api_url"].default)
    if old is None:
        dialog.tell("1. Create the app with this link. Its events URL cannot be verified yet.")
        dialog.tell(f"\n{creation_link(stack)}\n")
        dialog.tell("2. Under Install App, install it and copy the Bot User OAuth Token.")
        dialog.tell("3. Under Basic Information, copy the Signing Secret.\n")
    token = dialog.secret(TOKEN, current=old.token if old else None)
    signing_secret = dialog.secret(SIGNING_SECRET, current=old.signing_secret if old else None)

    new, identity = new_credentials(token, signing_secret, api_url, force=force)
    if old and old.bot_id != new.bot_id and not force:
        connecting.keep_open_asks(stack, "slack")
    connecting.store(stack, "slack", new)

    if old and old.bot_id == new.bot_id:
        steps = () if old.signing_secret == signing_secret else (_TEST_NEW_SECRET,)
        return Connected(str(identity), webhook_url, steps)
    # Slack signs its check of the events URL, so that check can pass only from now on.
    page = _events_page(Api(token, api_url), new)
    verify = (
        f"Open {page} and press Retry beside the Request URL, then Save Changes. "
        "If it does not say Verified, the signing secret is wrong."
    )
    invite = f"In each channel that it should ask in: /invite @{identity.answer.get('user')}"
    return Connected(str(identity), webhook_url, (verify, invite))


def new_credentials(
    token: str, signing_secret: str, api_url: str, *, force: bool
) -> tuple[Credentials, Identity]:
    """Check the token and its scopes with Slack, and return what to store and whose it is."""
    try:
        identity = _identity(Api(token, api_url))
    except Unauthorized:
        raise TokenRefused(
            "Slack refused this token. Copy it again from the app's Install App page."
        ) from None
    if "bot_id" not in identity.answer:
        raise SetupError("This is not a bot's token. Copy the Bot User OAuth Token.")
    if identity.missing_scopes and not force:
        raise SetupError(f"The app lacks the scopes {', '.join(identity.missing_scopes)}. {_ADD_SCOPES}")
    new = Credentials(
        token=token,
        signing_secret=signing_secret,
        bot_user_id=identity.answer["user_id"],
        bot_id=identity.answer["bot_id"],
        api_url=api_url,
        team_id=identity.answer.get("team_id"),
        enterprise_id=identity.answer.get("enterprise_id"),
    )
    return new, identity


def check(stack: Stack, stored: str) -> Iterator[Finding]:
    credentials = Credentials.model_validate_json(stored)
    identity = _identity(Api(credentials.token, credentials.api_url))
    yield ok("slack token", str(identity))
    if identity.missing_scopes:
        yield fault("slack scopes", f"The app lacks {', '.join(identity.missing_scopes)}.", _ADD_SCOPES)
    elif identity.missing_file_scopes:
        effect = "so no file can be sent or received, and long code takes several messages"
        lacks = " and ".join(identity.missing_file_scopes)
        yield warning("slack scopes", f"The app lacks {lacks}, {effect}.", _ADD_SCOPES)
    elif identity.reads_user_groups and identity.can_react:
        yield ok("slack scopes", f"All {len(SCOPES) + len(files.SCOPES) + 2} are granted.")
    else:
        for_groups = f"To name a user group in an ask, add {_USER_GROUP_SCOPE} too. "
        for_agents = f"To show that an agent is working, add {_REACTION_SCOPE} too."
        note = (for_groups * (not identity.reads_user_groups) + for_agents * (not identity.can_react)).strip()
        yield ok("slack scopes", f"The {len(SCOPES)} required ones are granted. {note}")
    body, now = b'{"type":"url_verification","challenge":"doctor"}', str(int(time.time()))
    digest = hmac.new(credentials.signing_secret.encode(), f"v0:{now}:".encode() + body, "sha256").hexdigest()
    headers = {"x-slack-request-timestamp": now, "x-slack-signature": f"v0={digest}"}
    yield connecting.check_webhook(stack, "slack", body, headers)


def obstacle(stored: str, chat: Chat) -> str | None:
    if chat.direct:
        return None
    found = _api(stored).read("conversations.info", channel=chat.id)["channel"]
    if found.get("is_archived"):
        return "The channel is archived. Unarchive it, or name another."
    if not found.get("is_member"):
        return f"The bot is not in the channel. Type /invite in #{found.get('name')}, and pick the bot."
    return None


def chats(stored: str) -> Iterator[Chat]:
    return Directory(_api(stored)).joined_channels()


def _api(stored: str) -> Api:
    credentials = Credentials.model_validate_json(stored)
    return Api(credentials.token, credentials.api_url)


def _identity(api: Api) -> Identity:
    response = api.call("auth.test", http.LOOKUP_TIMEOUT_S)
    granted = {scope.strip() for scope in response.headers.get("x-oauth-scopes", "").split(",")}
    return Identity(
        response.body,
        [scope for scope in SCOPES if scope not in granted],
        _USER_GROUP_SCOPE in granted,
        [scope for scope in files.SCOPES if scope not in granted],
        _REACTION_SCOPE in granted,
    )


def _events_page(api: Api, credentials: Credentials) -> str:
    with suppress(ChannelError, KeyError):
        app_id = api.read("users.info", user=credentials.bot_user_id)["user"]["profile"]["api_app_id"]
        return f"{_APPS}/{app_id}/event-subscriptions"
    return f"Event Subscriptions in the app's settings ({_APPS})"
