"""One execution environment: a process that runs one invocation at a time."""

import importlib.metadata
import io
import json
import os
import selectors
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import uuid
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ministack.core import lambda_runtime
from ministack.services import lambda_svc

Result = dict[str, Any]

RUNTIME = Path(__file__).with_name("runtime.py")
# Lambda allows 10 s, but on a processor of its own.
INIT_TIMEOUT_S = 120

running: dict[str, "Worker"] = {}
_unpacking = threading.Lock()


class Worker:
    def __init__(self, config: dict[str, Any], code: bytes) -> None:
        """Start the process and load the handler. `init_error` says what went wrong, if anything."""
        with _unpacking:
            root = _unpack(code)
            layers = [_unpack(lambda_svc._resolve_layer_zip(layer)) for layer in config.get("Layers", [])]
        paths = [root, *(layer / "python" for layer in reversed(layers))]

        self.function: str = config["FunctionName"]
        self._id = uuid.uuid4().hex
        # A file, unlike a pipe, holds all that was printed by the time the response arrives.
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._logged = 0
        self._timeout_s = config["Timeout"]
        reading, writing = os.pipe()
        self._responses = os.fdopen(reading, "rb")
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-P", RUNTIME, str(writing), config["Handler"], *paths],
            cwd=root,
            env=_environment(config, root, self._id),
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[writing],
        )
        os.close(writing)
        running[self._id] = self
        ready = self._receive(INIT_TIMEOUT_S)
        self.init_error = {**ready, "log": self._read_log()} if ready else None

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def invoke(self, event: object, request_id: str, arn: str) -> Result:
        deadline = time.time() + self._timeout_s
        context = {"aws_request_id": request_id, "invoked_function_arn": arn, "deadline": deadline}
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps({"event": event, "context": context}).encode() + b"\n")
            self._process.stdin.flush()
        return {**self._receive(self._timeout_s), "log": self._read_log()}

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        del running[self._id]
        self.kill()
        self._process.communicate()
        self._responses.close()
        self._log.close()

    def _receive(self, timeout_s: float) -> Result:
        with selectors.DefaultSelector() as selector:
            selector.register(self._responses, selectors.EVENT_READ)
            if not selector.select(timeout_s):
                return self._die("Sandbox.Timedout", f"Task timed out after {timeout_s:.2f} seconds")
        line = self._responses.readline()
        if not line.endswith(b"\n"):
            return self._die("Runtime.ExitError", "Runtime exited without providing a reason")
        return dict(json.loads(line))

    def _die(self, error_type: str, message: str) -> Result:
        self.kill()
        self._process.wait()
        return {"error": True, "body": {"errorType": error_type, "errorMessage": message}}

    def _read_log(self) -> str:
        descriptor = self._log.fileno()
        text = os.pread(descriptor, os.fstat(descriptor).st_size - self._logged, self._logged)
        self._logged += len(text)
        return text.decode(errors="replace")


@cache
def _unpack(archive: bytes) -> Path:
    """Extract an archive once, so that workers share its files and compiled bytecode."""
    folder = Path(tempfile.mkdtemp(prefix="code-"))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    if any(folder.rglob("*.so")):
        _prefer_installed_libraries(folder)
        _prefer_installed_libraries(folder / "python")
    return folder


def _prefer_installed_libraries(folder: Path) -> None:
    """Remove the bundled libraries that are also installed here.

    `sam build` fetches native code for Lambda's processor and Python, which cannot load here.
    Pure libraries are removed too, since some work with only one version of a native one.
    """
    installed = {distribution.name for distribution in importlib.metadata.distributions()}
    for distribution in list(importlib.metadata.distributions(path=[str(folder)])):
        if distribution.name in installed:
            owned = {file.parts[0] for file in distribution.files or []}
            for entry in [entry for entry in folder.iterdir() if entry.name in owned]:
                if entry.is_dir():
                    shutil.rmtree(entry)
                else:
                    entry.unlink()


def _environment(config: dict[str, Any], root: Path, worker_id: str) -> dict[str, str]:
    variables = (config.get("Environment") or {}).get("Variables", {})
    return {
        # LOG_LEVEL is set for the emulator, and would silence Powertools too.
        **{name: value for name, value in os.environ.items() if name != "LOG_LEVEL"},
        **{name: str(value) for name, value in variables.items()},
        **lambda_runtime.execution_credentials(config),
        "AWS_LAMBDA_FUNCTION_NAME": config["FunctionName"],
        "AWS_LAMBDA_FUNCTION_VERSION": config["Version"],
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(config["MemorySize"]),
        "AWS_LAMBDA_LOG_GROUP_NAME": log_group(config),
        "AWS_LAMBDA_LOG_STREAM_NAME": worker_id,
        "AWS_SDK_UA_APP_ID": worker_id,
        "LAMBDA_TASK_ROOT": str(root),
    }


def log_group(config: dict[str, Any]) -> str:
    return (config.get("LoggingConfig") or {}).get("LogGroup") or f"/aws/lambda/{config['FunctionName']}"
