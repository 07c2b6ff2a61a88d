"""`askwire restore`."""

from typing import Annotated

import typer

from askwire._cli import output
from askwire._cli.options import AsJson, StackName
from askwire._operator import restoring
from askwire._operator.stack import Stack


def restore(
    table: Annotated[
        str,
        typer.Argument(metavar="TABLE", help="The table that a backup of the state table was restored to."),
    ],
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Copy what the stack has lost from a restored backup, and rebuild the outcome table.

    It overwrites nothing, so it is safe to repeat. An ask that was open in the backup is ended, because
    it may have been answered since.
    """
    restored = restoring.restore(Stack(stack), table.strip())
    if as_json:
        output.print_json(output.fields(restored))
        return
    output.say(("✓ ", "green"), f"Copied {output.counted(restored.copied, 'item')}.")
    output.say(f"  Already in the stack, and left as they are: {restored.kept}.")
    output.say(f"  Asks that were open in the backup, and have now ended: {restored.ended}.")
