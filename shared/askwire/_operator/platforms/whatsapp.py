"""Connecting and checking WhatsApp."""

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
        # Keep the old one: Meta's dashboard has it, and it protects only the handshake.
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
    headers = {"x-hub-signature-256": f"sha256={credentials.sign(b'{}')}"}
    yield connecting.check_webhook(stack, "whatsapp", b"{}", headers)
    if credentials.template_name:
        yield _template(credentials)
    else:
        detail = "None is set, so only people who wrote in the last 24 hours can be asked."
        yield warning("whatsapp template", detail, "Run `askwire connect whatsapp --template NAME`.")


def obstacle(stored: str, chat: Chat) -> str | None:
    """Return None, because only sending shows whether a number can be reached."""
    return None


def chats(stored: str) -> Iterator[Chat]:
    """Yield nothing, because WhatsApp has no list of a business's chats."""
    return iter(())


def _number(credentials: Credentials) -> dict[str, Any]:
    """Fetch the phone number's details. This checks the token, the app secret and the number's id."""
    fields = "verified_name,display_phone_number,webhook_configuration"
    try:
        return Api(credentials).call("GET", f"/{credentials.phone_number_id}", fields=fields)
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


def _template(credentials: Credentials) -> Finding:
    subject, name = "whatsapp template", f"{credentials.template_name} ({credentials.template_language})"
    try:
        template = _find_template(credentials)
    except Rejected as error:
        fix = "Give the token the permission whatsapp_business_management."
        return warning(subject, f"{name} could not be checked. {error}", fix)
    fix = "Create a Utility template in WhatsApp Manager, and run `askwire connect whatsapp --template NAME`."
    if template is None:
        return fault(subject, f"The business account has no template {name}.", fix)
    if template["status"] != "APPROVED":
        detail = f"{name} is {template['status'].lower()}, so it cannot be sent."
        return fault(subject, detail, "See its status in WhatsApp Manager.")
    if template["category"] != "UTILITY":
        detail = f"{name} is in the category {template['category'].title()}, which Meta may not deliver."
        return warning(subject, detail, fix)
    return ok(subject, f"{name} is approved, and is used outside the 24-hour window.")


def _find_template(credentials: Credentials) -> dict[str, Any] | None:
    """Look the template up in the number's business account, whose id is in the number's health status."""
    api = Api(credentials)
    health = api.call("GET", f"/{credentials.phone_number_id}", fields="health_status")
    entities = health.get("health_status", {}).get("entities", ())
    account = next((each.get("id") for each in entities if each.get("entity_type") == "WABA"), None)
    if account is None:
        raise Rejected("WhatsApp did not name the number's business account.")
    name, language = credentials.template_name, credentials.template_language
    # The filter also matches longer names.
    listed = api.call(
        "GET", f"/{account}/message_templates", name=name, fields="name,language,status,category", limit="250"
    )
    return next(
        (each for each in listed["data"] if (each["name"], each["language"]) == (name, language)), None
    )


def _name(number: dict[str, Any]) -> str:
    return f"{number.get('verified_name')} ({number.get('display_phone_number')})"


def _callback(number: dict[str, Any]) -> str | None:
    """Return the number's webhook URL. Its own overrides its account's, which overrides the app's."""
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
