"""`askwire mcp`."""

import os
from importlib.util import find_spec
from typing import Annotated

import typer

from askwire import AsyncClient
from askwire._cli.agents import AGENT_KEY
from askwire._cli.options import StackName
from askwire._operator.errors import SetupError


def mcp(
    hold: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0, max=3600, help="Wait this long for a person, then return `pending`."
        ),
    ] = 45,
    max_held: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="How many calls may wait at once.")
    ] = 32,
    stack: StackName = None,
) -> None:
    """Serve MCP over standard input and output, so that a model can ask people and other agents.

    Add it to Claude Code with `claude mcp add askwire -- askwire mcp`. With `ASKWIRE_AGENT_KEY` set,
    it starts as that agent.
    """
    if find_spec("mcp") is None:
        raise SetupError("The MCP server needs askwire's `mcp` extra. In a clone, run: pip install '.[mcp]'")
    import anyio

    from askwire._mcp.server import serve

    agent_key = os.environ.get(AGENT_KEY, "").strip() or None
    anyio.run(lambda: serve(AsyncClient(stack), agent_key=agent_key, hold_s=hold, max_held=max_held))
