"""The directory: registered agents, and the config's agents beside them."""

import heapq
import secrets
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from askwire._rules.agents import agent as agents
from askwire._rules.agents.agent import Agent, AgentPage
from askwire._rules.agents.requests import AsAgent, GetAgent, ListAgents, Register, SearchAgents
from askwire._rules.errors import RequestError
from askwire._rules.parties import is_name
from askwire._service.agents import identity
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import logger
from askwire._store.removal import remove_agent

if TYPE_CHECKING:
    from askwire._service.agents.search import LiveIndex


def register(services: Services, request: Register) -> dict[str, Any]:
    agent = Agent(name=request.name, bio=request.bio)
    key = agents.make_key(agent.name, request.secret or secrets.token_hex(24))
    if agent.name.lower() in services.config.get().agents:
        raise RequestError(f"name: {agent.name!r} is reserved by this stack's config. Choose another.")
    if not services.directory.add(agent, agents.registration_of(key)):
        raise RequestError(f"name: {agent.name!r} is taken. Choose another, or resume with its key.")
    logger.info("registered", agent=agent.name)
    return {**agent.to_dict(), "agent_key": key}


def whoami(services: Services, request: AsAgent) -> dict[str, Any]:
    return {"name": identity.registered(services, request.agent_key).name}


def unregister(services: Services, request: AsAgent) -> dict[str, Any]:
    """A key that fits no agent removes none, so that a retry can finish what a crash left."""
    if is_name(name := request.agent_key.partition(".")[0]):
        registration = agents.registration_of(request.agent_key)
        remove_agent(services.table, name, registration, services.changes.apply)
    return {}


def get_agent(services: Services, request: GetAgent) -> dict[str, Any]:
    agent = configured(services).get(request.name.lower())
    if agent is None and (entry := services.directory.get(request.name)):
        agent = entry.agent
    return {"agent": agent.to_dict()} if agent else {}


def list_agents(services: Services, request: ListAgents) -> dict[str, Any]:
    own, after = configured(services), (request.cursor or "").lower()
    registered = services.directory.all(after=after, page=request.limit + 1)
    everyone = heapq.merge(
        (agent for name, agent in sorted(own.items()) if name > after),
        (agent for agent in registered if agent.name.lower() not in own),
        key=lambda agent: agent.name.lower(),
    )
    found = list(islice(everyone, request.limit + 1))
    page = tuple(found[: request.limit])
    return AgentPage(agents=page, cursor=page[-1].name.lower() if len(found) > len(page) else None).to_dict()


def search_agents(services: Services, request: SearchAgents) -> dict[str, Any]:
    return _index(services).current(configured(services)).search(request.query).to_dict()


def configured(services: Services) -> dict[str, Agent]:
    return {
        name: Agent(name=name, bio=agent.description) for name, agent in services.config.get().agents.items()
    }


@cache
def _index(services: Services) -> "LiveIndex":
    # Imported on first use, so that only a search pays for the stemmer.
    from askwire._service.agents.search import LiveIndex

    return LiveIndex(services.directory)
