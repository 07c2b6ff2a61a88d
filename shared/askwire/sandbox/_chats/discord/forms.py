"""Discord's errors, and its limits on messages and modals."""

from __future__ import annotations

import re
from typing import Any

from ..server import Json, Response
from ..traffic import Refused

ROW, BUTTON, TEXT_INPUT, TEXT_DISPLAY, LABEL = 1, 2, 4, 10, 18
STRING_SELECT, FILE_UPLOAD = 3, 19
LINK_STYLE = 5
MAX_FILES, MAX_FILE_BYTES = 10, 10 * 1024**2
MAX_CONTENT_CHARS = 2000
MAX_EMBEDS_CHARS = 6000
MAX_INPUT_CHARS = 4000


def refuse(status: int, code: int, message: str, **details: Any) -> Refused:
    return Refused(Response(status, {"message": message, "code": code, **details}))


def invalid(field: str, problem: str) -> Refused:
    errors = {field: {"_errors": [{"code": "BASE_TYPE_INVALID", "message": problem}]}}
    return refuse(400, 50035, "Invalid Form Body", errors=errors)


def check_message(body: Json) -> None:
    embeds, rows = body.get("embeds") or [], body.get("components") or []
    if not (_length(body, "content", MAX_CONTENT_CHARS) or embeds or rows or body.get("attachments")):
        raise refuse(400, 50006, "Cannot send an empty message")
    _count("embeds", embeds, 0, 10)
    if sum(map(_embed, embeds)) > MAX_EMBEDS_CHARS:
        raise invalid("embeds", f"Embed size exceeds maximum size of {MAX_EMBEDS_CHARS}")
    _count("components", rows, 0, 5)
    for row in rows:
        if row.get("type") != ROW:
            raise invalid("components", "Value of field type must be 1.")
        _count("components", row["components"], 1, 5)
        for button in row["components"]:
            _button(button)
    _unique([button for row in rows for button in row["components"]])


def check_mentions(allowed: Json) -> None:
    parse = allowed.get("parse") or []
    if not set(parse) <= {"users", "roles", "everyone"}:
        raise invalid("allowed_mentions", "Value must be one of users, roles, everyone.")
    for kind in ("users", "roles"):
        _count("allowed_mentions", allowed.get(kind) or [], 0, 100)
        if kind in parse and allowed.get(kind):
            raise invalid(
                "allowed_mentions", f'parse:["{kind}"] and {kind}: [ids...] are mutually exclusive.'
            )


def check_modal(modal: Json) -> None:
    _length(modal, "custom_id", 100, required=True)
    _length(modal, "title", 45, required=True)
    _count("components", modal["components"], 1, 5)
    _unique([text_input(part) for part in modal["components"] if part["type"] != TEXT_DISPLAY])
    for part in modal["components"]:
        if part["type"] == TEXT_DISPLAY:
            _length(part, "content", 4000, required=True)
            continue
        field = text_input(part)
        if field["type"] == FILE_UPLOAD and part["type"] == LABEL:
            _length(part, "label", 45, required=True)
            _length(field, "custom_id", 100, required=True)
            least = field.get("min_values", 1)
            if not field.get("required", True) <= least <= field.get("max_values", 1) <= MAX_FILES:
                raise invalid(
                    "components", f"A file upload takes up to {MAX_FILES}, and one if it is required."
                )
            continue
        if field["type"] == STRING_SELECT and part["type"] == LABEL:
            _length(part, "label", 45, required=True)
            _length(part, "description", 100)
            _select(field)
            continue
        if field["type"] != TEXT_INPUT or field.get("style") not in (1, 2):
            raise invalid("components", "Must be a text input of style 1 or 2.")
        if part["type"] == LABEL and "label" in field:
            raise invalid("label", "A text input inside a label cannot have one of its own.")
        _length(part if part["type"] == LABEL else field, "label", 45, required=True)
        _length(part, "description", 100)
        _length(field, "custom_id", 100, required=True)
        _length(field, "placeholder", 100)
        _length(field, "value", field.get("max_length", MAX_INPUT_CHARS))
        if not 0 < field.get("max_length", 1) <= MAX_INPUT_CHARS:
            raise invalid("max_length", f"Must be between 1 and {MAX_INPUT_CHARS}.")


def check_command(command: Json) -> None:
    for name, allowed in (("integration_types", {0, 1}), ("contexts", {0, 1, 2})):
        if not set(command.get(name) or ()) <= allowed:
            raise invalid(name, f"Value must be one of {allowed}.")
    for part in (command, *command.get("options", [])):
        if not re.fullmatch(r"[-_a-z0-9]{1,32}", part.get("name", "")):
            raise invalid("name", "Command name is invalid")
        _length(part, "description", 100, required=True)


def text_input(part: Json) -> Json:
    """Return the input inside a label, or inside the older action row."""
    field: Json = part["component"] if part["type"] == LABEL else part["components"][0]
    return field


def _select(menu: Json) -> None:
    options, least, most = menu["options"], menu.get("min_values", 1), menu.get("max_values", 1)
    _length(menu, "custom_id", 100, required=True)
    _count("options", options, 1, 25)
    for option in options:
        _length(option, "label", 100, required=True)
        _length(option, "value", 100, required=True)
    if len({option["value"] for option in options}) < len(options):
        raise invalid("options", "The specified option value is already used")
    if not menu.get("required", True) <= least <= most <= len(options) or menu.get("disabled"):
        raise invalid("components", "A menu takes no more than its options, and one if it is required.")
    if sum(bool(option.get("default")) for option in options) > most:
        raise invalid("options", "More options are selected by default than the menu takes.")


def _button(button: Json) -> None:
    if button.get("type") != BUTTON or button.get("style") not in range(1, 6):
        raise invalid("components", "Must be a button of style 1 to 5.")
    _length(button, "label", 80, required="emoji" not in button)
    is_link = button["style"] == LINK_STYLE
    if ("custom_id" if is_link else "url") in button:
        raise invalid("components", "A custom id and a URL cannot both be specified")
    _length(button, "url" if is_link else "custom_id", 512 if is_link else 100, required=True)
    if is_link and not re.fullmatch(r"(https?|discord)://\S+", button["url"]):
        raise invalid("url", "Not a well formed URL.")


def _embed(embed: Json) -> int:
    fields = embed.get("fields", [])
    _count("fields", fields, 0, 25)
    return (
        _length(embed, "title", 256)
        + _length(embed, "description", 4096)
        + _length(embed.get("footer", {}), "text", 2048)
        + _length(embed.get("author", {}), "name", 256)
        + sum(_length(field, "name", 256) + _length(field, "value", 1024) for field in fields)
    )


def _length(owner: Json, name: str, limit: int, *, required: bool = False) -> int:
    length = len((owner.get(name) or "").strip())
    if length > limit:
        raise invalid(name, f"Must be {limit} or fewer in length.")
    if required and not length:
        raise invalid(name, "This field is required")
    return length


def _count(name: str, items: list[Any], least: int, most: int) -> None:
    if not least <= len(items) <= most:
        raise invalid(name, f"Must be between {least} and {most} in length.")


def _unique(components: list[Json]) -> None:
    ids = [component["custom_id"] for component in components if "custom_id" in component]
    if len(ids) != len(set(ids)):
        raise invalid("custom_id", "Component custom id cannot be duplicated")
