"""Whether an agent may be started, for this person, at this moment. No model decides this."""

from collections.abc import Mapping
from typing import NamedTuple

from askwire._rules.config import input_schema
from askwire._rules.config.config import Config
from askwire._rules.model import Model
from askwire._rules.parties import ROUTER
from askwire._rules.queued_turn import MAX_HOPS

# The name under which the whole stack's spending is counted. No agent's name has a star.
STACK = "*"


class Switches(Model):
    killed: frozenset[str] = frozenset()
    router_off: bool = False
    # The alias that the operator has switched the router to, in place of the config's.
    router_model: str | None = None


class Denial(NamedTuple):
    check: str
    detail: str


TOO_MANY_FOLLOW = Denial("hops", f"over {MAX_HOPS} turns have followed from one message")


class AgentAccess(NamedTuple):
    """The facts that decide which agents one principal may start now."""

    config: Config
    switches: Switches
    # The agents whose `start` names whoever is asking.
    permitted: frozenset[str]
    # None where no quota applies.
    turns_today: int | None
    spent_usd: Mapping[str, float]
    hops: int = 0

    @property
    def can_start_nothing(self) -> bool:
        """Whether no agent can be started today, whatever the message says."""
        return not self.permitted or self._quota() is not None

    def to_start(self, name: str, text: str | None = None) -> Denial | None:
        """Return why an agent may not be started with `text`, or None if it may."""
        return self.to_go_on(name) or self._quota() or self._input(name, text)

    def to_go_on(self, name: str) -> Denial | None:
        """Return why a turn that has already been counted may not continue, or None if it may."""
        return self._offered(name) or self._permission(name) or self._switch(name) or self._budgets(name)

    def to_continue(self, name: str, current: str | None) -> Denial | None:
        """Whether `name` may take over the conversation that `current` has."""
        agent = self.config.agents.get(name)
        if agent and not agent.conversational:
            return Denial("conversational", f"agent {name} does not take part in conversations")
        if current in (None, name, ROUTER) or (agent and {"*", current} & set(agent.continue_from)):
            return None
        return Denial("continue_from", f"agent {name} may not continue a conversation of agent {current}")

    def startable(self) -> list[str]:
        return [name for name in sorted(self.config.agents) if self.to_start(name) is None]

    def _offered(self, name: str) -> Denial | None:
        if name == ROUTER:
            why_not = router_not_offered(self.config, self.switches.but(killed=frozenset()))
            return Denial("offered", f"the router is not offered: {why_not}") if why_not else None
        return None if name in self.config.agents else Denial("exists", f"there is no agent {name}")

    def _permission(self, name: str) -> Denial | None:
        # The router has nothing for someone who may start no agent, and strangers must not spend its budget.
        if self.permitted if name == ROUTER else name in self.permitted:
            return None
        return Denial("permission", f"you may not start agent {name}")

    def _switch(self, name: str) -> Denial | None:
        killed = name in self.switches.killed
        return Denial("kill_switch", f"agent {name} is switched off by the operator") if killed else None

    def _budgets(self, name: str) -> Denial | None:
        if self.spent_usd.get(STACK, 0) >= self.config.limits.daily_budget_usd:
            return Denial("stack_budget", "today's budget for all agents is spent")
        budget = (
            self.config.router.daily_budget_usd
            if name == ROUTER
            else self.config.agents[name].daily_budget_usd
        )
        if budget is not None and self.spent_usd.get(name, 0) >= budget:
            return Denial("agent_budget", f"today's budget for agent {name} is spent")
        return None

    def _quota(self) -> Denial | None:
        if self.hops > MAX_HOPS:
            return TOO_MANY_FOLLOW
        limit = self.config.limits.daily_turns_per_person
        return over_quota(limit) if self.turns_today is not None and self.turns_today >= limit else None

    def _input(self, name: str, text: str | None) -> Denial | None:
        if text is None or name == ROUTER:
            return None
        breach = input_schema.breach(self.config.agents[name].input, text)
        return Denial("input_contract", f"agent {name} cannot take this: {breach}") if breach else None


def over_quota(limit: int) -> Denial:
    return Denial("quota", f"you have used today's {limit} turns")


def router_alias(config: Config, switches: Switches) -> str:
    return switches.router_model or config.router.model


def router_not_offered(config: Config, switches: Switches) -> str | None:
    """Return why the router is not offered, or None if it is."""
    if (alias := router_alias(config, switches)) not in config.models:
        return f"the config has no [models.{alias}]"
    if not config.router.tools.offered:
        return "the config refuses all of its tools"
    if switches.router_off:
        return "the operator has switched it off"
    return "its kill switch is thrown" if ROUTER in switches.killed else None
