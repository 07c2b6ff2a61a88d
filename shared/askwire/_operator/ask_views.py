"""Reading asks for the operator. Task tokens are never included."""

import re
import time
from typing import Any

from askwire._operator.stack import Stack
from askwire._rules import ids
from askwire._rules.asks import expire
from askwire._rules.asks.ask import Ask, ref_of
from askwire._rules.errors import RequestError
from askwire._rules.queued_turn import ToRouter
from askwire._rules.times import timestamp
from askwire._store.asks import Asks


def newest_first(stack: Stack) -> list[Ask]:
    asks = filter(_may_be_shown, Asks(stack.table).scan())
    return sorted(map(_as_of_now, asks), key=lambda ask: ask.created_at, reverse=True)


def find(stack: Stack, name: str) -> Ask:
    """Find an ask by its id, or by the correlation id that chats and logs show."""
    name = ids.unwrap(name).lower().replace("-", "")
    if not re.fullmatch(r"[0-9a-f]{20}|[0-9a-f]{32}", name):
        raise RequestError("ID must be an ask's id (32 hexadecimal digits) or its correlation id (20).")
    ask = Asks(stack.table).get(ref_of(name) if len(name) == 32 else name)
    if ask is None:
        raise RequestError("No ask has this id. It may be from another stack, or past its retention.")
    if not _may_be_shown(ask):
        raise RequestError("This ask is the router's, and who asked the router what is not shown.")
    return _as_of_now(ask)


def outline(ask: Ask) -> dict[str, Any]:
    return {
        "ref": ask.ref,
        "status": ask.state.status,
        "approval": ask.approval,
        "approved": ask.state.approved,
        "target": ask.deliveries[0].target,
        "text": ask.text,
        "gate": ask.state.gate,
        "subject": ask.subject,
        "caller": ask.caller,
        "asked_by": ask.asked_by,
        "asked_by_is_claim": ask.asked_by is not None and ask.asker is None,
        "created_at": timestamp(ask.created_at),
        "deadline": timestamp(ask.deadline),
    }


def record(ask: Ask) -> dict[str, Any]:
    return outline(ask) | {
        "id": ask.id,
        "choices": ask.choices,
        "quorum": ask.quorum,
        "responders": ask.audience.responders,
        "excluded": ask.audience.excluded,
        "context": ask.context,
        "deliveries": [
            {"target": delivery.target, "state": delivery.state, "attempts": delivery.attempts}
            for delivery in ask.deliveries
        ],
        "outcome": None if ask.outcome is None else ask.outcome.to_dict(),
        "redeemed_at": ask.redemption and timestamp(ask.redemption.at),
        "timeline": [{"at": timestamp(note.at), "what": note.what} for note in ask.notes],
    }


def _may_be_shown(ask: Ask) -> bool:
    """Return False for the router's approvals. They name a person and their task, so none is listed."""
    return not isinstance(ask.then, ToRouter)


def _as_of_now(ask: Ask) -> Ask:
    """Show an overdue ask as ended, even if its timer has not fired yet."""
    return expire.expire(ask, time.time())
