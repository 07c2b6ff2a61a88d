"""Which question a message is meant for."""

from collections.abc import Iterable
from typing import NamedTuple

from askwire._rules.asks.ask import Ask, Delivery
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.inbound import InboundMessage

# For this long after a timeout, a bare message is taken to be an answer that came too late.
_LATE_FOR_S = 600


class Match(NamedTuple):
    ask: Ask
    delivery: int


class OpenAsk(NamedTuple):
    """An open ask in its chat's list, with enough to rule it out without reading it."""

    ref: str
    deadline: float
    thread: str | None
    takes_bare_messages: bool

    @classmethod
    def of(cls, ask: Ask, delivery: Delivery) -> "OpenAsk":
        return cls(ask.ref, ask.deadline, delivery.thread, delivery.takes_bare_messages)


class ClosedAsk(NamedTuple):
    """When the last question to leave a chat's list was open."""

    thread: str | None
    since: float
    until: float
    timed_out: bool = False


def quoted_delivery(ask: Ask, answer: InboundMessage) -> int | None:
    """The copy that an answer quotes or presses. Data that was forged or copied elsewhere finds none."""
    if answer.quoted is None or answer.ref not in (None, ask.ref):
        return None
    here = _deliveries_in_chat(ask, answer)
    for index, delivery in here:
        if answer.quoted in (*delivery.messages, *delivery.reminders):
            return index
    # Until the post's id is known, the correlation id on the message has to stand in for it.
    return next((index for index, delivery in here if answer.ref and is_unidentified(delivery)), None)


def unidentified(asks: Iterable[Ask], answer: InboundMessage) -> list[Match]:
    """Open copies in this chat that a quote of an unknown message might mean."""
    return [
        Match(ask, index)
        for ask in asks
        for index, delivery in _deliveries_in_chat(ask, answer)
        if not ask.ended and is_unidentified(delivery)
    ]


def is_unidentified(delivery: Delivery) -> bool:
    """Whether the question may be in the chat under an id that is not known."""
    return delivery.state in ("posting", "unconfirmed") or (delivery.state == "queued" and delivery.in_doubt)


def sent_delivery(ask: Ask, chat: Chat) -> int | None:
    """The copy that news of a delivery is about. The platform may use another id for its chat."""
    sent = [
        (delivery.chat, index)
        for index, delivery in enumerate(ask.deliveries)
        if delivery.chat and delivery.chat.platform == chat.platform and delivery.claimed_at
    ]
    exact = [index for each, index in sent if {*each.addresses} & {*chat.addresses}]
    return exact[0] if exact else sent[0][1] if len(sent) == 1 else None


def bare_candidates(asks: Iterable[Ask], answer: InboundMessage, *, sent_at: float) -> list[Match]:
    """The questions that were there to be answered when a bare message was typed.

    Webhooks arrive late and out of order, so what counts is the chat as its sender saw it.
    """
    found = []
    for ask in asks:
        visible = [
            index
            for index, delivery in _deliveries_in_chat(ask, answer)
            if delivery.thread == answer.chat.thread and _came_before(delivery, answer, sent_at)
        ]
        if visible and sent_at < ask.ends_at:
            found.append(Match(ask, visible[0]))
    return found


def was_rivalled(last_closed: ClosedAsk | None, answer: InboundMessage, *, sent_at: float) -> bool:
    """Whether a question that has since left the chat was open when the message was typed."""
    if last_closed is None or last_closed.thread != answer.chat.thread:
        return False
    return last_closed.since <= sent_at < last_closed.until


def missed_deadline(
    entries: Iterable[OpenAsk], last_closed: ClosedAsk | None, answer: InboundMessage, *, now: float
) -> float | None:
    """The deadline that a bare message has just missed, whether or not the timer has fired yet."""
    deadlines = [entry.deadline for entry in entries if entry.thread == answer.chat.thread]
    # One that was sent before the question appeared is no answer to it, however late it arrives.
    sent_at = answer.sent_at or now
    if (
        last_closed
        and last_closed.timed_out
        and last_closed.thread == answer.chat.thread
        and last_closed.since < sent_at
    ):
        deadlines.append(last_closed.until)
    return max((deadline for deadline in deadlines if 0 <= now - deadline < _LATE_FOR_S), default=None)


def _came_before(delivery: Delivery, answer: InboundMessage, sent_at: float) -> bool:
    if delivery.state != "posted":
        return is_unidentified(delivery)
    return delivery.claimed_at < sent_at if delivery.order is None else delivery.order < answer.order


def _deliveries_in_chat(ask: Ask, answer: InboundMessage) -> list[tuple[int, Delivery]]:
    addresses = set(answer.chat.addresses)
    return [
        (index, delivery)
        for index, delivery in enumerate(ask.deliveries)
        if delivery.chat and addresses & {*delivery.chat.addresses}
    ]
