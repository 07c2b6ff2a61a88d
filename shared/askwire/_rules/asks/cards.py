"""The cards that show an ask. Each channel lays a card out in its own way."""

from askwire._rules import limits
from askwire._rules.asks import form_edits, provenance
from askwire._rules.asks.ask import Ask, Delivery
from askwire._rules.asks.kinds import kind_of
from askwire._rules.asks.outcomes import Cancelled, Reply
from askwire._rules.chats.card import Card, Ending, deadline_text, message
from askwire._rules.chats.markdown import formatted
from askwire._rules.chats.visible import visible
from askwire._rules.forms import showing
from askwire._rules.times import duration

REPEAT_MARK = "(Sent again, in case it did not reach you.)\n"
_MAX_STATUS_CHARS = 300


def question(ask: Ask, index: int, *, as_posted: bool = False) -> Card:
    """The question as one delivery should show it now.

    It keeps the form values that it was posted with. Once the ask has ended it shows the last ones, unless
    `as_posted` is set.
    """
    delivery = ask.deliveries[index]
    kind = kind_of(ask if ask.ended and not as_posted else form_edits.as_of(ask, delivery.version))
    platform = _platform(delivery)
    # An agent gets the choices as data.
    for_agent = kind.text() if ask.form else ask.text
    text = for_agent if platform == "agent" else REPEAT_MARK * delivery.repeated + kind.text()
    card = message(platform, text, ask.mentions, ask.links)._replace(ref=ask.ref)
    if ask.markdown and platform != "agent":
        added = kind.text().removeprefix(ask.text)
        card = formatted(card, ask.text, before=REPEAT_MARK * delivery.repeated, after=added)
    card = card._replace(provenance=provenance.lines(ask))
    if ask.ended:
        ending, words = _ending(ask, here=ask.settled_in == index)
        if as_posted and form_edits.was_approved_with_other_values(ask, index):
            words = f"These values are outdated. A reply shows the approved ones. {words}"
        if ask.redemption:
            used = f" · {Ending.USED.value} used at {deadline_text(ask.redemption.at)}"
            approved = limits.clipped(_status(f"{ending.value} {words}"), _MAX_STATUS_CHARS - len(used))
            return card._replace(status=approved + used, ending=Ending.USED)
        return card._replace(status=_status(f"{ending.value} {words}"), ending=ending)
    if form_edits.is_outdated(ask, index):
        editor = ask.form_edits[delivery.version].sender.person.name
        status = f"{Ending.OUTDATED.value} Outdated: {editor} changed the values. See the newer message."
        return card._replace(status=_status(status), ending=Ending.OUTDATED)
    progress = kind.progress()
    return card._replace(
        buttons=kind.buttons(),
        instruction=kind.instruction(delivery),
        restricted=ask.audience.responders is not None,
        accept_files=ask.accept_files,
        deadline=ask.deadline,
        status=progress and _status(progress),
    )


def approved_values(ask: Ask, index: int) -> Card:
    """A reply to a closed question that cannot show the values that were approved."""
    ending, words = _ending(ask, here=ask.settled_in == index)
    values = showing.summary(ask.form, ask.values_at(ask.version)) if ask.form else ""
    text = f"{_status(f'{ending.value} {words}')}\n\nThe approved values:\n{values}"
    return message(_platform(ask.deliveries[index]), text, ())


def reminder(ask: Ask, index: int, now: float) -> Card:
    """A reply to the question, which mentions those who have yet to answer."""
    delivery, audience = ask.deliveries[index], ask.audience
    voted = audience.voters(id for vote in ask.votes for id in vote.sender.ids)
    awaited = tuple(
        id for id in ask.mentions if id not in audience.excluded and not audience.voters([id]) & voted
    )
    progress = kind_of(ask).progress()
    text = f"Reminder: this question is still open, with {duration(ask.deadline - now)} left."
    card = message(_platform(delivery), f"{text} {_status(progress)}." if progress else text, awaited)
    # In a thread, a reminder that mentions nobody would be seen by nobody.
    return card._replace(reply_to=delivery.messages[-1], broadcast=not card.mentions)


def _ending(ask: Ask, *, here: bool) -> tuple[Ending, str]:
    kind = kind_of(ask)
    if isinstance(ask.outcome, Reply):
        return kind.result(ask.outcome, here=here)
    if own := kind.unanswered():
        return own
    if isinstance(ask.outcome, Cancelled):
        return Ending.CANCELLED, "Cancelled: no answer is needed."
    so_far = f" Not approved, with {kind.progress()}" if ask.votes else ""
    return Ending.TIMED_OUT, f"Timed out: no answer in time.{so_far}"


def _platform(delivery: Delivery) -> str:
    return delivery.chat.platform if delivery.chat else ""


def _status(text: str) -> str:
    """One short line. It holds names and answers, which must not reorder askwire's own words."""
    return limits.clipped(visible(" ".join(text.split())[: _MAX_STATUS_CHARS + 1]), _MAX_STATUS_CHARS)
