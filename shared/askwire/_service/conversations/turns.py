"""Running the next step of a conversation's current turn."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from askwire._aws.agent_functions import AgentFunctions, NotInvoked
from askwire._channels.errors import Transient
from askwire._rules.chats.chat import Failure
from askwire._rules.conversations import admission
from askwire._rules.conversations import conversation as rules
from askwire._rules.conversations.access import Denial
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.turn import Turn
from askwire._rules.errors import AskwireError
from askwire._rules.queued_turn import ToChat
from askwire._service.conversations.access import AccessChecks
from askwire._service.conversations.activity import Activity
from askwire._service.conversations.output import Outputs
from askwire._service.conversations.registered import RegisteredTurns
from askwire._service.conversations.router import Router
from askwire._service.conversations.traces import Traces
from askwire._service.conversations.turn_files import TurnFiles
from askwire._service.targets import Targets
from askwire._service.telemetry import count, logger
from askwire._store.config import ConfigStore
from askwire._store.controls import Controls
from askwire._store.conversations import Conversations
from askwire._store.table import Clock


@dataclass(kw_only=True)
class Turns:
    conversations: Conversations
    config: ConfigStore
    controls: Controls
    targets: Targets
    checks: AccessChecks
    traces: Traces
    functions: AgentFunctions
    registered: RegisteredTurns
    router: Router
    outputs: Outputs
    activity: Activity
    files: TurnFiles
    clock: Clock

    def step(self, conversation: Conversation, turn: Turn) -> Conversation:
        if (line := conversation.outdated_line) and self.clock() < turn.due_at:
            return self.activity.show_progress(conversation, turn, line)
        if turn.is_ready:
            return self._give_to_agent(conversation, turn)
        if turn.state == "invoking":
            return self._save(conversation, turn, self.files.fetch_next(turn))
        if turn.awaits_mail:
            return self._save(conversation, turn, self.registered.overdue(turn))
        if turn.state in ("invoked", "running"):
            return self._save(conversation, turn, turn.timed_out())
        if turn.state == "finished":
            return self._deliver(conversation, turn)
        try:
            if turn.state == "new":
                return self._admit(conversation, turn)
            return self._save(conversation, turn, self.router.step(conversation, turn))
        except (Transient, AskwireError) as error:
            # A look-up of a person or a chat failed. Retry, because access must not be decided on a guess.
            return self._save(conversation, turn, turn.retried_or_failed(str(error), self.clock()))

    def _admit(self, conversation: Conversation, turn: Turn) -> Conversation:
        in_chat = isinstance(turn.queued.answer_to, ToChat)
        chat = self.targets.resolve(turn.principal.origin or "") if in_chat else None
        if isinstance(chat, Failure):
            # No agent runs for a chat in which it could not answer.
            check = "send_policy" if chat.reason == "policy" else "chat"
            refused = admission.refuse(turn, Denial(check, "the bot cannot write to that chat"))
            after, refused = self._metered(conversation, refused)
            return self._save(conversation, turn, refused, admitted_in=after)
        access = self.checks.read(turn)
        after, admitted = admission.admit(conversation, turn, access)
        if admitted.state == "finished":
            if access.can_start_nothing:
                after, admitted = self._metered(after, admitted)
        elif denial := self.checks.count(turn):
            return self._save(
                conversation, turn, admission.refuse(turn.tracing(agent=admitted.agent), denial)
            )
        elif settings := access.config.agents.get(admitted.agent or ""):
            self.controls.spend(admitted.agent or "", settings.turn_cost_usd)
            admitted = admitted.tracing(cost_usd=settings.turn_cost_usd)
            if settings.function and admitted.is_ready:
                return self._invoke(conversation, turn, admitted, settings.function, admitted_in=after)
        conversation = self._save(conversation, turn, admitted, admitted_in=after)
        if conversation.turn == admitted and admitted.is_admitted:
            self.activity.begin(admitted)
        return conversation

    def _metered(self, conversation: Conversation, turn: Turn) -> tuple[Conversation, Turn]:
        """Count a reply to someone who can start no agent. All of a chat's threads share one count."""
        config, now = self.config.get(), self.clock()
        if conversation.parent is None:
            return admission.metered(conversation, turn, config, now)
        parent = self.conversations.get(conversation.parent)
        self.conversations.update(parent, lambda stored: admission.metered(stored, turn, config, now)[0])
        return conversation, admission.metered(parent, turn, config, now)[1]

    def _give_to_agent(self, conversation: Conversation, turn: Turn) -> Conversation:
        settings = self.config.get().agents.get(turn.agent or "")
        if settings is None:
            return self._save(conversation, turn, turn.failed("it was removed from the config"))
        if settings.function is None:
            return self._save(conversation, turn, self.registered.give(conversation, turn, settings))
        return self._invoke(conversation, turn, turn, settings.function)

    def _invoke(
        self,
        conversation: Conversation,
        before: Turn,
        turn: Turn,
        function: str,
        *,
        admitted_in: Conversation | None = None,
    ) -> Conversation:
        """Invoke the agent. After a crash this runs again with a new secret, which voids the earlier one.

        With `admitted_in`, the write that stores the secret also stores the turn's admission.
        """
        secret = f"{conversation.id}.{secrets.token_hex(24)}"
        ready = turn.with_secret(secret)
        if (conversation := self._save(conversation, before, ready, admitted_in=admitted_in)).turn != ready:
            return conversation
        if admitted_in:
            self.activity.begin(ready)
        try:
            self.functions.invoke(function, secret)
        except NotInvoked as error:
            why = str(error)
            after = ready.retried_or_failed(why, self.clock()) if error.retryable else ready.failed(why)
            return self._save(conversation, ready, after)
        return self._save(conversation, ready, ready.invoked(self.clock()))

    def _deliver(self, conversation: Conversation, turn: Turn) -> Conversation:
        stored = turn

        def claim(claimed: Turn) -> bool:
            nonlocal conversation, stored
            conversation, stored = self._save(conversation, turn, claimed), claimed
            return conversation.turn == claimed

        self.traces.write(turn)
        after, done = self.outputs.deliver(turn, claim)
        if conversation.turn != stored:
            return conversation
        if not done:
            return self._save(conversation, stored, after)
        if after.trace != turn.trace:
            logger.warning("an answer was not posted")
            self.traces.write(after)
        self.activity.end(turn, conversation.progress)
        count("Turns", status=turn.trace.status)
        logger.info("turn ended", status=turn.trace.status)
        return self._update_if(
            conversation, stored, lambda current: rules.take_next(rules.archive(current, after), self.clock())
        )

    def _save(
        self,
        conversation: Conversation,
        before: Turn,
        after: Turn,
        *,
        admitted_in: Conversation | None = None,
    ) -> Conversation:
        """Store a step. `admitted_in` is the conversation as the turn's admission changed it."""
        if after.trace.checks != before.trace.checks:
            self.traces.audit(after, after=len(before.trace.checks))
            self.traces.write(after)
        changed = {name: getattr(admitted_in, name) for name in admission.CHANGES} if admitted_in else {}
        return self._update_if(conversation, before, lambda current: current.but(turn=after, **changed))

    def _update_if(
        self, conversation: Conversation, turn: Turn, rule: Callable[[Conversation], Conversation]
    ) -> Conversation:
        """Apply a rule, unless the turn has changed meanwhile: its agent may have begun or finished it."""
        return self.conversations.update(
            conversation, lambda stored: rule(stored) if stored.turn == turn else stored
        )
