"""What a chat shows, in words that fit every platform. Each channel lays a card out in its own way."""

from typing import Literal

from askwire._rules import limits
from askwire._rules.asks.ask import APPROVE, REJECT, Ask, Delivery
from askwire._rules.asks.outcomes import Cancelled, Reply
from askwire._rules.chats.buttons import button_data
from askwire._rules.chats.card import Button, Card, Ending, Instruction, message
from askwire._rules.times import duration

_MAX_STATUS_CHARS = 300


def question(ask: Ask, index: int) -> Card:
    delivery = ask.deliveries[index]
    card = message(_platform(delivery), ask.text, ask.mentions, ask.links)._replace(ref=ask.ref)
    if ask.ended:
        here = ask.settled_in == index
        return card._replace(status=_clip(_ending(ask, here=here)), ending=_mark(ask))
    styles: dict[str, Literal["approve", "reject"]] = (
        {APPROVE: "approve", REJECT: "reject"} if ask.approval else {}
    )
    buttons = (
        Button(label, button_data(ask.ref, i), styles.get(label, "plain"))
        for i, label in enumerate(ask.choices)
    )
    status = _clip(_tally(ask)) if ask.quorum > 1 else None
    return card._replace(
        buttons=tuple(buttons),
        instruction=_instruction(ask, delivery),
        restricted=ask.audience.responders is not None,
        deadline=ask.deadline,
        status=status,
    )


def reminder(ask: Ask, index: int, now: float) -> Card:
    delivery = ask.deliveries[index]
    voted = ask.audience.voters(id for vote in ask.votes for id in vote.sender.ids)
    may_vote = (id for id in ask.mentions if id not in ask.audience.excluded)
    awaited = tuple(id for id in may_vote if not ask.audience.voters([id]) & voted)
    tally = f" {_clip(_tally(ask))}." if ask.quorum > 1 else ""
    text = f"Reminder: this question is still open, with {duration(ask.deadline - now)} left.{tally}"
    return message(_platform(delivery), text, awaited)._replace(
        reply_to=delivery.messages[-1], broadcast=not awaited
    )


def _platform(delivery: Delivery) -> str:
    return delivery.chat.platform if delivery.chat else ""


def _mark(ask: Ask) -> Ending:
    if isinstance(ask.outcome, Reply):
        return Ending.REJECTED if ask.approval and not ask.outcome.approved else Ending.ACCEPTED
    return Ending.CANCELLED if isinstance(ask.outcome, Cancelled) else Ending.TIMED_OUT


def _instruction(ask: Ask, delivery: Delivery) -> Instruction:
    if ask.approval:
        return Instruction.APPROVE
    if ask.choices:
        return Instruction.PICK
    # In a Telegram group, privacy mode may keep everything but replies from the bot.
    may_go_unheard = (
        delivery.chat is not None and delivery.chat.platform == "telegram" and not delivery.chat.direct
    )
    bare = delivery.takes_bare_messages and not may_go_unheard
    return Instruction.WRITE_HERE if bare else Instruction.REPLY


def _tally(ask: Ask) -> str:
    return f"{len(ask.votes)} of {ask.quorum} approvals" + (f": {_approvers(ask)}" if ask.votes else "")


def _approvers(ask: Ask) -> str:
    return ", ".join(vote.sender.person.name for vote in ask.votes)


def _ending(ask: Ask, *, here: bool) -> str:
    outcome = ask.outcome
    if isinstance(outcome, Cancelled):
        return "🚫 Cancelled: no answer is needed."
    if not isinstance(outcome, Reply):
        so_far = f" Not approved, with {_tally(ask)}" if ask.votes else ""
        return f"⌛ Timed out: no answer in time.{so_far}"
    if outcome.approved:
        return f"✅ Approved by {_approvers(ask)}"
    # Someone's own words are repeated only in the chat where they said them.
    if ask.approval:
        return f"❌ Rejected by {outcome.by.name}" + (
            f": {outcome.reason}" if here and outcome.reason else ""
        )
    said = outcome.choice or (outcome.text if here else None)
    return f"✅ Answered by {outcome.by.name}" + (f": {said}" if said else " in another chat")


def _clip(text: str) -> str:
    return limits.clipped(" ".join(text.split()), _MAX_STATUS_CHARS)
