"""What an agent's function calls during its turn. The turn's secret is all that says who it is."""

import hashlib
import secrets
from typing import Any

from askwire._rules.callers import Caller
from askwire._rules.config import input_schema
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.requests import BeginTurn, FinishTurn
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.errors import RequestError
from askwire._rules.parties import Party
from askwire._rules.queued_turn import FollowUpTurn
from askwire._service.conversations import queue
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import logger

# For a function that finishes in its last moment, and for clocks that differ.
_GRACE_S = 3
_OVER = "turn: this turn is over, or the secret is wrong. Use a turn only inside the invocation that got it."


def begin(services: Services, request: BeginTurn) -> dict[str, Any]:
    killed = services.controls.switches().killed

    def take(talk: Conversation) -> Conversation:
        turn = _turn_of(talk, request.turn)
        if turn is None or turn.state not in ("invoking", "invoked"):
            return talk
        if turn.agent in killed:
            return talk.but(turn=turn.failed("its kill switch was thrown before it ran"))
        due_at = services.clock() + request.seconds_left + _GRACE_S
        return talk.but(turn=turn.but(state="running", taken_by=request.key, due_at=due_at))

    talk = queue.change(services, _conversation(services, request.turn), take)
    turn = _turn_of(talk, request.turn)
    if turn is None or turn.state != "running" or turn.taken_by != request.key:
        return {"taken": True}
    logger.set_correlation_id(turn.id)
    logger.info("turn begun")
    return _briefing(services, talk, turn)


def finish(services: Services, request: FinishTurn) -> dict[str, Any]:
    """`counted` is false if the turn had ended: it ran out of time, or this call is a repeat."""
    talk = _conversation(services, request.turn)
    turn = _turn_of(talk, request.turn)
    if turn is None or turn.state != "running":
        return {"counted": False}
    logger.set_correlation_id(turn.id)
    services.controls.spend(turn.agent or "", request.cost_usd)
    done = turn.tracing(cost_usd=turn.trace.cost_usd + request.cost_usd)
    if request.failed:
        done = done.failed("its function raised an error, which its own log has")
    elif turn.agent in services.controls.switches().killed:
        done = done.failed("its kill switch was thrown while it ran")
    else:
        done = done.finished(
            Output(status="answered", text=request.text, to_be_continued=request.to_be_continued)
        )
    talk = queue.change(services, talk, lambda talk: talk.but(turn=done) if talk.turn == turn else talk)
    return {"counted": talk.turn == done}


def caller(services: Services, secret: str, *, continues: bool) -> Caller:
    """The agent, person and chat behind a secret. With `continues`, an outcome begins its next turn."""
    talk = _conversation(services, secret)
    turn = _turn_of(talk, secret)
    if turn is None or turn.state != "running" or services.clock() >= turn.due_at:
        raise RequestError(_OVER)
    settings = services.config.get().agents.get(turn.agent or "")
    if settings is None or turn.agent in services.controls.switches().killed:
        raise RequestError(f"turn: agent {turn.agent} is switched off by the operator.")
    party, prompt = Party(name=turn.agent or ""), turn.prompt
    principal = prompt.principal.but(hops=prompt.principal.hops + 1)
    sequel = prompt.but(
        how="resumed",
        principal=principal,
        agent=turn.agent,
        text="",
        note=None,
        came_from=turn.id,
        chapter=talk.chapter if turn.in_conversation else None,
        order=0,
    )
    return Caller(
        party=party,
        policy=settings.policy,
        # The operator's leave to start any agent is not the agent's to pass on.
        principal=principal.but(agent=party.id, operator=False),
        then=FollowUpTurn(conversation=talk.id, prompt=sequel) if continues else None,
    )


def _conversation(services: Services, secret: str) -> Conversation:
    return services.conversations.get(secret.partition(".")[0])


def _turn_of(talk: Conversation, secret: str) -> Turn | None:
    digest = hashlib.sha256(secret.encode()).hexdigest()
    return talk.turn if talk.turn and secrets.compare_digest(talk.turn.secret_hash or "", digest) else None


def _briefing(services: Services, talk: Conversation, turn: Turn) -> dict[str, Any]:
    prompt = turn.prompt
    ask = services.asks.get(prompt.outcome_of) if prompt.outcome_of else None
    settings = services.config.get().agents.get(turn.agent or "")
    briefing = {
        "id": turn.id,
        "agent": turn.agent,
        "text": turn.text,
        "person": prompt.principal.person.model_dump() if prompt.principal.person else None,
        "origin": prompt.principal.origin,
        "history": [remark.model_dump(exclude_none=True) for remark in talk.history if turn.in_conversation],
        "note": prompt.note,
        "choices": prompt.choices,
        "outcome": ask.state.to_dict() if ask else None,
        "context": ask.context if ask else None,
    }
    briefing = {name: value for name, value in briefing.items() if value is not None}
    if turn.text and settings and settings.input != input_schema.TEXT:
        briefing["input"] = input_schema.parsed(turn.text)
    return briefing
