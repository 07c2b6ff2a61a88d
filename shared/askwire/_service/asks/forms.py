"""Leading a person through a form. Once it is complete, it is an answer like any other."""

from collections.abc import Callable
from dataclasses import dataclass

from askwire._channels.base import Channel, Handled
from askwire._rules.asks import form_answers, judge, match
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.match import Facts, Refused
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.form_actions import FormAction, Verb
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.forms.dialog import Dialog, Step
from askwire._rules.forms.draft import Draft
from askwire._rules.forms.form import Form, WrongValue
from askwire._rules.forms.modal import Pages
from askwire._service.telemetry import best_effort, log_failure
from askwire._store.asks import expires_at
from askwire._store.chats import Chats
from askwire._store.drafts import Drafts

_DRAFT_OUTLIVES_DEADLINE_S = 3_600
_COUNTED = "Thank you. That counted."
_NOT_PROMPTED = "The next step could not be shown. Press the question's button to go on."

# A message is for the caller to match and judge: the one that came, or the submission that it led to.
Result = InboundMessage | Handled | Refused


@dataclass(kw_only=True)
class Forms:
    """Handles what came in through one channel at the moment `now`."""

    drafts: Drafts
    chats: Chats
    channel: Channel
    now: float

    def receive(self, message: InboundMessage, facts: Facts) -> Result:
        is_bare = message.chat.direct and match.is_bare(message, facts.here)
        ask, action = form_answers.only_listener(facts.nearby) if is_bare else facts.named, message.form
        if ask is None or (form := ask.form) is None:
            return Refused(Refusal.UNKNOWN_BUTTON) if action else message
        if message.chat.platform == "agent":
            return self._from_agent(ask, form, message)
        if action is None:
            is_typed_value = not message.pressed and not self.channel.fields_per_modal
            if not is_typed_value or facts.bound_to not in (None, ask.ref):
                return message
            return self._typed(ask, form, message)
        if action.verb is Verb.APPROVE:
            return message
        # A save that has counted may be heard again, by when it is about older values or a closed ask.
        if judge.has_counted(ask, message):
            return Handled(counted=True)
        if self.channel.fields_per_modal:
            return self._in_modal(
                ask, Pages(ask.ref, form, ask.approval, self.channel.fields_per_modal), message, action
            )
        return self._pressed(ask, Dialog(ask.ref, form, ask.approval), message, action)

    def acknowledged(self, message: InboundMessage, handled: Handled) -> Handled:
        """Say that a confirmed summary has counted, since the question is far above it by then."""
        confirmed = handled.counted and message.form is not None and message.form.verb is Verb.CONFIRM
        with best_effort("acknowledge a form"):
            if confirmed and self.chats.first_time(message.key):
                return handled._replace(hint=_COUNTED)
        return handled

    def _from_agent(self, ask: Ask, form: Form, message: InboundMessage) -> Result:
        try:
            return form_answers.from_json(ask, form, message)
        except WrongValue as error:
            return message if ask.decided else Handled(hint=f"That didn't count. {error}")

    def _in_modal(self, ask: Ask, pages: Pages, message: InboundMessage, action: FormAction) -> Result:
        """Open or save a page. Opening the first needs no read or write, since the platform waits 3 s."""
        if (page := pages.page_of(action)) is None:
            return Refused(Refusal.UNKNOWN_BUTTON)
        id = form_answers.draft_id(ask, message)
        on_question = pages.begins_draft(action)

        def begun(draft: Draft) -> Draft:
            return _started(draft, ask, message, action) if on_question else draft

        stored = Draft(id=id) if on_question else self.drafts.get(id)
        if refusal := form_answers.refusal_to_fill_in(ask, message, begun(stored), self.now):
            return Refused(refusal, ask)
        if action.verb is not Verb.SAVE:
            return Handled(modal=pages.modal(begun(stored), page))

        def saved(draft: Draft) -> Draft:
            return pages.saved(begun(draft), page, action.typed or {})

        draft = saved(stored)
        if pages.unfinished(draft) and not self.channel.keeps_modal_open:
            draft = self._update(ask, stored, saved)
        unfinished = pages.unfinished(draft)
        return Handled(unfinished=unfinished) if unfinished else form_answers.submission(ask, message, draft)

    def _pressed(self, ask: Ask, dialog: Dialog, message: InboundMessage, action: FormAction) -> Result:
        stored = self.drafts.get(form_answers.draft_id(ask, message))
        if action.verb is Verb.OPEN:
            started = _started(stored, ask, message, action).but(position=0)
            if refusal := form_answers.refusal_to_fill_in(ask, message, started, self.now):
                return Refused(refusal, ask)

            def opened(draft: Draft) -> Step:
                resumes = draft.position is not None and draft.version == action.version
                return Step(draft if resumes else _started(draft, ask, message, action).but(position=0))

            return self._advance(ask, dialog, message, stored, opened)
        if not dialog.owns(stored, action):
            return Refused(Refusal.NOT_YOUR_FORM, ask)
        if dialog.confirms(stored, action):
            return form_answers.submission(ask, message, stored)
        if refusal := form_answers.refusal_to_fill_in(ask, message, stored, self.now):
            return Refused(refusal, ask)
        return self._advance(ask, dialog, message, stored, lambda draft: dialog.pressed(draft, action))

    def _typed(self, ask: Ask, form: Form, message: InboundMessage) -> Result:
        dialog = Dialog(ask.ref, form, ask.approval)
        if (press := form_answers.opened_by_typing(ask, message)) and press.form:
            return self._pressed(ask, dialog, press, press.form)
        if message.quoted and (message.ref or match.find([ask], message)):
            return message
        stored = self.drafts.get(form_answers.draft_id(ask, message))
        if (stored.prompts.get(message.quoted) if message.quoted else stored.position) is None:
            return Refused(Refusal.NOT_YOUR_FORM, ask) if message.quoted else message
        if refusal := form_answers.refusal_to_fill_in(ask, message, stored, self.now):
            return Refused(refusal, ask) if message.quoted or not ask.approval else message
        if message.unreadable or not message.text.strip():
            return Refused(Refusal.NOT_ALL_TEXT if message.text.strip() else Refusal.NO_TEXT, ask)
        if message.quoted is None:
            self.chats.bind(message.key, ask.ref)

        def typed(draft: Draft) -> Step:
            position = draft.prompts.get(message.quoted or "", draft.position)
            return Step(draft) if position is None else dialog.typed(draft, position, message.text)

        return self._advance(ask, dialog, message, stored, typed)

    def _advance(
        self, ask: Ask, dialog: Dialog, message: InboundMessage, stored: Draft, rule: Callable[[Draft], Step]
    ) -> Handled:
        """Apply a message to the draft once, and show its sender what comes next."""
        step: Step | None = None

        def once(draft: Draft) -> Draft:
            nonlocal step
            step = None if message.key in draft.applied else rule(draft)
            return dialog.applied(step.draft, message.key) if step else draft

        draft = self._update(ask, stored, once)
        if step is None:
            return Handled()
        try:
            self._prompt(ask, dialog, message, step._replace(draft=draft))
        except Exception as error:
            log_failure("could not show a form's next step", error)
            return Handled(hint=_NOT_PROMPTED)
        return Handled()

    def _prompt(self, ask: Ask, dialog: Dialog, message: InboundMessage, step: Step) -> None:
        """Post the next step. Buttons come last, so only a whole summary can be confirmed."""
        card = dialog.prompt(step, for_name=None if message.chat.direct else message.sender.person.name)
        reply_to = message.quoted if message.pressed else message.id
        posts = [
            self.channel.post(message.chat, part._replace(reply_to=reply_to))
            for part in self.channel.parts(card)
        ]
        if (position := step.draft.position) is not None:
            prompt = posts[-1].message
            self._update(ask, step.draft, lambda draft: dialog.prompted(draft, prompt, position))
            self.chats.remember_post(message.chat.address, prompt, ask.ref, expires_at=expires_at(ask))

    def _update(self, ask: Ask, draft: Draft, rule: Callable[[Draft], Draft]) -> Draft:
        return self.drafts.update(draft, rule, expires_at=int(ask.deadline) + _DRAFT_OUTLIVES_DEADLINE_S)


def _started(draft: Draft, ask: Ask, message: InboundMessage, action: FormAction) -> Draft:
    return draft.started(message.quoted, action.version, ask.values_at(min(action.version, ask.version)))
