"""Which ask a message is meant for.

`match` decides from facts that have already been read. `needs_the_list` and `refs_to_read` say which
facts a message needs, so that a press or a quoting reply takes a fixed number of reads.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from askwire._rules.asks import vote_words
from askwire._rules.asks.ask import Ask, Delivery
from askwire._rules.asks.open_asks import ANY_THREAD, OpenAsk, OpenAsks
from askwire._rules.asks.refusals import LATE, Refusal
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.inbound import InboundMessage

# What a bare message is bound to when it could have been meant for several asks.
NO_ASK = "none"
# For this long after a timeout, a bare message with no other ask to answer is taken to be too late.
_LATE_FOR_S = 600
# For this long after an ask has ended, someone may still be typing an answer to it.
_STILL_TYPING_S = 120


class Facts(NamedTuple):
    # The ask that the message names: by its button, its quote, or the root of its thread.
    named: Ask | None = None
    here: OpenAsks = OpenAsks()
    # The asks that `refs_to_read` chose.
    nearby: Sequence[Ask] = ()
    # The correlation id that the platform shows on the quoted message, if it had to be asked.
    shown_ref: str | None = None
    # What an earlier delivery of this bare message was bound to.
    bound_to: str | None = None


class Match(NamedTuple):
    """The message is meant for this delivery of this ask."""

    ask: Ask
    delivery: int
    bare: bool = False


class InFlight(NamedTuple):
    """The message may be meant for one of these posts, which will be known when its call returns."""

    candidates: Sequence[Match]


class Refused(NamedTuple):
    refusal: Refusal
    # What the hint is about, so that it is given once: an ask, or else the time of what has ended.
    ask: Ask | None = None
    about: float | None = None
    # True if an agent should get the message instead, where there is one.
    may_be_for_agent: bool = False


class Repeat(NamedTuple):
    """An earlier delivery of the message has been dealt with."""


Decision = Match | InFlight | Refused | Repeat | None


def match(message: InboundMessage, facts: Facts, now: float) -> Decision:
    """Decide what a message is meant for. None means that it has nothing to do with any ask."""
    named = _named(message, facts.named)
    if message.pressed:
        return named or Refused(Refusal.UNKNOWN_BUTTON)
    if is_bare(message, facts.here):
        return _match_bare(message, facts, named, now)
    if named or message.quoted is None:
        return named
    return _match_unknown_quote(message, facts, now)


def needs_the_list(message: InboundMessage, named: Ask | None) -> bool:
    """Whether `match` needs the chat's open asks. In a thread, a later question may be the one meant."""
    return not message.pressed and (message.in_thread or _named(message, named) is None)


def refs_to_read(message: InboundMessage, here: OpenAsks, named: Ask | None) -> list[str]:
    if is_bare(message, here):
        nearby = _in_thread(here, message)
        listens = any(entry.takes_bare_messages for entry in nearby)
        return [entry.ref for entry in nearby if listens]
    if named is None and message.quoted and message.quotes_bot:
        return [entry.ref for entry in here.entries if entry.name not in here.indexed]
    return []


def is_bare(message: InboundMessage, here: OpenAsks) -> bool:
    """Whether only its chat says what it answers: it quotes nothing, or is in a thread that was asked."""
    if message.pressed:
        return False
    return (
        bool(_in_thread(here, message))
        if message.in_thread
        else message.quoted is None and not message.command
    )


def binding(decision: Decision) -> str | None:
    """What to bind a bare message to after this decision, if anything."""
    if isinstance(decision, Refused):
        return None if decision.may_be_for_agent else decision.ask.ref if decision.ask else NO_ASK
    found = decision.candidates[0] if isinstance(decision, InFlight) else decision
    return found.ask.ref if isinstance(found, Match) and found.bare else None


def find(asks: Iterable[Ask], message: InboundMessage) -> Match | None:
    """The delivery that a message quotes or presses. Data that was forged or copied elsewhere finds none."""
    here = [found for ask in asks if message.ref in (None, ask.ref) for found in in_chat(ask, message.chat)]
    for found in here:
        if message.quoted in (
            *_delivery(found).messages,
            *_delivery(found).reminders,
            *_delivery(found).outdated,
        ):
            return found
    # Where a post's id is not known, the correlation id on the message has to stand in for it.
    unknown_id = (found for found in here if _delivery(found).is_unidentified or _delivery(found).repeated)
    return next(unknown_id, None) if message.quoted and message.ref else None


