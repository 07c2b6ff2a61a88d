"""Mail between agents.

A message is stored once. An inbox is a list of pointers to unread messages, and reading one deletes
its pointer in a transaction, so that of two racing readers exactly one gets it.
"""

import hashlib
import json
import math
import random
import time
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice
from typing import Any

from askwire._rules import limits
from askwire._rules.agents.mail import AgentPost, StoredMessage
from askwire._rules.chats.chat import Chat
from askwire._rules.parties import Party
from askwire._store.readable import readable
from askwire._store.table import MAX_RACES, ConditionFailed, Contended, Delete, Item, Put, Table

_KEEP_RECEIPTS_S = 86_400
# Messages with fields and code are large, and a page must fit in a Lambda response.
_MAX_PAGE_BYTES = 4_000_000
# A message and its pointers are one transaction, but separate reads may see a pointer first.
_READS_OF_A_POINTER = 3
_LONGEST_CONFLICT_PAUSE_S = 0.4


class Mail:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, id: str) -> StoredMessage | None:
        item = self._table.get(f"mail#{id}")
        return _message(item) if item else None

    def get_many(self, ids: Iterable[str]) -> list[StoredMessage]:
        return list(readable(self._table.get_many(f"mail#{id}" for id in ids), _message))

    def deliver(
        self, stored: StoredMessage, *, keep_s: int, hidden_until: float, signals: Sequence[dict[str, Any]]
    ) -> StoredMessage:
        """Store a message with its signals, unless its id is taken, and return the one that has the id."""
        id, expires_at = stored.message.id, int(self._table.clock()) + keep_s
        pointer = {"sk": stored.order, "id": id, "expires_at": expires_at}
        item = {
            "pk": f"mail#{id}",
            "letter": stored.model_dump_json(exclude_none=True),
            "expires_at": expires_at,
        }
        writes = [
            Put(item, "attribute_not_exists(#pk) OR #expires_at <= :now", {"now": int(self._table.clock())}),
            Put({"pk": _pair_pk(stored.sender, stored.to), **pointer}),
        ]
        if stored.to.registration:
            hidden_ms = round(hidden_until * 1000)
            writes.append(
                Put({"pk": f"inbox#{stored.to.registration}", "hidden_until_ms": hidden_ms, **pointer})
            )
        if stored.conversation and stored.message.deadline:
            until = math.ceil(stored.message.deadline.timestamp())
            writes.append(Put({"pk": f"turns#{stored.to.registration}", **pointer, "expires_at": until}))
        for attempt in range(MAX_RACES):
            try:
                self._table.put_all(writes, elsewhere=signals)
            except ConditionFailed:
                if earlier := self.get(id):
                    return earlier
                # Senders to one inbox conflict over its signal. Jitter makes them take turns.
                time.sleep(random.uniform(0, min(0.02 * 2**attempt, _LONGEST_CONFLICT_PAUSE_S)))
            else:
                return stored
        raise Contended("The message could not be stored.")

    def take_unread(self, registration: str, *, limit: int, key: str) -> list[StoredMessage]:
        """Mark the oldest unread messages read, and return them. The same key gets the same ones again."""
        inbox = f"inbox#{registration}"
        receipt = f"read#{hashlib.sha256(f'{registration}:{key}'.encode()).hexdigest()}"
        for _ in range(MAX_RACES):
            now = self._table.clock()
            unread = self._unread(inbox, limit, now)
            # Read after the inbox, to see whether a retry of this call has just emptied it.
            if earlier := self._table.get(receipt):
                return self._messages(earlier["ids"])
            if not unread:
                return []
            pointers = [pointer for pointer, _ in unread]
            ids = [pointer["id"] for pointer in pointers]
            # The receipt expires with its messages. Otherwise its key would keep returning nothing.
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
            return [message for _, message in unread]
        raise Contended("Other readers kept taking the mail.")

    def peek_unread(self, registration: str, *, limit: int) -> list[StoredMessage]:
        """Return the oldest unread messages, and leave them unread."""
        return [message for _, message in self._unread(f"inbox#{registration}", limit, self._table.clock())]

    def mark_read(self, stored: StoredMessage) -> None:
        self._table.delete(f"inbox#{stored.to.registration}", stored.order)

    def is_read(self, stored: StoredMessage) -> bool:
        return self._table.get(f"inbox#{stored.to.registration}", stored.order) is None

    def between(
        self, one: Party, other: Party, *, limit: int, before: StoredMessage | None
    ) -> list[StoredMessage]:
        newest_first = self._table.query(
            _pair_pk(one, other), after=before.order if before else None, backwards=True, page=limit
        )
        messages = self._messages([pointer["id"] for pointer in islice(newest_first, limit)])
        return messages[: _how_many_fit(messages)][::-1]

    def note_ask(self, registration: str, ref: str, *, until: float) -> None:
        """Remember an agent's ask, to withdraw it if the agent is removed."""
        expires_at = int(until) + limits.KEY_JOINS_FOR_S
        self._table.put({"pk": f"asked#{registration}", "sk": ref, "expires_at": expires_at})

    def asks_of(self, registration: str) -> Iterable[str]:
        return (item["sk"] for item in self._table.query(f"asked#{registration}"))

    def turns_of(self, registration: str) -> Iterable[str]:
        """Return the ids of the turns that were mailed to an agent, and whose deadlines have not passed."""
        return (item["id"] for item in self._table.query(f"turns#{registration}"))

    def note_post(self, chat: Chat, quoted_as: str, post: AgentPost, *, keep_s: int) -> None:
        pk, expires_at = f"author#{chat.address}:{quoted_as}", int(self._table.clock()) + keep_s
        self._table.put({"pk": pk, "post": post.model_dump_json(), "expires_at": expires_at})

    def post_at(self, chat: Chat, quoted: str) -> AgentPost | None:
        items = (self._table.get(f"author#{address}:{quoted}") for address in chat.addresses)
        return next((AgentPost.model_validate_json(item["post"]) for item in items if item), None)

    def _unread(self, inbox: str, limit: int, now: float) -> list[tuple[Item, StoredMessage]]:
        """Return the oldest pointers with their messages. One whose message cannot be read stays unread."""
        visible = (
            each for each in self._table.query(inbox, page=limit) if each["hidden_until_ms"] <= now * 1000
        )
        unread: list[tuple[Item, StoredMessage]] = []
        while pointers := {each["id"]: each for each in islice(visible, limit - len(unread))}:
            unread += [(pointers[each.message.id], each) for each in self._messages(list(pointers))]
        return unread[: _how_many_fit(message for _, message in unread)]

    def _messages(self, ids: Sequence[str]) -> list[StoredMessage]:
        """Return the messages that pointers name, in order. A missing one is read again."""
        pks = [f"mail#{id}" for id in ids]
        found: dict[str, Item] = {}
        for _ in range(_READS_OF_A_POINTER):
            found |= {item["pk"]: item for item in self._table.get_many(pk for pk in pks if pk not in found)}
        return list(readable((found[pk] for pk in pks if pk in found), _message))


def first_page(messages: Iterable[StoredMessage], limit: int) -> list[StoredMessage]:
    """Return the first messages, up to `limit` and as many as fit in one response."""
    page = list(islice(messages, limit))
    return page[: _how_many_fit(page)]


def _how_many_fit(messages: Iterable[StoredMessage]) -> int:
    sizes = accumulate(len(json.dumps(stored.message.to_dict())) for stored in messages)
    return sum(size <= _MAX_PAGE_BYTES for size in sizes)


def _message(item: Item) -> StoredMessage:
    return StoredMessage.model_validate_json(item["letter"])


def _pair_pk(one: Party, other: Party) -> str:
    return "talk#" + "#".join(sorted((one.chat_id, other.chat_id)))
