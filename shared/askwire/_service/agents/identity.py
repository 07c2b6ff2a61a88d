"""Finding the agent that a key or a name belongs to."""

import secrets
from dataclasses import dataclass

from askwire._rules.agents import agent
from askwire._rules.errors import RequestError
from askwire._rules.parties import Party, is_name
from askwire._store.config import ConfigStore
from askwire._store.directory import Directory


@dataclass(kw_only=True)
class Identities:
    config: ConfigStore
    directory: Directory

    def registered(self, key: str) -> Party:
        party = self.find(key.partition(".")[0])
        if party is None or not secrets.compare_digest(party.registration or "", agent.registration_of(key)):
            raise RequestError(
                "agent_key: this agent is not registered. It may have been removed: register again."
            )
        return party

    def find(self, name: str) -> Party | None:
        """Return the agent that has a name now. The config comes first, so the operator can take any name."""
        if name.lower() in self.config.get().agents:
            return Party(name=name.lower())
        entry = self.directory.get(name) if is_name(name) else None
        return Party(name=entry.agent.name, registration=entry.registration) if entry else None
