"""Reading the facts that decide which agents a turn may start, and counting turns against their limits."""

from dataclasses import dataclass
from functools import cache

from askwire._rules.config.agents import ANYONE
from askwire._rules.conversations import access
from askwire._rules.conversations.access import AgentAccess, Denial
from askwire._rules.conversations.turn import Turn
from askwire._rules.parties import ROUTER
from askwire._rules.queued_turn import MAX_HOPS, Principal
from askwire._service.people import People
from askwire._store.config import ConfigStore
from askwire._store.controls import Controls


@dataclass(kw_only=True)
class AccessChecks:
    config: ConfigStore
    people: People
    controls: Controls

    def read(self, turn: Turn) -> AgentAccess:
        principal, config = turn.principal, self.config.get()
        own = {
            *self.people.linked_accounts(principal.accounts),
            *([principal.agent] if principal.agent else ()),
        }
        names_them = cache(lambda entry: self.people.includes(entry, own))
        # Such a turn offers no other agent, so it costs the same however many there are.
        is_for_one = turn.queued.how in ("mailed", "delegated", "resumed")
        permitted = frozenset(
            name
            for name in ([turn.queued.agent or ""] if is_for_one else config.agents)
            if (agent := config.agents.get(name))
            and (principal.operator or ANYONE in agent.start or any(map(names_them, agent.start)))
        )
        budgeted = [name for name in permitted if config.agents[name].daily_budget_usd is not None]
        switches, turns, spent_usd = self.controls.today(self._quota_holder(principal), [ROUTER, *budgeted])
        return AgentAccess(
            config=config,
            switches=switches,
            permitted=permitted,
            # A turn that is admitted again after a crash must not count against itself.
            turns_today=None if turns is None else len(turns - {turn.id} if turn.state == "new" else turns),
            spent_usd=spent_usd,
            hops=principal.hops,
        )

    def count(self, turn: Turn) -> Denial | None:
        """Count a turn against its first message's limit and its person's quota. Safe to repeat."""
        root, limit = turn.principal.root or turn.id, self.config.get().limits.daily_turns_per_person
        if root != turn.id and not self.controls.count_following(root, turn.id, limit=MAX_HOPS):
            return access.TOO_MANY_FOLLOW
        person = self._quota_holder(turn.principal)
        if person and not self.controls.count_turn(person, turn.id, limit=limit):
            return access.over_quota(limit)
        return None

    def _quota_holder(self, principal: Principal) -> str | None:
        """Return the account that holds a person's quota, which is the same on every platform."""
        return min(self.people.linked_accounts(principal.accounts), default=None)
