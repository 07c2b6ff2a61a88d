"""Filling in a form in a modal. A form with more fields than a modal holds takes several pages."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from askwire._rules.chats.card import Button
from askwire._rules.chats.form_actions import FormAction, Verb, form_button_data
from askwire._rules.chats.visible import visible
from askwire._rules.forms import reading, showing
from askwire._rules.forms.draft import Draft, Mistake
from askwire._rules.forms.form import Form, FormField, WrongValue


class Input(NamedTuple):
    field: FormField
    # What it holds when the modal opens: text, or the keys of options.
    text: str = ""
    picked: tuple[str, ...] = ()
    error: str | None = None


class Modal(NamedTuple):
    title: str
    submit_label: str
    # Comes back with what is saved, like a button's data.
    data: str
    inputs: tuple[Input, ...]


class Unfinished(NamedTuple):
    """What follows a saved page that does not complete the form."""

    # By field name, for a platform that keeps the modal open.
    errors: Mapping[str, str]
    # For a platform that closes it: a private message, whose button opens the page to do next.
    text: str
    button: Button


class Pages(NamedTuple):
    """An ask's form, cut into pages of `size` fields."""

    ref: str
    form: Form
    approval: bool
    size: int

    @property
    def total(self) -> int:
        return -(-len(self.form.fields) // self.size)

    def fields(self, page: int) -> Sequence[FormField]:
        return self.form.fields[page * self.size : (page + 1) * self.size]

    def page_of(self, action: FormAction) -> int | None:
        """Return the page that an action opens or saves. None if it is no such action."""
        page = int(action.argument.partition(".")[0] or "0", 16)
        return page if action.verb in (Verb.OPEN, Verb.PAGE, Verb.SAVE) and page < self.total else None

    def begins_draft(self, action: FormAction) -> bool:
        """Whether it comes from the question itself, and not from the private message after a saved page."""
        return action.verb is Verb.OPEN or action.argument == "0.0"

    def modal(self, draft: Draft, page: int) -> Modal:
        title, submit = ("Edit and approve", "Save and approve") if self.approval else ("Answer", "Submit")
        return Modal(
            title=f"{title} ({page + 1} of {self.total})" if self.total > 1 else title,
            submit_label=submit,
            data=form_button_data(self.ref, draft.version, Verb.SAVE, f"{page}.{bool(draft.pages):d}"),
            inputs=tuple(_input(field, draft) for field in self.fields(page)),
        )

    def saved(self, draft: Draft, page: int, typed: Mapping[str, reading.Typed]) -> Draft:
        """Read a saved page. The right values are kept, whatever is wrong with the others."""
        values, mistakes = dict(draft.values), dict(draft.mistakes)
        for field in self.fields(page):
            given, current = typed.get(field.name, ""), values.get(field.name)
            mistakes.pop(field.name, None)
            # Invisible characters were spelled out in the input, which is no change by the person.
            if isinstance(current, str) and given == visible(current).strip():
                continue
            try:
                values[field.name] = reading.read(field, given, current)
            except WrongValue as error:
                text = given[: field.max_chars] if isinstance(given, str) else ""
                mistakes[field.name] = Mistake(typed=text, error=str(error))
        return draft.but(values=values, mistakes=mistakes, pages=tuple(sorted({*draft.pages, page})))

    def unfinished(self, draft: Draft) -> Unfinished | None:
        """Say what is left to do. None means that every page has been saved with right values."""
        for page in range(self.total):
            wrong = [field for field in self.fields(page) if field.name in draft.mistakes]
            if wrong:
                lines = (f"{field.title}: {draft.mistakes[field.name].error}" for field in wrong)
                text, label = (
                    "\n".join(("That didn't count yet. Your other values are kept.", *lines)),
                    "Correct",
                )
            elif page not in draft.pages:
                text, label = (
                    f"Nothing counts until you have done page {page + 1} of {self.total}.",
                    "Continue",
                )
            else:
                continue
            return Unfinished(
                errors={field.name: draft.mistakes[field.name].error for field in wrong},
                text=text,
                button=Button(label, form_button_data(self.ref, draft.version, Verb.PAGE, page)),
            )
        return None


def _input(field: FormField, draft: Draft) -> Input:
    value, mistake = draft.values.get(field.name), draft.mistakes.get(field.name)
    if mistake:
        return Input(field, text=mistake.typed, error=mistake.error)
    if not field.options:
        return Input(field, text=visible(showing.as_typed(field, value)))
    picked = [] if value is None else value if field.kind == "choices" else [value]
    return Input(field, picked=tuple(field.options[field.index_of(each)].key for each in picked))
