"""Finding the agent that a key or a name belongs to."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass

from askwire._rules.agents import agent
from askwire._rules.errors import RequestError
from askwire._rules.parties import Party, is_name
from askwire._store.config import ConfigStore
from askwire._store.directory import Directory, Entry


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
        settings = self.config.get().agents.get(name.lower())
        if settings and settings.function:
            return Party(name=name.lower())
        entry = self.directory.get(name) if is_name(name) else None
        return entry and self._party(entry)

    def all_registered(self) -> Iterator[Party]:
        return filter(None, map(self._party, self.directory.entries()))

    def _party(self, entry: Entry) -> Party | None:
        """Return a registration's party, unless the config gives its name to a function or to another key."""
        settings = self.config.get().agents.get(entry.agent.name.lower())
        if settings and settings.fingerprint != entry.registration:
            return None
        return Party(name=entry.agent.name, registration=entry.registration)
