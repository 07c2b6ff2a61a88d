"""What is kept for each chat: its open asks, which post is which question, and its posting queue."""

import json
from contextlib import suppress
from typing import NamedTuple

from askwire._rules import limits
from askwire._rules.asks.match import ClosedAsk, OpenAsk
from askwire._rules.chats.chat import Chat
from askwire._store.table import FORMAT, ConditionFailed, Item, Table

# WhatsApp redelivers for longest: seven days.
_REMEMBER_MESSAGES_S = 8 * 86_400


class OpenAsks(NamedTuple):
    entries: list[OpenAsk]
    last_closed: ClosedAsk | None


class Chats:
    """`address` is `<platform>:<chat id>` throughout."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def open_asks(self, address: str) -> OpenAsks:
        item = self._table.get(f"chat#{address}") or {}
        last_closed = ClosedAsk(*json.loads(item["departure"])) if "departure" in item else None
        return OpenAsks(_listings(item), last_closed)

    def open_in(self, chat: Chat) -> OpenAsks:
        """The asks that are listed under any of a chat's ids."""
        lists = [self.open_asks(address) for address in chat.addresses]
        entries = dict.fromkeys(entry for each in lists for entry in each.entries)
        return OpenAsks(list(entries), next((each.last_closed for each in lists if each.last_closed), None))

    def enter(self, address: str, entry: OpenAsk, *, cap: int | None) -> bool:
        """List an ask as open in a chat. False if `cap` asks already are."""
        try:
            self._add(address, entry, cap)
        except ConditionFailed as full:
            # An ask whose writer crashed never leaves, but it does pass its deadline.
            overdue = {
                _text(each) for each in _listings(full.current or {}) if each.deadline <= self._table.clock()
            }
            if not overdue:
                return False
            self._table.update(f"chat#{address}", "DELETE #open :overdue", overdue=overdue)
            return self.enter(address, entry, cap=cap)
        return True

    def leave(self, address: str, entry: OpenAsk, last_closed: ClosedAsk | None) -> None:
        change = "DELETE #open :listings" + (" SET #departure = :departure" if last_closed else "")
        text = _text(entry)
        with suppress(ConditionFailed):
            self._table.update(
                f"chat#{address}",
                change,
                "contains(#open, :listing)",
                entries={text},
                entry=text,
                last_closed=json.dumps(last_closed),
            )

    def remember_post(self, address: str, message: str, ref: str, *, expires_at: int) -> None:
        self._table.put({"pk": f"post#{address}:{message}", "ref": ref, "expires_at": expires_at})

    def question_at(self, address: str, message: str) -> str | None:
        item = self._table.get(f"post#{address}:{message}")
        return item["ref"] if item else None

    def meant_for(self, answer_key: str) -> str | None:
        item = self._table.get(f"bare#{answer_key}")
        return item["ref"] if item else None

    def bind(self, answer_key: str, ref: str) -> str:
        """Fix which ask a bare message is for, and return the first such choice, which stands."""
        try:
            self._table.put(self._memo(f"bare#{answer_key}", ref=ref), "attribute_not_exists(#pk)")
        except ConditionFailed as taken:
            return str(taken.current["ref"]) if taken.current else ""
        return ref

    def first_time(self, what: str) -> bool:
        """True for one caller only, however often the same `what` comes."""
        try:
            self._table.put(self._memo(f"once#{what}"), "attribute_not_exists(#pk)")
        except ConditionFailed:
            return False
        return True

    def take_slot(self, address: str, *, earliest: float, latest: float, gap_s: float) -> float | None:
        """A moment to post in a rate-limited chat, at least `gap_s` after everyone who came before.

        None if that would be past `latest`. No place is then taken, so nobody waits behind an empty one.
        """
        pk, earliest_ms, gap_ms = f"queue#{address}", round(earliest * 1000), round(gap_s * 1000)
        with suppress(ConditionFailed):
            self._table.update(
                pk,
                "SET #last_ms = :earliest, #expires_at = :expires, #format = :format",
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

    def _add(self, address: str, entry: OpenAsk, cap: int | None) -> None:
        room = "attribute_not_exists(#open) OR size(#open) < :cap OR contains(#open, :listing)"
        self._table.update(
            f"chat#{address}",
            "ADD #open :listings SET #expires_at = :expires, #format = :format",
            room if cap else None,
            entries={_text(entry)},
            entry=_text(entry),
            cap=cap,
            expires=int(self._table.clock()) + limits.LONGEST_TIMEOUT_S + 86_400,
            format=FORMAT,
        )

    def _memo(self, pk: str, **fields: str) -> Item:
        return {"pk": pk, "expires_at": int(self._table.clock()) + _REMEMBER_MESSAGES_S, **fields}


def _text(entry: OpenAsk) -> str:
    return json.dumps(entry, separators=(",", ":"))


def _listings(item: Item) -> list[OpenAsk]:
    return [OpenAsk(*json.loads(text)) for text in sorted(item.get("open", ()))]
