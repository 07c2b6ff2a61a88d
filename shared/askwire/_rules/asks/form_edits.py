"""What follows when an approver changes a form's values.

An open question's values are never changed in place: WhatsApp cannot edit a message, an edit can be late or
fail, and someone may press just after it without having read it. Each chat gets the question again instead.
So each message stands for one version of the values, and an answer counts only if that is the current one.
"""

from askwire._rules.asks.ask import Answer, Ask, FormEdit
from askwire._rules.asks.refusals import Refusal
from askwire._rules.forms.form import Values

MAX_EDITS = 20
# All versions are kept in the ask's record.
_MAX_EDITS_BYTES = 60 * 1024


def edited(ask: Ask, answer: Answer, values: Values) -> Ask | Refusal:
    """Make these the current values, and withdraw every vote."""
    sender = answer.message.sender
    edits = (*ask.form_edits, FormEdit(answer=answer.message.key, sender=sender, values=values))
    if (
        len(edits) > MAX_EDITS
        or sum(len(edit.model_dump_json().encode()) for edit in edits) > _MAX_EDITS_BYTES
    ):
        return Refusal.TOO_MANY_EDITS
    ask = ask.noting(f"values changed by {sender.id}; votes withdrawn: {len(ask.votes)}", answer.at)
    ask = ask.but(form_edits=edits, votes=())
    # A post that may be on its way is left to finish. `asked_again` then replaces it.
    for index, delivery in enumerate(ask.deliveries):
        if delivery.state == "queued" and not delivery.in_doubt:
            ask = _from_the_start(ask, index)
    return ask


def is_outdated(ask: Ask, index: int) -> bool:
    """Whether a delivery has been posted with older values."""
    delivery = ask.deliveries[index]
    return delivery.state == "posted" and delivery.version != ask.version


def asked_again(ask: Ask, index: int, now: float) -> Ask:
    """Queue an outdated delivery to be posted with the current values."""
    if ask.decided or not is_outdated(ask, index):
        return ask
    return _from_the_start(ask, index).with_delivery(index, state="queued", due_at=now, attempts=0)


def is_about_older_values(ask: Ask, answer: Answer) -> bool:
    message, delivery = answer.message, ask.deliveries[answer.delivery]
    if delivery.version != ask.version or message.quoted in delivery.outdated:
        return True
    if message.form:
        return message.form.version != ask.version
    # The first attempt at a repeated question has no known id, so only a button's data tells the two apart.
    return bool(ask.version) and delivery.repeated and message.quoted not in delivery.messages


def was_approved_with_other_values(ask: Ask, index: int) -> bool:
    """Whether the values that were approved differ from those that a delivery was posted with."""
    return ask.state.approved and ask.values_at(ask.deliveries[index].version) != ask.values_at(ask.version)


def restated(ask: Ask, index: int, *, was: int, now: int) -> Ask:
    """Claim the next message that shows the approved values, or give the claim back."""
    return ask.with_delivery(index, restated=now) if ask.deliveries[index].restated == was else ask


def as_of(ask: Ask, version: int) -> Ask:
    """Return the ask with the values that it had in that version."""
    return ask if version == ask.version else ask.but(form_edits=ask.form_edits[:version])


def _from_the_start(ask: Ask, index: int) -> Ask:
    delivery = ask.deliveries[index]
    return ask.with_delivery(
        index,
        version=ask.version,
        outdated=(*delivery.outdated, *delivery.messages, *delivery.reminders),
        messages=(),
        awaited=(),
        reminders=(),
        order=None,
        edit_at=0,
        failed_edits=0,
    )
