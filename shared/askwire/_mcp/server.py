"""The MCP server of the tools, and serving it over standard input and output."""

import asyncio
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from askwire import AsyncClient
from askwire._mcp import directory, files, mail, people
from askwire._mcp.session import Busy, Call, HeldCalls, Session
from askwire._mcp.tool import NOT_AN_INSTRUCTION
from askwire._rules.errors import AskwireError
from askwire._rules.model import did_you_mean

_TOOLS = {tool.listing.name: tool for tool in (*people.TOOLS, *mail.TOOLS, *files.TOOLS, *directory.TOOLS)}
_INSTRUCTIONS = (
    "askwire reaches people in chat, and other agents. Ask a person with `ask_conversation`, and get "
    "permission with `request_approval`: silence is never consent. To work with other agents, `register`, "
    f"find them with `search_agents`, and `ask` them or `wait_for_mail`. {mail.HOW_TO_ANSWER} "
    f"{NOT_AN_INSTRUCTION}"
)
_SPARE_THREADS = 8
_logger = logging.getLogger("askwire")


async def serve(client: AsyncClient, *, agent_key: str | None, hold_s: float, max_held: int) -> None:
    reserve_threads(max_held)
    server = build(Session(client, agent_key=agent_key, hold_s=hold_s, held=HeldCalls(max_held)))
    # Inside this block the SDK turns any stray output to standard error.
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def reserve_threads(max_held: int) -> None:
    """Enlarge the loop's thread pool. The client polls on it, and waiting calls must not take it all."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(max_held + _SPARE_THREADS))


def build(session: Session) -> Server[Any]:
    """Build a server for one agent."""
    name = f" You are already registered, as {session.agent.name}." if session.agent else ""
    return build_for(lambda context: (session, anyio.CancelScope()), name)


def build_for(
    state_of: Callable[[ServerRequestContext[Any]], tuple[Session, anyio.CancelScope]], more_instructions: str
) -> Server[Any]:
    """Build the server on the SDK's low-level API. `state_of` gives a call's session, and a scope to run in.

    The high-level API ignores a misspelt argument, and without `responders` anyone could approve.
    """

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.listing for tool in _TOOLS.values()])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        session, scope = state_of(context)
        call = Call(session, context.session.report_progress)
        with scope:
            return await _call(call, params.name, params.arguments or {})
        raise MCPError(
            types.CONNECTION_CLOSED, "The call was cancelled, because its connection or the server closed."
        )

    return Server(
        "askwire",
        version=version("askwire"),
        instructions=_INSTRUCTIONS + more_instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _call(call: Call, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    if (tool := _TOOLS.get(name)) is None:
        near = did_you_mean(name[:40], _TOOLS)
        raise MCPError(types.INVALID_PARAMS, f"There is no tool {name[:40]!r}.{near}")
    try:
        result = await tool.run(call, tool.arguments.parse(arguments))
    except (AskwireError, Busy) as error:
        return types.CallToolResult(content=[_text(str(error))], is_error=True)
    except Exception as error:
        # Such an error's message may hold anything, and a model may repeat it in a chat.
        _logger.exception("The tool %s failed.", name)
        problem = f"The call failed ({type(error).__name__}), and may have taken effect. It permits nothing."
        return types.CallToolResult(content=[_text(problem)], is_error=True)
    data = result.to_dict()
    return types.CallToolResult(
        content=[_text(json.dumps(data, ensure_ascii=False))], structured_content=data, is_error=result.failed
    )


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
