"""A person who fills in a question's form, by the steps that their platform needs."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .modals import Modal, as_text
from .webhooks import Webhook

if TYPE_CHECKING:
    from .model import Message

_OPENING_LABELS = ("Fill in", "Edit")
_MAX_PRESSES = 3
# A prompt shows a field's title. Only its buttons tell which name that stands for.
_FIELD_TAG = re.compile(r"af1:\w+:\d+:stop:\w+\.(\w{8})\b")
_WARNING = re.compile(r"^⚠️ (.*)", re.MULTILINE)


class Filling:
    """One person's progress with one question. After a wrong value, the next `submit` goes on from there."""

    def __init__(self, question: Message, user: str, unsent: Webhook) -> None:
        self._question, self._user = question, user
        # What `submit` returns if the app itself refuses the values, so that nothing is sent.
        self._unsent = unsent
        # The values that the person means to give, and has not yet had accepted.
        self._left: dict[str, Any] = {}
        self._modal: Modal | None = None
        # On Discord, the private message whose button opens the page to correct.
        self._correction: Message | None = None

    def submit(self, values: Mapping[str, Any], *, send: bool) -> Webhook:
        self._left |= values
        has_modals = self._question.platform in ("slack", "discord")
        return self._in_modals(send) if has_modals else self._field_by_field(send)

    def _in_modals(self, send: bool) -> Webhook:
        modal = self._question.modal(self._user) or self._modal
        if modal and modal.open and modal.inputs:
            webhook = self._unsent
        else:
            if modal:
                modal.close()
            webhook, modal = self._open_modal()
        while modal:
            self._modal = modal
            page = {each.name: self._left.pop(each.name) for each in modal.inputs if each.name in self._left}
            total = re.search(r"\((\d+) of (\d+)\)$", modal.title)
            is_last = total is None or total[1] == total[2]
            if is_last:
                self._check_all_used()
            mark = self._mark()
            if (saved := modal.submit(page, send=send or not is_last)) is None:
                return self._with_problem(webhook, modal)
            webhook, notices = saved, self._since(mark)
            if not (notices and notices[-1].buttons):
                return self._with_problem(webhook, modal, *notices)
            self._correction = notices[-1]
            if "Continue" not in self._correction.buttons:
                return self._with_problem(webhook, None, *notices)
            webhook, modal = self._open_modal()
        return webhook

    def _open_modal(self) -> tuple[Webhook, Modal | None]:
        """Press the button, and again if the modal missed the platform's three seconds."""
        source, self._correction = self._correction or self._question, None
        label = self._opening_label() if source is self._question else source.buttons[0]
        if source is not self._question:
            self._read(source)
        for _ in range(_MAX_PRESSES):
            mark = self._mark()
            webhook = source.press(label, self._user)
            hints = self._since(mark)
            if not any("did not open" in hint.text for hint in hints):
                break
            self._read(*hints)
        return self._with_problem(webhook, None, *hints), source.modal(self._user)

    def _field_by_field(self, send: bool) -> Webhook:
        mark, went_back = self._mark(), False
        webhook = self._question.press(self._opening_label(), self._user)
        given: str | None = None
        while prompt := next((each for each in reversed(self._since(mark)) if each.buttons), None):
            if warning := _WARNING.search(prompt.text):
                webhook.problem = warning[1]
                return webhook
            self._read(*self._since(mark))
            self._left.pop(given or "", None)
            mark, given = self._mark(), None
            if tag := _FIELD_TAG.search(json.dumps(prompt._pressable[prompt.buttons[-1]][0])):
                given = next((name for name in self._left if _tag(name) == tag[1]), None)
                if (answered := self._answer(prompt, given)) is None:
                    webhook.problem = f"A value is required: {prompt.text}"
                    return webhook
                webhook = answered
            elif self._left and not went_back:
                webhook, went_back = prompt.press("Change", self._user), True
            else:
                self._check_all_used()
                webhook = prompt.press(prompt.buttons[0], self._user, send=send)
                self._read(*(each for each in self._since(mark) if each.text.startswith("Thank you")))
                break
        return self._with_problem(
            webhook, None, *(each for each in self._since(mark) if each in each.room.unseen)
        )

    def _answer(self, prompt: Message, name: str | None) -> Webhook | None:
        """Give the named value, or else keep the one that is there. None if there is none to keep."""
        text = as_text(self._left[name]) if name else ""
        wanted = [text] if text else ["Leave empty"] if name else ["Keep", "Leave empty"]
        shown = {label if text else label.removeprefix("» "): label for label in prompt.buttons}
        label = next((shown[each] for each in wanted if each in shown), None)
        is_option = prompt.buttons[-1].startswith("» ") and not text.startswith("» ")
        if label and (is_option or not text):
            return prompt.press(label, self._user)
        return prompt.reply(text, self._user) if text else None

    def _opening_label(self) -> str:
        for label in _OPENING_LABELS:
            if self._question._has_had_button(label):
                return label
        raise LookupError(f"{self._question!r} has no form.")

    def _check_all_used(self) -> None:
        left, self._left = self._left, {}
        if left:
            raise LookupError(f"The form has no field {min(left)!r}.")

    def _mark(self) -> set[int]:
        return {each.key for each in self._question.chat.messages}

    def _since(self, mark: set[int]) -> list[Message]:
        """The bot's new messages for this person. A question that is posted again is not among them."""
        return [
            each
            for each in self._question.chat.messages
            if each.from_bot and each.key not in mark and self._is_for_me(each)
        ]

    def _is_for_me(self, message: Message) -> bool:
        if message.platform in ("slack", "discord"):
            return message.private_to == self._user
        if message.reply_to is None and not message.chat.direct:
            return False
        addressee = re.match(r"For (.+):\n", message.text)
        mine = addressee is None or addressee[1].casefold().startswith(self._user.casefold())
        return mine and not any(map(message._has_had_button, _OPENING_LABELS))

    def _read(self, *messages: Message) -> None:
        """Take the steps that the person has dealt with out of what `next_message` returns."""
        for message in messages:
            if message in message.room.unseen:
                message.room.unseen.remove(message)

    def _with_problem(self, webhook: Webhook, modal: Modal | None, *hints: Message) -> Webhook:
        shown = [f"{each.label}: {each.error}" for each in (modal.inputs if modal else ()) if each.error]
        shown += [modal.notice] if modal and modal.notice else []
        webhook.problem = "\n".join([*shown, *(hint.text for hint in hints)]) or None
        return webhook


def _tag(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:8]
