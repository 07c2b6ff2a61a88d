"""Grants: approving one call of a tool, and with it the later calls of the same run.

A grant is itself an ask, whose one choice is Revoke. It holds for as long as that ask is open. So its
expiry, its revocation and each of its uses are decided by writes to one record, as any answer is.
"""

import hashlib
import json
from typing import TYPE_CHECKING

from askwire._rules.asks.ask import ALLOW, APPROVE, Ask, Delivery, Grant, Tool
from askwire._rules.asks.outcomes import Cancelled, Reply
from askwire._rules.times import moment

if TYPE_CHECKING:
    from askwire._rules.asks.requests import Start
    from askwire._rules.config.gates import GateSettings

LASTS_S = 30 * 60
MAX_CALLS = 20
REVOKE = "Revoke"
OFFER = (
    f'"{ALLOW}" also approves this tool\'s later calls in this run, with any arguments: '
    f"up to {MAX_CALLS} calls, for {LASTS_S // 60} minutes."
)


def with_tool(ask: Ask, request: "Start", gate: "GateSettings | None") -> Ask:
    """Mark a new ask as the approval of a tool call, and offer a grant if that is wanted and permitted."""
    if request.tool is None:
        return ask
    name, run = request.tool.name, request.tool.run
    if run is None or (gate and not gate.grants):
        return ask.but(tool=Tool(name=name))
    return ask.but(tool=Tool(name=name, scope=_scope(ask, name, run)), choices=(*ask.choices, ALLOW))


def is_offered(ask: Ask) -> bool:
    """An edit ends the offer: it shows that the tool's calls need looking at."""
    return ask.tool is not None and ask.tool.scope is not None and not ask.version


def key_of(scope: str) -> str:
    """Return the idempotency key of a scope's latest grant. No caller's key starts with a NUL."""
    return f"\0grant\0{scope}"


def was_given(ask: Ask) -> bool:
    """Return whether everyone who approved also allowed the later calls, which need the quorum too.

    A call that a grant approved has copies of that grant's votes. It gives no grant, or none would ever end.
    """
    outcome = ask.state
    by_people = isinstance(outcome, Reply) and outcome.approved and outcome.grant is None
    return by_people and is_offered(ask) and all(vote.grants for vote in ask.votes)


def given_by(approval: Ask, *, id: str, now: float) -> Ask | None:
    """Return the grant that an approval gave, if it gave one that has not run out."""
    deadline = round(approval.ends_at + LASTS_S, 3)
    if not (approval.tool and approval.tool.scope and was_given(approval) and now < deadline):
        return None
    return Ask(
        id=id,
        created_at=now,
        deadline=deadline,
        retention_s=approval.retention_s,
        asked_by=approval.asked_by,
        caller=approval.caller,
        caller_label=approval.caller_label,
        text=f"{approval.tool.name} is allowed for the rest of this run, without asking.",
        choices=(REVOKE,),
        audience=approval.audience,
        policies=approval.policies,
        deliveries=tuple(
            Delivery(target=delivery.target, route=delivery.route, due_at=now)
            for delivery in approval.deliveries
            if delivery.state == "posted"
        ),
        grant=Grant(scope=approval.tool.scope, approval=approval.ref, votes=approval.votes),
    ).noting(f"granted by the approval {approval.ref}", now)


def holds(grant: Ask, now: float) -> bool:
    return grant.grant is not None and not grant.decided and now < grant.deadline


def used(grant: Ask, call: Ask, now: float) -> Ask:
    """Count a call against a grant, if the grant holds and covers it. The last call ends the grant."""
    terms = grant.grant
    if terms is None or not holds(grant, now) or call.tool is None or call.tool.scope != terms.scope:
        return grant
    if call.ref in terms.uses:
        return grant
    uses = (*terms.uses, call.ref)
    grant = grant.but(grant=terms.but(uses=uses), vote_changes=grant.vote_changes + 1)
    grant = grant.noting(f"used by {call.ref}: call {len(uses)} of {MAX_CALLS}", now)
    return grant.settled(Cancelled(**grant.outcome_fields()), now) if len(uses) >= MAX_CALLS else grant


def approved_under(call: Ask, grant: Ask, now: float) -> Ask | None:
    """Return the call's ask as approved without a question, if the grant has counted it."""
    terms = grant.grant
    if terms is None or call.ref not in terms.uses:
        return None
    call = call.but(votes=terms.votes, valid_for_s=min(call.valid_for_s or 0, grant.deadline - now))
    reply = Reply(
        from_=call.deliveries[0].target,
        text=APPROVE,
        choice=APPROVE,
        approved=True,
        by=terms.votes[-1].sender.person,
        at=moment(now),
        data=call.form.defaults if call.form else None,
        grant=terms.approval,
        **call.outcome_fields(),
    )
    return call.noting(f"approved under the grant {terms.approval}", now).settled(reply, now)


def _scope(ask: Ask, tool: str, run: str) -> str:
    """Return a hash of all that a later call must share: who asks, where, under which rule, and for what."""
    asker = ask.caller, ask.asker and ask.asker.id
    where = ask.gate and ask.gate.name, [delivery.route for delivery in ask.deliveries]
    rule = ask.audience.model_dump(mode="json"), ask.quorum
    return hashlib.sha256(json.dumps([asker, where, rule, tool, run], sort_keys=True).encode()).hexdigest()
