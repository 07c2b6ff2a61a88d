"""Whether a question that came as mail can still be answered."""

from askwire._rules.agents.mail import Message, question_id
from askwire._rules.asks import expire, match
from askwire._rules.asks.ask import Ask
from askwire._rules.chats.chat import Chat
from askwire._rules.parties import Party


def how_ask_ended(ask: Ask | None, now: float) -> str | None:
    """Return the status of an ask's outcome, or None while it is open. Mail outlasts the ask's record."""
    if ask is None:
        return "expired"
    outcome = expire.expire(ask, now).outcome
    return None if outcome is None else outcome.status


def how_turn_ended(question: Message, now: float, *, answered: bool) -> str | None:
    if answered:
        return "reply"
    return "timeout" if question.deadline and now >= question.deadline.timestamp() else None


def awaiting(ask: Ask, me: Party, inbox: Chat) -> list[str]:
    """Return the ids of an ask's questions in this inbox, unless the agent has already voted."""
    if any(me.id in vote.sender.ids for vote in ask.votes):
        return []
    # The agent can read a question before its ask has recorded the message's id.
    here = (found.delivery for found in match.in_chat(ask, inbox))
    return [next(iter(ask.deliveries[index].messages), question_id(ask.ref, index)) for index in here]
