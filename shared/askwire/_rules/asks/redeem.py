"""Using an approval: once, in time, and only for what it was given for."""

import hashlib
from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from askwire._rules.asks import expire
from askwire._rules.asks.ask import Ask, Redemption
from askwire._rules.asks.outcomes import Reply
from askwire._rules.chats.targets import gate_named
from askwire._rules.config.gates import ShortName
from askwire._rules.errors import not_approved
from askwire._rules.request import AgentKey, AskId, Key, Request, Subject
from askwire._rules.times import timestamp


def _without_prefix(gate: object) -> object:
    return (isinstance(gate, str) and gate_named(gate)) or gate


class Redeem(Request):
    """Use an approval. It returns the reply once, and otherwise raises `NotApproved`."""

    op: Literal["redeem"]
    id: AskId
    gate: Annotated[ShortName, BeforeValidator(_without_prefix)] | None = None
    subject: Subject | None = None
    key: Key | None = Field(default=None, description="A repeat with the same key succeeds again.")
    agent_key: AgentKey | None = None


def redeem(ask: Ask, request: Redeem, caller: str | None, now: float, *, peers: Collection[str] = ()) -> Ask:
    """Mark an approval as used, or raise NotApproved. A repeat under the same key changes nothing.

    `peers` are the callers that the ask's gate names. They may redeem each other's approvals.
    """
    if caller != ask.caller and caller not in peers:
        raise not_approved("not_approved", "Another caller asked for this approval.")
    if not ask.state.approved:
        raise not_approved("not_approved", _why_not(expire.expire(ask, now)))
    if request.gate != (gate := ask.gate and ask.gate.name):
        given = f"at the gate {gate!r}" if gate else "at no gate"
        raise not_approved("other_gate", f"The approval was given {given}.")
    if request.subject != ask.subject:
        given = f"the subject {ask.subject!r}" if ask.subject else "no subject"
        raise not_approved("other_subject", f"The approval was given for {given}.")

    key = request.key and hashlib.sha256(request.key.encode()).hexdigest()
    if (used := ask.redemption) and not (key and (key, caller) == (used.key, used.caller)):
        raise not_approved("used", f"The approval was used at {timestamp(used.at)}. Ask again.")
    if now >= (until := ask.ends_at + (ask.valid_for_s or 0)) or ask.valid_for_s is None:
        raise not_approved("expired", f"The approval was valid until {timestamp(until)}. Ask again.")
    if used:
        return ask
    ask = ask.but(redemption=Redemption(at=now, caller=caller, key=key))
    return ask.noting(f"redeemed by caller {caller}" if caller else "redeemed by an unnamed caller", now)


def _why_not(ask: Ask) -> str:
    if not ask.approval:
        return "This ask is a question, not an approval."
    if isinstance(ask.outcome, Reply):
        return "The approval was rejected."
    return f"The ask ended as {ask.state.status}." if ask.ended else "The ask is still open."
