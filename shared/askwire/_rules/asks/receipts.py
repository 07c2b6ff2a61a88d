"""Telling a sender why their message was not sent."""

from askwire._rules.asks.outcomes import Receipt
from askwire._rules.chats.chat import Failure


def receipt_for(failure: Failure) -> Receipt:
    if failure.reason == "no_route":
        return Receipt(status="no_route", detail=failure.detail)
    return Receipt(status="undelivered", reason=failure.reason, detail=failure.detail)
