"""The options that every command has."""

import os
from pathlib import Path
from typing import Annotated

import typer

from askwire import _names
from askwire._cli import output


def _warn_of_other_stack(context: typer.Context, given: str | None) -> str | None:
    """Warn if no stack was chosen, in the folder of an app that deploys another than the default one."""
    is_chosen = given or os.environ.get("ASKWIRE_STACK") or os.environ.get("ASKWIRE_URL")
    if not is_chosen and context.info_name != "init" and Path("samconfig.toml").exists():
        from askwire._operator.app_folder import stack_of

        if (deployed := stack_of(Path())) not in (None, _names.DEFAULT_STACK):
            output.warn(
                f"This folder deploys the stack {deployed!r}, but the command uses {_names.DEFAULT_STACK!r}. "
                "To choose, set ASKWIRE_STACK or pass --stack."
            )
    return given


StackName = Annotated[
    str | None,
    typer.Option(
        "--stack",
        metavar="NAME",
        help="The stack's name. Default: `ASKWIRE_STACK`, then `askwire`.",
        callback=_warn_of_other_stack,
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON on standard output, and nothing else.")]
CallerName = Annotated[
    str | None,
    typer.Option("--caller", metavar="NAME", help="The named caller to act as. Default: `ASKWIRE_CALLER`."),
]
