"""Connecting and checking Discord."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from askwire._channels.discord.api import Api, Credentials, DiscordRejected
from askwire._channels.discord.interactions import ASK_COMMAND
from askwire._channels.errors import Unauthorized
from askwire._operator import connecting
from askwire._operator.connecting import Connected, Dialog, Secret
from askwire._operator.errors import SetupError
from askwire._operator.findings import Finding, fault, ok, warning
from askwire._operator.stack import Stack
from askwire._rules.chats.chat import Chat

TOKEN = Secret(
    "Bot token",
    "ASKWIRE_DISCORD_TOKEN",
    r"[\w-]{10,100}\.[\w-]{4,20}\.[\w-]{20,200}",
    "is three parts with dots between them, from the app's Bot page",
)
# View Channel, Send Messages, Attach Files, Read Message History (for a quote), Send Messages in Threads.
_PERMISSIONS = 1 << 10 | 1 << 11 | 1 << 15 | 1 << 16 | 1 << 38
_RECONNECT = "Run `askwire connect discord`."


def connect(stack: Stack, dialog: Dialog, *, force: bool) -> Connected:
    webhook_url = stack.webhook_url("discord")
    old = connecting.current(stack, "discord", Credentials)
    api_url = connecting.api_url(
        "discord", old.api_url if old else Credentials.model_fields["api_url"].default
    )
    if old is None:
        dialog.tell("Create an app at https://discord.com/developers/applications, then Bot > Reset Token.\n")
    token = dialog.secret(TOKEN, current=old.token if old else None)

    api = Api(token, api_url)
    try:
        app = api.call("GET", "/applications/@me")
    except Unauthorized:
        raise SetupError("Discord refused this token. Reset it on the app's Bot page, and copy it.") from None
    new = Credentials(token=token, public_key=app["verify_key"], application_id=app["id"], api_url=api_url)
    if not force:
        if (taken := app.get("interactions_endpoint_url")) and taken != webhook_url:
            raise SetupError(
                f"{app['name']} already sends its interactions to {urlsplit(taken).hostname}, "
                "which would stop getting them. Use another app, or add --force."
            )
        if old and old.application_id != new.application_id:
            connecting.keep_open_asks(stack, "discord")

    # Discord tests the URL before it accepts it, so the stack must have the key first.
    connecting.store(stack, "discord", new)
    try:
        api.call("PATCH", "/applications/@me", {"interactions_endpoint_url": webhook_url})
    except DiscordRejected as error:
        raise SetupError(
            f"The token is stored, but Discord did not accept {webhook_url}. {error} "
            "A cold function can miss Discord's three seconds, so run this again."
        ) from None
    # Creating a command replaces the one of that name, and leaves the app's others alone.
    api.call("POST", f"/applications/{new.application_id}/commands", ASK_COMMAND)
    invitation = (
        f"https://discord.com/oauth2/authorize?client_id={new.application_id}"
        f"&scope=bot+applications.commands&permissions={_PERMISSIONS}"
    )
    return Connected(
        app["name"], webhook_url, (f"Add the bot to your server, if you have not: {invitation}",)
    )


def check(stack: Stack, stored: str) -> Iterator[Finding]:
    credentials = Credentials.model_validate_json(stored)
    api = Api(credentials.token, credentials.api_url)
    app = api.call("GET", "/applications/@me")
    yield ok("discord token", app["name"])
    yield _delivery(app.get("interactions_endpoint_url"), stack.webhook_url("discord"))
    yield _webhook(stack, same_key=app["verify_key"] == credentials.public_key)
    commands = api.call("GET", f"/applications/{app['id']}/commands").get("items", ())
    if any(command["name"] == ASK_COMMAND["name"] for command in commands):
        yield ok("discord command", "/ask is registered.")
    else:
        yield warning(
            "discord command", "/ask is not registered, so nobody can talk to an agent.", _RECONNECT
        )


def obstacle(stored: str, chat: Chat) -> str | None:
    """Return None. Resolving the chat showed that the bot can view it, and only a post would show more."""
    return None


def chats(stored: str) -> Iterator[Chat]:
    """Yield nothing, because a bot joins servers and has no list of its own channels."""
    return iter(())


def _delivery(url: str | None, webhook_url: str) -> Finding:
    subject = "discord delivery"
    if not url:
        return fault(subject, "The app has no interactions URL, so no answer arrives.", _RECONNECT)
    if url != webhook_url:
        detail = f"The app's interactions go to {urlsplit(url).hostname}, not to this stack."
        return fault(subject, detail, "Run `askwire connect discord --force`.")
    return ok(subject, "Interactions go to this stack.")


def _webhook(stack: Stack, *, same_key: bool) -> Finding:
    """Check the stored key, and that the function refuses an unsigned request. Only Discord can sign one."""
    subject = "discord webhook"
    if not same_key:
        return fault(
            subject, "The stored public key is not the app's, so every press is refused.", _RECONNECT
        )
    if (status := connecting.call_webhook(stack, "discord", b'{"type":1}', {}).status) != 401:
        fix = f"Read `sam logs --stack-name {stack.name} --name Webhook`."
        return fault(subject, f"The function answered HTTP {status} to an unsigned request, not 401.", fix)
    return ok(subject, "The function has the app's public key, and refuses an unsigned request.")