def unidentified(asks: Iterable[Ask], chat: Chat) -> list[Match]:
    """The open deliveries in this chat that a quote of an unknown message might mean."""
    return [
        found
        for ask in asks
        if not ask.ended
        for found in in_chat(ask, chat)
        if _delivery(found).is_unidentified
    ]


def sent_delivery(ask: Ask, chat: Chat) -> int | None:
    """The delivery that a platform's status is about. The platform may use another id for its chat."""
    sent = [
        index
        for index, delivery in enumerate(ask.deliveries)
        if delivery.chat and delivery.chat.platform == chat.platform and delivery.claimed_at
    ]
    exact = [found.delivery for found in in_chat(ask, chat) if found.delivery in sent]
    return exact[0] if exact else sent[0] if len(sent) == 1 else None


def may_be_for_agent(message: InboundMessage, ask: Ask, refusal: Refusal) -> bool:
    """Whether a message that an ask refused was probably said to the bot, and not meant as an answer."""
    if message.pressed or not message.mentions_bot or vote_words.resembles_a_vote(message.text):
        return False
    return ask.approval or refusal in LATE


def _named(message: InboundMessage, ask: Ask | None) -> Match | None:
    """The delivery of the ask that the message names, by its correlation id or through the index."""
    if ask is None:
        return None
    # The index may know a post that the record does not yet. After a repeat, it knows stale parts too.
    indexed = not any(delivery.repeated for delivery in ask.deliveries)
    return find([ask], message.but(ref=message.ref or ask.ref) if indexed else message)


def _match_unknown_quote(message: InboundMessage, facts: Facts, now: float) -> Decision:
    """Match a reply to a message that is not in the index, such as a post whose call has not returned."""
    if found := find(facts.nearby, message):
        return found
    if unknown := unidentified(facts.nearby, message.chat):
        return next((found for found in unknown if found.ask.ref == facts.shown_ref), InFlight(unknown))
    return quotes_something_else(message, facts.here, now)


def quotes_something_else(message: InboundMessage, here: OpenAsks, now: float) -> Refused | None:
    """While an ask is open, a reply to a hint, or any reply in a direct chat, was probably meant for it."""
    open_until = max((entry.deadline for entry in here.entries), default=0)
    if message.quotes_hint and not message.command and now < open_until:
        return Refused(Refusal.NOT_THE_QUESTION, about=open_until)
    if message.chat.direct and not message.command and not message.in_thread and now < open_until:
        return Refused(
            Refusal.NOT_THE_QUESTION,
            about=open_until,
            may_be_for_agent=message.quotes_bot and not vote_words.resembles_a_vote(message.text),
        )
    return None


def _match_bare(message: InboundMessage, facts: Facts, root: Match | None, now: float) -> Decision:
    """Match by the chat as its sender saw it, since webhooks arrive late and out of order.

    `root` is the question that the message's thread hangs from, if there is one.
    """
    sent_at = min(message.sent_at or now, now)
    visible = [found for ask in facts.nearby if (found := _visible(ask, message, sent_at))]
    if root and not visible:
        return root
    if facts.bound_to not in (None, NO_ASK, *(found.ask.ref for found in visible)):
        return Repeat()
    if not any(_delivery(found).takes_bare_messages for found in visible):
        if facts.bound_to:
            return Repeat()
        return _after_a_timeout(message, facts.here, now) or _said_to_the_bot(message, facts.here, now)

    # An approval takes no bare message, so one that is not like a vote is free to go to an agent.
    for_agent = all(found.ask.approval for found in visible) and not vote_words.resembles_a_vote(message.text)
    chosen = next((found for found in visible if found.ask.ref == facts.bound_to), None)
    if chosen is None:
        chosen = visible[0]
        if doubt := _doubt(message, facts, visible, root, sent_at):
            return Refused(
                doubt, about=max(found.ask.created_at for found in visible), may_be_for_agent=for_agent
            )
    if for_agent:
        return Refused(Refusal.BARE_APPROVAL, chosen.ask, may_be_for_agent=True)
    if _delivery(chosen).state == "unconfirmed":
        return Refused(Refusal.NOT_THE_QUESTION, chosen.ask)
    return InFlight([chosen]) if _delivery(chosen).state == "posting" else chosen


