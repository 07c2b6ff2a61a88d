"""The API function's operations. IAM cannot tell them apart, so none of them is the operator's alone."""

from collections.abc import Callable
from typing import Any

from askwire._rules.agents import requests
from askwire._rules.asks.requests import Lookup, Request, Send, Start
from askwire._rules.conversations.requests import BeginTurn, FinishTurn
from askwire._rules.errors import AskwireError, RequestError, Unavailable
from askwire._rules.model import did_you_mean
from askwire._service.agents import directory, mail
from askwire._service.asks import calls, send
from askwire._service.conversations import agent_calls
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import log_failure

OPERATIONS: dict[str, tuple[type[Request], Callable[[Services, Any], dict[str, Any]]]] = {
    "ask": (Start, calls.start),
    "start": (Start, calls.start),
    "approve": (Start, calls.start),
    "get": (Lookup, calls.get),
    "wait": (Lookup, calls.get),
    "cancel": (Lookup, calls.cancel),
    "send": (Send, lambda services, request: send.send(services, request).to_dict()),
    "register": (requests.Register, directory.register),
    "whoami": (requests.AsAgent, directory.whoami),
    "unregister": (requests.AsAgent, directory.unregister),
    "get_agent": (requests.GetAgent, directory.get_agent),
    "list_agents": (requests.ListAgents, directory.list_agents),
    "search_agents": (requests.SearchAgents, directory.search_agents),
    "read_inbox": (requests.ReadInbox, mail.read_inbox),
    "wait_for_mail": (requests.ReadInbox, mail.read_inbox),
    "read_conversation": (requests.ReadConversation, mail.read_conversation),
    "message_status": (requests.GetMessageStatus, mail.message_status),
    "begin_turn": (BeginTurn, agent_calls.begin),
    "finish_turn": (FinishTurn, agent_calls.finish),
}


def call(services: Services, event: Any) -> dict[str, Any]:
    """Errors are raised, not returned, so that a state machine that waits on a token fails at once."""
    op = event.get("op") if isinstance(event, dict) else None
    if not isinstance(op, str) or op not in OPERATIONS:
        near = did_you_mean(op[:40], OPERATIONS) if isinstance(op, str) else ""
        raise RequestError(f"op: send a JSON object whose op is one of {', '.join(OPERATIONS)}.{near}")
    model, operation = OPERATIONS[op]
    request = model.parse(event)
    try:
        return operation(services, request)
    except AskwireError:
        raise
    except Exception as error:
        log_failure(f"{op} failed", error)
        raise Unavailable(
            f"The stack could not finish the call ({type(error).__name__}). Call again."
        ) from None
