"""Working out who is calling. A request's own claims count for nothing."""

import secrets

from askwire._rules.agents import agent
from askwire._rules.asks.requests import Outgoing
from askwire._rules.callers import Caller
from askwire._rules.errors import RequestError
from askwire._rules.parties import Party, is_name
from askwire._service.conversations import agent_calls
from askwire._service.entry.wiring import Services


def of(services: Services, request: Outgoing, *, continues: bool = False) -> Caller:
    if request.turn and request.agent_key:
        raise RequestError("agent_key: a turn already says who is calling. Leave one out.")
    if request.turn:
        return agent_calls.caller(services, request.turn, continues=continues)
    return Caller(party=registered(services, request.agent_key)) if request.agent_key else Caller()


def registered(services: Services, key: str) -> Party:
    party = find(services, key.partition(".")[0])
    if party is None or not secrets.compare_digest(party.registration or "", agent.registration_of(key)):
        raise RequestError(
            "agent_key: this agent is not registered. It may have been removed: register again."
        )
    return party


def find(services: Services, name: str) -> Party | None:
    """Who has a name now. The config comes first, so the operator can take back any name."""
    if name.lower() in services.config.get().agents:
        return Party(name=name.lower())
    entry = services.directory.get(name) if is_name(name) else None
    return Party(name=entry.agent.name, registration=entry.registration) if entry else None
