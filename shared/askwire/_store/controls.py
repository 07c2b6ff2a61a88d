"""The operator's switches, and the counters of turns and spending. A day is a day in UTC."""

import hashlib
import math
from collections.abc import Iterable
from typing import NamedTuple

from askwire._rules import limits
from askwire._rules.conversations.access import STACK, Switches
from askwire._store.table import FORMAT, ConditionFailed, Item, Table

_DAY_S = 86_400
_STAMP = "SET #expires_at = :expires, #format = :format"


class Today(NamedTuple):
    switches: Switches
    # The ids of the person's turns, or None if there is no person.
    turns: frozenset[str] | None
    # By agent, and under `STACK` for all of them.
    spent_usd: dict[str, float]


class Controls:
    def __init__(self, table: Table) -> None:
        self._table = table

    def switches(self) -> Switches:
        """Read the switches. They are never cached, so that a switch takes effect at the next check."""
        return _switches(self._table.get("switches") or {})

    def today(self, person: str | None, agents: Iterable[str]) -> Today:
        """Read the switches, a person's turns and these agents' spending, in one request."""
        quota = self._quota_pk(person) if person else None
        spent = {self._spent_pk(name): name for name in (STACK, *agents)}
        items = {item["pk"]: item for item in self._table.get_many(filter(None, ("switches", quota, *spent)))}
        return Today(
            switches=_switches(items.get("switches", {})),
            turns=frozenset(items.get(quota, {}).get("turns", ())) if quota else None,
            spent_usd={name: items[pk]["micro_usd"] / 1e6 for pk, name in spent.items() if pk in items},
        )

    def set_killed(self, agent: str, killed: bool) -> None:
        change = f"{'ADD' if killed else 'DELETE'} #killed :agents SET #format = :format"
        self._table.update("switches", change, agents={agent}, format=FORMAT)

    def set_router_off(self, off: bool) -> None:
        self._table.update("switches", "SET #router_off = :off, #format = :format", off=off, format=FORMAT)

    def set_router_on(self, model: str | None) -> None:
        """Switch the router on and to this model, in one write. None means the config's model."""
        change = "SET #router_off = :off, #router_model = :model, #format = :format"
        self._table.update("switches", change, off=False, model=model or "", format=FORMAT)

    def count_turn(self, person: str, turn: str, *, limit: int) -> bool:
        """Count a turn against a person's daily quota. False if that is used up."""
        return self._count(self._quota_pk(person), turn, limit=limit, expires=self._tomorrow())

    def count_following(self, root: str, turn: str, *, limit: int) -> bool:
        """Count a turn that follows from the turn `root`. False if `limit` others already have."""
        # The next turn may follow from an ask that stays open for as long as any can.
        expires = int(self._table.clock()) + limits.LONGEST_TIMEOUT_S + _DAY_S
        return self._count(f"following#{root}", turn, limit=limit, expires=expires)

    def _count(self, pk: str, turn: str, *, limit: int, expires: int) -> bool:
        """Add a turn to a set that has room for `limit`. Adding it again counts it once."""
        room = "attribute_not_exists(#turns) OR size(#turns) < :limit OR contains(#turns, :turn)"
        try:
            self._table.update(
                pk,
                f"ADD #turns :turns {_STAMP}",
                room,
                turns={turn},
                turn=turn,
                limit=limit,
                expires=expires,
                format=FORMAT,
            )
        except ConditionFailed:
            return False
        return True

    def spend(self, agent: str, usd: float) -> None:
        """Add to today's spending. A retry may count a cost twice, but never leaves one out."""
        for name in (STACK, agent) if usd else ():
            self._table.update(
                self._spent_pk(name),
                f"ADD #micro_usd :cost {_STAMP}",
                cost=math.ceil(round(usd * 1e6, 3)),
                expires=self._tomorrow(),
                format=FORMAT,
            )

    def _quota_pk(self, person: str) -> str:
        return f"quota#{self._today()}#{hashlib.sha256(f'{self._today()}:{person}'.encode()).hexdigest()}"

    def _spent_pk(self, name: str) -> str:
        return f"spent#{self._today()}#{name}"

    def _today(self) -> int:
        return int(self._table.clock() // _DAY_S)

    def _tomorrow(self) -> int:
        return (self._today() + 1) * _DAY_S + 60


def _switches(item: Item) -> Switches:
    return Switches(
        killed=frozenset(item.get("killed", ())),
        router_off=item.get("router_off", False),
        router_model=item.get("router_model") or None,
    )
