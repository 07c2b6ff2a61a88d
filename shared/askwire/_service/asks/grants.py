"""Storing a grant, and approving a tool call under one."""

import secrets
from dataclasses import dataclass

from askwire._aws.scheduler import Scheduler
from askwire._channels.errors import Transient
from askwire._rules.asks import grants
from askwire._rules.asks.ask import Ask
from askwire._rules.chats.chat import Chat
from askwire._service.asks.changes import Changes
from askwire._service.targets import Targets
from askwire._service.telemetry import best_effort
from askwire._store.asks import Asks, KeyUse
from askwire._store.table import Clock


@dataclass(kw_only=True)
class Grants:
    asks: Asks
    targets: Targets
    changes: Changes
    scheduler: Scheduler
    clock: Clock

    def start(self, approval: Ask) -> None:
        """Start the grant that an approval gave, if any. A scope has one at a time, so one press ends it."""
        grant = grants.given_by(approval, id=secrets.token_hex(16), now=self.clock())
        if grant is None or grant.grant is None:
            return
        scope = grant.grant.scope
        use, earlier = self._latest(scope)
        if earlier and grants.holds(earlier, self.clock()):
            return
        if self.asks.create(grant, key=grants.key_of(scope), fingerprint=scope, replacing=use):
            with best_effort("start the execution, which recovery will"):
                self.scheduler.start(grant.ref)

    def apply(self, call: Ask) -> Ask:
        """Return a new ask as approved if a grant covers it, and otherwise as it is."""
        scope = call.tool.scope if call.tool and not call.ended else None
        grant = self._latest(scope)[1] if scope else None
        if grant is None or not grants.holds(grant, self.clock()) or not self._may_be_asked(call):
            return call
        # The use is counted first. A crash before the call is stored costs one use, and allows nothing.
        grant = self.changes.apply(grant, lambda grant: grants.used(grant, call, self.clock())).ask
        return grants.approved_under(call, grant, self.clock()) or call

    def _latest(self, scope: str) -> tuple[KeyUse | None, Ask | None]:
        use = self.asks.under_key(grants.key_of(scope))
        return use, self.asks.get(use.ref) if use else None

    def _may_be_asked(self, call: Ask) -> bool:
        """A grant replaces the question, but not the send policy."""
        try:
            return isinstance(self.targets.resolve(call.deliveries[0].route, call.policies), Chat)
        except Transient:
            return False
