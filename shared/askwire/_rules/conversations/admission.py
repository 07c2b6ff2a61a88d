"""Admitting a new turn: it runs an agent, or askwire answers it, or it is refused."""

from itertools import islice

from askwire._rules import limits
from askwire._rules.config.config import Config
from askwire._rules.conversations import commands, messages
from askwire._rules.conversations.access import AgentAccess, Denial
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.traces import Check
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.parties import ROUTER
from askwire._rules.queued_turn import ToChat

# The fields of a conversation that admission may change.
CHANGES = ("agent", "history", "history_id", "refusals")
_MAX_LISTED = 20
_MAX_BIO_CHARS = 120


def admit(conversation: Conversation, turn: Turn, access: AgentAccess) -> tuple[Conversation, Turn]:
    """Return the conversation and its turn, after the turn has been admitted, answered or refused."""
    queued = turn.queued
    if queued.agent is not None:
        return _start(conversation, turn.but(text=queued.text), access, queued.agent)
    command = commands.parse(queued.text, {*access.config.agents, ROUTER})
    turn = turn.but(text=command.text)
    if command.kind == "list":
        return conversation, _list(turn, access, conversation.agent)
    if command.kind == "new":
        conversation = conversation.but(agent=None, history=(), history_id=turn.id)
        if not command.text and access.to_start(ROUTER):
            return conversation, _list(turn, access, None, before="This is a new conversation. ")
        if not command.text:
            return conversation, _say(turn, "This is a new conversation. What do you need?")
    return _start(
        conversation,
        turn,
        access,
        command.agent or conversation.agent or ROUTER,
        by_default=command.agent is None,
    )


def refuse(turn: Turn, denial: Denial, advice: str = "") -> Turn:
    check = Check(action="start", agent=turn.agent, refused_by=denial.check, detail=denial.detail)
    is_overheard = turn.queued.quoted is not None and not turn.queued.quoted.addressed
    text = None if is_overheard else f"{denial.detail}\n\n{advice}".strip()
    return turn.checked(check).finished(
        Output(status="refused", text=text, refused_by=denial.check), denial.detail
    )


def refuse_and_offer(turn: Turn, denial: Denial, access: AgentAccess, current: str | None) -> Turn:
    return with_buttons(refuse(turn, denial, agent_list(access, current)), access, current)


def with_buttons(turn: Turn, access: AgentAccess, current: str | None) -> Turn:
    """Add buttons to a finished turn's output, one for each of the first agents that may take over."""
    if turn.output is None or turn.output.text is None:
        return turn
    names = (name for name in access.startable() if name != current and not access.to_continue(name, current))
    return turn.but(output=turn.output.but(offered=tuple(islice(names, limits.MAX_CHOICES))))


def metered(conversation: Conversation, turn: Turn, config: Config, now: float) -> tuple[Conversation, Turn]:
    """Count a reply to someone who can start no agent. The last one of the day says that it is the last."""
    if turn.queued.how != "said":
        return conversation, turn
    conversation = messages.with_refusal(conversation, config, now)
    if messages.refusals_today(conversation, config, now) < messages.MAX_REFUSALS:
        return conversation, turn
    return conversation, turn.adding("Your further messages here get no reply today.")


def agent_list(access: AgentAccess, current: str | None) -> str:
    """The agents that this person may start. Only those that may take over from `current` are offered."""
    names, agents = access.startable(), access.config.agents
    if not names:
        return "There is no agent that you may start now."
    barred = [name for name in names if agents[name].conversational and access.to_continue(name, current)]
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
    conversation: Conversation, turn: Turn, access: AgentAccess, name: str, *, by_default: bool = False
) -> tuple[Conversation, Turn]:
    queued, settings = turn.queued, access.config.agents.get(name)
    turn = turn.tracing(agent=name)
    spoken = queued.how in ("said", "run", "handed_over") and queued.quoted is None
    # Picking an agent with no text only changes who has the conversation.
    picked = queued.how == "said" and not turn.text
    # A single task runs beside a chat's conversation. The operator, though, asked to continue this one.
    insists = picked or (queued.how == "run" and conversation.agent is not None)
    joins = spoken and (insists or settings is None or settings.conversational)

    denial = access.to_start(name, None if picked or queued.how == "resumed" else turn.text)
    if denial and name == ROUTER and by_default and denial.check == "offered":
        return conversation, _list(turn.tracing(agent=None), access, conversation.agent)
    if denial and name == ROUTER and by_default and denial.check == "permission":
        denial = denial._replace(detail="you may not start any agent")
        return conversation, refuse(turn, denial)
    if denial is None and joins:
        denial = access.to_continue(name, conversation.agent)
    if denial:
        if queued.how in ("said", "handed_over") and denial.check not in ("quota", "stack_budget"):
            return conversation, refuse_and_offer(turn, denial, access, conversation.agent)
        return conversation, refuse(turn, denial)

    turn = turn.checked(Check(action="start", agent=name))
    conversation = conversation.but(agent=name) if joins else conversation
    if picked:
        return conversation, _say(turn, f"{_you(turn)} are now talking to {name}.")
    # By the time an outcome comes, the person may have moved on. The turn then runs without the history.
    resumes = queued.how == "resumed" and (queued.history_id, name) == (
        conversation.history_id,
        conversation.agent,
    )
    markdown = settings is None or settings.markdown
    return conversation, turn.admitted(in_conversation=joins or resumes, markdown=markdown)


def _you(turn: Turn) -> str:
    """Address the person, by name in a group: anyone there can press a button, and each picks their own."""
    to, person = turn.queued.answer_to, turn.principal.person
    return f"{person.name}, you" if person and isinstance(to, ToChat) and to.reply_to else "You"


def _list(turn: Turn, access: AgentAccess, current: str | None, *, before: str = "") -> Turn:
    return with_buttons(_say(turn, before + agent_list(access, current)), access, current)


def _say(turn: Turn, text: str) -> Turn:
    return turn.finished(Output(status="answered", text=text))
