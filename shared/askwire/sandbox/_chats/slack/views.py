"""Slack's modals: their rules, `views.open`, and what is submitted from them."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ..modals import Input, Modal
from ..model import Message, User
from ..server import Json
from ..webhooks import PLATFORM_TIMEOUT_S, Webhook
from . import blocks as block_kit
from .files import Files, refuse
from .workspace import APP_ID, BOT_ID, TEAM_ID

MAX_BLOCKS = 100
MAX_VIEW_BYTES = 250_000
MAX_INPUT_CHARS = 3_000
_MENUS = ("static_select", "multi_static_select")
# What a submission repeats from the press that opened its modal.
_FROM_THE_PRESS = ("user", "api_app_id", "token", "team", "enterprise", "is_enterprise_install")


@dataclass
class _Trigger:
    message: Message
    user: User
    press: Json
    at: float
    used: bool = False


class Views(Files):
    def populate(self) -> None:
        super().populate()
        self._triggers: dict[str, _Trigger] = {}
        self._views: dict[str, Modal] = {}

    def pressed(self, message: Message, seen: Json, button: Json, user: User, text: str) -> Webhook:
        press = super().pressed(message, seen, button, user, text)
        self._triggers[press.payload["trigger_id"]] = _Trigger(message, user, press.payload, time.time())
        return press

    def _open_view(self, params: Json) -> Json:
        view, trigger = params.get("view"), self._triggers.get(params.get("trigger_id", ""))
        if not isinstance(view, dict):
            raise refuse("invalid_arguments")
        if found := list(faults(view)):
            raise refuse(
                "invalid_arguments", response_metadata={"messages": [f"[ERROR] {each}" for each in found]}
            )
        if len(json.dumps(view, ensure_ascii=False).encode()) > MAX_VIEW_BYTES:
            raise refuse("view_too_large")
        if trigger is None or trigger.used:
            raise refuse("exchanged_trigger_id" if trigger else "invalid_trigger_id")
        if time.time() - trigger.at > PLATFORM_TIMEOUT_S:
            raise refuse("expired_trigger_id")
        trigger.used = True
        id = f"V0SB{secrets.token_hex(4).upper()}"
        view = view | {"id": id, "root_view_id": id, "team_id": TEAM_ID, "app_id": APP_ID, "bot_id": BOT_ID}
        modal = Modal(id, "", None, [], trigger.message, partial(self._submission, view, trigger))
        self._views[id] = self.modals[trigger.user.name] = _showing(modal, view)
        return {"view": view | {"state": {"values": {}}}}

    def _submission(self, view: Json, trigger: _Trigger, modal: Modal) -> Webhook:
        elements = {
            block["block_id"]: block["element"] for block in view["blocks"] if block["type"] == "input"
        }
        values = {
            each.name: {elements[each.name]["action_id"]: _state(each, elements[each.name])}
            for each in modal.inputs
        }
        payload = {
            "type": "view_submission",
            **{name: trigger.press[name] for name in _FROM_THE_PRESS},
            "trigger_id": f"{self.next_ts()}.{secrets.token_hex(16)}",
            "view": view | {"state": {"values": values}, "hash": f"{self.next_ts()}.{secrets.token_hex(4)}"},
            "response_urls": [],
        }
        return Webhook(self, payload, retried=False)

    def delivered(self, webhook: Webhook) -> None:
        """Close a submitted modal, or show in it what the response says."""
        super().delivered(webhook)
        submitted = webhook.payload.get("type") == "view_submission"
        if not submitted or (modal := self._views.get(webhook.payload["view"]["id"])) is None:
            return
        with self.changes.lock:
            response = webhook.response
            body = (
                None
                if response is None or response.status_code != 200
                else response.json()
                if response.content
                else {}
            )
            modal.notice = "" if _respond(modal, body) else "We had some trouble connecting. Try again?"
            if body and body.get("response_action") == "update" and not modal.notice:
                _showing(modal, body["view"])
            self.changes.bump()


def faults(view: Json) -> Iterator[str]:
    """Yield what Slack would refuse in a modal."""
    blocks = view.get("blocks") or []
    if view.get("type") != "modal" or not 0 < len(blocks) <= MAX_BLOCKS:
        yield f"must be a modal with 1 to {MAX_BLOCKS} blocks"
    needs_submit = any(block.get("type") == "input" for block in blocks)
    for name in ("title", "submit", "close"):
        if name in view or name == "title" or (name == "submit" and needs_submit):
            yield from (f"{name}: {fault}" for fault in block_kit.text_faults(view.get(name), 24, plain=True))
    yield from block_kit.length_faults(view, "private_metadata", 3_000)
    yield from block_kit.length_faults(view, "callback_id", 255)
    yield from block_kit.unique_faults(blocks, "block_id")
    for block in blocks:
        yield from _input_faults(block) if block.get("type") == "input" else block_kit.faults([block])


def _input_faults(block: Json) -> Iterator[str]:
    element = block.get("element", {})
    yield from block_kit.length_faults(block, "block_id", 255)
    yield from block_kit.length_faults(element, "action_id", 255)
    yield from block_kit.text_faults(block.get("label"), 2_000, plain=True)
    if "hint" in block:
        yield from block_kit.text_faults(block["hint"], 2_000, plain=True)
    if element.get("type") == "plain_text_input":
        if "initial_value" in element:
            yield from block_kit.length_faults(element, "initial_value", MAX_INPUT_CHARS)
        if (
            not 0
            <= element.get("min_length", 0)
            <= element.get("max_length", MAX_INPUT_CHARS)
            <= MAX_INPUT_CHARS
        ):
            yield f"a text's bounds must be within 0 to {MAX_INPUT_CHARS}"
    elif element.get("type") in _MENUS:
        options = element.get("options") or []
        if not 0 < len(options) <= 100:
            yield "must provide 1 to 100 options"
        yield from block_kit.unique_faults(options, "value")
        for option in options:
            yield from block_kit.text_faults(option.get("text"), 75, plain=True)
            yield from block_kit.length_faults(option, "value", 150)
        if element.get("initial_options") == [] or any(each not in options for each in _initial(element)):
            yield "an initial option must be exactly one of the options"
    else:
        yield f"unsupported element: {element.get('type')}"


def _respond(modal: Modal, body: Json | None) -> bool:
    """Apply the response to a submission. False if there was none that Slack accepts."""
    if body is None:
        return False
    if body.get("response_action") == "errors":
        errors = body.get("errors") or {}
        for each in modal.inputs:
            each.error = errors.get(each.name)
        return bool(errors) and errors == modal.errors
    if body.get("response_action") == "update":
        return not any(faults(body["view"]))
    modal.close()
    return True


def _showing(modal: Modal, view: Json) -> Modal:
    modal.title, modal.submit_label = view["title"]["text"], view.get("submit", {}).get("text")
    modal.inputs = [_input(block) for block in view["blocks"] if block["type"] == "input"]
    modal.notice = "\n".join(block["text"]["text"] for block in view["blocks"] if "text" in block)
    return modal


def _input(block: Json) -> Input:
    element = block["element"]
    return Input(
        name=block["block_id"],
        label=block["label"]["text"],
        hint=block.get("hint", {}).get("text", ""),
        required=not block.get("optional"),
        multiline=bool(element.get("multiline")),
        max_chars=element.get("max_length", MAX_INPUT_CHARS),
        text=element.get("initial_value", ""),
        options={option["value"]: option["text"]["text"] for option in element.get("options", ())},
        several=element["type"] == "multi_static_select",
        picked=[option["value"] for option in _initial(element)],
    )


def _initial(element: Json) -> list[Json]:
    return [element["initial_option"]] if "initial_option" in element else element.get("initial_options", [])


def _state(input: Input, element: Json) -> Json:
    if not input.options:
        return {"type": element["type"], "value": input.text or None}
    picked = [option for key in input.picked for option in element["options"] if option["value"] == key]
    chosen = {"selected_options": picked} if input.several else {"selected_option": next(iter(picked), None)}
    return {"type": element["type"], **chosen}
