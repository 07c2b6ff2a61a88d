"""What takes back a vote: an edit, a deletion, an objection, or talk that turns out to have come first."""

from collections.abc import Collection, Iterable

from askwire._rules.asks import match, vote_words
from askwire._rules.asks.ask import Answer, Ask, StoredVote
from askwire._rules.asks.judge import has_counted
from askwire._rules.asks.kinds import kind_of
from askwire._rules.asks.outcomes import Reply
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.inbound import InboundMessage

_MAX_RETRACTED = 100
# Nearer to the deadline, a slow read of the thread could make an answer late.
_TIME_TO_READ_S = 2
# The refusals of words that someone who may vote has typed while the approval is open.
_UNCLEAR = frozenset({Refusal.NOT_A_VOTE, Refusal.NOT_YES_OR_NO, Refusal.BARE_APPROVAL})


def edited(ask: Ask, message: InboundMessage, now: float) -> tuple[Ask, Refusal | None]:
    """Apply an edit or a deletion, and say what its sender should be told."""
    counted = has_counted(ask, message)
    # Telegram reports a reaction as an edit that changes nothing.
    if message.text and message.text == _counted_text(ask, message.key):
        return ask, None
    if ask.decided or now >= ask.deadline:
        return ask, Refusal.EDITED_TOO_LATE if counted else None
    if found := match.find([ask], message):
        ask = discussed(ask, found.delivery, now) if message.text and _is_talk(ask, message) else ask
    if message.key in ask.retracted or not (counted or ask.audience.admits(message.sender)):
        return ask, None
    # An edit can overtake the message that it changes, so the key is kept even if it has not voted yet.
    ask = _without(ask, [message.key], now)
    if counted:
        return ask, Refusal.VOTE_WITHDRAWN
    if own := _objected_to(ask, message):
        return _without(ask, own, now), Refusal.OBJECTED
    tries_to_answer = message.text.strip() and (not ask.approval or vote_words.resembles_a_vote(message.text))
    return ask, Refusal.EDITED if tries_to_answer else None


def after_refusal(ask: Ask, answer: Answer, refusal: Refusal) -> tuple[Ask, Refusal]:
    """Withdraw the approval of someone who objects in a way that is no rejection, and say so."""
    message = answer.message
    if refusal not in _UNCLEAR:
        return ask, refusal
    if own := _objected_to(ask, message):
        # The objection is retracted too, so that its redelivery leaves a new approval alone.
        return _without(ask, [*own, message.key], answer.at), Refusal.OBJECTED
    # The hint for talk is given once, and the sender may have had it.
    return ask, Refusal.NOT_A_REJECTION if refusal is Refusal.NOT_A_VOTE and _objects(message) else refusal


def after_talk(ask: Ask, answer: Answer) -> Ask:
    """Note a message in an approval's thread that is no vote."""
    message = answer.message
    return discussed(ask, answer.delivery, answer.at, order=message.order) if _is_talk(ask, message) else ask


def needs_its_thread(ask: Ask, answer: Answer) -> bool:
    """Whether this is a typed yes that could count, but may answer a message whose webhook is late."""
    message = answer.message
    if not ask.approval or ask.ended or ask.gate or ask.deliveries[answer.delivery].discussed:
        return False
    if not _is_typed_among_others(message) or ask.deadline - answer.at < _TIME_TO_READ_S:
        return False
    vote = vote_words.read(message.text)
    return vote is not None and vote.approved and ask.audience.admits(message.sender)


def after_reading_thread(ask: Ask, answer: Answer, earlier: Iterable[InboundMessage]) -> Ask:
    """Note any talk that stands before an answer in its thread. A rejection on its way counts as talk."""
    orders = [
        message.order
        for message in earlier
        if _is_talk(ask, message) or (ask.audience.admits(message.sender) and kind_of(ask).rejects(message))
    ]
    return discussed(ask, answer.delivery, answer.at, order=min(orders)) if orders else ask


def withdrawn(before: Ask, after: Ask) -> list[StoredVote]:
    return [vote for vote in before.votes if vote not in after.votes]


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


def _is_typed_among_others(message: InboundMessage) -> bool:
    return message.in_thread and not message.pressed and not message.chat.direct


def _is_talk(ask: Ask, message: InboundMessage) -> bool:
    """Whether it is said in a thread and is no vote. From a bystander, "No, shall I stop it?" is talk."""
    vote = vote_words.read(message.text) if message.source == "own" and not message.unreadable else None
    is_vote = vote is not None and (vote.reason is None or ask.audience.admits(message.sender))
    return _is_typed_among_others(message) and not is_vote


def _objects(message: InboundMessage) -> bool:
    # "@bot cancel my meeting" is for an agent.
    for_agent = message.mentions_bot and not vote_words.resembles_a_vote(message.text)
    return message.source == "own" and not for_agent and vote_words.resembles_a_no(message.text)


def _objected_to(ask: Ask, message: InboundMessage) -> list[str]:
    """The keys of the sender's own votes, from any of their accounts, if the message objects."""
    voters = ask.audience.voters
    own = [vote.answer for vote in ask.votes if voters(vote.sender.ids) & voters(message.sender.ids)]
    return own if _objects(message) else []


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
