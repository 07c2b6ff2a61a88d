"""Reading the facts that the gate judges by, and keeping the record of what it decided."""

from askwire._rules.config.agents import ANYONE
from askwire._rules.conversations.access import AgentAccess
from askwire._rules.conversations.traces import AuditEntry
from askwire._rules.conversations.turn import Turn
from askwire._rules.parties import ROUTER
from askwire._rules.queued_turn import Principal
from askwire._service.entry.wiring import Services


def gate_for(services: Services, turn: Turn) -> AgentAccess:
    principal, config = turn.prompt.principal, services.config.get()
    own = {
        *services.people.linked_accounts(principal.accounts),
        *([principal.agent] if principal.agent else ()),
    }
    permitted = frozenset(
        name
        for name, agent in config.agents.items()
        if principal.operator
        or ANYONE in agent.start
        or any(services.people.includes(entry, own) for entry in agent.start)
    )
    budgeted = [name for name in permitted if config.agents[name].daily_budget_usd is not None]
    person = quota_holder(services, principal)
    turns = services.controls.turns_today(person) if person else None
    return AgentAccess(
        config=config,
        switches=services.controls.switches(),
        permitted=permitted,
        # A turn that is being admitted again, after a crash, must not stand in its own way.
        turns_today=None if turns is None else len(turns - {turn.id} if turn.state == "new" else turns),
        spent_usd=services.controls.spent_usd([ROUTER, *budgeted]),
        hops=principal.hops,
    )


def quota_holder(services: Services, principal: Principal) -> str | None:
    """One quota for a person, on however many platforms."""
    return min(services.people.linked_accounts(principal.accounts), default=None)


def record(services: Services, turn: Turn, *, audited: int) -> None:
    """Write the turn's trace, and audit the refusals after the first `audited` checks. Safe to repeat."""
    trace, principal = turn.trace, turn.prompt.principal
    via_router = turn.agent == ROUTER or turn.prompt.how in ("handed_over", "delegated")
    who = (
        "operator"
        if principal.operator
        else principal.agent or (principal.person.id if principal.person else None)
    )
    for number, check in enumerate(trace.checks):
        if number >= audited and check.refused_by:
            entry = AuditEntry(
                at=trace.at, turn=turn.id, by=None if via_router else who, **check.model_dump()
            )
            services.journal.audit(entry, id=f"{turn.id}-{number:03}")
    services.journal.put_trace(trace, keep_s=services.retention_s())
