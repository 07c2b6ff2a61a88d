"""The modal that a press opens on Slack or Discord, in one shape for the page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from askwire import File
from askwire.sandbox._chats import Chats, Message, Webhook
from askwire.sandbox._chats.discord import modals as discord_modals
from askwire.sandbox._chats.discord.forms import FILE_UPLOAD
from askwire.sandbox._chats.discord.interactions import MODAL
from askwire.sandbox._chats.modals import Modal

Json = dict[str, Any]
Values = Mapping[str, str | Sequence[str]]


@dataclass
class OpenModal:
    platform: str
    modal: Modal
    # Returns None if the app itself refuses the values. The inputs then have the errors.
    submit: Callable[[Values, Sequence[File]], Webhook | None]
    takes_files: bool = False

    def view(self) -> Json:
        return {
            "platform": self.platform,
            "title": self.modal.title,
            "notice": self.modal.notice,
            "submitLabel": self.modal.submit_label,
            "takesFiles": self.takes_files,
            "inputs": [
                {
                    "name": each.name,
                    "label": each.label,
                    "hint": each.hint,
                    "required": each.required,
                    "multiline": each.multiline,
                    "text": each.text,
                    # Pairs, because JavaScript reorders the keys of an object that are numbers.
                    "options": list(each.options.items()),
                    "several": each.several,
                    "picked": each.picked,
                    "error": each.error,
                }
                for each in self.modal.inputs
            ],
        }


def opened_by(press: Webhook, message: Message, user: str, chats: Chats) -> OpenModal | None:
    """Return the modal that this press has opened, if any."""
    if modal := message.modal(user):
        return OpenModal(message.platform, modal, lambda values, _: modal.submit(values))
    if press.platform == "discord" and press.response is not None:
        response = press.response.json()
        if response["type"] == MODAL:
            return _discord_reply(response["data"], press, message, chats)
    return None


def _discord_reply(data: Json, press: Webhook, message: Message, chats: Chats) -> OpenModal:
    """Return the modal of Discord's Reply or Reject button. It has one text, and may take files."""
    (field,) = discord_modals.inputs_of(data)
    modal = Modal(data["custom_id"], data["title"], "Submit", [field], message, build=lambda _: press)

    def submit(values: Values, files: Sequence[File]) -> Webhook | None:
        field.fill(values.get(field.name))
        field.error = field.refusal()
        webhook = None if field.error else chats.submit_modal(press, field.text, files)
        modal.open = webhook is None
        return webhook

    takes_files = any(part["component"]["type"] == FILE_UPLOAD for part in data["components"])
    return OpenModal("discord", modal, submit, takes_files)
