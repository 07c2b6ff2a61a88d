"""What an agent's function calls during its turn. Only the turn's secret says who is calling."""

from dataclasses import dataclass
from typing import Any

from askwire._rules.asks.callers import Caller
from askwire._rules.config import input_schema
from askwire._rules.conversations import conversation as rules
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.requests import BeginTurn, FinishTurn, ShowProgress
from askwire._rules.conversations.turn import Turn
from askwire._rules.errors import RequestError
from askwire._rules.parties import Party
from askwire._rules.queued_turn import FollowUpTurn, ToChat
from askwire._service.conversations.queue import TurnQueue
from askwire._service.conversations.turn_files import TurnFiles
from askwire._service.telemetry import logger
from askwire._store.asks import Asks
from askwire._store.config import ConfigStore
from askwire._store.controls import Controls
from askwire._store.conversations import Conversations
from askwire._store.table import Clock

_OVER = "turn: this turn is over, or the secret is wrong. Use a turn only inside the invocation that got it."


@dataclass(kw_only=True)
class AgentCalls:
    conversations: Conversations
    asks: Asks
    config: ConfigStore
    controls: Controls
    queue: TurnQueue
    files: TurnFiles
    clock: Clock

    def begin(self, request: BeginTurn) -> dict[str, Any]:
        killed, ends_at = self.controls.switches().killed, self.clock() + request.seconds_left

        def take(stored: Conversation) -> Conversation:
            turn = _turn_of(stored, request.turn)
            begun = turn and turn.begun(request.key, ends_at=ends_at, killed=turn.agent in killed)
            return stored if begun is turn else stored.but(turn=begun)

        conversation = self.queue.change(self._conversation(request.turn), take)
        turn = _turn_of(conversation, request.turn)
        if turn is None or turn.state != "running" or turn.taken_by != request.key:
            return {"taken": True}
        logger.set_correlation_id(turn.id)
        logger.info("turn begun")
        return self._describe(conversation, turn)

    def finish(self, request: FinishTurn) -> dict[str, Any]:
        """Finish a turn. `counted` is false if it had ended: it timed out, or this call is a repeat."""
        conversation = self._conversation(request.turn)
        turn = _turn_of(conversation, request.turn)
        if turn is None or turn.state != "running":
            return {"counted": False}
        logger.set_correlation_id(turn.id)
        output = None if request.failed else self.files.keep(request)
        self.controls.spend(turn.agent or "", request.cost_usd)
        done = turn.returned(
            output,
            cause=request.cause,
            cost_usd=request.cost_usd,
            killed=turn.agent in self.controls.switches().killed,
        )
        conversation = self.queue.change(
            conversation, lambda stored: stored.but(turn=done) if stored.turn == turn else stored
        )
        return {"counted": conversation.turn == done}

    def show_progress(self, request: ShowProgress) -> dict[str, Any]:
        """Store the status line for the execution to show. `counted` is false if nobody would see it."""
        conversation = self._conversation(request.turn)
        turn = _turn_of(conversation, request.turn)
        if turn is None or turn.state != "running" or not isinstance(turn.queued.answer_to, ToChat):
            return {"counted": False}
        if turn.agent in self.controls.switches().killed:
            return {"counted": False}
        self.queue.change(
            conversation,
            lambda stored: rules.with_line(stored, turn.id, lambda line: line.saying(request.text)),
        )
        return {"counted": True}

    def caller(self, secret: str, *, continues: bool) -> Caller:
        """Return the agent, person and chat behind a secret. With `continues`, an outcome begins a turn."""
        conversation = self._conversation(secret)
        turn = _turn_of(conversation, secret)
        if turn is None or turn.state != "running" or self.clock() >= turn.due_at:
            raise RequestError(_OVER)
        settings = self.config.get().agents.get(turn.agent or "")
        if settings is None or turn.agent in self.controls.switches().killed:
            raise RequestError(f"turn: agent {turn.agent} is switched off by the operator.")
        party = Party(name=turn.agent or "")
        principal = turn.principal.but(hops=turn.principal.hops + 1)
        follow_up = turn.queued.but(
            how="resumed",
            principal=principal,
            agent=turn.agent,
            text="",
            fields=None,
            code=None,
            files=(),
            unfetched=(),
            note=None,
            came_from=turn.id,
            history_id=conversation.history_id if turn.in_conversation else None,
            order=0,
        )
        return Caller(
            party=party,
            policy=settings.policy,
            # An agent does not inherit the operator's permission to start any agent.
            principal=principal.but(agent=party.id, operator=False),
            then=FollowUpTurn(conversation=conversation.id, queued=follow_up) if continues else None,
        )

    def _conversation(self, secret: str) -> Conversation:
        return self.conversations.get(secret.partition(".")[0])

    def _describe(self, conversation: Conversation, turn: Turn) -> dict[str, Any]:
        """Return all that the agent's function is told about its turn."""
        queued, person = turn.queued, turn.principal.person
        ask = self.asks.get(queued.outcome_of) if queued.outcome_of else None
        settings = self.config.get().agents.get(turn.agent or "")
        history = conversation.history if turn.in_conversation else ()
        fields = {
            "id": turn.id,
            "agent": turn.agent,
            "text": turn.text,
            "person": person.model_dump() if person else None,
            "origin": turn.principal.origin,
            "history": [remark.model_dump(exclude_none=True) for remark in history],
            "note": queued.note,
            "choices": queued.choices,
            "fields": queued.fields,
            "code": queued.code,
            "files": [file.to_dict() for file in queued.files] or None,
            "form": queued.form,
            "outcome": ask.state.to_dict() if ask else None,
            "context": ask.context if ask else None,
        }
        fields = {name: value for name, value in fields.items() if value is not None}
        if turn.text and settings and settings.input != input_schema.TEXT:
            fields["input"] = input_schema.parsed(turn.text)
        return fields


def _turn_of(conversation: Conversation, secret: str) -> Turn | None:
    return conversation.turn if conversation.turn and conversation.turn.has_secret(secret) else None
