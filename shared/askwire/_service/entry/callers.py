"""Finding out who calls the API function, and whether they may."""

from askwire._rules.asks import callers
from askwire._rules.asks.callers import Caller
from askwire._rules.asks.download import Download
from askwire._rules.asks.redeem import Redeem
from askwire._rules.asks.requests import Lookup, Outgoing
from askwire._rules.errors import RequestError
from askwire._rules.request import Request
from askwire._service.entry.wiring import Services


def identify(services: Services, request: Outgoing, name: str | None, *, continues: bool = False) -> Caller:
    """Return who is calling, as far as a turn's secret or an agent's key proves it."""
    if request.turn and request.agent_key:
        raise RequestError("agent_key: a turn already says who is calling. Leave one out.")
    if request.turn:
        return services.agent_calls.caller(request.turn, continues=continues).but(name=name)
    caller = key_holder(services, request.agent_key, name)
    agent = caller.party.name.lower() if caller.party else None
    if agent is None or (settings := services.config.get().agents.get(agent)) is None:
        return caller
    if agent in services.controls.switches().killed:
        raise RequestError(f"agent_key: agent {agent} is switched off by the operator.")
    return caller.but(policy=settings.policy)


def key_holder(services: Services, agent_key: str | None, name: str | None) -> Caller:
    """Return the named caller and the agent that holds this key, with no send policy."""
    return Caller(name=name, party=services.identities.registered(agent_key) if agent_key else None)


def admit(services: Services, request: Request, name: str | None) -> None:
    """Raise unless the config lets this caller use the stack."""
    # The agents in the config are proved by their turns, and need no name to work with the asks they made.
    in_a_turn = getattr(request, "turn", None) or isinstance(request, Lookup | Redeem | Download)
    if name is not None or not in_a_turn:
        callers.check_admitted(name, services.config.get())
