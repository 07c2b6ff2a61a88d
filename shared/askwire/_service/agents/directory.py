"""The directory's operations. It lists registered agents and the config's agents together."""

import heapq
import secrets
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from askwire._rules.agents import agent as agents
from askwire._rules.agents.agent import Agent, AgentPage
from askwire._rules.agents.requests import AsAgent, GetAgent, ListAgents, Register, SearchAgents
from askwire._rules.errors import RequestError
from askwire._rules.parties import is_name
from askwire._service.agents.identity import Identities
from askwire._service.asks.changes import Changes
from askwire._service.telemetry import best_effort, logger
from askwire._store.config import ConfigStore
from askwire._store.directory import Directory
from askwire._store.removal import remove_agent
from askwire._store.signals import Signals
from askwire._store.table import Table

if TYPE_CHECKING:
    from askwire._service.agents.search import LiveIndex


@dataclass(kw_only=True)
class AgentDirectory:
    config: ConfigStore
    directory: Directory
    identities: Identities
    table: Table
    signals: Signals
    changes: Changes

    def register(self, request: Register) -> dict[str, Any]:
        if request.agent_key:
            return self._register_again(request, request.agent_key)
        agent = Agent(name=request.name, bio=request.bio)
        key = agents.make_key(agent.name, request.secret or secrets.token_hex(24))
        # This holds for a registered agent's entry too, so that a key that was removed cannot come back.
        if agent.name.lower() in self.config.get().agents:
            raise RequestError(f"name: {agent.name!r} is reserved by this stack's config. Choose another.")
        if not self.directory.add(agent, agents.registration_of(key)):
            raise RequestError(f"name: {agent.name!r} is taken. Choose another, or resume with its key.")
        with best_effort("open the inbox's signal, which its first mail will"):
            self.signals.open_inbox(agents.registration_of(key))
        logger.info("registered", agent=agent.name)
        return {**agent.to_dict(), "agent_key": key, "fingerprint": agents.registration_of(key)}

    def whoami(self, request: AsAgent) -> dict[str, Any]:
        return {"name": self.identities.registered(request.agent_key).name}

    def unregister(self, request: AsAgent) -> dict[str, Any]:
        """Remove the key's agent. An unknown key is no error, so that a retry can finish after a crash."""
        if is_name(name := request.agent_key.partition(".")[0]):
            registration = agents.registration_of(request.agent_key)
            remove_agent(self.table, self.signals, name, registration, self.changes.apply)
        return {}

    def get_agent(self, request: GetAgent) -> dict[str, Any]:
        agent = self._configured().get(request.name.lower())
        if agent is None and (entry := self.directory.get(request.name)):
            agent = entry.agent
        return {"agent": agent.to_dict()} if agent else {}

    def list_agents(self, request: ListAgents) -> dict[str, Any]:
        own, after = self._configured(), (request.cursor or "").lower()
        registered = self.directory.all(after=after, page=request.limit + 1)
        everyone = heapq.merge(
            (agent for name, agent in sorted(own.items()) if name > after),
            (agent for agent in registered if agent.name.lower() not in own),
            key=lambda agent: agent.name.lower(),
        )
        found = list(islice(everyone, request.limit + 1))
        page = tuple(found[: request.limit])
        return AgentPage(
            agents=page, cursor=page[-1].name.lower() if len(found) > len(page) else None
        ).to_dict()

    def search_agents(self, request: SearchAgents) -> dict[str, Any]:
        return self._index.current(self._configured()).search(request.query).to_dict()

    def _register_again(self, request: Register, key: str) -> dict[str, Any]:
        """Change the bio. Without one, it stays as it is."""
        me, registration = self.identities.registered(key), agents.registration_of(key)
        if me.name.lower() != request.name.lower():
            raise RequestError(f"agent_key: is not the key of {request.name!r}.")
        entry = self.directory.get(me.name)
        agent = entry and entry.agent.but(bio=request.bio or entry.agent.bio)
        if agent is None or not self.directory.update(agent, registration):
            raise RequestError("agent_key: this agent has just been removed. Register again.")
        return {**agent.to_dict(), "agent_key": key, "fingerprint": registration}

    def _configured(self) -> dict[str, Agent]:
        return {
            name: Agent(name=name, bio=agent.description) for name, agent in self.config.get().agents.items()
        }

    @cached_property
    def _index(self) -> "LiveIndex":
        # Imported on first use, so that only a search pays for the stemmer.
        from askwire._service.agents.search import LiveIndex

        return LiveIndex(self.directory)
