"""Connecting and checking WhatsApp."""

import hmac
import re
import secrets
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from askwire._channels.errors import Rejected, Unauthorized
from askwire._channels.whatsapp.api import Api, Credentials
from askwire._operator import connecting
from askwire._operator.connecting import Connected, Dialog, Secret
from askwire._operator.errors import SetupError
from askwire._operator.findings import Finding, fault, ok, warning
from askwire._operator.stack import Stack
from askwire._rules.chats.chat import Chat

TOKEN = Secret("Access token", "ASKWIRE_WHATSAPP_TOKEN", r"EA[A-Za-z0-9]{20,1000}", "begins with EA")
APP_SECRET = Secret("App secret", "ASKWIRE_WHATSAPP_APP_SECRET", r"[0-9a-f]{32}", "is 32 hexadecimal digits")
PHONE_NUMBER_ID = Secret(
    "Phone number ID",
    "ASKWIRE_WHATSAPP_PHONE_NUMBER_ID",
    r"[0-9]{5,25}",
    "is the digits under that name on the API Setup page, and not the phone number",
)

_TEMPLATE = re.compile(r"(?:([a-z0-9_]{1,512})(?::([a-z]{2,3}(?:_[A-Z]{2,3})?))?)?")
_DEFAULTS = Credentials(token="", app_secret="", verify_token="", phone_number_id="")


class Template(NamedTuple):
    # Empty for none.
    name: str
    language: str


def connect(stack: Stack, dialog: Dialog, *, force: bool) -> Connected:
    webhook_url = stack.webhook_url("whatsapp")
    old = connecting.current(stack, "whatsapp", Credentials)
    kept = old or _DEFAULTS
    if old is None:
        dialog.tell(
            "At https://developers.facebook.com/apps, open an app that has WhatsApp. You need a system "
            "user's token, the app secret (App settings > Basic) and the phone number ID (API Setup).\n"
        )
    new = kept.but(
        api_url=connecting.api_url("whatsapp", kept.api_url),
        token=dialog.secret(TOKEN, current=kept.token or None),
        app_secret=dialog.secret(APP_SECRET, current=kept.app_secret or None),
        phone_number_id=dialog.secret(PHONE_NUMBER_ID, current=kept.phone_number_id or None),
        # Meta's dashboard has the old one, and it guards only the handshake.
        verify_token=kept.verify_token or secrets.token_hex(16),
    )
    number = _number(new)
    if old and old.phone_number_id != new.phone_number_id and not force:
        connecting.keep_open_asks(stack, "whatsapp")
    connecting.store(stack, "whatsapp", new)

    steps = (
        f"In the app's WhatsApp > Configuration, set the callback URL to {webhook_url} "
        f"and the verify token to {new.verify_token}",
        "On that page, subscribe to the webhook field `messages`.",
        "If no answer arrives, subscribe the app to the WhatsApp Business Account too: "
        f"POST {new.api_url}/<account id>/subscribed_apps, with the same token.",
    )
    return Connected(_name(number), webhook_url, () if _callback(number) == webhook_url else steps)


def read_template(text: str) -> Template:
    if (found := _TEMPLATE.fullmatch(text.strip())) is None:
        raise SetupError(
            "--template must be a template's name in lower case, with its language if that is not "
            f"{_DEFAULTS.template_language}, as in 'question' or 'question:pt_BR'."
        )
    return Template(found[1] or "", found[2] or _DEFAULTS.template_language)


def use_template(stack: Stack, template: Template) -> None:
    stored = Credentials.model_validate_json(stack.secrets.read("whatsapp") or "")
    changed = stored.but(template_name=template.name, template_language=template.language)
    stack.put_secret("whatsapp", changed.model_dump(mode="json"))


def check(stack: Stack, stored: str) -> Iterator[Finding]:
    credentials = Credentials.model_validate_json(stored)
    try:
        number = _number(credentials)
    except SetupError as error:
        yield fault("whatsapp token", str(error), "Run `askwire connect whatsapp`.")
        return
    yield ok("whatsapp token", _name(number))
    yield _delivery(_callback(number), stack.webhook_url("whatsapp"))
    headers = {"x-hub-signature-256": f"sha256={_signed(credentials, b'{}')}"}
    yield connecting.check_webhook(stack, "whatsapp", b"{}", headers)
    if credentials.template_name:
        name = f"{credentials.template_name} ({credentials.template_language})"
        yield ok("whatsapp template", f"{name} is used outside the 24-hour window.")
    else:
        detail = "None is set, so only people who wrote in the last 24 hours can be asked."
        yield warning("whatsapp template", detail, "Run `askwire connect whatsapp --template NAME`.")


def obstacle(stored: str, chat: Chat) -> str | None:
    """Only sending shows whether a number can be reached."""
    return None


def chats(stored: str) -> Iterator[Chat]:
    """WhatsApp has no list of a business's chats."""
    return iter(())


def _number(credentials: Credentials) -> dict[str, Any]:
    """One call checks all three: Meta refuses a proof that was made with the wrong app secret."""
    query = (
        "fields=verified_name,display_phone_number,webhook_configuration"
        f"&appsecret_proof={_signed(credentials, credentials.token.encode())}"
    )
    try:
        return Api(credentials.token, credentials.api_url).call(
            "GET", f"/{credentials.phone_number_id}?{query}"
        )
    except Unauthorized:
        raise SetupError(
            "WhatsApp refused the access token. That on the API Setup page expires: use a system user's."
        ) from None
    except Rejected as error:
        if "appsecret_proof" in str(error):
            raise SetupError("The app secret is not that of the access token's app.") from None
        raise SetupError(
            f"The token cannot use the phone number ID {credentials.phone_number_id}. {error}"
        ) from None


def _signed(credentials: Credentials, data: bytes) -> str:
    return hmac.new(credentials.app_secret.encode(), data, "sha256").hexdigest()


def _name(number: dict[str, Any]) -> str:
    return f"{number.get('verified_name')} ({number.get('display_phone_number')})"


def _callback(number: dict[str, Any]) -> str | None:
    """Where the number's webhooks go. Its own URL overrides its account's, which overrides the app's."""
    urls = number.get("webhook_configuration") or {}
    return urls.get("phone_number") or urls.get("whatsapp_business_account") or urls.get("application")


def _delivery(url: str | None, webhook_url: str) -> Finding:
    subject, fix = (
        "whatsapp delivery",
        "Run `askwire connect whatsapp`, and enter the callback URL that it shows.",
    )
    if not url:
        return fault(subject, "The number has no callback URL, so no answer arrives.", fix)
    if url != webhook_url:
        return fault(
            subject, f"The number's webhooks go to {urlsplit(url).hostname}, not to this stack.", fix
        )
    return ok(subject, "Webhooks go to this stack.")
