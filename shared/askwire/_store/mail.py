"""Mail between agents.

A letter is stored once. An inbox is a list of pointers to unread letters, and reading one deletes
its pointer in a transaction, so that of two racing readers exactly one gets it.
"""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import islice

from askwire._rules import limits
from askwire._rules.agents.mail import StoredMessage
from askwire._rules.parties import Party
from askwire._store.table import MAX_RACES, ConditionFailed, Contended, Delete, Put, Table

_KEEP_RECEIPTS_S = 86_400


class Mail:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, id: str) -> StoredMessage | None:
        return next(iter(self._letters([id])), None)

    def deliver(self, letter: StoredMessage, *, keep_s: int, hidden_until: float = 0) -> StoredMessage:
        """Store a letter, unless its id is taken, and return the one that has the id."""
        id, expires_at = letter.message.id, int(self._table.clock()) + keep_s
        pointer = {"sk": letter.order, "id": id, "expires_at": expires_at}
        stored = {
            "pk": f"mail#{id}",
            "letter": letter.model_dump_json(exclude_none=True),
            "expires_at": expires_at,
        }
        writes = [
            Put(
                stored, "attribute_not_exists(#pk) OR #expires_at <= :now", {"now": int(self._table.clock())}
            ),
            Put({"pk": _talk(letter.sender, letter.to), **pointer}),
        ]
        if letter.to.registration:
            hidden_ms = round(hidden_until * 1000)
            writes.append(
                Put({"pk": f"inbox#{letter.to.registration}", "hidden_until_ms": hidden_ms, **pointer})
            )
        for _ in range(MAX_RACES):
            try:
                self._table.put_all(writes)
            except ConditionFailed:
                if earlier := self.get(id):
                    return earlier
            else:
                return letter
        raise Contended("The letter could not be stored.")

    def take_unread(self, registration: str, *, limit: int, key: str) -> list[StoredMessage]:
        """Mark the oldest unread letters read, and return them. The same key gets the same ones again."""
        inbox = f"inbox#{registration}"
        receipt = f"read#{hashlib.sha256(f'{registration}:{key}'.encode()).hexdigest()}"
        for _ in range(MAX_RACES):
            now = self._table.clock()
            unread = self._table.query(inbox, page=limit)
            pointers = list(islice((each for each in unread if each["hidden_until_ms"] <= now * 1000), limit))
            # Read after the inbox, so that a twin of this call that emptied it is seen.
            if earlier := self._table.get(receipt):
                return self._letters(earlier["ids"])
            if not pointers:
                return []
            ids = [pointer["id"] for pointer in pointers]
            letters = self._letters(ids)
            # A receipt that outlived its letters would answer its key with nothing, whatever came since.
            expires_at = min(int(now) + _KEEP_RECEIPTS_S, max(pointer["expires_at"] for pointer in pointers))
            note = {"pk": receipt, "ids": ids, "expires_at": expires_at}
            try:
                self._table.put_all(
                    [
                        Put(note, "attribute_not_exists(#pk) OR #expires_at <= :now", {"now": int(now)}),
                        *(Delete(inbox, pointer["sk"], "attribute_exists(#pk)") for pointer in pointers),
                    ]
                )
            except ConditionFailed:
                continue
            return letters
        raise Contended("Other readers kept taking the mail.")

    def mark_read(self, letter: StoredMessage) -> None:
        self._table.delete(f"inbox#{letter.to.registration}", letter.order)

    def is_read(self, letter: StoredMessage) -> bool:
        return self._table.get(f"inbox#{letter.to.registration}", letter.order) is None

    def between(
        self, one: Party, other: Party, *, limit: int, before: StoredMessage | None
    ) -> list[StoredMessage]:
        newest_first = self._table.query(
            _talk(one, other), after=before.order if before else None, backwards=True, page=limit
        )
        return self._letters([pointer["id"] for pointer in islice(newest_first, limit)][::-1])

    def note_ask(self, registration: str, ref: str, *, until: float) -> None:
        """Remember an agent's ask, to withdraw it if the agent is removed."""
        expires_at = int(until) + limits.KEY_JOINS_FOR_S
        self._table.put({"pk": f"asked#{registration}", "sk": ref, "expires_at": expires_at})

    def asks_of(self, registration: str) -> Iterable[str]:
        return (item["sk"] for item in self._table.query(f"asked#{registration}"))

    def _letters(self, ids: Sequence[str]) -> list[StoredMessage]:
        found = {item["pk"]: item["letter"] for item in self._table.get_many(f"mail#{id}" for id in ids)}
        return [StoredMessage.model_validate_json(found[f"mail#{id}"]) for id in ids if f"mail#{id}" in found]


def _talk(one: Party, other: Party) -> str:
    return "talk#" + "#".join(sorted((one.chat_id, other.chat_id)))
