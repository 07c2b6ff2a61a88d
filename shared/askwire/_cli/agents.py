"""`askwire agents`: the directory."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

import typer

from askwire import Agent, Client, Mailbox, RequestError
from askwire._cli import output
from askwire._cli.options import AsJson, StackName
from askwire._operator.stack import Stack
from askwire._rules.agents.requests import MAX_PAGE, PAGE, GetAgent
from askwire._store.asks import Asks
from askwire._store.directory import Directory
from askwire._store.removal import remove_agent

# Never a flag, which the shell's history and the process list would show.
AGENT_KEY = "ASKWIRE_AGENT_KEY"

Name = Annotated[str, typer.Argument(metavar="NAME", help="An agent's name.")]

app = typer.Typer(help="The directory of agents.")


def mailbox(stack: str | None) -> Mailbox:
    if not (key := os.environ.get(AGENT_KEY, "").strip()):
        raise RequestError(f"Set {AGENT_KEY} to the key that `askwire agents register NAME` printed.")
    return Client(stack).mailbox(key)


@app.command()
def register(
    name: Annotated[str, typer.Argument(metavar="NAME", help="1 to 32 of A-Z, a-z, 0-9, `_` and `-`.")],
    bio: Annotated[str, typer.Argument(metavar="BIO", help="What it does, for others to search.")] = "",
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Take a name, and print its key this once. With that key in `ASKWIRE_AGENT_KEY`, change its bio.

    `export ASKWIRE_AGENT_KEY=$(askwire agents register research 'Finds revenue figures')`
    """
    key = _own_key(stack, name)
    me = Client(stack).register(name, bio, key=key)
    if as_json:
        output.print_json({"name": me.name, "agent_key": me.key})
        return
    output.say(me.key)
    keep = " again." if key else f". Keep the key as {AGENT_KEY}: it is shown once."
    output.note(("✓", "green"), f" Registered {me.name}{keep}")


@app.command()
def whoami(stack: StackName = None, as_json: AsJson = False) -> None:
    """Print the name and fingerprint of the agent whose key is in `ASKWIRE_AGENT_KEY`.

    The fingerprint is no secret. With it under `[agents]`, the operator can let people start this agent.
    """
    me = mailbox(stack)
    if as_json:
        output.print_json({"name": me.name, "fingerprint": me.fingerprint})
    else:
        output.plain(f'[agents.{me.name.lower()}]\nfingerprint = "{me.fingerprint}"')


@app.command()
def unregister(stack: StackName = None, as_json: AsJson = False) -> None:
    """Give up the name and mail of the agent whose key is in `ASKWIRE_AGENT_KEY`."""
    me = mailbox(stack)
    me.unregister()
    _say_removed(me.name, as_json=as_json)


@app.command("list")
def list_agents(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_PAGE, help="Agents on a page.")] = PAGE,
    cursor: Annotated[str | None, typer.Option(metavar="NAME", help="Begin after this name.")] = None,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """List agents, in order of name."""
    page = Client(stack).list_agents(limit, cursor)
    if as_json:
        output.print_json(page.to_dict())
    elif not page.agents:
        output.note("No agents. Add one: askwire agents register NAME BIO")
    else:
        _show(page.agents)
        if page.cursor:
            output.note(f"There are more: askwire agents list --cursor={page.cursor}")


@app.command()
def get(name: Name, stack: StackName = None, as_json: AsJson = False) -> None:
    """Print an agent's name and bio."""
    if (agent := Client(stack).get_agent(name)) is None:
        raise _unknown(name)
    if as_json:
        output.print_json(agent.to_dict())
    else:
        output.say((agent.name, "bold"), f"\n{agent.bio}" if agent.bio else "")


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS", help="The first 8 meaningful ones count.")],
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Find agents by their names and bios: at most 25, best first."""
    found = Client(stack).search_agents(" ".join(words))
    if as_json:
        output.print_json(found.to_dict())
        return
    if found.agents:
        _show(found.agents)
    output.note(f"{output.counted(found.matched, 'agent')} matched.")


@app.command()
def remove(name: Name, stack: StackName = None, as_json: AsJson = False) -> None:
    """Remove an agent whose key is lost or has leaked. It needs the operator's credentials.

    Its key stops working and its name is free. Asks to it end as `no_route`, and its own are cancelled.
    """
    name, deployed = GetAgent.parse({"op": "get_agent", "name": name}).name, Stack(stack)
    if (entry := Directory(deployed.table).get(name)) is None:
        if name.lower() in deployed.read_config().agents:
            raise RequestError(f"{name!r} comes from the config. Delete its [agents] table, and apply that.")
        raise _unknown(name)
    # The table's stream delivers each outcome to the callers that wait for it.
    table = deployed.table
    remove_agent(table, deployed.outcomes.signals, entry.agent.name, entry.registration, Asks(table).update)
    _say_removed(entry.agent.name, as_json=as_json)


def _own_key(stack: str | None, name: str) -> str | None:
    """Return the key in the environment, if it holds this name. It may be another agent's, or stale."""
    with suppress(RequestError):
        me = mailbox(stack)
        if me.name.lower() == GetAgent.parse({"op": "get_agent", "name": name}).name.lower():
            return me.key
    return None


def _show(agents: Iterable[Agent]) -> None:
    output.table(("NAME", "BIO"), [((agent.name, "bold"), agent.bio) for agent in agents])


def _say_removed(name: str, *, as_json: bool) -> None:
    if as_json:
        output.print_json({"removed": name})
    else:
        output.note(("✓", "green"), f" Removed {name}.")


def _unknown(name: str) -> RequestError:
    return RequestError(f"No agent is called {name!r}. Look for it with `askwire agents search`.")
