"""Fields, code and files on the command line, and the command that saves a reply's files."""

import re
import sys
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from askwire import Client, File, Reply
from askwire._cli import output
from askwire._cli.options import AsJson, CallerName, StackName
from askwire._operator.text_files import decode
from askwire._rules import limits
from askwire._rules.content.files import safe_name, size_text
from askwire._rules.content.folder import ID_PATTERN
from askwire._rules.errors import RequestError

# A terminal's colours, and the "erase to the end of the line" that grep and compilers put after them.
_COLOUR = re.compile(r"\x1b\[[0-9;:]*m|\x1b\[0?K|\x1b\(B")
# The start or end of a terminal hyperlink (OSC 8). The address is removed with it, so only a plain one
# matches. Anything else stays and is shown, since it could be a command that the approver must see.
_HYPERLINK = re.compile(
    r"\x1b\]8;(?:id=[\w.-]*)?;(?:(?:https?|file)://[\w./:%#?=+~@,-]*)?(?:\x07|\x1b\\)", re.ASCII
)
# Colour codes and UTF-16 can make the input larger than the code that it holds.
_MAX_INPUT_BYTES = 4 * limits.MAX_CONTENT_BYTES


def fields(typed: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for each in typed:
        name, equals, value = each.partition("=")
        if not equals:
            raise typer.BadParameter("write NAME=VALUE, as in Workspace=prod.", param_hint="--field")
        if name.strip() in found:
            raise typer.BadParameter(f"{name[:80]!r} is given twice.", param_hint="--field")
        found[name.strip()] = value
    return found


def code(path: str) -> str:
    """Read a file, or standard input for `-`, without its colour codes and hyperlink escapes."""
    if path == "-":
        source, data = "Standard input", sys.stdin.buffer.read(_MAX_INPUT_BYTES + 1) if sys.stdin else b""
    else:
        try:
            with Path(path).open("rb") as opened:
                source, data = path, opened.read(_MAX_INPUT_BYTES + 1)
        except OSError as error:
            raise _unreadable("--code", path, error) from None
    if len(data) > _MAX_INPUT_BYTES:
        limit = size_text(limits.MAX_CONTENT_BYTES)
        raise RequestError(f"code: is over {size_text(_MAX_INPUT_BYTES)}, and the limit is {limit}.")
    return _HYPERLINK.sub("", _COLOUR.sub("", decode(data, source)))


def files(paths: list[str]) -> list[File]:
    found = []
    for path in paths:
        try:
            found.append(File.from_path(path))
        except OSError as error:
            raise _unreadable("--file", path, error) from None
    return found


def download(
    id: Annotated[str, typer.Argument(metavar="ID", help="An ask's id, or the id of one file.")],
    to: Annotated[
        Path,
        typer.Option(metavar="FOLDER", help="Where to save an ask's files.", file_okay=False, exists=True),
    ] = Path(),
    stack: StackName = None,
    caller: CallerName = None,
    as_json: AsJson = False,
) -> None:
    """Save the files of an ask's reply, and print their paths. No existing file is overwritten.

    Given the id of one file, from a reply or from mail, it writes that file to standard output.
    """
    client = Client(stack, caller=caller)
    if re.fullmatch(ID_PATTERN, id.strip()):
        sys.stdout.buffer.write(client.download(id))
        return
    state = client.get(id)
    if not isinstance(state, Reply) or not state.files:
        raise RequestError(f"id: this ask has no reply with files. Its status is {state.status}.")
    paths = [_save(to, safe_name(file.name), client.download(file)) for file in state.files]
    if as_json:
        output.print_json({"paths": [str(path) for path in paths]})
    else:
        output.plain("\n".join(map(str, paths)))


def _save(folder: Path, name: str, data: bytes) -> Path:
    """Write a new file, with a number in its name if the name is taken."""
    numbers, path = count(2), folder / name
    while True:
        try:
            with path.open("xb") as opened:
                opened.write(data)
        except FileExistsError:
            path = folder / f"{Path(name).stem} ({next(numbers)}){Path(name).suffix}"
        except OSError as error:
            raise RequestError(f"--to: cannot write {path}: {error.strerror}.") from None
        else:
            return path


def _unreadable(option: str, path: str, error: OSError) -> RequestError:
    return RequestError(f"{option}: cannot read {path}: {error.strerror}.")
