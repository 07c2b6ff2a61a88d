"""Filling in a form one field at a time, on platforms without modals. It ends with a summary to confirm."""

import hashlib
import json
from typing import Any, NamedTuple

from askwire._rules.chats.card import Button, Card
from askwire._rules.chats.form_actions import FormAction, Verb, form_button_data
from askwire._rules.chats.visible import visible
from askwire._rules.forms import reading, showing
from askwire._rules.forms.draft import Draft
from askwire._rules.forms.form import Form, FormField, WrongValue

_REMEMBERED = 60
_MAX_GUIDANCE_CHARS = 400


class Step(NamedTuple):
    """The draft after a message, and why its value was refused, if it was."""

    draft: Draft
    error: str | None = None


def tag(text: str) -> str:
    """A short stand-in for a draft's id or a field's name, since a button's data has little room."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]


class Dialog(NamedTuple):
    ref: str
    form: Form
    approval: bool

    def owns(self, draft: Draft, action: FormAction) -> bool:
        """Whether the button is on one of this draft's prompts, and not on another person's."""
        return draft.question is not None and action.argument.partition(".")[0] == tag(draft.id)

    def confirms(self, draft: Draft, action: FormAction) -> bool:
        """Whether the button is on a summary that shows exactly the values that the draft now has."""
        return (
            action.verb is Verb.CONFIRM
            and action.argument == self._summary_argument(draft)
            and action.version == draft.version
            and draft.position is not None
        )

    def typed(self, draft: Draft, position: int, text: str) -> Step:
        if position >= len(self.form.fields):
            return Step(self._from(draft, position), "To go on, press one of the buttons.")
        field = self.form.fields[position]
        try:
            return self._set(draft, position, reading.read(field, text, draft.values.get(field.name)))
        except WrongValue as error:
            return Step(draft.but(position=position), str(error))

    def pressed(self, draft: Draft, action: FormAction) -> Step:
        """Apply a button of a prompt, or one of a summary that does not confirm the draft."""
        if action.verb is Verb.STOP:
            return Step(draft.but(position=None))
        if action.verb is Verb.CHANGE:
            return Step(draft.but(position=0))
        _, field_tag, option, *_ = (*action.argument.split("."), "", "")
        for position, field in enumerate(self.form.fields):
            if tag(field.name) != field_tag:
                continue
            if action.verb is Verb.KEEP:
                return Step(self._from(draft, position + 1))
            if action.verb is Verb.CLEAR and not field.required:
                return self._set(draft, position, field.empty())
            if action.verb is Verb.PICK and option.isdecimal() and int(option) < len(field.options):
                return self._set(draft, position, field.options[int(option)].value)
        error = "Your values have changed since that summary." if action.verb is Verb.CONFIRM else None
        return Step(self._from(draft, len(self.form.fields)), error)

    def prompted(self, draft: Draft, message: str, position: int) -> Draft:
        return draft.but(prompts=dict([*draft.prompts.items(), (message, position)][-_REMEMBERED:]))

    def applied(self, draft: Draft, key: str) -> Draft:
        return draft.but(applied=(*draft.applied, key)[-_REMEMBERED:])

    def prompt(self, step: Step, *, for_name: str | None) -> Card:
        """The next message. In a group it names its person, who has to answer by replying to it."""
        draft, position = step.draft, step.draft.position
        buttons: list[Button]
        if position is None:
            lines, buttons = ["Stopped. Nothing that you filled in has counted."], []
        elif position == len(self.form.fields):
            lines, buttons = self._summary(draft)
        else:
            lines, buttons = self._question(draft, position, needs_reply=for_name is not None)
        heading = [f"For {for_name}:"] if for_name else []
        warning = [f"⚠️ {step.error}", ""] if step.error else []
        return Card(visible("\n".join([*heading, *warning, *lines])), buttons=tuple(buttons))

    def _question(self, draft: Draft, position: int, *, needs_reply: bool) -> tuple[list[str], list[Button]]:
        field = self.form.fields[position]
        argument, current = f"{tag(draft.id)}.{tag(field.name)}", draft.values.get(field.name)
        lines = [f"{field.title} ({position + 1} of {len(self.form.fields)})"]
        lines += filter(None, [showing.guidance(field, _MAX_GUIDANCE_CHARS)])
        lines += [
            f"{number}. {option.label}" for number, option in enumerate(field.options, 1) if field.is_listed
        ]
        lines += [] if current is None else [f"Now: {showing.shown(field, current)}"]
        buttons = [
            self._button(draft, option.label, Verb.PICK, f"{argument}.{index}")
            for index, option in enumerate(() if field.is_listed else field.options)
        ]
        if not buttons:
            lines.append(f"{'Reply to this message with' if needs_reply else 'Type'} {_what_to_type(field)}.")
        offered = {
            (Verb.KEEP, "Keep"): current is not None,
            (Verb.CLEAR, "Leave empty"): not field.required,
            (Verb.REVIEW, "Keep the rest"): self._first_missing(draft) is None,
            (Verb.STOP, "Stop"): True,
        }
        # An option may have the same label as one of these.
        marked = "» " if buttons else ""
        buttons += [
            self._button(draft, marked + label, verb, argument) for (verb, label), on in offered.items() if on
        ]
        return lines, buttons

    def _summary(self, draft: Draft) -> tuple[list[str], list[Button]]:
        argument = self._summary_argument(draft)
        labels = {
            Verb.CONFIRM: "Save and approve" if self.approval else "Submit",
            Verb.CHANGE: "Change",
            Verb.STOP: "Stop",
        }
        lines = ["Is this right?", "", showing.summary(self.form, draft.values)]
        return lines, [self._button(draft, label, verb, argument) for verb, label in labels.items()]

    def _summary_argument(self, draft: Draft) -> str:
        digest = hashlib.sha256(json.dumps(draft.values, sort_keys=True).encode()).hexdigest()
        return f"{tag(draft.id)}.{digest[:15]}"

    def _button(self, draft: Draft, label: str, verb: Verb, argument: str) -> Button:
        return Button(label, form_button_data(self.ref, draft.version, verb, argument))

    def _set(self, draft: Draft, position: int, value: Any) -> Step:
        draft = draft.but(values={**draft.values, self.form.fields[position].name: value})
        # A correction of an earlier field does not ask the later ones again.
        return Step(self._from(draft, max(position + 1, draft.position or 0)))

    def _from(self, draft: Draft, position: int) -> Draft:
        """Move on to this position, or back to an earlier field that still needs a value."""
        missing = self._first_missing(draft)
        return draft.but(position=position if missing is None else min(position, missing))

    def _first_missing(self, draft: Draft) -> int | None:
        wrong = self.form.check(draft.values)[1]
        return next((index for index, field in enumerate(self.form.fields) if field.name in wrong), None)


def _what_to_type(field: FormField) -> str:
    if field.kind == "choices":
        return "their numbers, with commas between"
    return "its number" if field.options else "the value"
