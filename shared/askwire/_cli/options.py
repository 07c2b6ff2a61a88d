"""The options that every command has."""

from typing import Annotated

import typer

StackName = Annotated[
    str | None,
    typer.Option(
        "--stack", metavar="NAME", help="The stack's name. Default: `ASKWIRE_STACK`, then `askwire`."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON on standard output, and nothing else.")]
CallerName = Annotated[
    str | None,
    typer.Option("--caller", metavar="NAME", help="The named caller to act as. Default: `ASKWIRE_CALLER`."),
]
