"""What an auditor is shown of an approval. It is kept apart from the ask, and for longer."""

from typing import Any

from askwire._rules.asks import grants
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.outcomes import Reply
from askwire._rules.times import timestamp


def is_due(ask: Ask) -> bool:
    """Return whether the ask needs a record that is not yet known to be stored.

    An approval with no gate, subject or named caller gets one only if it is redeemed.
    """
    is_audited = ask.approval and (ask.gate or ask.subject or ask.caller or ask.redemption)
    return bool(is_audited) and ask.ended and ask.recorded != ask.stage


def expires_at(ask: Ask) -> int:
    return int(ask.ends_at) + (ask.gate.retention_s if ask.gate else ask.retention_s)


def of(ask: Ask) -> dict[str, Any]:
    outcome, used = ask.state, ask.redemption
    used_grant = getattr(outcome, "grant", None)
    verdict = "approved" if outcome.approved else "rejected"
    return {
        "asked_at": timestamp(ask.created_at),
        "ended_at": timestamp(ask.ends_at),
        "id": ask.id,
        "ref": ask.ref,
        "caller": ask.caller,
        "agent": ask.asker and ask.asker.name,
        "claimed_by": None if ask.asker else ask.asked_by,
        "gate": outcome.gate,
        "subject": ask.subject,
        "question": ask.text,
        "form_data": outcome.data,
        "rule": {
            "targets": [delivery.target for delivery in ask.deliveries],
            "quorum": ask.quorum,
            "responders": ask.gate.responders if ask.gate else ask.audience.responders,
            "exclude": ask.gate.exclude if ask.gate else ask.audience.excluded,
            "responder_accounts": ask.audience.responders,
            "excluded_accounts": ask.audience.excluded,
            "deadline": timestamp(ask.deadline),
            "valid_for_s": ask.valid_for_s,
        },
        "votes": [vote.model_dump(mode="json", exclude_none=True) for vote in ask.outcome_fields()["votes"]],
        "outcome": verdict if isinstance(outcome, Reply) else outcome.status,
        "reason": getattr(outcome, "reason", None),
        "redeemed_at": used and timestamp(used.at),
        "redeemed_by": used and used.caller,
        "tool": ask.tool and ask.tool.name,
        "grant": ask.ref if grants.was_given(ask) and not used_grant else used_grant,
    }
