"""What a new turn comes to: an agent to run, or something that askwire says itself."""

from askwire._rules import limits
from askwire._rules.conversations import commands, conversation
from askwire._rules.conversations.access import AgentAccess, Denial
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.traces import Check
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.parties import ROUTER

_MAX_LISTED = 20
_MAX_BIO_CHARS = 120


def admit(talk: Conversation, turn: Turn, gate: AgentAccess) -> tuple[Conversation, Turn]:
    """The conversation and its turn as they are once the turn is admitted or turned away."""
    prompt = turn.prompt
    if prompt.agent is not None:
        return _start(talk, turn.but(text=prompt.text), gate, prompt.agent)
    command = commands.parse(prompt.text, {*gate.config.agents, ROUTER})
    turn = turn.but(text=command.text)
    if command.kind == "list":
        return talk, _say(turn, agent_list(gate, talk.agent))
    if command.kind == "new":
        talk = conversation.afresh(talk, turn)
        if not command.text:
            hint = "What do you need?" if gate.to_start(ROUTER) is None else agent_list(gate, None)
            return talk, _say(turn, f"This is a new conversation. {hint}")
    return _start(talk, turn, gate, command.agent or talk.agent or ROUTER, by_default=command.agent is None)


def refuse(turn: Turn, denial: Denial, advice: str = "") -> Turn:
    check = Check(action="start", agent=turn.agent, refused_by=denial.check, detail=denial.detail)
    text = f"{denial.detail}\n\n{advice}".strip()
    return turn.checked(check).finished(
        Output(status="refused", text=text, refused_by=denial.check), denial.detail
    )


def agent_list(gate: AgentAccess, current: str | None) -> str:
    """The agents that this person may start. Only those that may take over from `current` are offered."""
    names, agents = gate.startable(), gate.config.agents
    if not names:
        return "There is no agent that you may start now."
    barred = [name for name in names if agents[name].conversational and gate.to_continue(name, current)]
    offered = [name for name in names if name not in barred]
    lines = ["Agents that you may start:"] if offered else []
    for name in offered[:_MAX_LISTED]:
        bio = limits.clipped(" ".join(agents[name].description.split()), _MAX_BIO_CHARS)
        remark = " (talking to you now)" if name == current else ""
        if not agents[name].conversational:
            remark = f' (single tasks: "use {name}: TASK")'
        lines.append(f"• {name}{remark}: {bio}")
    if len(offered) > _MAX_LISTED:
        lines.append(f"…and {len(offered) - _MAX_LISTED} more.")
    if barred:
        lines.append(f"{len(barred)} more can be started only in a new conversation.")
    return "\n".join([*lines, 'Say "use NAME" to pick one, or "new" to start afresh.'])


def _start(
    talk: Conversation, turn: Turn, gate: AgentAccess, name: str, *, by_default: bool = False
) -> tuple[Conversation, Turn]:
    prompt, settings = turn.prompt, gate.config.agents.get(name)
    turn = turn.tracing(agent=name)
    spoken = prompt.how in ("said", "run", "handed_over")
    # Being picked with nothing to do yet only changes who has the conversation.
    picked = prompt.how == "said" and not turn.text
    # A single task runs beside a chat's conversation. The operator, though, asked to continue this one.
    insists = picked or (prompt.how == "run" and talk.agent is not None)
    joins = spoken and (insists or settings is None or settings.conversational)

    denial = gate.to_start(name, None if picked or prompt.how == "resumed" else turn.text)
    if denial and name == ROUTER and by_default and denial.check == "offered":
        return talk, _say(turn.tracing(agent=None), agent_list(gate, talk.agent))
    if denial and name == ROUTER and by_default and denial.check == "permission":
        denial = denial._replace(detail="you may not start any agent")
        return talk, refuse(turn, denial)
    if denial is None and joins:
        denial = gate.to_continue(name, talk.agent)
    if denial:
        offer = prompt.how in ("said", "handed_over") and denial.check not in ("quota", "stack_budget")
        return talk, refuse(turn, denial, agent_list(gate, talk.agent) if offer else "")

    turn = turn.checked(Check(action="start", agent=name))
    talk = talk.but(agent=name) if joins else talk
    if picked:
        return talk, _say(turn, f"You are now talking to {name}.")
    # By the time an outcome comes, the person may have moved on. The turn then runs without the history.
    resumes = prompt.how == "resumed" and (prompt.chapter, name) == (talk.chapter, talk.agent)
    return talk, turn.but(state="routing" if name == ROUTER else "invoking", in_conversation=joins or resumes)


def _say(turn: Turn, text: str) -> Turn:
    return turn.finished(Output(status="answered", text=text))