def _doubt(
    message: InboundMessage, facts: Facts, visible: Sequence[Match], root: Match | None, sent_at: float
) -> Refusal | None:
    """Why a bare message may not be meant for the first of the visible questions."""
    if len(visible) > 1 or (root and sent_at < root.ask.ends_at) or facts.bound_to == NO_ASK:
        return Refusal.SEVERAL_OPEN
    ended = [
        (closed.since, closed.until, closed.answered_by)
        for closed in (*facts.here.closed, *filter(None, [facts.here.last_closed]))
        if closed.thread in (message.chat.thread, ANY_THREAD)
    ]
    # An ask stays listed for a moment after its end, and a timer can fire late.
    ended += [
        (_delivery(found).claimed_at, ask.ends_at, None)
        for ask in facts.nearby
        if ask is not visible[0].ask
        for found in in_chat(ask, message.chat)
        if _delivery(found).may_be_visible and ask.ends_at <= sent_at
    ]
    for since, until, answered_by in ended:
        if since <= sent_at < until:
            return Refusal.SEVERAL_OPEN
        overlapped = _delivery(visible[0]).claimed_at < until <= sent_at
        if overlapped and sent_at < until + _STILL_TYPING_S and answered_by not in message.sender.ids:
            return Refusal.ANOTHER_JUST_ENDED
    # A question whose record cannot be read may be the one meant.
    posted = {entry.ref for entry in _in_thread(facts.here, message) if entry.name in facts.here.indexed}
    return Refusal.SEVERAL_OPEN if posted - {ask.ref for ask in facts.nearby} else None


def _after_a_timeout(message: InboundMessage, here: OpenAsks, now: float) -> Refused | None:
    """Tell someone who answers just after a deadline, whether or not the timer has fired yet."""
    deadlines, last = [entry.deadline for entry in _in_thread(here, message)], here.last_closed
    # A message that was sent before the question appeared is no answer to it, however late it arrives.
    if (
        last
        and last.timed_out
        and last.thread == message.chat.thread
        and last.since < (message.sent_at or now)
    ):
        deadlines.append(last.until)
    missed = max((deadline for deadline in deadlines if 0 <= now - deadline < _LATE_FOR_S), default=None)
    if missed is None or not message.chat.direct or message.quoted:
        return None
    return Refused(Refusal.TOO_LATE, about=missed, may_be_for_agent=True)


def _said_to_the_bot(message: InboundMessage, here: OpenAsks, now: float) -> Refused | None:
    """Tell someone who writes "@bot no" in a group, where only a reply to the question counts."""
    open_until = max((entry.deadline for entry in _in_thread(here, message)), default=0)
    is_vote = message.mentions_bot and vote_words.read(message.text)
    if not is_vote or message.chat.direct or now >= open_until:
        return None
    return Refused(Refusal.NOT_THE_QUESTION, about=open_until, may_be_for_agent=True)


def _visible(ask: Ask, message: InboundMessage, sent_at: float) -> Match | None:
    """The ask's delivery in the message's thread, if it was there and open when the message was typed."""
    for found in in_chat(ask, message.chat) if sent_at < ask.ends_at else ():
        delivery = _delivery(found)
        if delivery.state != "posted":
            came_before = delivery.state != "failed" and delivery.may_be_visible
        elif delivery.order is None:
            came_before = delivery.claimed_at < sent_at
        else:
            came_before = delivery.order < message.order
        if came_before and delivery.thread == message.chat.thread:
            return found._replace(bare=True)
    return None


def _in_thread(here: OpenAsks, message: InboundMessage) -> list[OpenAsk]:
    return [entry for entry in here.entries if entry.thread == message.chat.thread]


def in_chat(ask: Ask, chat: Chat) -> list[Match]:
    """The ask's deliveries in this chat."""
    return [
        Match(ask, index)
        for index, delivery in enumerate(ask.deliveries)
        if delivery.chat and not set(chat.addresses).isdisjoint(delivery.chat.addresses)
    ]


def _delivery(found: Match) -> Delivery:
    return found.ask.deliveries[found.delivery]
