"""Whether a question that came as mail can still be answered."""

from askwire._rules.agents.mail import Message, question_id
from askwire._rules.asks import expire, match
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.outcomes import Reply
from askwire._rules.chats.chat import Chat
from askwire._rules.parties import Party


def how_ask_ended(ask: Ask | None, asked: Party, now: float) -> str | None:
    """Return the status of an ask that ended without this agent's answer. Mail outlasts the ask's record."""
    if ask is None:
        return "expired"
    outcome = expire.expire(ask, now).outcome
    if outcome is None or (isinstance(outcome, Reply) and outcome.by.id == asked.id):
        return None
    return outcome.status


def is_overdue(question: Message, now: float) -> bool:
    return question.deadline is not None and now >= question.deadline.timestamp()


def awaiting(ask: Ask, me: Party, inbox: Chat) -> list[str]:
    """Return the ids of an ask's questions in this inbox, unless it has ended or the agent has voted."""
    if ask.ended or any(me.id in vote.sender.ids for vote in ask.votes):
        return []
    # The agent can read a question before its ask has recorded the message's id.
    here = (found.delivery for found in match.in_chat(ask, inbox))
    return [next(iter(ask.deliveries[index].messages), question_id(ask.ref, index)) for index in here]
