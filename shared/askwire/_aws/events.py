"""The outcome event."""

import json
from typing import Any

from askwire._aws.clients import Clients
from askwire._rules.asks.outcomes import Outcome

EVENT_SOURCE = "askwire"
EVENT_TYPE = "Ask Outcome"


class EventRefused(Exception):
    """EventBridge answered 200 but did not take the event."""


class OutcomeBus:
    def __init__(self, aws: Clients, bus: str) -> None:
        self._aws = aws
        self._bus = bus

    def announce(self, outcome: Outcome, context: Any) -> None:
        detail = {"outcome": outcome.to_dict(), **({} if context is None else {"context": context})}
        entry = {
            "EventBusName": self._bus,
            "Source": EVENT_SOURCE,
            "DetailType": EVENT_TYPE,
            "Detail": json.dumps(detail, ensure_ascii=False),
        }
        response = self._aws("events").put_events(Entries=[entry])
        if response.get("FailedEntryCount"):
            raise EventRefused(response["Entries"][0].get("ErrorCode"))
