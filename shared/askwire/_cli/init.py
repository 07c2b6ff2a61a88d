"""`askwire init`."""

import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from askwire import _names
from askwire._cli import output
from askwire._cli.options import AsJson, StackName
from askwire._operator import app_folder
from askwire._operator.errors import SetupError

_EDITS_NAMED = 5


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")] = Path(),
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Replace the template and code that an earlier `init` wrote.")
    ] = False,
    stack: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Write the deployable SAM app, its samconfig.toml and a commented askwire.toml.

    An upgrade keeps your settings in both files, and a copy of each file that you have edited.
    """
    name = _names.stack_name(stack)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]{0,50}", name):
        raise SetupError("A stack's name begins with a letter, and has up to 51 letters, digits and dashes.")
    written = app_folder.write(folder, name, upgrade=upgrade)
    if upgrade and not written.upgraded:
        output.warn(
            f"{folder.resolve()} had no app to upgrade, so a new one was written. To keep a deployed "
            "stack's name and settings, run `askwire init --upgrade` in the folder that you deployed it from."
        )
    if written.found_settings and written.stack not in (None, name):
        output.warn(
            f"samconfig.toml was here already, and names the stack {written.stack!r}. If that is another "
            "app's, `sam deploy` would replace that app. In that case, run `init` in a new folder."
        )
    if dropped := ", ".join(f"{name}={value!r}" for name, value in written.dropped.items()):
        output.warn(
            f"Removed from samconfig.toml, as defaults that `sam deploy --guided` saved: {dropped}. "
            "Each keeps its deployed value. To set one, list it again."
        )
    if written.edited:
        _warn_of_edits(written)
    if not _runs("python3.13", "-c", "import pip") and not _runs("uv", "--version"):
        output.warn("`sam build` needs python3.13 with pip. Install it, or run `pip install uv` to fetch it.")
    if as_json:
        kept = (
            {"edited": written.edited, "kept_in": str(written.kept_in.resolve())} if written.kept_in else {}
        )
        output.print_json({"folder": str(folder.resolve()), "written": written.names, **kept})
        return
    output.say(("✓ ", "green"), f"Wrote {', '.join(written.names)} to {folder.resolve()}.\n")
    output.say(("Next", "bold"))
    if folder.resolve() != Path.cwd():
        output.say(f"  cd {shlex.quote(str(folder))}")
    if written.stack and written.stack != _names.stack_name():
        output.say(f"  export ASKWIRE_STACK={shlex.quote(written.stack)}")
    last = "askwire doctor --live" if upgrade else "askwire connect slack"
    for command in ("sam build", "sam deploy", last):
        output.say(f"  {command}")


def _warn_of_edits(written: app_folder.Written) -> None:
    # The template first, since that is the file that operators edit.
    edited = sorted(written.edited, key=lambda path: path.count("/"))
    more = f" and {len(edited) - _EDITS_NAMED} more" if len(edited) > _EDITS_NAMED else ""
    output.warn(
        f"You may have edited {', '.join(edited[:_EDITS_NAMED])}{more}. The old files are in "
        f"{written.kept_in}. Carry your changes over before you deploy."
    )


def _runs(*command: str) -> bool:
    """Return whether a program runs. A version manager's shim can be on the PATH and still fail."""
    with suppress(OSError):
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    return False
