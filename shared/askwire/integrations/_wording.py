"""What a model is told about an ask or a message.

A model that is told nothing carries on, so every result that is no answer says what it does not
allow. Nothing here holds an ask's id, which grants reading and cancelling.
"""

from askwire._rules.asks.outcomes import Cancelled, NoRoute, Outcome, Receipt, Reply, Timeout
from askwire._rules.errors import AskwireError, RequestError

Report = dict[str, str]
"""`status`, and whichever of `from`, `text` and `detail` apply."""

NO_PERMISSION = "No permission was given: do not go ahead with anything that depended on the answer."
NOBODY_ANSWERED = f"Nobody answered in time. {NO_PERMISSION}"
_WITHDRAWN = f"The question was withdrawn, and nobody answered. {NO_PERMISSION}"
_NOT_ASKED = f"Nobody was asked. {NO_PERMISSION}"
_MAY_BE_ASKED = f"The question may be in the chat already, so do not ask again. {NO_PERMISSION}"
_NOT_SENT = "Nothing was sent."
_MAY_BE_SENT = "The message may be in the chat already, so do not send it again."


def no_gateway(tool: str) -> str:
    return (
        f"No active gateway: {tool} is only available inside a running bot/gateway "
        "(e.g. Telegram, Slack, Discord). It is unavailable for CLI/one-shot runs."
    )


def of_outcome(outcome: Outcome) -> Report:
    if isinstance(outcome, Reply):
        return {"status": "reply", "from": outcome.from_, "text": outcome.text}
    if isinstance(outcome, Timeout):
        return {"status": "timeout", "from": outcome.from_, "detail": NOBODY_ANSWERED}
    if isinstance(outcome, Cancelled):
        return _report("timeout", outcome.detail, _WITHDRAWN)
    if isinstance(outcome, NoRoute):
        return no_route(outcome.detail)
    advice = _MAY_BE_ASKED if outcome.reason == "unconfirmed" else _NOT_ASKED
    return _report("undelivered", outcome.detail, advice)


def no_route(cause: str | None) -> Report:
    return _report("no_route", cause, _NOT_ASKED)


def of_receipt(receipt: Receipt) -> Report:
    if receipt.status == "sent":
        return {"status": "sent"}
    advice = _MAY_BE_SENT if receipt.reason == "unconfirmed" else _NOT_SENT
    return _report(receipt.status, receipt.detail, advice)


def of_failed_ask(error: Exception) -> Report:
    """Report an error. Only a `RequestError` proves that nothing was posted."""
    advice = _NOT_ASKED if isinstance(error, RequestError) else _MAY_BE_ASKED
    return _report("undelivered", _cause(error), advice)


def of_failed_send(error: Exception) -> Report:
    advice = _NOT_SENT if isinstance(error, RequestError) else _MAY_BE_SENT
    return _report("undelivered", _cause(error), advice)


def _cause(error: Exception) -> str:
    # Any other error's message may hold anything, and a model may repeat it in a chat.
    if not isinstance(error, AskwireError):
        return f"The call failed ({type(error).__name__})."
    # This advice is for programs, which can retry with the same idempotency key. A model cannot.
    return str(error).removesuffix(" Call again.").removesuffix(" Wait on its id.")


def _report(status: str, cause: str | None, advice: str) -> Report:
    return {"status": status, "detail": f"{cause} {advice}" if cause else advice}
