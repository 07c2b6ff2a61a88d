"""Moving the turn in hand one step on."""

import hashlib
import json
import secrets
from collections.abc import Callable

from botocore.exceptions import ClientError

from askwire._channels.errors import Transient
from askwire._rules.chats.chat import Failure
from askwire._rules.conversations import access, admission, conversation
from askwire._rules.conversations.access import Denial
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.turn import Turn
from askwire._rules.errors import AskwireError
from askwire._rules.queued_turn import ToChat
from askwire._service.conversations import facts as fact_reader
from askwire._service.conversations import output, router
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import count, logger

# How long Lambda has to run an agent that was invoked.
_BEGIN_WITHIN_S = 60
_MAX_ATTEMPTS = 5
# A chat cannot say whether it has an answer. One that may be lost is posted once more, marked as a repeat.
_MAX_POSTS = 2
_CANNOT_INVOKE = {
    "AccessDeniedException": "the stack may not invoke its function: see the AgentFunctionArns parameter",
    "ResourceNotFoundException": "its function does not exist",
}


def step(services: Services, talk: Conversation, turn: Turn) -> Conversation:
    if turn.state == "invoking":
        return _invoke(services, talk, turn)
    if turn.state in ("invoked", "running"):
        why = "its function never took the turn" if turn.state == "invoked" else "it ran out of time"
        return _save(services, talk, turn, turn.failed(why))
    if turn.state == "finished":
        return _deliver(services, talk, turn)
    try:
        if turn.state == "new":
            return _admit(services, talk, turn)
        return _save(services, talk, turn, router.step(services, talk, turn))
    except (Transient, AskwireError) as error:
        # A platform could not say who someone is, or where. Nothing is decided on a guess.
        again = _later(services, turn) if turn.attempts < _MAX_ATTEMPTS else turn.failed(str(error))
        return _save(services, talk, turn, again)


def _admit(services: Services, talk: Conversation, turn: Turn) -> Conversation:
    principal = turn.prompt.principal
    chat = (
        services.targets.resolve(principal.origin or "")
        if isinstance(turn.prompt.answer_to, ToChat)
        else None
    )
    if isinstance(chat, Failure):
        # No agent runs for a chat in which it could not answer.
        denial = Denial(
            "send_policy" if chat.reason == "policy" else "chat", "the bot cannot write to that chat"
        )
        return _save(services, talk, turn, admission.refuse(turn, denial))
    facts = fact_reader.gate_for(services, turn)
    after, admitted = admission.admit(talk, turn, facts)
    if admitted.state != "finished":
        person, limit = (
            fact_reader.quota_holder(services, principal),
            facts.config.limits.daily_turns_per_person,
        )
        if person and not services.controls.count_turn(person, turn.id, limit=limit):
            refused = admission.refuse(turn.tracing(agent=admitted.agent), access.over_quota(limit))
            return _save(services, talk, turn, refused)
        if settings := facts.config.agents.get(admitted.agent or ""):
            services.controls.spend(admitted.agent or "", settings.turn_cost_usd)
            admitted = admitted.tracing(cost_usd=settings.turn_cost_usd)
    kept = {"agent": after.agent, "chapter": after.chapter, "history": after.history}
    return _save(services, talk, turn, admitted.but(attempts=0), lambda talk: talk.but(**kept))


def _invoke(services: Services, talk: Conversation, turn: Turn) -> Conversation:
    """After a crash this runs again with a new secret, so an earlier invocation finds its own void."""
    settings = services.config.get().agents.get(turn.agent or "")
    if settings is None:
        return _save(services, talk, turn, turn.failed("it was removed from the config"))
    secret = f"{talk.id}.{secrets.token_hex(24)}"
    armed = turn.but(secret_hash=hashlib.sha256(secret.encode()).hexdigest())
    if (talk := _save(services, talk, turn, armed)).turn != armed:
        return talk
    # The event holds no words: it may rest in Lambda's queue, or in the agent's logs.
    event = {"stack": services.stack, "turn": secret}
    try:
        services.aws("lambda").invoke(
            FunctionName=settings.function, InvocationType="Event", Payload=json.dumps(event)
        )
    except ClientError as error:
        code = error.response["Error"]["Code"]
        again = code not in _CANNOT_INVOKE and turn.attempts < _MAX_ATTEMPTS
        why = _CANNOT_INVOKE.get(code, f"Lambda refused to invoke its function ({code})")
        return _save(services, talk, armed, _later(services, armed) if again else armed.failed(why))
    invoked = armed.but(state="invoked", due_at=services.clock() + _BEGIN_WITHIN_S)
    return _save(services, talk, armed, invoked)


def _deliver(services: Services, talk: Conversation, turn: Turn) -> Conversation:
    fact_reader.record(services, turn, audited=len(turn.trace.checks))
    to = turn.prompt.answer_to
    if not isinstance(to, ToChat):
        output.elsewhere(services, turn)
    elif turn.output and turn.output.in_full and turn.posts < _MAX_POSTS:
        chat = output.chat_for(services, turn)
        # Counted first, so that the step after a crash knows that the chat may have the answer.
        claimed = turn.but(posts=turn.posts + 1)
        if (talk := _save(services, talk, turn, claimed)).turn != claimed:
            return talk
        result = output.in_chat(services, turn, to, chat)
        if result != "done" and turn.attempts < _MAX_ATTEMPTS:
            return _save(services, talk, claimed, _later(services, claimed if result == "unsure" else turn))
        turn = claimed
    count("Turns", status=turn.trace.status)
    logger.info("turn ended", status=turn.trace.status)
    return services.conversations.update(
        talk, lambda talk: conversation.archive(talk, turn) if talk.turn == turn else talk
    )


def _later(services: Services, turn: Turn) -> Turn:
    return turn.but(attempts=turn.attempts + 1, due_at=services.clock() + 2**turn.attempts)


def _save(
    services: Services,
    talk: Conversation,
    before: Turn,
    after: Turn,
    also: Callable[[Conversation], Conversation] = lambda talk: talk,
) -> Conversation:
    """Store a step, unless the turn has moved on meanwhile: its agent may have taken or finished it."""
    if after.trace.checks != before.trace.checks:
        fact_reader.record(services, after, audited=len(before.trace.checks))
    return services.conversations.update(
        talk, lambda talk: also(talk).but(turn=after) if talk.turn == before else talk
    )
