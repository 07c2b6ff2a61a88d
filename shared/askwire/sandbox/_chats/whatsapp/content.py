"""WhatsApp's errors, its limits on each kind of message, and how it draws them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..model import Link, Shown, bare_links, with_bare_links
from ..runs import Run, Style, line_start, styled, text_of, with_line_styles
from ..server import Json, Response
from ..traffic import Refused

TITLES = {
    10: "Application does not have permission for this action",
    100: "Invalid parameter",
    190: "Invalid OAuth access token",
    130429: "Rate limit hit",
    131000: "Something went wrong",
    131009: "Parameter value is not valid",
    131016: "Service unavailable",
    131026: "Message undeliverable",
    131030: "Recipient phone number not in allowed list",
    131047: "Re-engagement message",
    131049: "This message was not delivered to maintain healthy ecosystem engagement.",
    131056: "(Business Account, Consumer Account) pair rate limit hit",
    132000: "Number of parameters does not match the expected number of params",
    132001: "Template name does not exist in the translation",
    132005: "Translated text too long",
    132018: "There's an issue with the parameters in your template",
}
MAX_TEXT_CHARS = 4096
MAX_BODY_CHARS = 1024  # for lists Meta's sources disagree, and this is the lower figure

# There is no escape character. Only monospace keeps these marks. A line that starts with "> " is a quote.
_STYLE = re.compile(r"```((?s:.+?))```|(?<![^\s(])([*_~`])(?=\S)([^\n]*?\S)\2(?![^\s.,;:!?)])" r"|(?m:^> )")
_MARKS: dict[str, Style] = {"*": "bold", "_": "italic", "~": "strike", "`": "code"}
_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")


@dataclass(frozen=True)
class Template:
    body: str
    buttons: tuple[str, ...] = ()
    status: str = "APPROVED"
    category: str = "UTILITY"


def refuse(code: int, details: str = "", status: int = 400) -> Refused:
    error = {"message": f"(#{code}) {TITLES[code]}", "type": "OAuthException", "code": code}
    data = {"messaging_product": "whatsapp", "details": details or TITLES[code]}
    return Refused(Response(status, {"error": error | {"error_data": data, "fbtrace_id": "AsandboxTrace"}}))


def draw(params: Json, templates: Mapping[tuple[str, str], Template]) -> Shown:
    """Check a message, and return how it looks. Each button holds the message that a tap on it sends."""
    match params.get("type", "text"):
        case "text":
            shown = Shown(_field(params["text"], "body", MAX_TEXT_CHARS))
        case "interactive":
            shown = _interactive(params["interactive"])
        case "template":
            shown = _template(params["template"], templates)
        case other:
            raise refuse(100, f"The sandbox sends no message of type {other!r}.")
    shown.code = [match[1] for match in _STYLE.finditer(shown.text) if match[1]]
    shown.runs = _runs(shown.text)
    shown.text = text_of(shown.runs)
    shown.links += bare_links(shown.text)
    return shown


def _runs(text: str) -> list[Run]:
    runs, done = [], 0
    for match in _STYLE.finditer(text):
        runs += with_bare_links(Run(text[done : match.start()]))
        if match[1]:
            runs += styled([Run(match[1])], "pre")
        elif match[3]:
            inner = with_bare_links(Run(match[3])) if match[2] == "`" else _runs(match[3])
            runs += styled(inner, _MARKS[match[2]])
        else:
            runs.append(line_start("quote"))
        done = match.end()
    return with_line_styles([*runs, *with_bare_links(Run(text[done:]))])


def _interactive(content: Json) -> Shown:
    parts = (("header", 60), ("body", MAX_BODY_CHARS), ("footer", 60))
    lines = [
        _field(content[name], "text", limit) for name, limit in parts if name in content or name == "body"
    ]
    shown, action = Shown("\n".join(lines)), content["action"]
    match content["type"]:
        case "button":
            replies = [button["reply"] for button in action["buttons"] if button["type"] == "reply"]
            _options(replies, 3, id_chars=256, title_chars=20)
            _unique(replies, "title")
        case "list":
            _field(action, "button", 20)
            for section in action["sections"]:
                if "title" in section or len(action["sections"]) > 1:
                    _field(section, "title", 24)
            replies = [row for section in action["sections"] for row in section["rows"]]
            _options(replies, 10, id_chars=200, title_chars=24)
        case "cta_url":
            shown.links.append(
                Link(_field(action["parameters"], "display_text", 20), action["parameters"]["url"])
            )
            replies = []
        case other:
            raise refuse(100, f"The sandbox sends no interactive message of type {other!r}.")
    kind = f"{content['type']}_reply"
    shown.descriptions = {row["title"]: row["description"] for row in replies if row.get("description")}
    for reply in replies:
        shown.buttons.setdefault(
            reply["title"], {"type": "interactive", "interactive": {"type": kind, kind: reply}}
        )
    return shown


def _options(options: list[Json], most: int, *, id_chars: int, title_chars: int) -> None:
    if not 0 < len(options) <= most:
        raise refuse(131009, f"Invalid number of options. Min allowed: 1, Max allowed: {most}")
    for option in options:
        _field(option, "id", id_chars)
        _field(option, "title", title_chars)
        if option.get("description"):
            _field(option, "description", 72)
    _unique(options, "id")


def _template(content: Json, templates: Mapping[tuple[str, str], Template]) -> Shown:
    name, language = content["name"], content["language"]["code"]
    if (name, language) not in templates or templates[name, language].status != "APPROVED":
        raise refuse(132001, f"template name ({name}) does not exist in {language}", 404)
    template, components = templates[name, language], content.get("components", [])
    given = [value for part in components if part["type"].lower() == "body" for value in part["parameters"]]
    values = {
        value.get("parameter_name", str(number)): value["text"] for number, value in enumerate(given, 1)
    }
    if set(values) != set(_PLACEHOLDER.findall(template.body)):
        raise refuse(132000)
    if any(not value or re.search(r"[\n\t]| {5}", value) for value in values.values()):
        raise refuse(
            132018, "Param text cannot have new-line/tab characters or more than 4 consecutive spaces"
        )
    shown = Shown(_PLACEHOLDER.sub(lambda match: values[match[1]], template.body))
    if len(shown.text) > MAX_BODY_CHARS:
        raise refuse(132005)
    buttons = [part for part in components if part["type"].lower() == "button"]
    payloads = {int(button["index"]): button["parameters"][0]["payload"] for button in buttons}
    if any(index >= len(template.buttons) for index in payloads):
        raise refuse(132018, "The template has no button at that index")
    for index, label in enumerate(template.buttons):
        shown.buttons[label] = {
            "type": "button",
            "button": {"payload": payloads.get(index, label), "text": label},
        }
    return shown


def _field(owner: Json, name: str, limit: int) -> str:
    value: Any = owner.get(name)
    if not isinstance(value, str) or not value.strip() or len(value) > limit:
        raise refuse(131009, f"Param {name} must be 1 to {limit} characters long.")
    return value


def _unique(options: list[Json], name: str) -> None:
    if len({option[name] for option in options}) < len(options):
        raise refuse(131009, f"Duplicate {name}")
