"""The API function's operations. IAM cannot tell them apart, so none of them is the operator's alone."""

from collections.abc import Callable
from typing import Any

from askwire._rules.agents import requests
from askwire._rules.asks import target_list
from askwire._rules.asks.download import Download
from askwire._rules.asks.redeem import Redeem
from askwire._rules.asks.requests import Lookup, Send, Start
from askwire._rules.conversations.requests import BeginTurn, FinishTurn, ShowProgress
from askwire._rules.errors import AskwireError, RequestError, Unavailable
from askwire._rules.model import did_you_mean
from askwire._rules.request import Request
from askwire._service.entry.callers import admit, identify, key_holder
from askwire._service.entry.send import route_send
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import log_failure


def _start(services: Services, request: Start, name: str | None) -> dict[str, Any]:
    caller = identify(services, request, name, continues=request.op == "start")
    return services.ask_calls.start(caller.own(request), caller)


def _get(services: Services, request: Lookup, _: str | None) -> dict[str, Any]:
    party = services.identities.registered(request.agent_key) if request.agent_key else None
    ask = services.ask_calls.get(request.id, request.signal)
    answer = services.agent_mail.take_answer(ask, party) if party else None
    return services.ask_calls.response(ask) | ({"message": answer.to_dict()} if answer else {})


def _cancel(services: Services, request: Lookup, name: str | None) -> dict[str, Any]:
    caller = key_holder(services, request.agent_key, name)
    return services.ask_calls.response(services.ask_calls.cancel(request.id, caller))


def _redeem(services: Services, request: Redeem, name: str | None) -> dict[str, Any]:
    caller = key_holder(services, request.agent_key, name)
    return services.ask_calls.response(services.ask_calls.redeem(request, caller))


def _list_targets(services: Services, request: target_list.ListTargets, name: str | None) -> dict[str, Any]:
    config, caller = services.config.get(), identify(services, request.as_send(), name)
    send = caller.own(request.as_send())
    narrowing = caller.narrowing(send, config)
    named = target_list.candidates(config, narrowing, has_origin=send.origin is not None)
    checked = {each: send.in_full(each) for each in named[: target_list.MAX_CHECKED]}
    found, all_known = services.targets.usable(checked, narrowing)
    complete = all_known and len(checked) == len(named)
    return target_list.TargetList(targets=tuple(found), complete=complete).to_dict()


OPERATIONS: dict[str, tuple[type[Request], Callable[[Services, Any, str | None], dict[str, Any]]]] = {
    "ask": (Start, _start),
    "start": (Start, _start),
    "approve": (Start, _start),
    "get": (Lookup, _get),
    "wait": (Lookup, _get),
    "cancel": (Lookup, _cancel),
    "redeem": (Redeem, _redeem),
    "send": (Send, lambda services, request, name: route_send(services, request, name).to_dict()),
    "download": (Download, lambda services, request, _: services.reply_files.download(request).to_dict()),
    "list_targets": (target_list.ListTargets, _list_targets),
    "register": (requests.Register, lambda services, request, _: services.agent_directory.register(request)),
    "whoami": (requests.AsAgent, lambda services, request, _: services.agent_directory.whoami(request)),
    "unregister": (
        requests.AsAgent,
        lambda services, request, _: services.agent_directory.unregister(request),
    ),
    "get_agent": (
        requests.GetAgent,
        lambda services, request, _: services.agent_directory.get_agent(request),
    ),
    "list_agents": (
        requests.ListAgents,
        lambda services, request, _: services.agent_directory.list_agents(request),
    ),
    "search_agents": (
        requests.SearchAgents,
        lambda services, request, _: services.agent_directory.search_agents(request),
    ),
    "read_inbox": (requests.ReadInbox, lambda services, request, _: services.agent_mail.read_inbox(request)),
    "wait_for_mail": (
        requests.ReadInbox,
        lambda services, request, _: services.agent_mail.read_inbox(request),
    ),
    "open_questions": (
        requests.ListOpenQuestions,
        lambda services, request, _: services.agent_mail.open_questions(request),
    ),
    "read_conversation": (
        requests.ReadConversation,
        lambda services, request, _: services.agent_mail.read_conversation(request),
    ),
    "message_status": (
        requests.GetMessageStatus,
        lambda services, request, _: services.agent_mail.message_status(request),
    ),
    "begin_turn": (BeginTurn, lambda services, request, _: services.agent_calls.begin(request)),
    "finish_turn": (FinishTurn, lambda services, request, _: services.agent_calls.finish(request)),
    "show_progress": (ShowProgress, lambda services, request, _: services.agent_calls.show_progress(request)),
}


def call(services: Services, event: Any, caller: str | None = None) -> dict[str, Any]:
    """Run an operation. Errors are raised, so that a state machine that waits on a token fails at once.

    `caller` is the name under [callers] that the entry point has proved. It never comes from `event`.
    """
    op = event.get("op") if isinstance(event, dict) else None
    if not isinstance(op, str) or op not in OPERATIONS:
        near = did_you_mean(op[:40], OPERATIONS) if isinstance(op, str) else ""
        raise RequestError(f"op: send a JSON object whose op is one of {', '.join(OPERATIONS)}.{near}")
    model, operation = OPERATIONS[op]
    request = model.parse(event)
    try:
        admit(services, request, caller)
        return operation(services, request, caller)
    except AskwireError:
        raise
    except Exception as error:
        log_failure(f"{op} failed", error)
        raise Unavailable(
            f"The stack could not finish the call ({type(error).__name__}). Call again."
        ) from None
