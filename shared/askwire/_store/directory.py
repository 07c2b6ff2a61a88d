"""Registered agents, and a numbered log of changes by which a warm function updates its search index."""

import secrets
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from askwire._rules.agents.agent import Agent
from askwire._store.readable import readable
from askwire._store.table import MAX_RACES, ConditionFailed, Contended, Delete, Item, Put, Table

_AGENTS, _CHANGES, _VERSION = "agents", "agents#changes", "agents#version"
_KEEP_CHANGES_S = 2 * 86_400


class Entry(NamedTuple):
    agent: Agent
    registration: str


class Change(NamedTuple):
    name: str
    # None if it was removed.
    agent: Agent | None


class Version(NamedTuple):
    number: int = 0
    # Random, since a table that was restored or emptied counts through the same numbers again.
    stamp: str = "none"
    # The change that made this version.
    change: Change | None = None


class Directory:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, name: str) -> Entry | None:
        item = self._table.get(_AGENTS, name.lower())
        return _entry(item) if item else None

    def all(self, *, after: str | None = None, page: int = 1_000) -> Iterator[Agent]:
        """Return the agents, sorted by their names in lower case."""
        return readable(self._table.query(_AGENTS, after=after, page=page), _agent)

    def entries(self) -> Iterator[Entry]:
        return readable(self._table.query(_AGENTS), _entry)

    def add(self, agent: Agent, registration: str) -> bool:
        """Register an agent. False if another registration has the name."""
        item = {"pk": _AGENTS, "sk": agent.name.lower(), "registration": registration, **agent.to_dict()}
        for _ in range(MAX_RACES):
            if holder := self.get(agent.name):
                return holder.registration == registration
            if self._commit(Put(item, "attribute_not_exists(#pk)"), agent.to_dict()):
                return True
        raise Contended("The directory kept changing.")

    def update(self, agent: Agent, registration: str) -> bool:
        """Change an agent's bio. False if this registration no longer has the name."""
        item = {"pk": _AGENTS, "sk": agent.name.lower(), "registration": registration, **agent.to_dict()}
        put = Put(item, "#registration = :it", {"it": registration})
        for _ in range(MAX_RACES):
            holder = self.get(agent.name)
            if holder is None or holder.registration != registration:
                return False
            if holder.agent == agent or self._commit(put, agent.to_dict()):
                return True
        raise Contended("The directory kept changing.")

    def remove(self, name: str, registration: str) -> None:
        delete = Delete(_AGENTS, name.lower(), "#registration = :it", {"it": registration})
        for _ in range(MAX_RACES):
            holder = self.get(name)
            if holder is None or holder.registration != registration or self._commit(delete, {"name": name}):
                return
        raise Contended("The directory kept changing.")

    def version(self) -> Version:
        item = self._table.get(_VERSION)
        if item is None:
            return Version()
        return Version(item["version"], item["stamp"], _change(item) if "name" in item else None)

    def changes(self, *, since: Version, until: Version) -> list[Change] | None:
        """Return the changes between two versions, or None if the log does not hold them all."""
        if since == until:
            return []
        log = self._table.query(_CHANGES, after=_sk(since.number))
        items = list(islice(log, max(until.number - since.number, 0)))
        stamps = [since.stamp, *(item["stamp"] for item in items)]
        if stamps != [*(item["follows"] for item in items), until.stamp]:
            return None
        return list(readable(items, _change))

    def _commit(self, write: Put | Delete, change: Item) -> bool:
        last = self.version()
        number, stamp = last.number + 1, secrets.token_hex(8)
        expires_at = int(self._table.clock()) + _KEEP_CHANGES_S
        entry = {"sk": _sk(number), "stamp": stamp, "follows": last.stamp, "expires_at": expires_at}
        version = {"pk": _VERSION, "version": number, "stamp": stamp, **change}
        is_latest = "attribute_not_exists(#pk) OR #stamp = :read"
        try:
            self._table.put_all(
                [
                    write,
                    Put(version, is_latest, {"read": last.stamp}),
                    Put({"pk": _CHANGES, **entry, **change}),
                ]
            )
        except ConditionFailed:
            return False
        return True


def _agent(item: Item) -> Agent:
    return Agent(name=item["name"], bio=item["bio"])


def _entry(item: Item) -> Entry:
    return Entry(_agent(item), item["registration"])


def _change(item: Item) -> Change:
    return Change(item["name"], _agent(item) if "bio" in item else None)


def _sk(version: int) -> str:
    return f"{version:012}"
