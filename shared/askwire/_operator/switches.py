"""Kill switches, and the router's own. Each throw is audited, under the operator's AWS identity."""

import time
from functools import partial
from typing import NamedTuple

from askwire._operator.stack import Stack
from askwire._rules.asks import expire
from askwire._rules.asks.ask import Ask
from askwire._rules.conversations import access
from askwire._rules.conversations.traces import AuditEntry
from askwire._rules.errors import RequestError
from askwire._rules.model import did_you_mean
from askwire._rules.parties import ROUTER, Party
from askwire._rules.queued_turn import ToRouter
from askwire._store.asks import Asks
from askwire._store.controls import Controls
from askwire._store.journal import Journal


class RouterState(NamedTuple):
    on: bool
    offered: bool
    why_not: str | None
    alias: str
    model: str | None
    tools: dict[str, str]
    killed: list[str]


def known_agent(stack: Stack, typed: str) -> str:
    """A typo must not pass for a thrown switch. A killed agent is known even once it has left the config."""
    name = typed.strip().lower().removeprefix("agent:")
    known = {ROUTER, *stack.read_config().agents, *Controls(stack.table).switches().killed}
    if name not in known:
        near = did_you_mean(name[:80], known)
        raise RequestError(f"There is no agent {typed[:80]!r} under [agents] in the live config.{near}")
    return name


def set_killed(stack: Stack, agent: str, killed: bool) -> int:
    """Returns how many open asks that cancelled."""
    _audit(stack, "kill" if killed else "resume", agent)
    Controls(stack.table).set_killed(agent, killed)
    return _withdraw_asks(stack, agent) if killed else 0


def set_router(stack: Stack, on: bool) -> None:
    _audit(stack, "router_on" if on else "router_off", ROUTER)
    Controls(stack.table).set_router_off(not on)
    if not on:
        _withdraw_asks(stack, ROUTER)


def router_state(stack: Stack) -> RouterState:
    config, switches = stack.read_config(), Controls(stack.table).switches()
    model, why_not = access.router_model(config), access.router_not_offered(config, switches)
    if why_not is None and not config.agents:
        why_not = "the config has no [agents]"
    return RouterState(
        on=not switches.router_off,
        offered=why_not is None,
        why_not=why_not,
        alias=config.router.model,
        model=model.model if model else None,
        tools=config.router.tools.model_dump(),
        killed=sorted(switches.killed),
    )


def _audit(stack: Stack, action: str, agent: str) -> None:
    """Written before the switch is thrown, so that none is thrown off the record."""
    operator = stack.client("sts").get_caller_identity()["Arn"]
    Journal(stack.table).audit(AuditEntry(at=time.time(), action=action, agent=agent, by=operator))


def _withdraw_asks(stack: Stack, agent: str) -> int:
    """A running function cannot be stopped, but it need never get the approval that it waits for.

    The table's stream carries each cancellation on to the chat and to whoever waits.
    """

    def is_its_own(ask: Ask) -> bool:
        return isinstance(ask.then, ToRouter) if agent == ROUTER else ask.asker == Party(name=agent)

    asks = Asks(stack.table)
    still_open = [ask for ask in asks.scan() if not ask.ended and is_its_own(ask)]
    return sum(asks.update(ask, partial(expire.cancel, now=time.time())).written for ask in still_open)
