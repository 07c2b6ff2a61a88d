"""What an answer does to the ask that it was matched with.

The checks that hold for every kind of question are here. The kind then reads the answer itself.
"""

import json

from askwire._rules import limits
from askwire._rules.asks import form_edits
from askwire._rules.asks.ask import Answer, Ask, Delivery
from askwire._rules.asks.kinds import kind_of
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.inbound import InboundMessage


def judge(ask: Ask, answer: Answer) -> Ask | Refusal:
    """Apply an answer, or refuse it. One that has already counted, or been retracted, changes nothing."""
    if has_counted(ask, answer.message) or answer.message.key in ask.retracted:
        return ask
    answer = answer.but(message=_with_all_ids(answer.message, ask.deliveries[answer.delivery]))
    return refusal_of(ask, answer) or kind_of(ask).apply(answer)


def refusal_of(ask: Ask, answer: Answer) -> Refusal | None:
    """Make the checks that hold for every kind of question, and return the first refusal."""
    answer = answer.but(message=_with_all_ids(answer.message, ask.deliveries[answer.delivery]))
    return next(filter(None, (check(ask, answer) for check in CHECKS.values())), None)


def has_counted(ask: Ask, message: InboundMessage) -> bool:
    accepted = ask.accepted.answer.message.key if ask.accepted else None
    return message.key in (ask.settled_by, accepted, *(vote.answer for vote in ask.votes))


def _with_all_ids(message: InboundMessage, delivery: Delivery) -> InboundMessage:
    """Give the sender every id of a direct chat whose ids are its person's, as on WhatsApp."""
    sender, chat = message.sender, delivery.chat
    if chat is None or not chat.direct or sender.ids.isdisjoint(chat.addresses):
        return message
    return message.but(sender=sender.but(also=tuple(sorted({*sender.also, *chat.addresses} - {sender.id}))))


def _is_open(ask: Ask, answer: Answer) -> Refusal | None:
    if not ask.decided:
        return None
    by_status = {"reply": Refusal.ALREADY_ANSWERED, "cancelled": Refusal.WITHDRAWN}
    return by_status.get("reply" if ask.accepted else ask.state.status, Refusal.TOO_LATE)


def _is_in_time(ask: Ask, answer: Answer) -> Refusal | None:
    # The timer can fire late, so an open ask may be overdue.
    return Refusal.TOO_LATE if answer.at >= ask.deadline else None


def _sender_may_answer(ask: Ask, answer: Answer) -> Refusal | None:
    sender, audience = answer.message.sender, ask.audience
    trusted_bots = ask.deliveries[answer.delivery].bots
    if sender.kind == "bot" and not audience.names(sender) and sender.ids.isdisjoint(trusted_bots):
        return Refusal.NOT_ALLOWED
    # An anonymous admin could be anyone: the excluded requester, or someone who has voted.
    if sender.kind == "anonymous" and (ask.approval or audience.excluded or audience.responders is not None):
        return Refusal.ANONYMOUS
    if not sender.ids.isdisjoint(audience.may_only_reject) and kind_of(ask).rejects(answer.message):
        return None
    return None if audience.admits(sender) else Refusal.NOT_ALLOWED


def _is_own_words(ask: Ask, answer: Answer) -> Refusal | None:
    return {"forwarded": Refusal.FORWARDED, "app": Refusal.THROUGH_AN_APP}.get(answer.message.source)


def _is_about_current_values(ask: Ask, answer: Answer) -> Refusal | None:
    return Refusal.OLDER_VALUES if form_edits.is_about_older_values(ask, answer) else None


def _follows_whole_question(ask: Ask, answer: Answer) -> Refusal | None:
    message, delivery = answer.message, ask.deliveries[answer.delivery]
    # A reply to an earlier part may have been typed before the last part appeared, and delivered after.
    to_earlier_part = message.quoted in delivery.messages[:-1]
    # If the platform's clock leaves that in doubt, only a rejection counts.
    earliest = message.order - (0 if kind_of(ask).rejects(message) else message.order_margin)
    typed_too_soon = to_earlier_part and (delivery.order is None or earliest <= delivery.order)
    return Refusal.NOT_ALL_POSTED if delivery.state != "posted" or typed_too_soon else None


def _is_readable(ask: Ask, answer: Answer) -> Refusal | None:
    message = answer.message
    if message.choice is not None and not 0 <= message.choice < len(ask.choices):
        return Refusal.UNKNOWN_BUTTON
    needs_no_words = message.form or (ask.accept_files and message.files)
    if message.choice is None and not needs_no_words and not message.text.strip():
        return Refusal.NO_TEXT
    too_long = len(json.dumps(message.text, ensure_ascii=False).encode()) > limits.MAX_REPLY_BYTES
    return Refusal.TOO_LONG if too_long else None


# In order. Tests remove each by name, to show that the searches notice.
CHECKS = {
    "open": _is_open,
    "in time": _is_in_time,
    "may answer": _sender_may_answer,
    "own words": _is_own_words,
    "current values": _is_about_current_values,
    "whole question": _follows_whole_question,
    "readable": _is_readable,
}
