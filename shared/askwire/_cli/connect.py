"""`askwire connect`: one command for each platform."""

import json
import sys
import time
from contextlib import suppress
from typing import Annotated, Any

import typer

from askwire._cli import output, press_check
from askwire._cli.dialog import Terminal, attended
from askwire._cli.options import AsJson, StackName
from askwire._operator import connecting, destinations, platforms
from askwire._operator.destinations import Destination
from askwire._operator.errors import SetupError
from askwire._operator.platforms import slack as slack_setup
from askwire._operator.platforms import telegram as telegram_setup
from askwire._operator.platforms import whatsapp as whatsapp_setup
from askwire._operator.stack import Stack
from askwire._rules.config.agents import model_secret
from askwire._store import config as config_store
from askwire._store.homes import CODE_LASTS_S
from askwire._store.secrets import CACHED_FOR_S

app = typer.Typer(help="Connect a chat platform. Run it again to rotate its secrets: open asks carry on.")

_MODEL_KEY = connecting.Secret("API key", "ASKWIRE_MODEL_API_KEY", "[!-~]{1,3000}", "has no spaces in it")

Home = Annotated[
    str | None, typer.Option(metavar="CHAT", help="Make this the chat that the platform's bare name means.")
]


@app.command()
def slack(
    home: Home = None,
    manifest: Annotated[
        bool, typer.Option("--manifest", help="Only print the app's manifest and link.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Go on though scopes are missing, or the old bot has open asks.")
    ] = False,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Create a Slack app from a link, then check and store its token and signing secret.

    It asks for both without showing them. Unattended, set `ASKWIRE_SLACK_TOKEN` and
    `ASKWIRE_SLACK_SIGNING_SECRET`, or give them in that order as two lines of standard input.
    """
    deployed = Stack(stack)
    if not manifest:
        _report(deployed, _connect(deployed, "slack", home=home, force=force), as_json=as_json)
        return
    _check_reachable(deployed, "slack")
    if as_json:
        output.print_json(
            {"link": slack_setup.creation_link(deployed), "manifest": slack_setup.manifest(deployed)}
        )
    else:
        output.say(json.dumps(slack_setup.manifest(deployed), indent=2))
        output.note(f"\nCreate an app from it: {slack_setup.creation_link(deployed)}")


@app.command()
def telegram(
    home: Home = None,
    pair: Annotated[
        bool | None,
        typer.Option(
            "--pair/--no-pair", help="Make a link that pairs the home chat. Default: if none is set."
        ),
    ] = None,
    wait: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            min=0,
            help="How long to wait for the link to be opened. Default: only on a terminal.",
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Go on though the bot has another webhook, or the old bot has open asks."
        ),
    ] = False,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Check a Telegram bot's token, set its webhook with a new secret, and pair the home chat.

    It asks for the token without showing it. Unattended, set `ASKWIRE_TELEGRAM_TOKEN`, or give it
    on standard input. The pairing link works once, for 15 minutes, even after this command has ended.
    """
    if pair and home:
        raise typer.BadParameter("--pair and --home both choose the home chat. Give one.")
    deployed = Stack(stack)
    result = _connect(deployed, "telegram", home=home, force=force)
    if pair or (pair is None and not result["home"]):
        pairing = telegram_setup.start_pairing(deployed, result["bot"])
        output.note("Open this link and press Start, to make your chat with the bot its home:\n")
        output.note("  ", (pairing.link, "bold"))
        output.note(f"\nFor a group: {pairing.group_link}")
        output.note(
            f"Whoever opens one first, within {CODE_LASTS_S // 60} minutes, gets the bot's questions.\n"
        )
        wait_s = CODE_LASTS_S * attended() if wait is None else min(wait, CODE_LASTS_S)
        if paired := _await_pairing(deployed, pairing.code, wait_s):
            result["home"] = paired
        else:
            result |= {"pairing_link": pairing.link, "group_pairing_link": pairing.group_link}
            result["next_steps"].append("Open the pairing link, if you have not.")
    _report(deployed, result, as_json=as_json)


@app.command()
def discord(
    home: Home = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Go on though the app has another endpoint, or the old one has open asks."
        ),
    ] = False,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Check a Discord bot's token, set the app's interactions URL, and register /ask.

    It asks for the token without showing it. Unattended, set `ASKWIRE_DISCORD_TOKEN`, or give it
    on standard input.
    """
    deployed = Stack(stack)
    _report(deployed, _connect(deployed, "discord", home=home, force=force), as_json=as_json)


@app.command()
def whatsapp(
    home: Home = None,
    template: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[:LANGUAGE]",
            help="An approved template for people who have not written in 24 hours. '' removes it.",
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Go on though the old number has open asks.")
    ] = False,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Check and store a WhatsApp number's credentials, and show what to enter as its webhook.

    It asks for them without showing them. Unattended, set `ASKWIRE_WHATSAPP_TOKEN`,
    `ASKWIRE_WHATSAPP_APP_SECRET` and `ASKWIRE_WHATSAPP_PHONE_NUMBER_ID`, or give them in that order
    as three lines of standard input.
    """
    chosen = None if template is None else whatsapp_setup.read_template(template)
    deployed = Stack(stack)
    result = _connect(deployed, "whatsapp", home=home, force=force)
    if chosen:
        whatsapp_setup.use_template(deployed, chosen)
    _report(deployed, result, as_json=as_json)


