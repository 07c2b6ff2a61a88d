"""The agents of a large config, stored beside its item in pages that never change.

A name's hash says which page holds it, so finding one agent is one small read however many there are.
"""

import hashlib
import json
import math
import secrets
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from askwire._rules.config.agents import AgentSettings
from askwire._rules.errors import RequestError, Unavailable
from askwire._rules.model import Model
from askwire._store.table import Item, Table

_AVERAGE_PAGE_BYTES = 32 * 1024
_MAX_PAGE_BYTES = 350 * 1024
# A function that read the config just before it was replaced can still read its pages.
_KEEP_REPLACED_S = 3_600


class PageSet(Model):
    """What the config item says of its pages."""

    # Random, so that no two configs share a page, and expiring one's pages cannot harm another.
    id: str
    pages: int
    agents: int
    digest: str

    def pk(self, page: int) -> str:
        return f"config#{self.id}#{page}"

    def page_of(self, name: str) -> int:
        return zlib.crc32(name.encode()) % self.pages


def compact(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def paginate(agents: Mapping[str, Any]) -> tuple[PageSet, list[Item]]:
    """Split agents' settings, given in their JSON form, into items."""
    whole = compact(agents).encode()
    page_set = PageSet(
        id=secrets.token_hex(8),
        pages=math.ceil(len(whole) / _AVERAGE_PAGE_BYTES),
        agents=len(agents),
        digest=hashlib.sha256(whole).hexdigest(),
    )
    pages: list[dict[str, Any]] = [{} for _ in range(page_set.pages)]
    for name, settings in agents.items():
        pages[page_set.page_of(name)][name] = settings
    texts = [compact(page) for page in pages]
    for page, text in zip(pages, texts, strict=True):
        if len(text.encode()) > _MAX_PAGE_BYTES:
            largest = max(page, key=lambda name: len(compact(page[name])))
            raise RequestError(f"agents.{largest}: its settings are too large to store. Shorten its lists.")
    return page_set, [{"pk": page_set.pk(number), "agents": text} for number, text in enumerate(texts)]


def expire(table: Table, page_set: PageSet) -> None:
    expires_at = int(table.clock()) + _KEEP_REPLACED_S
    for page in range(page_set.pages):
        table.update(page_set.pk(page), "SET #expires_at = :at", at=expires_at)


class PagedAgents(Mapping[str, AgentSettings]):
    """A config's agents, each page read on first use. `parse` turns a page's JSON into settings."""

    def __init__(
        self, table: Table, page_set: PageSet, parse: Callable[[Any], Mapping[str, AgentSettings]]
    ) -> None:
        self._table = table
        self._set = page_set
        self._parse = parse
        self._pages: dict[int, Mapping[str, AgentSettings]] = {}
        self.digest = page_set.digest

    def __getitem__(self, name: str) -> AgentSettings:
        page = self._set.page_of(name)
        if page not in self._pages:
            self._keep(page, self._table.get(self._set.pk(page)))
        return self._pages[page][name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __bool__(self) -> bool:
        return self._set.agents > 0

    @cached_property
    def _names(self) -> list[str]:
        unread = {self._set.pk(page): page for page in range(self._set.pages) if page not in self._pages}
        items = {item["pk"]: item for item in self._table.get_many(unread)}
        for pk, page in unread.items():
            self._keep(page, items.get(pk))
        return sorted(name for page in self._pages.values() for name in page)

    def _keep(self, page: int, item: Item | None) -> None:
        # Treating a lost page as empty would free its agents' names for anyone to register.
        if item is None:
            raise Unavailable("Some of the live config's agents are missing. Run `askwire config apply`.")
        self._pages[page] = self._parse(json.loads(item["agents"]))
