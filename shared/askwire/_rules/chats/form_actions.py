"""What a person can do with a form, and the data of the buttons that do it."""

import re
from enum import StrEnum
from typing import Any

from askwire._rules.chats.buttons import REF_PATTERN, read_button_data, read_pick_data
from askwire._rules.model import Model


class Verb(StrEnum):
    # Buttons on the question.
    OPEN = "open"
    APPROVE = "approve"
    # With a modal: open one of its pages, and save one.
    PAGE = "page"
    SAVE = "save"
    # With one field at a time: buttons on a prompt, and on the summary.
    PICK = "pick"
    KEEP = "keep"
    CLEAR = "clear"
    REVIEW = "review"
    CHANGE = "change"
    CONFIRM = "confirm"
    STOP = "stop"
    # A whole set of values. No button does this.
    SUBMIT = "submit"


_BUTTON_VERBS = "|".join(verb for verb in Verb if verb is not Verb.SUBMIT)
_BUTTON_DATA = re.compile(rf"af1:({REF_PATTERN}):([0-9]{{1,3}}):({_BUTTON_VERBS}):([0-9a-f.]{{0,24}})")


class FormAction(Model):
    verb: Verb
    # The version of the values that the person was shown. Each edit of an approval makes a new one.
    version: int = 0
    argument: str = ""
    # For SAVE: the text, or the positions of the picked options, by the id of each input.
    typed: dict[str, str | tuple[str, ...]] | None = None
    # For SUBMIT.
    values: dict[str, Any] | None = None


def form_button_data(ref: str, version: int, verb: Verb, argument: object = "") -> str:
    """What a form's button carries, in Telegram's 64 bytes. `af1` names the format."""
    return f"af1:{ref}:{version}:{verb}:{argument}"


def read_press(data: str) -> dict[str, Any]:
    """Return the fields of an `InboundMessage` that any button's data gives."""
    if agent := read_pick_data(data):
        return {"picked_agent": agent}
    if not (found := _BUTTON_DATA.fullmatch(data)):
        return dict(zip(("ref", "choice"), read_button_data(data), strict=True))
    action = FormAction(verb=Verb(found[3]), version=int(found[2]), argument=found[4])
    return {"ref": found[1], "choice": 0 if action.verb is Verb.APPROVE else None, "form": action}
