"""Building the Typer app for one invocation, and printing every failure as a plain message."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand

from askwire._cli import output
from askwire._rules.errors import AskwireError


class Command(NamedTuple):
    name: str
    source: str
    panel: str
    summary: str
    # Whether scripts read exit code 0 as permission. See `StrictExitCommand`.
    strict_exit: bool = False


class QuoteHintCommand(TyperCommand):
    """A command that refuses extra arguments with a hint, since they usually come from missing quotes."""

    allow_extra_args = True

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if extra := super().parse_args(ctx, args):
            ctx.fail(f"Got unexpected extra arguments: {' '.join(extra)!r}. Put text with spaces in quotes.")
        return []


class StrictExitCommand(QuoteHintCommand):
    """A command that exits 2 when `--help` comes with other arguments.

    Scripts read exit code 0 as permission, and a question whose text is "--help" must not give it.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        code = 2 if len(args) > 1 else 0
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:
            raise typer.Exit(code) from None


def run(commands: Sequence[Command], args: Sequence[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        # An answer must not be lost because the locale cannot encode it.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    typed = next((arg for arg in args if not arg.startswith("-")), "")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: output.warn(str(message))
            app = _build(commands, typed=typed)
            # Called directly, the app would install Typer's own traceback printer.
            root = typer.main.get_command(app)
            _unlabel_flags(root)
            root.main(list(args), prog_name="askwire", windows_expand_args=False)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if os.environ.get("ASKWIRE_DEBUG"):
            raise
        _report(error, as_json="--json" in args)
        return 1
    return 0


def _build(commands: Sequence[Command], *, typed: str) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode="markdown",
    )
    app.callback()(_root)
    for name, source, panel, summary, strict_exit in commands:
        module, _, attribute = source.partition(":")
        found = (
            getattr(import_module(f"{__package__}.{module}"), attribute) if name == typed else _placeholder
        )
        if isinstance(found, typer.Typer):
            app.add_typer(found, name=name, no_args_is_help=True)
        else:
            kind = StrictExitCommand if strict_exit else QuoteHintCommand
            app.command(name, cls=kind, short_help=summary, rich_help_panel=panel)(found)
    return app


def _unlabel_flags(command: Any) -> None:
    """Remove the `<bool>` that Typer's help puts beside a flag, as if it took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for each in getattr(command, "commands", {}).values():
        _unlabel_flags(each)


def _placeholder() -> None:
    """Return a placeholder for a command that is not imported, so that help and suggestions list it."""


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"askwire {version('askwire')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Ask a question in someone's chat, and get exactly one outcome within a bounded time."""


def _report(error: Exception, *, as_json: bool) -> None:
    from askwire._operator.errors import explain

    message = explain(error)
    ask_id = getattr(error, "id", None) if isinstance(error, AskwireError) else None
    if as_json:
        kind = type(error).__name__ if isinstance(error, AskwireError) else "Error"
        output.print_json({"error": kind, "message": message, **({"id": ask_id} if ask_id else {})})
    output.error(f"{message}\nThe ask may still be open: askwire wait {ask_id}" if ask_id else message)
