"""The search index of a warm function."""

from collections.abc import Mapping

from askwire._rules.agents.agent import Agent
from askwire._rules.agents.search import Index
from askwire._store.directory import Directory, Version


class LiveIndex:
    """Reads the whole directory once. After that a search reads one item, and what has changed since."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._index = Index()
        self._version: Version | None = None
        self._configured: Mapping[str, Agent] = {}

    def current(self, configured: Mapping[str, Agent]) -> Index:
        # Read before the agents, so that a change between the two reads is replayed and not missed.
        version = self._directory.version()
        changes = None
        if self._version is not None and configured == self._configured:
            changes = self._directory.changes(since=self._version, until=version)
        if changes is None:
            # The config's agents come last, and so replace any registered under their names.
            self._index = Index((*self._directory.all(), *configured.values()))
            # A read can see a transaction's version before its agent, so replay that last change too.
            changes = [version.change] if version.change else []
        for name, agent in changes or ():
            if name.lower() in configured:
                continue
            if agent:
                self._index.add(agent)
            else:
                self._index.remove(name)
        self._version, self._configured = version, configured
        return self._index
