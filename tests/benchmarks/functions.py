"""The stack's functions as Lambda runs them: a fresh interpreter with the built layer, boto3 and no more."""

import compileall
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from askwire import _app
from tests.release.test_packaging import LAMBDA_RUNTIME

PROGRAMS = Path(__file__).with_name("programs")

_scratch = tempfile.TemporaryDirectory(prefix="askwire-bench-")


@cache
def layer():
    """The layer, built by the recipe that `sam build` runs, but for this Python and processor."""
    folder = Path(_scratch.name, "layer")
    settings = [f"ARTIFACTS_DIR={folder}", f"LAYER_PYTHON={sys.executable}", "LAYER_PLATFORMS="]
    build = ["make", "-s", "-C", _app.LAYER_RECIPE.parent, "build-Layer", *settings]
    subprocess.run(build, check=True, stdout=sys.stderr, env={**os.environ, "PIP_QUIET": "2"})
    return folder / "python"


@cache
def _runtime():
    """What Lambda brings. It is compiled, which favours the baseline."""
    folder = Path(_scratch.name, "runtime")
    for name in LAMBDA_RUNTIME:
        distribution = importlib.metadata.distribution(name)
        for file in distribution.files:
            if file.parts[0] != ".." and file.suffix != ".pyc":
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(distribution.locate_file(file), folder / file)
    compileall.compile_dir(folder, quiet=1)
    return folder


class Invocation(NamedTuple):
    result: Any
    seconds: float
    cpu_s: float


class Function(AbstractContextManager):
    """One execution environment. Its first invocation includes the import of its handler."""

    def __init__(self, box, module):
        configuration = box.session.client("lambda").get_function_configuration(FunctionName="askwire-api")
        paths = [_app.FUNCTIONS, PROGRAMS, layer(), _runtime()]
        reading, writing = os.pipe()
        self._responses = os.fdopen(reading)
        self._process = subprocess.Popen(
            # -B, since Lambda's folders are read-only.
            [sys.executable, "-I", "-S", "-B", "-u", PROGRAMS / "runtime.py", str(writing), module, *paths],
            env={**box.env, **configuration["Environment"]["Variables"]},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[writing],
            text=True,
        )
        os.close(writing)

    def __call__(self, event):
        print(json.dumps(event), file=self._process.stdin, flush=True)
        return Invocation(**json.loads(self._responses.readline()))

    def __exit__(self, *_):
        self._process.communicate()
        self._responses.close()


def signed_reply(box, question):
    """The Function URL event of a person's reply to a question in Slack."""
    slack = box._chats.slack
    body, headers = slack.encode(question.reply("Ship it", send=False).payload, retry=0)
    return {
        "rawPath": "/slack",
        "requestContext": {"http": {"method": "POST"}},
        "headers": headers | slack.sign(body, slack.secrets, int(time.time())),
        "body": body.decode(),
    }
