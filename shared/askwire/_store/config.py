"""Storing and reading the live config."""

import json
import logging
from functools import lru_cache
from typing import Any

from askwire._cache import Cache
from askwire._rules.config import stored
from askwire._rules.config.config import Config
from askwire._rules.errors import RequestError
from askwire._store import agent_pages
from askwire._store.agent_pages import PagedAgents, PageSet, compact
from askwire._store.table import Item, Table

# Short enough for `config apply` to wait it out, and long enough to keep reads of the item low.
CACHED_FOR_S = 0.5
MAX_BYTES = 256 * 1024
# Every ask reads the config item, so agents that take more room than this are stored beside it.
_MAX_INLINE_AGENTS_BYTES = 8 * 1024


class ConfigStore:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._cache: Cache[Config] = Cache(CACHED_FOR_S)
        self._with_pages = lru_cache(maxsize=1)(self._load_with_pages)

    def get(self) -> Config:
        return self._cache.get("config", self.read)

    def read(self) -> Config:
        item = self._table.get("config") or {"config": "{}"}
        if "agent_pages" in item:
            return self._with_pages(item["config"], item["agent_pages"])
        return _load_cached(item["config"])

    def put(self, config: Config) -> None:
        """Replace the config. Its pages are written first, so one write of its item changes it all."""
        items, replaced = items_of(config), self._table.get("config") or {}
        for item in items:
            self._table.put(item)
        if "agent_pages" in replaced:
            agent_pages.expire(self._table, PageSet.model_validate_json(replaced["agent_pages"]))

    def _load_with_pages(self, text: str, page_set: str) -> Config:
        # An agent's send policy can name aliases, so its page is parsed together with them.
        aliases = json.loads(text).get("aliases", {})

        def parse(agents: Any) -> Any:
            return _load(compact({"aliases": aliases, "agents": agents})).agents

        return _load(text).but(agents=PagedAgents(self._table, PageSet.model_validate_json(page_set), parse))


def items_of(config: Config) -> list[Item]:
    """Return the items that store a config, the config item last. Raises RequestError if it is too large."""
    data = config.model_dump(mode="json", exclude_defaults=True)
    item: Item = {"pk": "config"}
    pages: list[Item] = []
    if len(compact(data.get("agents")).encode()) > _MAX_INLINE_AGENTS_BYTES:
        page_set, pages = agent_pages.paginate(data.pop("agents"))
        item["agent_pages"] = page_set.model_dump_json()
    item["config"] = compact(data)
    if len(item["config"].encode()) > MAX_BYTES:
        raise RequestError(
            f"Without [agents], the config is over {MAX_BYTES // 1024} KB as JSON. Remove what is unused."
        )
    return [*pages, item]


def _load(text: str) -> Config:
    config, warnings = stored.load(text)
    for warning in warnings:
        logging.getLogger("askwire").warning(
            "In the live config, %s Upgrade askwire, or apply a corrected config.", warning
        )
    return config


_load_cached = lru_cache(maxsize=1)(_load)
