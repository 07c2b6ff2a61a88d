"""Storing and reading the live config."""

import logging
from functools import lru_cache

from askwire._cache import Cache
from askwire._rules.config import stored
from askwire._rules.config.config import Config
from askwire._rules.errors import RequestError
from askwire._store.table import Table

# Short enough for `config apply` to wait it out, and long enough to keep reads of the item low.
CACHED_FOR_S = 0.5
MAX_BYTES = 256 * 1024


class ConfigStore:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._cache: Cache[Config] = Cache(CACHED_FOR_S)

    def get(self) -> Config:
        return self._cache.get("config", self.read)

    def read(self) -> Config:
        item = self._table.get("config")
        return _parse(item["config"] if item else "{}")

    def put(self, config: Config) -> None:
        text = config.model_dump_json(exclude_defaults=True)
        if len(text.encode()) > MAX_BYTES:
            raise RequestError(f"The config is over {MAX_BYTES // 1024} KB as JSON. Remove what is not used.")
        self._table.put({"pk": "config", "config": text})


@lru_cache(maxsize=1)
def _parse(text: str) -> Config:
    config, warnings = stored.load(text)
    for warning in warnings:
        logging.getLogger("askwire").warning(
            "In the live config, %s Upgrade askwire, or apply a corrected config.", warning
        )
    return config
