"""Questions with a form: one that is answered with its values, and an approval whose values can be edited."""

import json

from askwire._rules.asks import form_edits
from askwire._rules.asks.ask import APPROVE, Answer, Ask, Delivery
from askwire._rules.asks.kinds.approval import Approval
from askwire._rules.asks.kinds.base import Kind
from askwire._rules.asks.outcomes import Reply
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.card import Button, Ending, Instruction
from askwire._rules.chats.form_actions import Verb, form_button_data
from askwire._rules.forms import showing
from askwire._rules.forms.form import Form, Values

FILL_IN, EDIT = "Fill in", "Edit"
_WAS_EDITED = "The values were edited. Only those in `data` are approved, not the ones that were asked for."


class FormQuestion(Kind):
    def __init__(self, ask: Ask, form: Form) -> None:
        super().__init__(ask)
        self.form = form

    def apply(self, answer: Answer) -> Ask | Refusal:
        if (values := _submitted(self.form, answer)) is None:
            return Refusal.NOT_THE_FORM
        as_json = answer.message.but(text=json.dumps(values, ensure_ascii=False))
        return self.ask.replied(answer.but(message=as_json), data=values)

    def instruction(self, delivery: Delivery) -> Instruction:
        return Instruction.FILL_IN

    def buttons(self) -> tuple[Button, ...]:
        return (Button(FILL_IN, form_button_data(self.ask.ref, 0, Verb.OPEN), "approve"),)

    def result(self, reply: Reply, *, here: bool) -> tuple[Ending, str]:
        said = f": {showing.summary(self.form, reply.data or {})}" if here else " in another chat"
        return Ending.ACCEPTED, f"Answered by {reply.by.name}" + said.replace("\n", " · ")


class FormApproval(Approval):
    def __init__(self, ask: Ask, form: Form) -> None:
        super().__init__(ask)
        self.form = form
        self.values = ask.values_at(ask.version)

    def apply(self, answer: Answer) -> Ask | Refusal:
        """Saving other values withdraws all votes, and then counts as the first vote on those values."""
        action = answer.message.form
        if action and action.verb is not Verb.APPROVE:
            if (values := _submitted(self.form, answer)) is None:
                return Refusal.NOT_THE_FORM
            if values != self.values:
                edited = form_edits.edited(self.ask, answer, values)
                return (
                    edited if isinstance(edited, Refusal) else FormApproval(edited, self.form).apply(answer)
                )
        ask = super().apply(answer)
        if isinstance(ask, Refusal) or ask.outcome is None or not ask.outcome.approved:
            return ask
        edit = {"edited": True, "detail": _WAS_EDITED} if self.values != ask.values_at(0) else {}
        return ask.but(outcome=ask.outcome.but(data=self.values, **edit))

    def text(self) -> str:
        return f"{super().text()}\n\n{showing.summary(self.form, self.values)}"

    def buttons(self) -> tuple[Button, ...]:
        ref, version = self.ask.ref, self.ask.version
        return (
            Button(APPROVE, form_button_data(ref, version, Verb.APPROVE), "approve"),
            Button(EDIT, form_button_data(ref, version, Verb.OPEN)),
            *super().buttons()[1:],
        )

    def progress(self) -> str | None:
        return ". ".join(filter(None, (super().progress(), self._changes()))) or None

    def result(self, reply: Reply, *, here: bool) -> tuple[Ending, str]:
        ending, words = super().result(reply, here=here)
        return ending, ". ".join(filter(None, (words, self._changes())))

    def _changes(self) -> str | None:
        if not self.ask.form_edits:
            return None
        names = ", ".join(dict.fromkeys(edit.sender.person.name for edit in self.ask.form_edits))
        changes = showing.changes(self.form, self.ask.values_at(0), self.values)
        return f"{names} changed {changes or 'the values, and they are now as they were at first'}"


def _submitted(form: Form, answer: Answer) -> Values | None:
    """Return the values that an answer submits, if it submits any and all are right."""
    action = answer.message.form
    if action is None or action.verb is not Verb.SUBMIT or action.values is None:
        return None
    values, wrong = form.check(action.values)
    return None if wrong else values
