"""Starting, reading and cancelling asks."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from askwire._aws.callbacks import Callbacks
from askwire._aws.scheduler import Scheduler
from askwire._channels.errors import Transient
from askwire._rules.asks import (
    approval_record,
    create,
    deliver,
    expire,
    gates,
    grants,
    provenance,
    redeem,
    warnings,
)
from askwire._rules.asks.ask import Ask, ref_of
from askwire._rules.asks.callers import Caller
from askwire._rules.asks.requests import Start
from askwire._rules.chats.chat import Chat
from askwire._rules.errors import RequestError, Unavailable, not_approved
from askwire._service.asks import gates as gate_lookups
from askwire._service.asks.changes import Changes
from askwire._service.asks.grants import Grants
from askwire._service.asks.places import Places
from askwire._service.files import Files
from askwire._service.people import People
from askwire._service.targets import Targets
from askwire._service.telemetry import best_effort, logger
from askwire._store.asks import Asks, KeyUse
from askwire._store.config import ConfigStore
from askwire._store.table import Clock

_MAX_KEY_RACES = 8


@dataclass(kw_only=True)
class AskCalls:
    asks: Asks
    config: ConfigStore
    people: People
    targets: Targets
    places: Places
    files: Files
    changes: Changes
    grants: Grants
    scheduler: Scheduler
    callbacks: Callbacks
    clock: Clock
    timeout_cap_s: float
    # Called with a new ask before it is stored.
    on_new: Callable[[Ask], None]

    def start(self, request: Start, caller: Caller) -> dict[str, Any]:
        """Create an ask, or join the one that has the request's idempotency key."""
        # Checked before a join too, so that a key does not get a caller past a gate that is now closed to it.
        gate = gates.settings_for(request, caller.name, self.config.get())
        ask = self._create_or_join(request, caller)
        if caller.then and ask.then != caller.then:
            raise RequestError(
                "key: an earlier turn started this ask, so its outcome can begin no turn after this one. "
                "Use `ask` to wait for it, or a new key."
            )
        asked = gates.in_force(request, gate) if gate else request
        found = warnings.about(asked, ask, config=self.config.get(), cap_s=self.timeout_cap_s)
        for warning in found:
            logger.warning(warning)
        return self.response(ask) | ({"warnings": found} if found else {})

    def get(self, ask_id: str, signal: str | None = None) -> Ask:
        """Read an ask, and end it if it is overdue. If it is open, its end will be reported to `signal`."""
        return self.changes.apply(
            self.find(ask_id), lambda ask: create.with_signal(expire.expire(ask, self.clock()), signal)
        ).ask

    def cancel(self, ask_id: str, caller: Caller) -> Ask:
        ask = self.find(ask_id)
        if ask.caller != caller.name:
            raise RequestError(
                f"id: only the caller that asked can cancel this: {provenance.who(ask.caller, None)}."
            )
        by = provenance.who(caller.name, caller.party.name if caller.party else None)
        return self.changes.apply(ask, lambda ask: expire.cancel(ask, self.clock(), by=by)).ask

    def redeem(self, request: redeem.Redeem, caller: Caller) -> Ask:
        """Use an approval, or raise NotApproved. Of racing calls, the one whose write succeeds has it."""
        try:
            ask = self.find(request.id)
        except RequestError as unknown:
            raise not_approved("not_approved", str(unknown)) from None
        gate = self.config.get().gates.get(ask.gate.name) if ask.gate else None
        peers = (gate.callers if gate else None) or ()
        ask, written = self.changes.apply(
            ask, lambda ask: redeem.redeem(ask, request, caller.name, self.clock(), peers=peers)
        )
        if written:
            with best_effort("start a grant"):
                self.grants.start(ask)
        logger.info("redeemed", repeat=not written)
        return ask

    def find(self, ask_id: str) -> Ask:
        ask = self.asks.get(ref_of(ask_id))
        if ask is None or not secrets.compare_digest(ask.id, ask_id):
            raise RequestError("id: no ask has this id. It may be from another stack, or past its retention.")
        logger.set_correlation_id(ask.ref)
        return ask

    def response(self, ask: Ask) -> dict[str, Any]:
        # A caller's clock may be wrong, so it is told how long is left as well as until when.
        left = {} if ask.ended else {"remaining_s": round(max(ask.deadline - self.clock(), 0), 3)}
        return ask.state.to_dict() | left

    def _create_or_join(self, request: Start, caller: Caller) -> Ask:
        for _ in range(_MAX_KEY_RACES):
            use = self.asks.under_key(request.key) if request.key else None
            earlier = self.asks.get(use.ref) if use else None
            if use and earlier is None:
                # A key and its ask are written together, but separate reads may see one before the other.
                continue
            if use and earlier and create.can_be_joined(earlier, request, caller, self.clock()):
                return self._join(request, use, earlier)
            if ask := self._create(request, caller, replacing=use):
                return ask
        raise Unavailable("Too many calls are racing for this key. Call again.")

    def _join(self, request: Start, use: KeyUse, ask: Ask) -> Ask:
        if use.fingerprint != request.fingerprint():
            raise RequestError("key: was used with another request. Use a new key for a new question.")
        logger.set_correlation_id(ask.ref)
        waiters = create.waiters_of(request)
        ask = self.changes.apply(ask, lambda ask: create.join(expire.expire(ask, self.clock()), waiters)).ask
        if ask.outcome is not None:
            for waiter in waiters:
                self.callbacks.tell(waiter, ask.outcome, approval=ask.approval)
        logger.info("joined")
        return ask

    def _create(self, request: Start, caller: Caller, *, replacing: KeyUse | None) -> Ask | None:
        """Store a new ask and start its execution. None if another call took the key first."""
        ask = self._new_ask(request, caller)
        logger.set_correlation_id(ask.ref)
        if request.has_content and not ask.ended:
            content = self.files.keep_content(request, ask.folder)
            ask = ask.but(content=self.files.keep_description(content, ask.folder))
        self.on_new(ask)
        ask = self.grants.apply(ask)
        ask = ask if ask.ended else self._resolve_first(ask)
        try:
            stored = self.asks.create(
                ask, key=request.key, fingerprint=request.fingerprint(), replacing=replacing
            )
        except Exception:
            with best_effort("free the place of an ask that was not stored"):
                self._free_unless_stored(ask)
            raise
        if not stored:
            self._free_unless_stored(ask)
            return None
        with best_effort("start the execution, which recovery will"):
            self.scheduler.start(ask.ref)
        logger.info("started", status=ask.state.status)
        return ask

    def _new_ask(self, request: Start, caller: Caller) -> Ask:
        now, config = self.clock(), self.config.get()
        gate = gates.settings_for(request, caller.name, config)
        asked = gates.in_force(request, gate) if gate else request
        platforms = create.platforms_asked(asked, config)
        audience = self.people.audience(
            asked.responders, asked.exclude, quorum=asked.quorum, platforms=platforms
        )
        ask = create.new_ask(
            asked,
            caller,
            id=secrets.token_hex(16),
            now=now,
            config=config,
            audience=gate_lookups.narrowed(self.people, audience, request, platforms) if gate else audience,
            mentions=self.people.mentions(asked.notify, platforms=platforms),
            cap_s=self.timeout_cap_s,
        ).noting(f"asked by caller {caller.name}" if caller.name else "asked", now)
        if gate and (name := request.gate):
            ask = gate_lookups.apply_policies(
                self.targets, config, gates.mark(ask, name, gate, request), name
            )
        ask = approval_record.with_digests(grants.with_tool(ask, request, gate), request)
        create.check_size(ask)
        return ask

    def _resolve_first(self, ask: Ask) -> Ask:
        """Resolve the first target that works, so that a wrong or denied one is an outcome at once."""
        unresolved = ask
        for index, delivery in enumerate(ask.deliveries):
            try:
                found = self.targets.resolve(delivery.route, ask.policies)
            except Transient as error:
                # The platform cannot say just now, so the execution goes on from here, with retries.
                return unresolved.with_delivery(index, search_progress=error.progress)
            if isinstance(found, Chat):
                create.check_chat(ask, found)
                if (
                    failure := create.unanswerable_in(ask, found) or self.places.take(ask, index, found)
                ) is None:
                    return deliver.routed(ask, index, found, self.config.get().settings_for(found))
                found = failure
            ask = deliver.failed(ask, index, found, self.clock())
        return ask

    def _free_unless_stored(self, ask: Ask) -> None:
        # A write can take effect although its call fails.
        if self.asks.get(ask.ref) is None:
            self.places.free(expire.cancel(ask, self.clock()))
