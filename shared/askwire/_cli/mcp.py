"""`askwire mcp`."""

import asyncio
import os
import socket
from importlib.util import find_spec
from typing import Annotated

import typer

from askwire import AsyncClient
from askwire._cli import output
from askwire._cli.agents import AGENT_KEY
from askwire._cli.options import StackName
from askwire._operator.errors import SetupError

_DEFAULT_HOST = "127.0.0.1"
_DEFAULT_PORT = 8740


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
    http: Annotated[bool, typer.Option("--http", help="Serve many agents over streamable HTTP.")] = False,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            max=65_535,
            help=f"For `--http`. Default: {_DEFAULT_PORT}. 0 takes any free port.",
        ),
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help=f"For `--http`. Default: {_DEFAULT_HOST}.")
    ] = None,
    stack: StackName = None,
) -> None:
    """Serve MCP over standard input and output, so that a model can ask people and other agents.

    Add it to Claude Code with `claude mcp add askwire -- askwire mcp`. With `ASKWIRE_AGENT_KEY` set,
    it starts as that agent.

    With `--http` it prints its URL, and each agent sends its own key as a bearer token.
    """
    if not http and (port is not None or host is not None):
        raise typer.BadParameter("--port and --host are for --http. Add it, or leave them out.")
    if find_spec("mcp") is None:
        raise SetupError(
            "The MCP server needs askwire's `mcp` extra, best in an environment of its own. "
            "In a clone, run: pip install '.[mcp]'"
        )
    client = AsyncClient(stack)
    if http:
        with _listen(host or _DEFAULT_HOST, _DEFAULT_PORT if port is None else port) as listener:
            _serve_http(client, listener, hold, max_held)
    else:
        _serve_stdio(client, hold, max_held)


def _serve_stdio(client: AsyncClient, hold_s: float, max_held: int) -> None:
    from askwire._mcp.server import serve

    agent_key = os.environ.get(AGENT_KEY, "").strip() or None
    asyncio.run(serve(client, agent_key=agent_key, hold_s=hold_s, max_held=max_held))


def _serve_http(client: AsyncClient, listener: socket.socket, hold_s: float, max_held: int) -> None:
    from askwire._client.http_transport import is_loopback
    from askwire._mcp.http import address_of, serve

    if not is_loopback(listener.getsockname()[0]):
        output.warn("Other machines can reach this server, and it has no TLS. Put an HTTPS proxy before it.")
    output.plain(f"http://{address_of(listener)}/mcp")
    output.note("Each agent sends its key as a bearer token. Get one with: askwire agents register NAME")
    asyncio.run(serve(client, listener, hold_s=hold_s, max_held=max_held))


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on port {port}: {error.strerror}. Check --port and --host."
        ) from None
