"""What connecting has in common on every platform."""

import base64
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, Protocol, TypeVar
from urllib.parse import urlsplit

from pydantic import ValidationError

from askwire._channels.base import WebhookResponse
from askwire._operator.errors import SetupError
from askwire._operator.findings import Finding, fault, ok
from askwire._operator.stack import Stack
from askwire._rules.chats import targets
from askwire._rules.model import Model
from askwire._store.asks import Asks
from askwire._store.secrets import RECHECK_AFTER_S

M = TypeVar("M", bound=Model)

FOR_A_REAL_BOT = (
    "For a real Telegram or Slack bot, run `askwire local`. For a deployed stack, use a terminal "
    "without the sandbox's variables."
)


class _Address(Model):
    """The one field that every platform's credentials have."""

    api_url: str


class Secret(NamedTuple):
    label: str
    # The environment variable that gives it when nobody is there to type it.
    variable: str
    # Its format as a regular expression, and in words.
    shape: str
    looks: str


class TokenRefused(SetupError):
    """The platform does not know the token."""


class Dialog(Protocol):
    def tell(self, text: str) -> None:
        """Show the operator a step."""

    def secret(self, secret: Secret, *, current: str | None = None) -> str:
        """Ask for a secret and check its format. An empty answer keeps the `current` one."""


class Connected(NamedTuple):
    bot: str
    webhook_url: str
    # What is left for the operator to do.
    next_steps: tuple[str, ...] = ()


def current(stack: Stack, platform: str, model: type[M]) -> M | None:
    """Return the stored credentials. Damaged ones count as none, so that connecting can replace them."""
    with suppress(ValidationError):
        return model.model_validate_json(stack.secrets.read(platform) or "")
    return None


def api_url(platform: str, otherwise: str) -> str:
    variable = _api_variable(platform)
    url = os.environ.get(variable, "").strip().rstrip("/") or otherwise
    with suppress(ValueError):
        parts = urlsplit(url)
        if (
            parts.hostname
            and parts.port != 0
            and (parts.scheme == "https" or (parts.scheme == "http" and is_local(url)))
        ):
            return url
    raise SetupError(f"{variable} must be an https:// address, since the bot's token is sent to it.")


def _api_variable(platform: str) -> str:
    return f"ASKWIRE_{platform.upper()}_API_URL"


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def runs_locally(stack: Stack) -> bool:
    """Return whether the stack is on an emulator on this machine, where it has no public address."""
    return is_local(stack.client("lambda").meta.endpoint_url)


def require_stand_in(stack: Stack, platform: str) -> None:
    """Refuse to give a real platform the address of a stack that runs on this machine."""
    stored = current(stack, platform, _Address)
    given = os.environ.get(_api_variable(platform), "").strip()
    if not is_local(given or (stored.api_url if stored else "")):
        raise SetupError(f"This stack runs on this machine, so {platform} cannot reach it. {FOR_A_REAL_BOT}")


def store(stack: Stack, platform: str, credentials: Model) -> None:
    """Store the secrets. When this returns, every function accepts the new secrets."""
    stack.put_secret(platform, credentials.model_dump(mode="json", exclude_none=True))
    time.sleep(RECHECK_AFTER_S)


def keep_open_asks(stack: Stack, platform: str) -> None:
    """Refuse a change of bot while the old one has open asks, since their answers would be lost."""
    now = time.time()
    count = sum(
        any(delivery.chat and delivery.chat.platform == platform for delivery in ask.deliveries)
        for ask in Asks(stack.table).scan()
        if now < ask.ends_at and not ask.ended
    )
    if count:
        raise SetupError(
            f"This token is another bot's, and the present bot has open asks ({count}) that could then "
            "not be answered. Wait for them (`askwire list --open`), or add --force."
        )


def home_target(platform: str, chat: str) -> targets.Target:
    target = targets.parse(chat) or targets.parse(f"{platform}:{chat}")
    if not (target and target.platform == platform and target.chat):
        raise SetupError(f"--home must be a chat on {platform}: its id, or on Slack a name such as '#ops'.")
    return target


def call_webhook(stack: Stack, platform: str, body: bytes, headers: Mapping[str, str]) -> WebhookResponse:
    """Invoke the webhook function with a function URL event. This works without network access to the URL."""
    event = {
        "rawPath": f"/{platform}",
        "requestContext": {"http": {"method": "POST"}},
        "headers": dict(headers),
        "body": base64.b64encode(body).decode(),
        "isBase64Encoded": True,
    }
    response = stack.client("lambda").invoke(FunctionName=f"{stack.name}-webhook", Payload=json.dumps(event))
    result = json.load(response["Payload"])
    if "FunctionError" in response:
        return WebhookResponse(502, str(result.get("errorMessage", "")))
    return WebhookResponse(result["statusCode"], result["body"])


def check_webhook(stack: Stack, platform: str, body: bytes, headers: Mapping[str, str]) -> Finding:
    """Check that the webhook function accepts a harmless request, signed with the stored secret."""
    subject, status = f"{platform} webhook", call_webhook(stack, platform, body, headers).status
    if status == 200:
        return ok(subject, "The function accepts a request signed with the stored secret.")
    return fault(
        subject,
        f"The function answered HTTP {status} to a correctly signed request.",
        f"Check this computer's clock, then read `sam logs --stack-name {stack.name} --name Webhook`.",
    )
