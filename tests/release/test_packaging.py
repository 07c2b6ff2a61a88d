"""What is shipped: the wheel, and the layer that the functions run on."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from askwire import _app

CHECKOUT = Path(__file__).resolve().parents[2]
LAMBDA_RUNTIME = ["boto3", "botocore", "jmespath", "python-dateutil", "s3transfer", "six", "urllib3"]


def run_bare(code, *paths):
    """Run code in an interpreter that has the standard library and these folders, and no more."""
    setup = f"import sys; sys.path[:0] = {[str(path) for path in paths]!r}\n"
    result = subprocess.run([sys.executable, "-I", "-S", "-c", setup + code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def link_installed(distributions, folder):
    folder.mkdir()
    for name in distributions:
        distribution = importlib.metadata.distribution(name)
        for entry in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (folder / entry).exists():
                (folder / entry).symlink_to(distribution.locate_file(entry))
    return folder


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_a_wheel_writes_the_same_app_as_the_checkout_and_carries_no_stray_secret(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    _app.write_app(source)
    expected = contents(source)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    for license_file in CHECKOUT.glob("LICENSE*"):
        shutil.copy(license_file, source)
    (source / "functions" / ".env").write_text("TOKEN=secret")

    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
    (wheel,) = (source / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed)
    write = "from askwire._app import *; print(TEMPLATE)\n"
    write += f"write_app(Path({str(tmp_path / 'app')!r}))"
    template = run_bare(write, installed, Path(importlib.metadata.distribution("boto3").locate_file("")))

    assert Path(template.strip()).is_relative_to(installed.resolve())
    assert contents(tmp_path / "app") == expected
    assert not list(installed.rglob(".env"))


@pytest.mark.slow
def test_every_handler_loads_with_only_the_layer_and_the_runtime_and_no_environment(tmp_path):
    app = _app.write_app(tmp_path / "app").parent
    pinned = re.findall(r"^([\w.-]+)==", _app.LAYER_REQUIREMENTS.read_text(), re.MULTILINE)
    libraries = link_installed([*pinned, *LAMBDA_RUNTIME], tmp_path / "libraries")
    handlers = re.findall(r"^\s+Handler: (\w+)\.(\w+)$", _app.TEMPLATE.read_text(), re.MULTILINE)
    # Some of the package is imported only on first use, so the handlers alone would not show it all.
    channels = [
        ".".join(file.relative_to(app / "shared").with_suffix("").parts).removesuffix(".__init__")
        for file in (app / "shared" / "askwire" / "_channels").rglob("*.py")
    ]

    code = "import os; os.environ.clear()\n"
    code += "".join(f"import {module}; assert callable({module}.{name})\n" for module, name in handlers)
    code += "".join(f"import {module}\n" for module in channels)
    run_bare(code, app / "functions", app / "shared", libraries)

    assert len(handlers) >= 4
    assert channels


@pytest.mark.slow
def test_every_handler_turns_the_collector_back_on_even_if_its_first_invocation_fails():
    handlers = re.findall(r"^\s+Handler: (\w+)\.handler$", _app.TEMPLATE.read_text(), re.MULTILINE)
    code = f"""
import contextlib, gc, importlib
for name in {handlers!r}:
    handler = importlib.import_module(name).handler
    gc.disable()
    with contextlib.suppress(AttributeError):
        handler({{}}, None)
    print(gc.isenabled())
"""

    printed = run_bare(code, _app.FUNCTIONS, *sys.path)

    assert printed.split() == ["True"] * len(handlers)
