"""How a message about a form relates to its ask: whose draft it is for, and the answer that it becomes."""

import json
from collections.abc import Sequence

from askwire._rules.asks import deliver, judge, match
from askwire._rules.asks.ask import Answer, Ask
from askwire._rules.asks.kinds.form import EDIT, FILL_IN
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.form_actions import FormAction, Verb
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.forms.draft import Draft
from askwire._rules.forms.form import Form, Values, WrongValue


def draft_id(ask: Ask, message: InboundMessage) -> str:
    """Name the sender's draft. In a direct chat the chat is the person, whichever of their ids it shows."""
    here = next(iter(match.in_chat(ask, message.chat)), None)
    return f"{ask.ref}:{here and here.delivery}:{'' if message.chat.direct else message.sender.id}"


def refusal_to_fill_in(ask: Ask, message: InboundMessage, draft: Draft, now: float) -> Refusal | None:
    """Why an answer from this draft would not count, whatever its values."""
    probe = submission(ask, message, draft)
    if (found := match.find([ask], probe)) is None:
        return Refusal.UNKNOWN_BUTTON
    answer = Answer(message=probe, at=now, delivery=found.delivery)
    if refusal := judge.refusal_of(deliver.confirmed_by(ask, answer), answer):
        return refusal
    return Refusal.OLDER_VALUES if message.form and message.form.version != draft.version else None


def submission(ask: Ask, message: InboundMessage, draft: Draft) -> InboundMessage:
    """Return the message as a press on the question that submits the draft's values."""
    return _submitting(ask, message, draft.values, draft.version).but(
        ref=ask.ref, quoted=draft.question, pressed=True
    )


def from_json(ask: Ask, form: Form, message: InboundMessage) -> InboundMessage:
    """Read an agent's JSON answer, or raise WrongValue. In an approval, omitted fields keep their values."""
    try:
        given = json.loads(message.text, object_pairs_hook=_without_repeats)
    except WrongValue:
        raise
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        if ask.approval and not message.text.lstrip().startswith("{"):
            return message
        raise WrongValue("Answer with one JSON object that fits the question's form, and nothing else.")
    values, wrong = form.check(ask.values_at(ask.version) | given)
    if wrong:
        raise WrongValue(" ".join(f"{name!a}: {error}" for name, error in wrong.items()))
    return _submitting(ask, message, values, ask.version)


def opened_by_typing(ask: Ask, message: InboundMessage) -> InboundMessage | None:
    """Read the opening button's label as a press on it, since a WhatsApp template has no buttons."""
    label = EDIT if ask.approval else FILL_IN
    found = match.find([ask], message) if message.text.strip().lower() == label.lower() else None
    if found is None:
        return None
    return message.but(form=FormAction(verb=Verb.OPEN, version=ask.deliveries[found.delivery].version))


def only_listener(nearby: Sequence[Ask]) -> Ask | None:
    """Return the ask with a form, if no other open ask in the chat could take a bare message."""
    listening = [ask for ask in nearby if not ask.ended and (ask.form or not ask.approval)]
    return listening[0] if len(listening) == 1 and listening[0].form else None


def _submitting(ask: Ask, message: InboundMessage, values: Values, version: int) -> InboundMessage:
    action = FormAction(verb=Verb.SUBMIT, version=version, values=values)
    return message.but(form=action, choice=0 if ask.approval else None, text="")


def _without_repeats(pairs: list[tuple[str, object]]) -> Values:
    if len(values := dict(pairs)) < len(pairs):
        raise WrongValue("A field is given twice. Give each once.")
    return values
