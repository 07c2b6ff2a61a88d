"""The ways an ask ends without an answer. Each leaves an ask that has ended as it is."""

from askwire._rules.asks import accept
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.outcomes import Cancelled, NoRoute, Outcome, Timeout, Undelivered
from askwire._rules.chats.chat import Failure

UNCONFIRMED = Failure(
    reason="unconfirmed",
    detail="The platform never confirmed the question. It may have been posted, so it was not posted again.",
)
_NEVER_TRIED = Failure(
    reason="unconfirmed", detail="The deadline passed before the question could be posted."
)


def expire(ask: Ask, now: float) -> Ask:
    """End an overdue ask. Timers fire late, so whoever reads an ask applies this first."""
    if ask.ended or now < ask.deadline:
        return ask
    if (ask := accept.settle(ask)).ended:
        return ask
    if delivered := [
        delivery for delivery in ask.deliveries if delivery.state == "posted" or delivery.outdated
    ]:
        missed = " ".join(
            f"{delivery.target}: {delivery.failure.detail}" for delivery in ask.deliveries if delivery.failure
        )
        timeout = Timeout(from_=delivered[0].target, detail=missed or None, **ask.outcome_fields())
        return ask.settled(timeout, now)
    return ask.settled(_undelivered(ask), now)


def cancel(ask: Ask, now: float, *, by: str | None = None) -> Ask:
    """Withdraw an ask, unless it is overdue or has accepted an answer."""
    if (ask := accept.settle(expire(ask, now))).ended:
        return ask
    ask = ask.noting(f"cancelled by {by}", now) if by else ask
    return ask.settled(Cancelled(**ask.outcome_fields()), now)


def give_up(ask: Ask, now: float) -> Ask:
    """End an ask at once if no chat is left to try."""
    if ask.ended or any(delivery.state != "failed" for delivery in ask.deliveries):
        return ask
    return ask.settled(_undelivered(ask), now)


def _undelivered(ask: Ask) -> Outcome:
    failures = [
        (
            delivery.target,
            UNCONFIRMED if delivery.state == "posting" or delivery.repeated else delivery.failure,
        )
        for delivery in ask.deliveries
        if delivery.state == "posting" or delivery.failure
    ]
    known = [(target, failure) for target, failure in failures if failure] or [("", _NEVER_TRIED)]
    reasons = [failure.reason for _, failure in known if failure.reason != "no_route"]
    several = " ".join(f"{target}: {failure.detail}" for target, failure in known)
    detail = known[0][1].detail if len(known) == 1 else several
    if not reasons:
        return NoRoute(detail=detail, **ask.outcome_fields())
    # A question that may be live matters more to the caller than any that surely is not.
    reason = "unconfirmed" if "unconfirmed" in reasons else reasons[0]
    return Undelivered(reason=reason, detail=detail, **ask.outcome_fields())
