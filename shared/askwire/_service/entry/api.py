"""The API function's operations. IAM cannot tell them apart, so none of them is the operator's alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

from askwire._channels.errors import Transient
from askwire._rules import limits
from askwire._rules.agents import requests
from askwire._rules.asks import callers, target_list
from askwire._rules.asks.callers import Caller
from askwire._rules.asks.download import Download
from askwire._rules.asks.outcomes import Receipt
from askwire._rules.asks.receipts import receipt_for
from askwire._rules.asks.redeem import Redeem
from askwire._rules.asks.requests import Lookup, Outgoing, Request, Send, Start
from askwire._rules.chats.chat import Failure
from askwire._rules.conversations.requests import BeginTurn, FinishTurn, ShowProgress
from askwire._rules.errors import AskwireError, RequestError, Unavailable
from askwire._rules.model import did_you_mean, too_long
from askwire._rules.parties import CALLER, Party
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import log_failure


def _caller(services: Services, request: Outgoing, name: str | None, *, continues: bool = False) -> Caller:
    """Return who is calling, as far as a turn's secret or an agent's key proves it."""
    if request.turn and request.agent_key:
        raise RequestError("agent_key: a turn already says who is calling. Leave one out.")
    if request.turn:
        return services.agent_calls.caller(request.turn, continues=continues).but(name=name)
    caller = _key_holder(services, request.agent_key, name)
    agent = caller.party.name.lower() if caller.party else None
    if agent is None or (settings := services.config.get().agents.get(agent)) is None:
        return caller
    if agent in services.controls.switches().killed:
        raise RequestError(f"agent_key: agent {agent} is switched off by the operator.")
    return caller.but(policy=settings.policy)


def _key_holder(services: Services, agent_key: str | None, name: str | None) -> Caller:
    return Caller(name=name, party=services.identities.registered(agent_key) if agent_key else None)


def _start(services: Services, request: Start, name: str | None) -> dict[str, Any]:
    caller = _caller(services, request, name, continues=request.op == "start")
    return services.ask_calls.start(caller.own(request), caller)


def _get(services: Services, request: Lookup, _: str | None) -> dict[str, Any]:
    party = services.identities.registered(request.agent_key) if request.agent_key else None
    ask = services.ask_calls.get(request.id, request.signal)
    answer = services.agent_mail.take_answer(ask, party) if party else None
    return services.ask_calls.response(ask) | ({"message": answer.to_dict()} if answer else {})


def _cancel(services: Services, request: Lookup, name: str | None) -> dict[str, Any]:
    caller = _key_holder(services, request.agent_key, name)
    return services.ask_calls.response(services.ask_calls.cancel(request.id, caller))


def _redeem(services: Services, request: Redeem, name: str | None) -> dict[str, Any]:
    caller = _key_holder(services, request.agent_key, name)
    return services.ask_calls.response(services.ask_calls.redeem(request, caller))


def _send(services: Services, request: Send, name: str | None) -> Receipt:
    if request.in_reply_to and (original := services.registered_turns.replied_to(request)):
        if original.conversation:
            return services.registered_turns.answer(request, original)
        # A person's reply waits for no answer, so this is an ordinary message to their chat.
        request = request.but(target=original.message.origin, in_reply_to=None)
    if len(request.text) > limits.MAX_TEXT_CHARS:
        why = too_long(len(request.text), limits.MAX_TEXT_CHARS)
        raise RequestError(f"text: {why} Only the answer to a turn can be longer.")
    caller = _caller(services, request, name)
    narrowing = caller.narrowing(request, services.config.get())
    request = services.agent_mail.addressed(caller.own(request), caller)
    if (reply := services.agent_mail.reply(request, caller)) is not None:
        return reply
    if services.broadcasts.is_meant(request.in_full(request.target)):
        return services.broadcasts.send(request, caller.party or Party(name=CALLER), narrowing)
    try:
        chat = services.targets.resolve(request.in_full(request.target), narrowing)
    except Transient as error:
        chat = error.failure
    if isinstance(chat, Failure):
        return receipt_for(chat)
    if chat.platform == "agent":
        return services.agent_mail.send(request, caller, chat)
    if request.in_reply_to:
        raise RequestError("in_reply_to: is for mail between agents. Leave it out for a chat.")
    author = caller.party if caller.party and caller.party.registration else None
    on_sent = partial(services.inboxes.note_post, author) if author else None
    return services.chat_sends.send(request, chat, narrowing, on_sent)


def _list_targets(services: Services, request: target_list.ListTargets, name: str | None) -> dict[str, Any]:
    config, caller = services.config.get(), _caller(services, request.as_send(), name)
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
    "send": (Send, lambda services, request, name: _send(services, request, name).to_dict()),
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


def _admit(services: Services, request: Request, name: str | None) -> None:
    # The agents in the config are proved by their turns, and need no name to work with the asks they made.
    in_a_turn = getattr(request, "turn", None) or isinstance(request, Lookup | Redeem | Download)
    if name is not None or not in_a_turn:
        callers.check_admitted(name, services.config.get())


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
        _admit(services, request, caller)
        return operation(services, request, caller)
    except AskwireError:
        raise
    except Exception as error:
        log_failure(f"{op} failed", error)
        raise Unavailable(
            f"The stack could not finish the call ({type(error).__name__}). Call again."
        ) from None
