"""What a model is told about an ask or a message.

A model that is told nothing carries on, so every result that is no answer says what it does not
allow. Nothing here holds an ask's id, which grants reading and cancelling.
"""

import json
from collections.abc import Mapping
from typing import Any

from askwire._client.transport import was_never_sent
from askwire._rules.asks.outcomes import Cancelled, NoRoute, Outcome, Receipt, Reply, Timeout
from askwire._rules.errors import AskwireError, RequestError

Report = dict[str, Any]
"""`status`, and whichever of `approved`, `from`, `text` and `detail` apply."""

NO_PERMISSION = "No permission was given: do not go ahead with anything that depended on the answer."
NOBODY_ANSWERED = f"Nobody answered in time. {NO_PERMISSION}"
REJECTED = f"It was rejected. {NO_PERMISSION}"
_WITHDRAWN = f"The question was withdrawn, and nobody answered. {NO_PERMISSION}"
_NOT_ASKED = f"Nobody was asked. {NO_PERMISSION}"
_MAY_BE_ASKED = f"The question may be in the chat already, so do not ask again. {NO_PERMISSION}"
_NOT_RUN = "It was not run. Do not try to get the same effect in another way."
_NOT_SENT = "Nothing was sent."
_MAY_BE_SENT = "The message may be in the chat already, so do not send it again."
NO_CLIENT_TO_APPROVE: Report = {
    "approved": False,
    "status": "no_route",
    "detail": f"askwire is not set up for this run. {_NOT_ASKED}",
}


def no_gateway(tool: str) -> str:
    return (
        f"No active gateway: {tool} is only available inside a running bot/gateway "
        "(e.g. Telegram, Slack, Discord). It is unavailable for CLI/one-shot runs."
    )


def of_outcome(outcome: Outcome) -> Report:
    if isinstance(outcome, Reply):
        # A choice may have been typed as its number. Only an approval's reply has votes.
        text = outcome.choice if outcome.choice and outcome.votes is None else outcome.text
        return {"status": "reply", "from": outcome.from_, "text": text}
    if isinstance(outcome, Timeout):
        return {"status": "timeout", "from": outcome.from_, "detail": NOBODY_ANSWERED}
    if isinstance(outcome, Cancelled):
        return _report("timeout", outcome.detail, _WITHDRAWN)
    if isinstance(outcome, NoRoute):
        return no_route(outcome.detail)
    advice = _MAY_BE_ASKED if outcome.reason == "unconfirmed" else _NOT_ASKED
    return _report("undelivered", outcome.detail, advice)


def of_approval(outcome: Outcome) -> Report:
    report = of_outcome(outcome)
    if not isinstance(outcome, Reply):
        return report
    # An alias can lead to an agent, which could be the very one that asks.
    if any(vote.by.id.startswith("agent:") for vote in outcome.votes or ()):
        return {**report, "detail": f"An agent answered, but only people can approve. {NO_PERMISSION}"}
    return {**report, "approved": True} if outcome.approved else {**report, "detail": REJECTED}


def no_route(cause: str | None) -> Report:
    return _report("no_route", cause, _NOT_ASKED)


def of_receipt(receipt: Receipt) -> Report:
    if receipt.status == "sent":
        return {"status": "sent"}
    advice = _MAY_BE_SENT if receipt.reason == "unconfirmed" else _NOT_SENT
    return _report(receipt.status, receipt.detail, advice)


def of_failed_ask(error: Exception) -> Report:
    advice = _NOT_ASKED if _posted_nothing(error) else _MAY_BE_ASKED
    return _report("undelivered", cause(error), advice)


def of_failed_send(error: Exception) -> Report:
    advice = _NOT_SENT if _posted_nothing(error) else _MAY_BE_SENT
    return _report("undelivered", cause(error), advice)


def of_refused_call(tool: str, outcome: Outcome) -> str:
    if isinstance(outcome, Reply):
        why = f" Their reason: {json.dumps(outcome.reason, ensure_ascii=False)}." if outcome.reason else ""
        return f"{outcome.by.name} rejected this call of {tool}.{why} {_NOT_RUN}"
    if isinstance(outcome, Timeout):
        return f"Nobody approved this call of {tool} in time. {_NOT_RUN}"
    if isinstance(outcome, Cancelled):
        return of_interrupted_approval(tool)
    return f"The approval of {tool} could not be asked for. {outcome.detail} {_NOT_RUN}"


def of_interrupted_approval(tool: str) -> str:
    return f"The request to approve {tool} was withdrawn. {_NOT_RUN}"


def of_failed_approval(tool: str, error: Exception) -> str:
    return f"The approval of {tool} failed. {cause(error)} {_NOT_RUN}"


def of_unusable_approval(tool: str, reason: str) -> str:
    if reason == "used":
        return (
            f"An earlier attempt used the approval of this call of {tool}, so it was not run again. "
            "Its result is unknown: it may or may not have taken effect. Check before you call it again."
        )
    why = {"expired": "has expired", "other_subject": "was for other arguments"}.get(reason, "cannot be used")
    return f"The approval of {tool} {why}. It was not run. Call it again to ask again."


def of_edits(edits: Mapping[str, Any]) -> str:
    return (
        f"The approver changed these arguments before the tool ran: {json.dumps(edits, ensure_ascii=False)}"
    )


def with_edits(result: Any, edits: Mapping[str, Any]) -> Any:
    """Add the approver's edits to a tool's result, if it is text. The model knows only what it proposed."""
    return f"{result}\n\n{of_edits(edits)}" if edits and isinstance(result, str) else result


def cause(error: Exception) -> str:
    # Any other error's message may hold anything, and a model may repeat it in a chat.
    if not isinstance(error, AskwireError):
        return f"The call failed ({type(error).__name__})."
    # This advice is for programs, which can retry with the same idempotency key. A model cannot.
    return str(error).removesuffix(" Call again.").removesuffix(" Wait on its id.")


def _posted_nothing(error: Exception) -> bool:
    return isinstance(error, RequestError) or was_never_sent(error)


def _report(status: str, cause: str | None, advice: str) -> Report:
    return {"status": status, "detail": f"{cause} {advice}" if cause else advice}
