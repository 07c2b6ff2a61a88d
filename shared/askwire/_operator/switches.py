"""Kill switches, and the router's own. Each change is audited, under the operator's AWS identity."""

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
from askwire._rules.parties import ROUTER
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
    """Return the agent's name, or raise for a typo. A killed agent is known even after leaving the config."""
    name = typed.strip().lower().removeprefix("agent:")
    known = {ROUTER, *stack.read_config().agents, *Controls(stack.table).switches().killed}
    if name not in known:
        near = did_you_mean(name[:80], known)
        raise RequestError(f"There is no agent {typed[:80]!r} under [agents] in the live config.{near}")
    return name


def set_killed(stack: Stack, agent: str, killed: bool) -> int:
    """Set the kill switch, and return how many open asks were cancelled."""
    _audit(stack, "kill" if killed else "resume", agent)
    Controls(stack.table).set_killed(agent, killed)
    return _withdraw_asks(stack, agent) if killed else 0


def set_router(stack: Stack, on: bool) -> None:
    _audit(stack, "router_on" if on else "router_off", ROUTER)
    Controls(stack.table).set_router_off(not on)
    if not on:
        _withdraw_asks(stack, ROUTER)


def set_router_model(stack: Stack, typed: str) -> None:
    """Switch the router on and to another model. Naming the config's own undoes that switch."""
    alias, config = typed.strip().lower(), stack.read_config()
    if alias not in config.models:
        near = did_you_mean(alias[:80], config.models)
        raise RequestError(f"--model: {typed[:80]!r} is not under [models] in the live config.{near}")
    _audit(stack, "router_on", ROUTER, detail=f"model {alias}")
    Controls(stack.table).set_router_on(None if alias == config.router.model else alias)


def router_state(stack: Stack) -> RouterState:
    config, switches = stack.read_config(), Controls(stack.table).switches()
    alias, why_not = access.router_alias(config, switches), access.router_not_offered(config, switches)
    model = config.models.get(alias)
    if why_not is None and not config.agents:
        why_not = "the config has no [agents]"
    return RouterState(
        on=not switches.router_off,
        offered=why_not is None,
        why_not=why_not,
        alias=alias,
        model=model.model if model else None,
        tools=config.router.tools.model_dump(),
        killed=sorted(switches.killed),
    )


def _audit(stack: Stack, action: str, agent: str, detail: str | None = None) -> None:
    """Write the audit entry. Call it before the change, so that no change goes unrecorded."""
    operator = stack.client("sts").get_caller_identity()["Arn"]
    entry = AuditEntry(at=time.time(), action=action, agent=agent, detail=detail, by=operator)
    Journal(stack.table).audit(entry)


def _withdraw_asks(stack: Stack, agent: str) -> int:
    """Cancel the agent's open asks. Its function cannot be stopped, but it then gets no approval.

    The table's stream carries each cancellation on to the chat and to whoever waits.
    """

    def is_its_own(ask: Ask) -> bool:
        if agent == ROUTER:
            return isinstance(ask.then, ToRouter)
        return ask.asker is not None and ask.asker.name.lower() == agent

    asks = Asks(stack.table)
    still_open = [ask for ask in asks.scan() if not ask.ended and is_its_own(ask)]
    return sum(asks.update(ask, partial(expire.cancel, now=time.time())).written for ask in still_open)
