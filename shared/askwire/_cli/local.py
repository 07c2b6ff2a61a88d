"""`askwire local`. It imports the sandbox late, so that --help needs no extra."""

from __future__ import annotations

import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askwire._cli import output
from askwire._cli.options import AsJson
from askwire._cli.sandbox import program

if TYPE_CHECKING:
    from askwire.sandbox._local.service import Service


def local(
    platforms: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PLATFORM]...",
            show_default=False,
            help="`telegram` or `slack`. Default: each that has a token, or else Telegram.",
        ),
    ] = None,
    config: Annotated[str | None, typer.Option(metavar="FILE", help="An `askwire.toml`.")] = None,
    pair: Annotated[bool, typer.Option("--pair", help="Pair the home chat anew.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Take the bot though it has a webhook or another poller.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65_535, metavar="N", help="The port in `ASKWIRE_URL`. Default: last run's."),
    ] = None,
    state: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where tokens and pairing are kept. Default: in your config folder."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the real stack on this machine, with your own Telegram or Slack bot, until Ctrl-C.

    The first run asks for the bot's tokens without showing them. Unattended, set `ASKWIRE_TELEGRAM_TOKEN`,
    or `ASKWIRE_SLACK_TOKEN` and `ASKWIRE_SLACK_APP_TOKEN`.

    It is for development and one person's use: open asks do not survive a crash, and any program on this
    machine can reach its emulator.
    """
    from askwire._cli.dialog import Terminal
    from askwire._operator.config_file import read
    from askwire.sandbox._local.service import DEFAULT_CONFIG, running
    from askwire.sandbox._local.state import locked

    own = read(config, DEFAULT_CONFIG) if config else {}
    path = state or Path(typer.get_app_dir("askwire"), "local.json")
    with ExitStack() as cleanup:
        # SIGINT too: a shell starts a background job with it ignored. Under nohup, SIGHUP stays ignored.
        hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
        for number in (signal.SIGINT, signal.SIGTERM, *hangup):
            cleanup.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        file = cleanup.enter_context(locked(path.expanduser().resolve()))
        service = cleanup.enter_context(
            running(file, Terminal(), platforms or (), own, port=port, pair=pair, force=force)
        )
        with suppress(KeyboardInterrupt):
            _introduce(service, file.path, as_json=as_json)
            service.watch()


def _introduce(service: Service, path: Path, *, as_json: bool) -> None:
    bots = {relay.platform: relay.name for relay in service.relays}
    pairings = {
        relay.platform: {"code": pairing.code, **relay.how_to_pair(pairing.code)}
        for relay in service.relays
        if (pairing := service.pairings.get(relay.platform))
    }
    if as_json:
        facts = {"bots": bots, "home": service.homes, "pairing": pairings, "state": str(path)}
        output.print_json({"env": service.env, **facts})
    else:
        output.say(
            ("askwire local", "bold"), f" is running as {' and '.join(bots.values())}. Ctrl-C stops it."
        )
        output.say(
            f"\nTo ask from another terminal, paste this there. It is kept in {path}, and stays the same:\n"
        )
        for name, value in service.env.items():
            output.say((f"export {name}={value}", "dim"))
        output.say((f'{program()} ask {next(iter(bots))} "Can you see this?"', "cyan"))
    for platform, how in pairings.items():
        output.note((f"\nFirst pair the chat that gets {platform}'s questions. ", "bold"), how["instruction"])
