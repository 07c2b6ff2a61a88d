"""What is kept for each chat: its open asks, which post is which question, and its posting queue."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from askwire._rules import limits
from askwire._rules.asks.open_asks import ANY_THREAD, ClosedAsk, OpenAsk, OpenAsks
from askwire._rules.chats.chat import Chat
from askwire._store.table import FORMAT, ConditionFailed, Item, Table

# WhatsApp redelivers for longest: seven days.
_REMEMBER_MESSAGES_S = 8 * 86_400
_MAX_CLOSED = 20
_STAMP = "#expires_at = :expires, #format = :format"


class SplitMessage(NamedTuple):
    """The beginning of a message whose rest may follow."""

    key: str
    # The ask that it answers. None if it answers none.
    ref: str | None
    # Messages that are sent before this time belong to it.
    until: float
    quoted: str | None = None
    album: str | None = None
    # For a message to an agent: its length so far, in UTF-16 units.
    units: int = 0


class Chats:
    """Reads and writes the items of chats. An `address` is `<platform>:<chat id>`."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def open_asks(self, address: str) -> OpenAsks:
        item = self._table.get(f"chat#{address}") or {}
        last_closed = ClosedAsk(*json.loads(item["departure"])) if "departure" in item else None
        return OpenAsks(_entries(item), last_closed, _closed(item), frozenset(item.get("indexed", ())))

    def open_in(self, chat: Chat) -> OpenAsks:
        """Return the asks that are listed under any of a chat's ids."""
        lists = [self.open_asks(address) for address in chat.addresses]
        return OpenAsks(
            entries=tuple({entry.name: entry for each in lists for entry in each.entries}.values()),
            last_closed=next((each.last_closed for each in lists if each.last_closed), None),
            closed=tuple(closed for each in lists for closed in each.closed),
            indexed=frozenset(name for each in lists for name in each.indexed),
        )

    def enter(self, address: str, entry: OpenAsk, *, cap: int | None) -> bool:
        """List an ask as open in a chat, and not yet indexed. False if `cap` asks already are."""
        room = "attribute_not_exists(#open) OR size(#open) < :cap OR contains(#open, :entry)"
        try:
            self._table.update(
                f"chat#{address}",
                f"ADD #open :entries DELETE #indexed :names SET {_STAMP}",
                room if cap else None,
                entries={_text(entry)},
                entry=_text(entry),
                names={entry.name},
                cap=cap,
                expires=int(self._table.clock()) + limits.LONGEST_TIMEOUT_S + 86_400,
                format=FORMAT,
            )
        except ConditionFailed:
            return False
        return True

    def mark_indexed(self, address: str, entry: OpenAsk) -> None:
        """Record that `question_at` knows all of a listed ask's messages."""
        with suppress(ConditionFailed):
            self._table.update(
                f"chat#{address}",
                "ADD #indexed :names",
                "contains(#open, :entry)",
                names={entry.name},
                entry=_text(entry),
            )

    def drop(self, address: str, entries: Iterable[OpenAsk]) -> None:
        """Remove abandoned entries, such as those of asks that a crash left unstored."""
        texts, names = _all_forms(entries)
        self._table.update(
            f"chat#{address}", "DELETE #open :entries, #indexed :names", entries=texts, names=names
        )

    def leave(self, address: str, entry: OpenAsk, closed: ClosedAsk | None) -> None:
        """Unlist an ask. While others stay open, `closed` is kept, as a bare message may be for it."""
        texts, names = _all_forms([entry])
        values: Item = {
            "entries": texts,
            "names": names,
            "entry": _text(entry),
            "short": _text(entry[:4]),
            "one": 1,
        }
        listed = "(contains(#open, :entry) OR contains(#open, :short))"
        change = "DELETE #open :entries, #indexed :names"
        if closed:
            change += " SET #departure = :last"
            values |= {"last": json.dumps(closed), "closed": {json.dumps(closed)}}
        pk = f"chat#{address}"
        try:
            self._table.update(pk, f"{change} REMOVE #closed", f"{listed} AND size(#open) = :one", **values)
        except ConditionFailed as others:
            if texts.isdisjoint((others.current or {}).get("open", ())):
                return
            with suppress(ConditionFailed):
                item = self._table.update(
                    pk, f"{change} ADD #closed :closed" if closed else change, listed, **values
                )
                self._merge_oldest_closed(pk, item)

    def remember_post(self, address: str, message: str, ref: str, *, expires_at: int) -> None:
        self._table.put({"pk": f"post#{address}:{message}", "ref": ref, "expires_at": expires_at})

    def question_at(self, chat: Chat, message: str) -> str | None:
        """Return the correlation id of the ask that a message of the bot's belongs to."""
        items = (self._table.get(f"post#{address}:{message}") for address in chat.addresses)
        return next((item["ref"] for item in items if item), None)

    def meant_for(self, message_key: str) -> str | None:
        item = self._table.get(f"bare#{message_key}")
        return item["ref"] if item else None

    def bind(self, message_key: str, ref: str) -> str:
        """Record which ask a message is for. If one was recorded earlier, keep and return that one."""
        try:
            self._table.put(self._memo(f"bare#{message_key}", ref=ref), "attribute_not_exists(#pk)")
        except ConditionFailed as taken:
            return str(taken.current["ref"]) if taken.current else ""
        return ref

    def split_message(self, address: str, sender: str) -> SplitMessage | None:
        item = self._table.get(f"split#{address}:{sender}")
        if not item:
            return None
        until = item["until_ms"] / 1000
        return SplitMessage(
            item["key"], item.get("ref"), until, item.get("quoted"), item.get("album"), item.get("units", 0)
        )

    def remember_split_message(self, address: str, sender: str, split: SplitMessage) -> None:
        fields = {
            "key": split.key,
            "ref": split.ref,
            "until_ms": round(split.until * 1000),
            "units": split.units,
        }
        fields |= {"quoted": split.quoted, "album": split.album}
        self._table.put({"pk": f"split#{address}:{sender}", "expires_at": int(split.until) + 3_600, **fields})

    def first_time(self, what: str) -> bool:
        """Return True the first time that `what` is given, and False after that, even in a race."""
        try:
            self._table.put(self._memo(f"once#{what}"), "attribute_not_exists(#pk)")
        except ConditionFailed:
            return False
        return True

    def count_hint(self, allowance: str, hint: str, *, limit: int) -> bool:
        """Count a hint. Return False if this allowance already holds it, or holds `limit` hints."""
        pk = f"hints#{allowance}"
        given = (self._table.get(pk) or {}).get("given", ())
        if hint in given or len(given) >= limit:
            return False
        try:
            self._table.update(
                pk,
                f"ADD #given :hints SET {_STAMP}",
                "attribute_not_exists(#given) OR (size(#given) < :limit AND NOT contains(#given, :hint))",
                hints={hint},
                hint=hint,
                limit=limit,
                expires=int(self._table.clock()) + _REMEMBER_MESSAGES_S,
                format=FORMAT,
            )
        except ConditionFailed:
            return False
        return True

    def take_slot(self, address: str, *, earliest: float, latest: float, gap_s: float) -> float | None:
        """Reserve a time to post in a rate-limited chat, at least `gap_s` after the last reservation.

        Return None, and reserve nothing, if that time would be past `latest`.
        """
        pk, earliest_ms, gap_ms = f"queue#{address}", round(earliest * 1000), round(gap_s * 1000)
        with suppress(ConditionFailed):
            self._table.update(
                pk,
                f"SET #last_ms = :earliest, {_STAMP}",
                "attribute_not_exists(#last_ms) OR #last_ms <= :idle",
                earliest=earliest_ms,
                idle=earliest_ms - gap_ms,
                expires=int(earliest) + 86_400,
                format=FORMAT,
            )
            return earliest
        with suppress(ConditionFailed):
            full_ms = round(latest * 1000) - gap_ms
            queue = self._table.update(pk, "ADD #last_ms :gap", "#last_ms <= :full", gap=gap_ms, full=full_ms)
            return float(queue["last_ms"]) / 1000
        return None

    def _merge_oldest_closed(self, pk: str, item: Item) -> None:
        """Keep a busy chat's item small, by replacing its older closed asks with one that spans them."""
        closed = sorted(_closed(item), key=lambda each: each.until)
        if len(closed) > _MAX_CLOSED:
            old, recent = closed[: -_MAX_CLOSED // 2], closed[-_MAX_CLOSED // 2 :]
            span = ClosedAsk(ANY_THREAD, min(each.since for each in old), old[-1].until)
            kept = {json.dumps(each) for each in (span, *recent)}
            self._table.update(
                pk, "SET #closed = :kept", "size(#closed) = :read", kept=kept, read=len(closed)
            )

    def _memo(self, pk: str, **fields: str) -> Item:
        return {"pk": pk, "expires_at": int(self._table.clock()) + _REMEMBER_MESSAGES_S, **fields}


def _text(entry: tuple[object, ...]) -> str:
    return json.dumps(entry, separators=(",", ":"))


def _all_forms(entries: Iterable[OpenAsk]) -> tuple[set[str], set[str]]:
    """Return the entries' stored texts and names. Version 0.1.0 stored only their first four fields."""
    entries = list(entries)
    return {_text(form) for entry in entries for form in (entry, entry[:4])}, {
        entry.name for entry in entries
    }


def _entries(item: Item) -> tuple[OpenAsk, ...]:
    return tuple(OpenAsk(*json.loads(text)) for text in sorted(item.get("open", ())))


def _closed(item: Item) -> tuple[ClosedAsk, ...]:
    return tuple(ClosedAsk(*json.loads(text)) for text in item.get("closed", ()))
