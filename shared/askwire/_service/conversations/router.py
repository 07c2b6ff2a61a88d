"""One step of a router turn: a call to its model, or one of the tool calls that came back."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from askwire._llm.base import ModelFailed
from askwire._rules import limits
from askwire._rules.asks.callers import Caller
from askwire._rules.asks.requests import Start
from askwire._rules.config.agents import ModelSettings, model_secret
from askwire._rules.conversations import admission, router
from askwire._rules.conversations.access import AgentAccess, Denial, router_alias
from askwire._rules.conversations.conversation import Conversation, turn_id
from askwire._rules.conversations.router import Delegate, HandOver, ListStartable
from askwire._rules.conversations.transcript import Completion, Line, ToolCall
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.parties import ROUTER
from askwire._rules.queued_turn import QueuedTurn, ToRouter, derived_id
from askwire._service.asks.calls import AskCalls
from askwire._service.conversations.access import AccessChecks
from askwire._service.conversations.queue import TurnQueue
from askwire._service.conversations.turn_files import TurnFiles
from askwire._store.controls import Controls
from askwire._store.conversations import Conversations
from askwire._store.secrets import Secrets, SecretsUnavailable
from askwire._store.table import Clock

_APPROVE_WITHIN_S = 300
# As long as a function can run, and time to start it.
_DELEGATE_FOR_S = 1_000


@dataclass(kw_only=True)
class Router:
    conversations: Conversations
    controls: Controls
    secrets: Secrets
    checks: AccessChecks
    queue: TurnQueue
    ask_calls: AskCalls
    files: TurnFiles
    clock: Clock

    def step(self, conversation: Conversation, turn: Turn) -> Turn:
        """Run one step. Access is read again for each, so that a switch or a budget stops a running turn."""
        access = self.checks.read(turn)
        after = self._step(conversation, turn, access)
        if after.output and after.output.status in ("failed", "refused"):
            after = after.adding(router.tasks_given(turn))
        after = router.with_files_of(after, conversation.results.values())
        return after.adding(router.tasks_refused(after)).labelled(access.config.router.label)

    def _step(self, conversation: Conversation, turn: Turn, access: AgentAccess) -> Turn:
        if denial := access.to_go_on(ROUTER):
            return admission.refuse_and_offer(turn, denial, access, ROUTER)
        if pending := router.next_call(turn):
            return self._use_tool(conversation, turn, access, *pending)
        if turn.next_turn:
            reason = f"\nWhy: {turn.next_turn.note}" if turn.next_turn.note else ""
            text = f"Handing you over to {turn.next_turn.agent}.{reason}"
            return turn.finished(Output(status="handed_over", text=text))
        return self._ask_model(conversation, turn, access)

    def _ask_model(self, conversation: Conversation, turn: Turn, access: AgentAccess) -> Turn:
        alias, offered = router_alias(access.config, access.switches), access.config.router.tools.offered
        model = access.config.models.get(alias)
        if model is None or router.is_exhausted(turn):
            return _no_agent_found(turn, access, "the model came to no answer")
        try:
            completion = self._complete(alias, model, router.transcript(conversation.history, turn), offered)
        except ModelFailed as error:
            return _no_agent_found(turn, access, str(error))
        cost = router.cost_usd(completion, model)
        self.controls.spend(ROUTER, cost)
        turn = router.metered(turn, completion, alias, cost)
        if completion.line.calls:
            return turn
        # A model can take a minute. Its answer is already paid for, so check only the switches again.
        access = access._replace(switches=self.controls.switches())
        if denial := access.to_go_on(ROUTER):
            return admission.refuse_and_offer(turn, denial, access, ROUTER)
        if (answer := router.answer_in(completion.line)) is None:
            return _no_agent_found(turn, access, "the model's answer made no sense")
        # An answer that used no search may be made up, so add the real list of agents.
        answered = turn.finished(self.files.answer(limits.clipped(answer, limits.MAX_ANSWER_CHARS)))
        if len(turn.lines) > 1:
            return answered
        return admission.with_buttons(answered.adding(admission.agent_list(access, ROUTER)), access, ROUTER)

    def _complete(
        self, alias: str, model: ModelSettings, lines: Sequence[Line], offered: Sequence[str]
    ) -> Completion:
        instructions, tools = router.instructions(offered), router.tools(offered)
        if model.api == "bedrock":
            from askwire._llm import bedrock

            return bedrock.complete(model, instructions, lines, tools)
        from askwire._llm import openai

        try:
            stored = json.loads(self.secrets.get(model_secret(alias)) or "{}")
        except (SecretsUnavailable, ValueError):
            raise ModelFailed("the model's API key could not be read") from None
        return openai.complete(model, instructions, lines, tools, api_key=stored.get("api_key"))

    def _use_tool(
        self, conversation: Conversation, turn: Turn, access: AgentAccess, key: str, call: ToolCall
    ) -> Turn:
        # A task that is already with its agent was checked when it was given.
        if turn.awaiting == key:
            result = conversation.results.get(
                key, Output(status="failed", text="The agent did not answer in time.")
            )
            return router.with_task_result(turn, call, result)
        if call.name not in router.ARGUMENTS:
            offered = ", ".join(access.config.router.tools.offered)
            return _refused(turn, call, "tool", None, Denial("tool", f"the only tools are {offered}"))
        action = "list" if call.name == "list_startable" else call.name
        try:
            arguments = router.ARGUMENTS[call.name].model_validate(call.arguments)
        except ValidationError:
            return _refused(
                turn, call, action, None, Denial("arguments", "the arguments do not fit the tool")
            )

        name = None if isinstance(arguments, ListStartable) else arguments.agent
        if isinstance(arguments, Delegate) and self.conversations.get(derived_id(key)).seen:
            # It was given just before a crash. Checking again could refuse a task that has already run.
            return self._delegate(
                conversation, turn.checked(router.check(action, name, None)), key, arguments
            )
        rule = getattr(access.config.router.tools, call.name)
        # Checked before anyone is asked to approve, and again after, since time has passed.
        denial = _denial(access, turn, arguments)
        if denial is None and rule == "refuse":
            denial = Denial("tool_rule", f"the operator has refused the tool {call.name}")
        if denial is None and rule == "ask":
            approval = f"{key}:approval"
            if turn.awaiting != approval and approval not in conversation.results and turn.principal.person:
                return self._seek_approval(conversation, turn, approval, router.approval_question(arguments))
            if conversation.results.get(approval) != Output(status="answered"):
                denial = Denial("approval", f"this use of {call.name} was not approved")
        if denial:
            return _refused(turn, call, action, name, denial)

        turn = turn.checked(router.check(action, name, None))
        if isinstance(arguments, HandOver):
            return _hand_over(conversation, turn, call, arguments)
        if isinstance(arguments, Delegate):
            return self._delegate(conversation, turn, key, arguments)
        return _list(turn, access, call, arguments.query)

    def _delegate(self, conversation: Conversation, turn: Turn, key: str, arguments: Delegate) -> Turn:
        queued = QueuedTurn(
            key=key,
            how="delegated",
            principal=turn.principal,
            answer_to=ToRouter(conversation=conversation.id, key=key),
            agent=arguments.agent,
            text=arguments.task,
            unfetched=turn.queued.unfetched,
            came_from=turn.id,
        )
        self.queue.submit(derived_id(key), queued)
        turn = turn.tracing(children=(*turn.trace.children, turn_id(derived_id(key), key)))
        return turn.waiting_for(key, until=self.clock() + _DELEGATE_FOR_S)

    def _seek_approval(self, conversation: Conversation, turn: Turn, key: str, question: str) -> Turn:
        principal = turn.principal
        request = {
            "op": "start",
            "approval": True,
            "target": principal.origin,
            "text": question,
            "responders": principal.accounts,
            "timeout_s": _APPROVE_WITHIN_S,
            "key": f"router:{conversation.id}:{key}",
            "asked_by": "router",
        }
        self.ask_calls.start(
            Start.parse(request), Caller(then=ToRouter(conversation=conversation.id, key=key))
        )
        return turn.waiting_for(key, until=self.clock() + _APPROVE_WITHIN_S + 30)


def _no_agent_found(turn: Turn, access: AgentAccess, why: str) -> Turn:
    text, agents = f"The router could not find you an agent: {why}.", admission.agent_list(access, ROUTER)
    turn = turn.finished(Output(status="failed", text=text, postscript=agents), why)
    turn = admission.with_buttons(turn, access, ROUTER)
    # Once a model has answered, the label names the turn.
    return turn if turn.trace.model_calls else turn.adding(f"The operator can look up turn {turn.id}.")


def _denial(access: AgentAccess, turn: Turn, arguments: ListStartable | HandOver | Delegate) -> Denial | None:
    if isinstance(arguments, HandOver):
        return router.to_hand_over(access, turn, arguments.agent)
    if isinstance(arguments, Delegate):
        return router.to_delegate(access, turn, arguments.agent, arguments.task)
    return None


def _refused(turn: Turn, call: ToolCall, action: str, name: str | None, denial: Denial) -> Turn:
    return router.with_refusal(turn.checked(router.check(action, name, denial)), call, denial)


def _list(turn: Turn, access: AgentAccess, call: ToolCall, query: str) -> Turn:
    shown, withheld = router.listing(access, turn, query)
    names = tuple(entry["name"] for entry in shown["agents"])
    return router.with_result(turn.checked(*withheld).tracing(lists=(*turn.trace.lists, names)), call, shown)


def _hand_over(conversation: Conversation, turn: Turn, call: ToolCall, arguments: HandOver) -> Turn:
    queued = turn.queued.but(
        key=f"{turn.id}:handed_over",
        how="handed_over",
        agent=arguments.agent,
        # The person's own words. The model's go only in the note.
        text=turn.text,
        note=router.one_line(arguments.note),
        came_from=turn.id,
        order=0,
    )
    turn = turn.handing_over(queued, turn_id(conversation.id, queued.key))
    return router.with_result(turn, call, {"status": "handed_over"})
