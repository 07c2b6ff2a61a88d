"""`askwire kill`, `resume` and `router`."""

from enum import StrEnum
from typing import Annotated

import typer

from askwire._cli import output
from askwire._cli.options import AsJson, StackName
from askwire._operator import switches
from askwire._operator.stack import Stack

Agent = Annotated[str, typer.Argument(metavar="AGENT", help="A name under `[agents]`, or `router`.")]


class Position(StrEnum):
    ON = "on"
    OFF = "off"


def kill(agent: Agent, stack: StackName = None, as_json: AsJson = False) -> None:
    """Stop an agent: it starts no more turns, its open asks are cancelled, and it can ask and send nothing.

    Lambda cannot end a function that is running, but that turn's answer is dropped. It is audited.
    """
    deployed = Stack(stack)
    name = switches.known_agent(deployed, agent)
    cancelled = switches.set_killed(deployed, name, True)
    if as_json:
        output.print_json({"agent": name, "killed": True, "asks_cancelled": cancelled})
    else:
        asks = f" Cancelled {output.counted(cancelled, 'open ask')}." if cancelled else ""
        output.say(("✓ ", "green"), f"Killed {name}.{asks} To undo it: askwire resume {name}")


def resume(agent: Agent, stack: StackName = None, as_json: AsJson = False) -> None:
    """Undo `askwire kill`. What was refused meanwhile is not run. It is audited."""
    deployed = Stack(stack)
    name = switches.known_agent(deployed, agent)
    switches.set_killed(deployed, name, False)
    if as_json:
        output.print_json({"agent": name, "killed": False})
    else:
        output.say(("✓ ", "green"), f"Resumed {name}.")


def router(
    position: Annotated[
        Position | None, typer.Argument(metavar="[on|off]", help="Switch it first. That is audited.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="ALIAS", help="With `on`: use this one of `[models]` from now on.")
    ] = None,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Show whether the router is on, its model's alias, and why it is not offered if it isn't."""
    if model is not None and position is not Position.ON:
        raise typer.BadParameter(
            "goes with `on`, as in: askwire router on --model ALIAS", param_hint="--model"
        )
    deployed = Stack(stack)
    if model is not None:
        switches.set_router_model(deployed, model)
    elif position:
        switches.set_router(deployed, position is Position.ON)
    state = switches.router_state(deployed)
    if as_json:
        output.print_json(output.fields(state))
        return
    facts = {
        "Router": "on" if state.on else "off",
        "Offered": "yes" if state.offered else f"no: {state.why_not}. People pick agents themselves.",
        "Alias": f"{state.alias} ({state.model or 'not in the config'})",
        "Tools": ", ".join(f"{tool}: {rule}" for tool, rule in state.tools.items()),
        "Killed": ", ".join(state.killed),
    }
    for label, value in facts.items():
        if value:
            output.say((label.ljust(9), "dim"), value)
