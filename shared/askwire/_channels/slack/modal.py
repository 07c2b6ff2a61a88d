"""A form as a Slack modal: its view, what is submitted from it, and the response to that."""

from typing import Any

from pydantic import Field

from askwire._channels.base import Handled, WebhookResponse, read_json
from askwire._channels.payloads import Id, Payload
from askwire._channels.slack import events
from askwire._channels.slack.payloads import Container, Press
from askwire._channels.slack.senders import Senders
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.forms import showing
from askwire._rules.forms.form import Option
from askwire._rules.forms.modal import Input, Modal

Json = dict[str, Any]

_ACTION_ID = "value"
_MAX_HINT_CHARS = 2_000
_MAX_INPUT_CHARS = 3_000
_ONE_LINE_CHARS = 100


class _Metadata(Payload):
    """What the view carries from the press to the submission, which names no message by itself."""

    data: str
    container: Container
    # The workspace of the bot that posted the question.
    bot_team_id: str | None = None


class _Picked(Payload):
    value: str


class _State(Payload):
    value: str | None = None
    selected_option: _Picked | None = None
    selected_options: tuple[_Picked, ...] | None = None

    @property
    def typed(self) -> str | tuple[str, ...]:
        picked = (self.selected_option,) if self.selected_option else self.selected_options
        return tuple(option.value for option in picked) if picked else self.value or ""


class _States(Payload):
    values: dict[str, dict[str, _State]] = Field(default_factory=dict)


class _View(Payload):
    id: Id
    private_metadata: str
    state: _States


def view(modal: Modal, body: Json) -> Json:
    """Return the view to open for the press in `body`."""
    press = Press.read(body)
    bot = press.message.bot_profile if press.message else None
    metadata = _Metadata(data=modal.data, container=press.container, bot_team_id=bot.team_id if bot else None)
    return {
        "type": "modal",
        "callback_id": "askwire-form",
        "private_metadata": metadata.model_dump_json(exclude_none=True),
        "title": _plain(modal.title),
        "submit": _plain(modal.submit_label),
        "blocks": [_block(each) for each in modal.inputs],
    }


def submission_in(body: Json, senders: Senders) -> InboundMessage | None:
    """Read a `view_submission` as a press on the question from which its modal was opened."""
    submitted = _View.read(body.get("view"))
    metadata = _Metadata.read(read_json(submitted.private_metadata))
    press = body | {
        "container": metadata.container,
        "actions": [{"action_ts": "0", "value": metadata.data}],
        "message": {"bot_profile": {"team_id": metadata.bot_team_id}},
    }
    message = events.press_in(Press.read(press), senders)
    if message is None or message.form is None:
        return None
    typed = {
        name: state.typed for name, states in submitted.state.values.items() for state in states.values()
    }
    return message.but(id=submitted.id, form=message.form.but(typed=typed), awaits_response=True)


def response(handled: Handled) -> WebhookResponse:
    """Show each error beside its field, or replace the modal with the hint. An empty body closes it."""
    if handled.unfinished:
        return WebhookResponse.json({"response_action": "errors", "errors": dict(handled.unfinished.errors)})
    if not handled.hint:
        return WebhookResponse()
    blocks = [{"type": "section", "text": _plain(handled.hint)}]
    notice = {"type": "modal", "title": _plain("Not saved"), "close": _plain("Close"), "blocks": blocks}
    return WebhookResponse.json({"response_action": "update", "view": notice})


def _block(input: Input) -> Json:
    field = input.field
    hint = showing.guidance(field, _MAX_HINT_CHARS)
    return {
        "type": "input",
        "block_id": field.name,
        "label": _plain(field.title),
        "optional": not field.required,
        "element": {"action_id": _ACTION_ID, **(_menu(input) if field.options else _text_input(input))},
        **({"hint": _plain(hint)} if hint else {}),
    }


def _text_input(input: Input) -> Json:
    """Numbers and dates are typed too, so that they are read in the same way on every platform."""
    field = input.field
    multiline = field.kind == "text" and (field.max_chars > _ONE_LINE_CHARS or "\n" in input.text)
    initial = {"initial_value": input.text[:_MAX_INPUT_CHARS]} if input.text else {}
    return {"type": "plain_text_input", "multiline": multiline, **initial}


def _menu(input: Input) -> Json:
    options = [_option(option) for option in input.field.options]
    picked = [option for option in options if option["value"] in input.picked]
    if input.field.kind == "choices":
        return {
            "type": "multi_static_select",
            "options": options,
            **({"initial_options": picked} if picked else {}),
        }
    return {"type": "static_select", "options": options, **({"initial_option": picked[0]} if picked else {})}


def _option(option: Option) -> Json:
    return {"text": _plain(option.label), "value": option.key}


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}
