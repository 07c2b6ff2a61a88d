"""Reading and writing askwire.toml."""

import json
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from askwire._operator.text_files import decode
from askwire._rules.config.config import Config
from askwire._rules.errors import RequestError
from askwire._store.config import items_of

DEFAULT_NAME = "askwire.toml"
MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 16

# Strings and comments, inside which nothing is syntax. An unclosed one runs to its end, so that no
# text is scanned twice.
_LITERAL = re.compile(
    r'''("""(?:[^"\\]|\\.|"(?!""))*+"{0,5}|\'\'\'(?:[^']|'(?!''))*+'{0,5}'''
    r"""|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#[^\n]*+)""",
    re.DOTALL,
)
# Unusual spaces that come with text pasted from a page or a chat.
_ODD_SPACES = re.compile("[\u00a0\u2000-\u200f\u202f\u2060\u3000\ufeff]")
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"


class Change(NamedTuple):
    key: str
    was: Any
    now: Any


def read(path: str, defaults: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Read and check a file, or standard input for `-`. Raises RequestError with a line for each mistake.

    `defaults` gives sections that the file may leave out.
    """
    name = "Standard input" if path == "-" else path
    text = decode(_bytes(path), name)
    # A failed command leaves an empty file behind its `>`, and applying that would lift the send policy.
    if not text.strip():
        raise RequestError(f"{name} is empty. To have no settings on purpose, put a # comment in it.")
    data = {**(defaults or {}), **_parse(text, name)}
    try:
        items_of(Config.parse(data))
    except RequestError as error:
        raise RequestError("\n".join(f"{name}: {line}" for line in str(error).splitlines())) from None
    return data


def settings(config: Config) -> dict[str, Any]:
    """Return the settings that differ from the defaults."""
    return config.model_dump(mode="json", exclude_defaults=True)


def changes(before: Config, after: Config) -> list[Change]:
    was, now = dict(_leaves(settings(before))), dict(_leaves(settings(after)))
    return [Change(key, was.get(key), now.get(key)) for key in was | now if was.get(key) != now.get(key)]


def _bytes(path: str) -> bytes:
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with Path(path).open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise RequestError(
            f"There is no {path}. Name the file, or begin one with: askwire config show > {DEFAULT_NAME}"
        ) from None
    if len(data) > MAX_FILE_BYTES:
        raise RequestError(f"{path} is over {MAX_FILE_BYTES // 1024**2} MB. Check that it is the right file.")
    return data


def _parse(text: str, name: str) -> dict[str, Any]:
    pieces = _LITERAL.split(text.rstrip("\x1a"))
    pieces[::2] = [_ODD_SPACES.sub(" ", piece) for piece in pieces[::2]]
    if _too_deep("".join(pieces[::2])):
        raise RequestError(f"{name} is nested over {MAX_DEPTH} levels deep, which no setting is.")
    text = "".join(pieces)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise RequestError(explain_syntax(error, text, name)) from None


def _too_deep(syntax: str) -> bool:
    """Return whether brackets or dotted keys nest too deeply. The parser is slow or overflows on those."""
    depth = dots = 0
    for mark in re.findall(r"[][{}.,=\n]", syntax):
        depth = max(depth + (mark in "[{") - (mark in "]}"), 0)
        dots = dots + 1 if mark == "." else 0
        if max(depth, dots) > MAX_DEPTH:
            return True
    return False


def explain_syntax(error: ValueError, text: str, name: str) -> str:
    """Word a TOML parser's error, with the line and its likely cause."""
    problem, _, place = str(error).partition(" (at ")
    lines = text.rstrip().split("\n")
    number = min(int(found[1]), len(lines)) if (found := re.match(r"line (\d+)", place)) else len(lines)
    line = lines[number - 1].strip()[:200]
    if not place:
        return f"{name}: a number in it is too long to read."
    return f"{name}, line {number}: {_likely_cause(problem, line)}\n    {line}"


def _likely_cause(problem: str, line: str) -> str:
    key, equals, value = (part.strip() for part in line.partition("="))
    if any(quote in line for quote in _CURLY_QUOTES):
        return 'it has curly quotes, as a word processor makes them. Retype them as straight ones (").'
    if line.startswith("```"):
        return "this is a Markdown fence, copied along with the text. Remove both fences."
    if "overwrite" in problem or "twice" in problem:
        return "this is given twice. Remove one, or merge them."
    if line.startswith("[") and ":" in line and '"' not in line:
        return 'a target in a heading needs quotes, as in [chats."slack:#ops"].'
    if line.startswith((";", "//")):
        return "a comment begins with #."
    if not equals and ":" in line and not line.startswith(("[", '"', "'")):
        return 'a setting is written with =, as in slack = "#ops".'
    if equals and value.lower() in ("true", "false", "yes", "no", "on", "off"):
        return "write true or false, in lower case."
    if equals and not re.fullmatch(r"""[\w.-]+|["'].*["']""", key, re.ASCII):
        return f'a name with spaces or other such characters needs quotes, as in "{key}".'
    if equals and value and value[0] not in "\"'[{":
        return f'text needs quotes, as in {key} = "{value}".'
    if "array" in problem.lower():
        return 'a list needs commas between its items and a closing ], as in ["a", "b"].'
    return f"{problem[0].lower()}{problem[1:]}. Check its quotes and brackets."


def _leaves(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        path = prefix + (key if re.fullmatch(r"[\w-]+", key) else json.dumps(key, ensure_ascii=False))
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, f"{path}.")
        else:
            yield path, value
