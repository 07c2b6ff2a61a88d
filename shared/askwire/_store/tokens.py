"""The hashes of the HTTPS API's tokens.

They are one item, cached whole, so wrong tokens cause no extra reads of the table. The item holds a set,
so that adding and removing need no read and cannot race.
"""

from collections.abc import Collection

from askwire._cache import Cache
from askwire._rules.tokens import Token
from askwire._store.table import FORMAT, Table

# The longest that a new token takes to work, and a revoked one to stop.
CACHED_FOR_S = 1.0


class Tokens:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._cache: Cache[dict[str, Token]] = Cache(CACHED_FOR_S)

    def by_digest(self) -> dict[str, Token]:
        return self._cache.get("tokens", lambda: {token.digest: token for token in self.read()})

    def read(self) -> list[Token]:
        """Return every token, expired or not, oldest first."""
        return sorted(self._entries().values(), key=lambda token: token.created_at)

    def add(self, token: Token) -> None:
        self._change("ADD", {token.model_dump_json(exclude_none=True)})

    def remove(self, tokens: Collection[Token]) -> None:
        digests = {token.digest for token in tokens}
        if entries := {entry for entry, token in self._entries().items() if token.digest in digests}:
            self._change("DELETE", entries)

    def _entries(self) -> dict[str, Token]:
        item = self._table.get("tokens") or {}
        return {entry: Token.model_validate_json(entry) for entry in item.get("tokens", ())}

    def _change(self, action: str, entries: set[str]) -> None:
        change = f"{action} #tokens :entries SET #format = :format"
        self._table.update("tokens", change, entries=entries, format=FORMAT)
