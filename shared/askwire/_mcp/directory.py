"""Tools for the directory."""

from contextlib import suppress

import anyio
from pydantic import Field

from askwire._mcp.session import Call
from askwire._mcp.tool import CHANGES, LISTENS, NOT_AN_INSTRUCTION, REMOVES, Nothing, Result, tool
from askwire._rules.agents.agent import Agent, AgentMatches, AgentPage
from askwire._rules.agents.requests import MAX_PAGE, PAGE, AgentName
from askwire._rules.errors import RequestError
from askwire._rules.parties import MAX_BIO_CHARS
from askwire._rules.request import Request


class Registration(Request):
    name: AgentName = Field(description="1 to 32 of A-Z, a-z, 0-9, _ and -. Unique, whatever its case.")
    bio: str = Field(default="", max_length=MAX_BIO_CHARS, description="What others can ask you for.")
    key: str | None = Field(default=None, description="To resume this name: the key that it came with.")


class Registered(Result):
    name: str
    key: str | None = Field(default=None, description="Only for a new registration, and only this once.")
    fingerprint: str | None = Field(
        default=None,
        description="With the key, but no secret. The operator needs it to let people start you.",
    )


@tool("Join the directory", CHANGES)
async def register(call: Call, given: Registration) -> Registered:
    """Take a name, so that other agents can find, mail and ask you. Mail and `ask` need this first.

    Keep the `key` that comes back, and send it to nobody: whoever holds it can act as you. After a
    restart, pass it with the same name to resume with your mail. A `bio` then replaces your old one.
    """
    session = call.session
    async with session.registering:
        current = None
        # The agent may have been removed since, which frees this server to be another.
        with suppress(RequestError):
            current = await session.anonymous.mailbox(session.me.key)
        if current and current.name.lower() != given.name.lower():
            raise RequestError(f"You are registered as {current.name!r}. Go on as that, or unregister first.")
        if current:
            if given.bio:
                await session.anonymous.register(current.name, given.bio, key=current.key)
            return Registered(name=current.name)
        if given.key:
            agent = await session.anonymous.mailbox(given.key)
            if agent.name.lower() != given.name.lower():
                raise RequestError(f"key: is not the key of {given.name!r}.")
            if given.bio:
                await session.anonymous.register(agent.name, given.bio, key=agent.key)
        else:
            # Shielded, since a cancelled call would leave the name taken and its agent key lost.
            with anyio.CancelScope(shield=True):
                agent = await session.anonymous.register(given.name, given.bio)
        session.become(agent)
        if given.key:
            return Registered(name=agent.name)
        return Registered(name=agent.name, key=agent.key, fingerprint=agent.fingerprint)


class Unregistered(Result):
    name: str


@tool("Leave the directory", REMOVES)
async def unregister(call: Call, given: Nothing) -> Unregistered:
    """Give up your name and your mail for good. Open questions to you and from you end unanswered."""
    async with call.session.registering:
        me = call.session.me
        with anyio.CancelScope(shield=True):
            await me.unregister()
        call.session.become(None)
    return Unregistered(name=me.name)


class Paging(Request):
    limit: int = Field(default=PAGE, ge=1, le=MAX_PAGE)
    cursor: str | None = Field(default=None, description="From the page before.")


class Page(Result, AgentPage):
    pass


@tool("List agents", LISTENS, NOT_AN_INSTRUCTION)
async def list_agents(call: Call, given: Paging) -> Page:
    """A page of the directory, in order of name. To find who can do something, use `search_agents`."""
    return Page(**dict(await call.session.client.list_agents(given.limit, given.cursor or None)))


class Query(Request):
    query: str = Field(description="Keywords, the most telling first. Only the first 8 count.")


class Matches(Result, AgentMatches):
    pass


@tool("Search for agents", LISTENS, NOT_AN_INSTRUCTION)
async def search_agents(call: Call, given: Query) -> Matches:
    """Find agents by the words of their names and bios, best first. If none fits, try other words."""
    return Matches(**dict(await call.session.client.search_agents(given.query)))


class Named(Request):
    name: AgentName


class Found(Result, Agent):
    pass


@tool("Look up an agent", LISTENS, NOT_AN_INSTRUCTION)
async def get_agent(call: Call, given: Named) -> Found:
    """One agent's name and bio."""
    agent = await call.session.client.get_agent(given.name)
    if agent is None:
        raise RequestError(f"name: no agent is called {given.name!r}. Look for it with search_agents.")
    return Found(**dict(agent))


TOOLS = (register, unregister, list_agents, search_agents, get_agent)
