"""What an answer does to the ask that it was matched with."""

import json
import re
from enum import Enum

from askwire._rules import limits
from askwire._rules.asks.ask import APPROVE, REJECT, Ask, Delivery, StoredVote
from askwire._rules.asks.outcomes import Reply
from askwire._rules.asks.requests import plain
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.times import moment

YES_WORDS = frozenset({"yes", "y", "approve", "approved"})
NO_WORDS = frozenset({"no", "n", "reject", "rejected", "deny", "denied"})
# The one exception to "a single word", and it can only reject.
_NO_WITH_REASON = re.compile(
    rf"(?:{'|'.join(sorted(NO_WORDS))})(?::|\s+:\s)\s*(\S.*)", re.IGNORECASE | re.DOTALL
)


class Refusal(Enum):
    """Why an answer doesn't count, in the words that its sender is told."""

    TOO_LATE = "Too late: the deadline for this question has passed."
    ALREADY_ANSWERED = "Too late: this question has already been answered."
    WITHDRAWN = "Too late: this question was withdrawn."
    NOT_ALLOWED = "That didn't count: you are not allowed to answer this question."
    ANONYMOUS = "That didn't count: this question cannot be answered anonymously."
    NO_TEXT = "That didn't count: please answer in text."
    TOO_LONG = "That didn't count: it is too long. Please shorten it."
    NOT_A_CHOICE = "That didn't count: please pick one of the choices."
    NOT_YES_OR_NO = "That didn't count: press Approve or Reject, or reply with just yes, no, or no: reason."
    BARE_APPROVAL = "That didn't count: press Approve or Reject on the question itself."
    ALREADY_VOTED = "Your approval is already counted. This needs other people too."
    SEVERAL_OPEN = "Several questions are open here. Please reply to the one that you mean."
    NOT_THE_QUESTION = "That didn't count: please reply to the question itself."
    UNKNOWN_BUTTON = "This button belongs to no open question."


LATE = frozenset({Refusal.TOO_LATE, Refusal.ALREADY_ANSWERED, Refusal.WITHDRAWN})


def judge(ask: Ask, index: int, answer: InboundMessage, *, bare: bool, now: float) -> Ask | Refusal:
    """Apply an answer to copy `index`. An answer that has already counted changes nothing."""
    if has_counted(ask, answer):
        return ask
    answer = _with_all_ids(answer, ask.deliveries[index])
    if refusal := _closed(ask) or _overdue(ask, now) or _barred(ask, ask.deliveries[index], answer):
        return refusal
    if answer.choice is not None and not 0 <= answer.choice < len(ask.choices):
        return Refusal.UNKNOWN_BUTTON
    if answer.choice is None and not answer.text.strip():
        return Refusal.NO_TEXT
    if len(json.dumps(answer.text, ensure_ascii=False).encode()) > limits.MAX_REPLY_BYTES:
        return Refusal.TOO_LONG
    if ask.approval:
        # A bare "yes" may have been typed for an earlier question.
        return Refusal.BARE_APPROVAL if bare else _vote(ask, index, answer, now)
    choice = _choice(ask, answer)
    if ask.choices and choice is None:
        return Refusal.NOT_A_CHOICE
    return _reply(ask, index, answer, now, choice=choice)


def has_counted(ask: Ask, answer: InboundMessage) -> bool:
    return answer.key == ask.settled_by or any(vote.answer == answer.key for vote in ask.votes)


def _with_all_ids(answer: InboundMessage, delivery: Delivery) -> InboundMessage:
    """Where a chat's ids are its person's, a message that gives only one of them is from them all."""
    sender, chat = answer.sender, delivery.chat
    if chat is None or not chat.direct or sender.ids.isdisjoint(chat.addresses):
        return answer
    return answer.but(sender=sender.but(also=tuple(sorted({*sender.also, *chat.addresses} - {sender.id}))))


def _closed(ask: Ask) -> Refusal | None:
    if ask.outcome is None:
        return None
    by_status = {"reply": Refusal.ALREADY_ANSWERED, "cancelled": Refusal.WITHDRAWN}
    return by_status.get(ask.outcome.status, Refusal.TOO_LATE)


def _overdue(ask: Ask, now: float) -> Refusal | None:
    # The timer can fire late, so an open ask may be overdue.
    return Refusal.TOO_LATE if now >= ask.deadline else None


def _barred(ask: Ask, delivery: Delivery, answer: InboundMessage) -> Refusal | None:
    sender, audience = answer.sender, ask.audience
    if sender.kind == "bot" and not audience.names(sender) and sender.ids.isdisjoint(delivery.bots):
        return Refusal.NOT_ALLOWED
    # An anonymous admin could be anyone: the excluded requester, or someone who has voted.
    if sender.kind == "anonymous" and (ask.approval or audience.excluded or audience.responders is not None):
        return Refusal.ANONYMOUS
    return None if audience.admits(sender) else Refusal.NOT_ALLOWED


def _choice(ask: Ask, answer: InboundMessage) -> str | None:
    if answer.choice is not None:
        return ask.choices[answer.choice]
    return next((choice for choice in ask.choices if plain(choice) == plain(answer.text)), None)


def _verdict(ask: Ask, answer: InboundMessage) -> tuple[bool, str | None] | None:
    """Whether the answer approves, and a rejection's reason; None if it is not plainly either."""
    text = answer.text.strip()
    if answer.choice is not None:
        return (True, None) if ask.choices[answer.choice] == APPROVE else (False, text or None)
    if text.lower() in YES_WORDS | NO_WORDS:
        return text.lower() in YES_WORDS, None
    reason = _NO_WITH_REASON.fullmatch(text)
    return (False, reason[1]) if reason else None


def _vote(ask: Ask, index: int, answer: InboundMessage, now: float) -> Ask | Refusal:
    if (verdict := _verdict(ask, answer)) is None:
        return Refusal.NOT_YES_OR_NO
    approved, reason = verdict
    # The reply's text keeps it whole, and an outcome has no room for it twice.
    reason = reason and limits.clipped(reason, limits.MAX_TEXT_CHARS)
    if approved and _has_voted(ask, answer):
        return Refusal.ALREADY_VOTED
    vote = StoredVote(answer=answer.key, sender=answer.sender, approved=approved, at=now)
    ask = ask.but(votes=(*ask.votes, vote))
    if approved and len(ask.votes) < ask.quorum:
        return ask.noting(f"approved by {answer.sender.id}: {len(ask.votes)} of {ask.quorum}", now)
    return _reply(
        ask, index, answer, now, choice=APPROVE if approved else REJECT, approved=approved, reason=reason
    )


def _has_voted(ask: Ask, answer: InboundMessage) -> bool:
    voter = ask.audience.voters(answer.sender.ids)
    return any(voter & ask.audience.voters(vote.sender.ids) for vote in ask.votes)


def _reply(
    ask: Ask,
    index: int,
    answer: InboundMessage,
    now: float,
    *,
    choice: str | None,
    approved: bool = False,
    reason: str | None = None,
) -> Ask:
    reply = Reply(
        from_=ask.deliveries[index].target,
        text=answer.text or choice or "",
        by=answer.sender.person,
        at=moment(now),
        choice=choice,
        approved=approved,
        reason=reason,
        **ask.outcome_fields(),
    )
    ask = ask.noting(f"answered by {answer.sender.id} in {reply.from_}", now)
    return ask.but(settled_by=answer.key, settled_in=index).settled(reply, now)
