"""What takes back a typed vote: an edit, a deletion, or talk that turns out to have come before it."""

from collections.abc import Collection

from askwire._rules.asks import vote_words
from askwire._rules.asks.ask import Answer, Ask
from askwire._rules.asks.judge import has_counted
from askwire._rules.asks.outcomes import Reply
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.inbound import InboundMessage

_MAX_RETRACTED = 100


def edited(ask: Ask, message: InboundMessage, now: float) -> tuple[Ask, Refusal | None]:
    """Apply an edit or a deletion, and say what its sender should be told."""
    counted = has_counted(ask, message)
    # Telegram reports a reaction as an edit that changes nothing.
    if message.text and message.text == _counted_text(ask, message.key):
        return ask, None
    if ask.decided or now >= ask.deadline:
        return ask, Refusal.EDITED_TOO_LATE if counted else None
    if message.key in ask.retracted or not (counted or ask.audience.admits(message.sender)):
        return ask, None
    # An edit can overtake the message that it changes, so the key is kept even if it has not voted yet.
    ask = _without(ask, [message.key], now)
    if counted:
        return ask, Refusal.VOTE_WITHDRAWN
    tries_to_answer = message.text.strip() and (not ask.approval or vote_words.resembles_a_vote(message.text))
    return ask, Refusal.EDITED if tries_to_answer else None


def after_talk(ask: Ask, answer: Answer) -> Ask:
    """Note a message in an approval's thread that is no vote. A direct chat has nobody else to talk to."""
    message = answer.message
    is_vote = message.pressed or (
        message.source == "own" and not message.unreadable and vote_words.read(message.text)
    )
    return (
        ask
        if is_vote or not message.in_thread or message.chat.direct
        else discussed(ask, answer.delivery, answer.at, order=message.order)
    )


def discussed(ask: Ask, index: int, now: float, *, order: float | None = None) -> Ask:
    """Mark an approval's thread as holding talk, and withdraw typed votes whose webhooks overtook it."""
    if not ask.approval or ask.decided:
        return ask
    later = [
        vote.answer
        for vote in ask.votes
        if order is not None
        and vote.place_in_thread
        and vote.place_in_thread[0] == index
        and vote.place_in_thread[1] > order
    ]
    ask = _without(ask, later, now) if later else ask
    return ask if ask.deliveries[index].discussed else ask.with_delivery(index, discussed=True)


def _counted_text(ask: Ask, key: str) -> str | None:
    if isinstance(ask.outcome, Reply) and ask.settled_by == key:
        return ask.outcome.text
    return next((vote.text for vote in ask.votes if vote.answer == key), None)


def _without(ask: Ask, keys: Collection[str], now: float) -> Ask:
    for vote in ask.votes:
        if vote.answer in keys:
            ask = ask.but(vote_changes=ask.vote_changes + 1).noting(f"vote withdrawn: {vote.sender.id}", now)
    votes = tuple(vote for vote in ask.votes if vote.answer not in keys)
    return ask.but(votes=votes, retracted=(*ask.retracted, *keys)[-_MAX_RETRACTED:])
