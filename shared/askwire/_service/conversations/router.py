"""One step of a router turn: a call to its model, or one of the tool calls that came back."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from askwire._llm.base import ModelFailed
from askwire._rules.asks.requests import Start
from askwire._rules.callers import Caller
from askwire._rules.config.agents import ModelSettings, model_secret
from askwire._rules.conversations import access, admission, conversation, router
from askwire._rules.conversations.access import AgentAccess, Denial
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.router import Delegate, HandOver, ListStartable
from askwire._rules.conversations.transcript import Completion, Line, ToolCall
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.parties import ROUTER
from askwire._rules.queued_turn import QueuedTurn, ToRouter, derived_id
from askwire._service.conversations import facts as fact_reader
from askwire._service.conversations import queue
from askwire._service.entry.wiring import Services
from askwire._store.secrets import SecretsUnavailable

_APPROVE_WITHIN_S = 300
# As long as a function can run, and time to start it.
_DELEGATE_FOR_S = 1_000


def step(services: Services, talk: Conversation, turn: Turn) -> Turn:
    """The facts are read afresh for each step, so a switch or a budget stops a turn in its course."""
    facts = fact_reader.gate_for(services, turn)
    after = _step(services, talk, turn, facts)
    if after.output and after.output.status in ("failed", "refused"):
        after = after.adding(router.tasks_given(turn))
    return after.labelled(facts.config.router.label)


def _step(services: Services, talk: Conversation, turn: Turn, facts: AgentAccess) -> Turn:
    if denial := facts.to_go_on(ROUTER):
        return admission.refuse(turn, denial, admission.agent_list(facts, ROUTER))
    if pending := router.next_call(turn):
        return _use_tool(services, talk, turn, facts, *pending)
    if turn.hand_over:
        text = f"Handing you over to {turn.hand_over.agent}."
        return turn.finished(Output(status="handed_over", text=text))
    return _ask_model(services, talk, turn, facts)


def _ask_model(services: Services, talk: Conversation, turn: Turn, facts: AgentAccess) -> Turn:
    alias, model = facts.config.router.model, access.router_model(facts.config)
    if model is None or router.is_exhausted(turn):
        return _lost(turn, facts, "the model came to no answer")
    try:
        completion = _complete(services, alias, model, router.transcript(talk.history, turn))
    except ModelFailed as error:
        return _lost(turn, facts, str(error))
    cost = router.cost_usd(completion, model)
    services.controls.spend(ROUTER, cost)
    turn = router.metered(turn, completion, alias, cost)
    if completion.line.calls:
        return turn
    # A model can take a minute. Its answer is paid for, so only a switch holds it back now.
    facts = facts._replace(switches=services.controls.switches())
    if denial := facts.to_go_on(ROUTER):
        return admission.refuse(turn, denial, admission.agent_list(facts, ROUTER))
    if (answer := router.answer_in(turn.lines[-1])) is None:
        return _lost(turn, facts, "the model's answer made no sense")
    # Words that rest on no search may be nonsense, which code cannot tell, so the list goes with them.
    postscript = admission.agent_list(facts, ROUTER) if len(turn.lines) == 1 else None
    return turn.finished(Output(status="answered", text=answer, postscript=postscript))


def _complete(services: Services, alias: str, model: ModelSettings, lines: Sequence[Line]) -> Completion:
    if model.api == "bedrock":
        from askwire._llm import bedrock

        return bedrock.complete(model, router.INSTRUCTIONS, lines, router.tools())
    from askwire._llm import openai

    try:
        stored = json.loads(services.secrets.get(model_secret(alias)) or "{}")
    except (SecretsUnavailable, ValueError):
        raise ModelFailed("the model's API key could not be read") from None
    return openai.complete(model, router.INSTRUCTIONS, lines, router.tools(), api_key=stored.get("api_key"))


def _lost(turn: Turn, facts: AgentAccess, why: str) -> Turn:
    text, agents = f"The router could not find you an agent: {why}.", admission.agent_list(facts, ROUTER)
    turn = turn.finished(Output(status="failed", text=text, postscript=agents), why)
    # Once a model has answered, the label names the turn.
    return turn if turn.trace.model_calls else turn.adding(f"The operator can look up turn {turn.id}.")


def _use_tool(
    services: Services, talk: Conversation, turn: Turn, facts: AgentAccess, key: str, call: ToolCall
) -> Turn:
    # A task that is already with its agent was checked when it was given.
    if turn.awaiting == key:
        result = talk.results.get(key, Output(status="failed", text="The agent did not answer in time."))
        return router.with_result(turn, call, {"status": result.status, "text": result.text})
    if call.name not in router.ARGUMENTS:
        return _refused(
            turn, call, "tool", None, Denial("tool", f"the only tools are {', '.join(router.ARGUMENTS)}")
        )
    action = "list" if call.name == "list_startable" else call.name
    try:
        arguments = router.ARGUMENTS[call.name].model_validate(call.arguments)
    except ValidationError:
        return _refused(turn, call, action, None, Denial("arguments", "the arguments do not fit the tool"))

    name = None if isinstance(arguments, ListStartable) else arguments.agent
    if isinstance(arguments, Delegate) and services.conversations.get(derived_id(key)).seen:
        # It was given just before a crash. Checking again could refuse a task that has already run.
        return _delegate(services, talk, turn.checked(router.check(action, name, None)), key, arguments)
    rule = getattr(facts.config.router.tools, call.name)
    # Checked before anyone is asked to approve, and again after, since time has passed.
    denial = _denial(facts, turn, arguments)
    if denial is None and rule == "refuse":
        denial = Denial("tool_rule", f"the operator has refused the tool {call.name}")
    if denial is None and rule == "ask":
        approval = f"{key}:approval"
        if turn.awaiting != approval and approval not in talk.results and turn.prompt.principal.person:
            return _seek_approval(services, talk, turn, approval, router.approval_question(arguments))
        if talk.results.get(approval) != Output(status="answered"):
            denial = Denial("approval", f"this use of {call.name} was not approved")
    if denial:
        return _refused(turn, call, action, name, denial)

    turn = turn.checked(router.check(action, name, None))
    if isinstance(arguments, HandOver):
        return _hand_over(talk, turn, call, arguments)
    if isinstance(arguments, Delegate):
        return _delegate(services, talk, turn, key, arguments)
    return _list(turn, facts, call, arguments.query)


def _denial(facts: AgentAccess, turn: Turn, arguments: ListStartable | HandOver | Delegate) -> Denial | None:
    if isinstance(arguments, HandOver):
        return router.to_hand_over(facts, turn, arguments.agent)
    if isinstance(arguments, Delegate):
        return router.to_delegate(facts, turn, arguments.agent, arguments.task)
    return None


def _refused(turn: Turn, call: ToolCall, action: str, name: str | None, denial: Denial) -> Turn:
    # To the model, an agent that this person may not start is one that does not exist.
    hidden = denial.check in ("permission", "exists")
    result: dict[str, Any] = {"error": "there is no such agent to start" if hidden else denial.detail}
    return router.with_result(turn.checked(router.check(action, name, denial)), call, result)


def _list(turn: Turn, facts: AgentAccess, call: ToolCall, query: str) -> Turn:
    shown, withheld = router.listing(facts, turn, query)
    names = tuple(entry["name"] for entry in shown["agents"])
    return router.with_result(turn.checked(*withheld).tracing(lists=(*turn.trace.lists, names)), call, shown)


def _hand_over(talk: Conversation, turn: Turn, call: ToolCall, arguments: HandOver) -> Turn:
    prompt = turn.prompt.but(
        key=f"{turn.id}:handed_over",
        how="handed_over",
        agent=arguments.agent,
        # The person's own words. The model's go only in the note.
        text=turn.text,
        note=router.one_line(arguments.note),
        came_from=turn.id,
        order=0,
    )
    turn = turn.but(hand_over=prompt).tracing(handed_to=conversation.turn_id(talk.id, prompt.key))
    return router.with_result(turn, call, {"status": "handed_over"})


def _delegate(services: Services, talk: Conversation, turn: Turn, key: str, arguments: Delegate) -> Turn:
    prompt = QueuedTurn(
        key=key,
        how="delegated",
        principal=turn.prompt.principal,
        answer_to=ToRouter(conversation=talk.id, key=key),
        agent=arguments.agent,
        text=arguments.task,
        came_from=turn.id,
    )
    queue.submit(services, derived_id(key), prompt)
    turn = turn.tracing(children=(*turn.trace.children, conversation.turn_id(derived_id(key), key)))
    return turn.but(awaiting=key, due_at=services.clock() + _DELEGATE_FOR_S)


def _seek_approval(services: Services, talk: Conversation, turn: Turn, key: str, question: str) -> Turn:
    principal = turn.prompt.principal
    request = {
        "op": "start",
        "approval": True,
        "target": principal.origin,
        "text": question,
        "responders": principal.accounts,
        "timeout_s": _APPROVE_WITHIN_S,
        "key": f"router:{talk.id}:{key}",
        "asked_by": "router",
    }
    services.ask_calls.start(Start.parse(request), Caller(then=ToRouter(conversation=talk.id, key=key)))
    return turn.but(awaiting=key, due_at=services.clock() + _APPROVE_WITHIN_S + 30)
