"""The folder that `askwire init` writes, and upgrades without losing the operator's changes."""

import hashlib
import shutil
import tempfile
import time
import tomllib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from askwire import _app
from askwire._operator import sam_config
from askwire._operator.config_file import explain_syntax
from askwire._operator.errors import SetupError

_CONFIG = "askwire.toml"
# Marks a folder as this command's own, so that an upgrade can never replace a clone or another app.
# After its first line, it has a checksum for each file that was written.
_MARKER = ".askwire-app"
_MARKER_NOTE = "`askwire init --upgrade` replaces the template and the code here."


class Written(NamedTuple):
    names: list[str]
    # The stack that `sam deploy` deploys from this folder.
    stack: str | None
    # The files that an upgrade replaced though they may have been edited, and the folder that has them now.
    edited: list[str]
    kept_in: Path | None
    # False if the folder had no app to replace.
    upgraded: bool
    # The saved defaults that an upgrade removed from SAM's settings.
    dropped: dict[str, str]
    # True if SAM's settings were there before the app, so that they may be another app's.
    found_settings: bool


def write(folder: Path, stack: str, *, upgrade: bool) -> Written:
    folder.mkdir(parents=True, exist_ok=True)
    had_app, old_settings = (folder / _MARKER).exists(), read_settings(folder)
    new_settings = sam_config.new(stack) if old_settings is None else old_settings
    new_settings = _upgraded(new_settings) if upgrade else new_settings
    # Written to a temporary folder first, so that a full disk leaves the old app whole.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".new-") as name:
        scratch = Path(name)
        _app.write_app(scratch)
        names = sorted(part.name for part in scratch.iterdir())
        _check_free(folder, names, upgrade=upgrade)
        checksums = _checksums(scratch, names)
        edited = _edited(folder, names, checksums)
        kept_in = _keep(folder, edited) if edited else None
        (folder / _MARKER).write_text("\n".join([_MARKER_NOTE, *sorted(checksums), ""]), encoding="utf-8")
        for part in names:
            if (folder / part).is_dir():
                shutil.rmtree(folder / part)
            (scratch / part).replace(folder / part)
    if not (folder / _CONFIG).exists():
        (folder / _CONFIG).write_bytes(files("askwire._operator").joinpath(_CONFIG).read_bytes())
        names.append(_CONFIG)
    if new_settings != old_settings:
        (folder / sam_config.FILE).write_text(new_settings, encoding="utf-8")
        names.append(sam_config.FILE)
    before, after = sam_config.parameters(old_settings or ""), sam_config.parameters(new_settings)
    return Written(
        names,
        sam_config.stack_name(new_settings),
        edited,
        kept_in,
        upgraded=upgrade and had_app,
        dropped={name: value for name, value in before.items() if name not in after},
        found_settings=old_settings is not None and not had_app,
    )


def read_settings(folder: Path) -> str | None:
    """Return the text of SAM's settings in a folder, if it has them. Raises `SetupError` if it is no TOML."""
    if not (path := folder / sam_config.FILE).exists():
        return None
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SetupError(f"{sam_config.FILE} is not UTF-8, so SAM cannot read it.") from None
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SetupError(explain_syntax(error, text, sam_config.FILE)) from None
    return text


def stack_of(folder: Path) -> str | None:
    """Return the stack that `sam deploy` deploys from a folder, if that is an askwire app's."""
    with suppress(SetupError, OSError):
        return sam_config.stack_name(read_settings(folder) or "") if (folder / _MARKER).exists() else None
    return None


def _upgraded(settings: str) -> str:
    """Return SAM's settings with one stack name, and without the defaults that SAM saved."""
    mended = sam_config.with_one_stack_name(settings)
    return sam_config.without_saved_defaults(mended, _app.parameter_defaults())


def _check_free(folder: Path, names: list[str], *, upgrade: bool) -> None:
    taken = [name for name in names if (folder / name).exists()]
    if taken and not (folder / _MARKER).exists():
        raise SetupError(f"{folder.resolve()} has its own {', '.join(taken)}. Name a new folder.")
    if taken and not upgrade:
        raise SetupError(
            f"{folder.resolve()} already has the app. Add --upgrade to replace {', '.join(taken)}."
        )


def _checksums(folder: Path, names: list[str]) -> set[str]:
    """Return a line for each file, as `sha256sum` prints it."""
    paths = (path for name in names for path in (folder / name, *(folder / name).rglob("*")))
    return {
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(folder).as_posix()}"
        for path in paths
        if path.is_file() and "__pycache__" not in path.relative_to(folder).parts
    }


def _edited(folder: Path, names: list[str], new: set[str]) -> list[str]:
    """Return the files that differ from both the old and the new version. 0.1.0 recorded no checksums."""
    marker = folder / _MARKER
    written = marker.read_text(encoding="utf-8").splitlines() if marker.exists() else []
    return sorted(line.partition("  ")[2] for line in _checksums(folder, names) - new - set(written))


def _keep(folder: Path, paths: list[str]) -> Path:
    kept_in = Path(tempfile.mkdtemp(dir=folder, prefix=time.strftime("before-upgrade-%Y%m%d-")))
    for path in paths:
        (kept_in / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / path, kept_in / path)
    return kept_in
