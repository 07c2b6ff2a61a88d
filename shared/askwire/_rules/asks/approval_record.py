"""What an auditor is shown of an approval. It is kept apart from the ask, and for longer."""

import hashlib
from typing import TYPE_CHECKING, Any

from askwire._rules.asks import grants
from askwire._rules.asks.ask import Ask, Digests
from askwire._rules.asks.outcomes import Reply
from askwire._rules.times import timestamp

if TYPE_CHECKING:
    from askwire._rules.asks.requests import Start


def is_due(ask: Ask) -> bool:
    """Return whether the ask needs a record that is not yet known to be stored.

    An approval with no gate, subject or named caller gets one only if it is redeemed.
    """
    return _is_audited(ask) and ask.ended and ask.recorded != ask.stage


def expires_at(ask: Ask) -> int:
    return int(ask.ends_at) + (ask.gate.retention_s if ask.gate else ask.retention_s)


def with_digests(ask: Ask, request: "Start") -> Ask:
    """Add the digests of a new approval's fields, code and files, as the caller gave them.

    Every vote writes them again, so only an approval that is sure to get a record has them.
    """
    if not (_is_audited(ask) and request.has_content):
        return ask
    digests = Digests(
        fields={label: _digest(value.encode()) for label, value in request.fields.items()},
        code=request.code and _digest(request.code.encode()),
        files=tuple((file.name, _digest(file.to_file().content)) for file in request.files),
    )
    return ask.but(digests=digests)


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
        "content": _content(ask),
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
        "grant": ask.ref if grants.was_given(ask) else used_grant,
    }


def _is_audited(ask: Ask) -> bool:
    return ask.approval and bool(ask.gate or ask.subject or ask.caller or ask.redemption)


def _content(ask: Ask) -> dict[str, Any] | None:
    """Return what the question showed besides its text and subject."""
    digests = ask.digests or Digests()
    shown = {
        "fields": digests.fields,
        "code": digests.code,
        "files": [{"name": name, "digest": digest} for name, digest in digests.files],
        "links": [{"label": label, "url": url} for label, url in ask.links],
        "form": ask.values_at(0),
    }
    return {name: value for name, value in shown.items() if value} or None


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"
