"""Start, reach and stop the emulator."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self

import boto3

from askwire.sandbox._emulator.session import REGION, ROOT_KEY, local_environment, local_session

EXTRA_MODULES = ("ministack", "samtranslator", "aws_lambda_powertools", "nacl")
# All that the emulator and its functions see of the user's environment.
INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUSERBASE")
FUNCTION_URL = re.compile(r"\Ahttps://(\w+)\.lambda-url\.[\w-]+\.on\.aws(?=/|\Z)")
CONTROL_TIMEOUT_S = 180


class IamCall(NamedTuple):
    principal: str
    """The name of the role or user."""
    action: str
    resource: str
    allowed: bool


class AwsCall(NamedTuple):
    function: str
    operation: str
    failed: bool
    """Whether `Emulator.fail` made it fail."""


def require_extra() -> None:
    if missing := [name for name in EXTRA_MODULES if find_spec(name) is None]:
        raise ModuleNotFoundError(
            f"The sandbox needs askwire's `sandbox` extra ({missing[0]} is not installed). "
            "In a clone of askwire, run: pip install '.[sandbox]'",
            name=missing[0],
        )


class Emulator:
    """An empty AWS account on a loopback port, with IAM enforced. It ends when this process does."""

    url: str
    session: boto3.Session
    """The account's root."""
    env: dict[str, str]
    folder: Path
    """Scratch space, removed with the emulator."""

    def __init__(self, function_env: Mapping[str, str] | None = None) -> None:
        """`function_env` is added to every function's environment variables."""
        self._function_env = dict(function_env or {})
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.launch()
        try:
            self.wait_until_ready()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    def launch(self) -> None:
        """Start the process without waiting. The port is already bound, so early requests queue."""
        self.folder = Path(tempfile.mkdtemp(prefix="askwire-sandbox-"))
        with (
            socket.create_server(("127.0.0.1", 0), backlog=1024) as listener,
            (self.folder / "emulator.log").open("wb") as log,
        ):
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._port = listener.getsockname()[1]
            self.url = f"http://127.0.0.1:{self._port}"
            self._process = subprocess.Popen(
                [sys.executable, "-m", "_server", str(listener.fileno()), self.folder],
                cwd=Path(__file__).parent,
                env=self._server_environment(),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                # Ctrl-C must leave the stack up while its owner cancels what is open.
                start_new_session=True,
            )
        self.session = local_session(self.url)
        self.env = local_environment(self.url, self.folder)

    def wait_until_ready(self) -> None:
        self._control("ping")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
            shutil.rmtree(self.folder, ignore_errors=True)

    def local_url(self, url: str) -> str:
        """Return the local address of a Function URL. Any other address is returned as it is."""
        return FUNCTION_URL.sub(rf"{self.url}/_aws/lambda-url/\1", url)

    def session_with(self, policy_arn: str, user: str) -> boto3.Session:
        """Return a session for a new user who holds this managed policy and nothing else."""
        iam = self.session.client("iam")
        iam.create_user(UserName=user)
        iam.attach_user_policy(UserName=user, PolicyArn=policy_arn)
        key = iam.create_access_key(UserName=user)["AccessKey"]
        return local_session(self.url, key["AccessKeyId"], key["SecretAccessKey"])

    def iam_calls(self) -> list[IamCall]:
        """Return each distinct call that a role or user has tried, or that AWS has tried with a role."""
        return [IamCall(*call) for call in self._control("iam_calls")]

    def aws_calls(self) -> list[AwsCall]:
        """Return the requests that Python functions have sent to AWS since `reset_faults`, in order."""
        return [AwsCall(*call) for call in self._control("aws_calls")]

    def fail(
        self,
        function: str,
        operation: str = "*",
        *,
        after: bool = False,
        crash: bool = False,
        code: str = "InternalFailure",
        status: int = 500,
        skip: int = 0,
        times: int = 1,
    ) -> None:
        """Fail a function's next calls of an operation such as "UpdateItem", past the first `skip`.

        With `after`, the call takes effect first. With `crash`, the function dies without an answer.
        The SDK's own retries count as calls.
        """
        fault = {"after": after, "crash": crash, "code": code, "status": status, "skip": skip, "times": times}
        self._control("fail", function=function, operation=operation, **fault)

    def reset_faults(self) -> None:
        self._control("reset_faults")

    def drain(self, timeout_s: float = 10) -> None:
        """Wait until no execution, function or stream has work. Executions that outlast it are stopped.

        Meanwhile, retries' pauses and batching windows are cut short.
        """
        self._control("drain", timeout_s=timeout_s)

    def limit_history(self) -> None:
        """From now on, keep only the latest logs and executions, and no list of calls."""
        self._control("limit_history")

    def logs(self, function: str) -> list[str]:
        """Return the lines that a function's finished invocations have logged."""
        return list(self._control("logs", name=function))

    def warm(self, *functions: str) -> None:
        """Return once each of these Python functions has loaded its handler."""
        self._control("warm", names=functions)

    def retire_workers(self, *functions: str) -> None:
        """Make each function's next invocation a cold start, with nothing cached."""
        self._control("retire_workers", names=functions)

    def _control(self, command: str, **arguments: object) -> Any:
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, CONTROL_TIMEOUT_S)) as connection:
            try:
                connection.request("POST", f"/_sandbox/{command}", json.dumps(arguments))
                return json.load(connection.getresponse())
            except (OSError, ValueError) as error:
                log = self.folder / "emulator.log"
                ending = log.read_text(errors="replace")[-2000:] if log.exists() else "(it was stopped)"
                raise RuntimeError(f"The AWS emulator failed. Its log ends:\n{ending}") from error

    def _server_environment(self) -> dict[str, str]:
        search_path = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        return {
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
            **self._function_env,
            "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in search_path),
            "PYTHONUTF8": "1",
            "TZ": "UTC",
            "TMPDIR": str(self.folder),
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": ROOT_KEY,
            "AWS_SECRET_ACCESS_KEY": ROOT_KEY,
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            # macOS would otherwise apply the system's proxy.
            "NO_PROXY": "127.0.0.1,localhost",
            "AUTH": "true",
            "GATEWAY_PORT": str(self._port),
            "MINISTACK_HOST": "127.0.0.1",
            "LAMBDA_ACCOUNT_CONCURRENCY": "1000",
            "LOG_LEVEL": "WARNING",
            "S3_DATA_DIR": str(self.folder / "s3"),
            "SFTP_ENABLED": "0",
            "IOT_MTLS_ENABLED": "0",
            # With a Docker engine in reach, ministack removes containers that carry its label.
            "DOCKER_HOST": f"unix://{self.folder}/no-docker.sock",
        }