@app.command()
def model(
    alias: Annotated[str, typer.Argument(metavar="ALIAS", help="As in `[models.<alias>]`.")] = "default",
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Store the API key of an OpenAI-compatible model, for the router. Bedrock needs none.

    It asks for the key without showing it. Unattended, set `ASKWIRE_MODEL_API_KEY`, or give it as a line
    of standard input.
    """
    deployed, alias = Stack(stack), alias.strip().lower()
    settings = deployed.read_config().models.get(alias)
    if settings is None or settings.api != "openai":
        raise SetupError(
            f'The live config has no [models.{alias[:80]}] with api = "openai". Apply one first.'
        )
    deployed.put_secret(model_secret(alias), {"api_key": Terminal().secret(_MODEL_KEY)})
    if as_json:
        output.print_json({"alias": alias, "endpoint": settings.endpoint})
    else:
        output.say(("✓ ", "green"), f"Stored. It will be sent to {settings.endpoint}.")
        output.say(
            f"  An earlier key may be used for {CACHED_FOR_S:g} s more. Try it: askwire run router hello"
        )


def _connect(stack: Stack, platform: str, *, home: str | None, force: bool) -> dict[str, Any]:
    target = str(connecting.home_target(platform, home)) if home else None
    _check_reachable(stack, platform)
    connected = platforms.load(platform).connect(stack, Terminal(), force=force)
    # Telegram's home is paired instead.
    if (
        not target
        and platform != "telegram"
        and _is_interactive()
        and platform not in stack.read_config().home
    ):
        target = _choose_home(platform)
    if target:
        stack.choose_home(platform, target)
        entry = Destination(platform, "home", target, "ok")
        found = destinations.look_up(stack, stack.read_config(), platforms.connected(stack), entry)
        # Only a warning: the bot cannot have been invited anywhere before it was made.
        if found.detail:
            output.warn(f"{target} is home, but cannot be asked yet. {found.detail}")
    return {
        "platform": platform,
        "bot": connected.bot,
        "webhook_url": connected.webhook_url,
        "home": stack.read_config().home.get(platform),
        "next_steps": list(connected.next_steps),
    }


def _is_interactive() -> bool:
    """Return whether a person is at the terminal, and no script reads the output."""
    return attended() and sys.stdout.isatty()


def _choose_home(platform: str) -> str | None:
    while chat := input(f"Which {platform} chat should questions go to? (Enter skips this): ").strip():
        try:
            return str(connecting.home_target(platform, chat))
        except SetupError as error:
            output.warn(str(error))
    return None


def _check_reachable(stack: Stack, platform: str) -> None:
    if connecting.runs_locally(stack):
        connecting.require_stand_in(stack, platform)
        output.warn(f"Only the stand-in for {platform} can reach a sandbox. {connecting.FOR_A_REAL_BOT}")


def _await_pairing(stack: Stack, code: str, wait_s: float) -> str | None:
    give_up_at = time.monotonic() + wait_s
    waiting = output.console(stderr=True).status("Waiting for the link to be opened. Ctrl-C skips this.")
    with suppress(KeyboardInterrupt), waiting:
        while time.monotonic() < give_up_at:
            if target := stack.homes.paired_by("telegram", code):
                time.sleep(config_store.CACHED_FOR_S)
                return target
            time.sleep(0.25)
    return None


def _report(stack: Stack, result: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        output.print_json(result)
        return
    output.say(("✓ ", "green"), f"Connected to {result['platform']} as ", (result["bot"], "bold"), ".")
    if result["home"]:
        output.say(f"  Its home chat is {result['home']}, until askwire.toml names another under [home].")
    target = (
        result["platform"] if result["home"] or "pairing_link" in result else f"{result['platform']}:CHAT"
    )
    pressing = _is_interactive() and result["home"] and "pairing_link" not in result
    steps = list(result["next_steps"])
    if not pressing:
        steps.append(f"Try it: askwire ask {target} 'Can you see this?'")
    if steps:
        output.say(("\nNext", "bold"))
    for step in steps:
        output.say(f"  - {step}")
    if pressing:
        press_check.run(stack, result["home"])
