"""The transport for callers with AWS credentials: it invokes the API function and reads the outcome table."""

import json
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as AwsConnectionError

from askwire import _names
from askwire._client.transport import NeverSent, Retryable, Throttled, caller_name
from askwire._rules.asks.outcomes import Outcome, Pending
from askwire._rules.errors import RequestError, Unavailable, read_not_approved
from askwire._store.outcomes import Outcomes
from askwire._store.signals import Signals

T = TypeVar("T")

_READ_TIMEOUT_S = 3
_NOT_SET_UP = {"NoRegionError", "NoCredentialsError", "PartialCredentialsError", "ProfileNotFound"}
# Sessions are not thread-safe, though the clients that they make are. There is one lock for each process
# id, because a forked child could inherit its parent's lock while it is held.
_session_locks: dict[int, threading.Lock] = {}


class AwsTransport:
    reads_outcome_table = True

    def __init__(self, stack: str | None = None, session: Any = None, caller: str | None = None) -> None:
        self.stack = _names.stack_name(stack)
        self.caller = caller_name(caller)
        self._function = _names.api_function(self.stack, self.caller)
        self._session = session
        self._clients: dict[tuple[int, str, float], Any] = {}

    def call(self, request: Mapping[str, Any], *, timeout_s: float) -> dict[str, Any]:
        try:
            response = self._client("lambda", timeout_s).invoke(
                FunctionName=self._function, Payload=json.dumps(request).encode()
            )
            result: dict[str, Any] = json.loads(response["Payload"].read())
        except (BotoCoreError, ClientError) as error:
            if self.caller and _code(error) == "ResourceNotFoundException":
                raise RequestError(
                    f"caller: {self.caller!r} is not a caller of a stack {self.stack!r} in this account and "
                    "region. Add it under [callers] in askwire.toml, and run `askwire config apply`."
                ) from error
            raise self._translate(error) from error
        # A function's error still comes as HTTP 200.
        if "FunctionError" not in response:
            return result
        if result.get("errorType") == "RequestError":
            raise RequestError(result["errorMessage"])
        if result.get("errorType") == "NotApproved":
            raise read_not_approved(result["errorMessage"])
        raise Retryable(str(result.get("errorMessage", "The API function failed.")))

    def read_outcome(self, ask_id: str) -> Outcome | Pending | None:
        return self._read(lambda outcomes: outcomes.read(ask_id))

    def read_signal(self, read: Callable[[Signals], T]) -> T:
        return self._read(lambda outcomes: read(outcomes.signals))

    def _read(self, read: Callable[[Outcomes], T]) -> T:
        try:
            return read(Outcomes(self._client("dynamodb", _READ_TIMEOUT_S), _names.outcome_table(self.stack)))
        except (BotoCoreError, ClientError) as error:
            raise self._translate(error) from error

    def _client(self, service: str, timeout_s: float) -> Any:
        # A forked child makes its own clients. On a shared socket it could read another process's response.
        pid = os.getpid()
        with _session_locks.setdefault(pid, threading.Lock()):
            if (pid, service, timeout_s) not in self._clients:
                # `Connection` does the retries, so that they fit the caller's deadline.
                config = Config(
                    connect_timeout=2,
                    read_timeout=timeout_s,
                    retries={"total_max_attempts": 1},
                    max_pool_connections=50,
                )
                self._clients[pid, service, timeout_s] = (self._session or boto3).client(
                    service, config=config
                )
            return self._clients[pid, service, timeout_s]

    def _translate(self, error: Exception) -> Unavailable:
        if _code(error) == "TooManyRequestsException":
            return Throttled(f"Lambda throttled the stack {self.stack!r}. Run `askwire doctor --live`.")
        if _code(error) in _NOT_SET_UP:
            return NeverSent(self._explain(error))
        return (Retryable if _is_temporary(error) else Unavailable)(self._explain(error))

    def _explain(self, error: Exception) -> str:
        code = _code(error)
        if code == "ResourceNotFoundException":
            return (
                f"There is no askwire stack {self.stack!r} in this account and region. Check ASKWIRE_STACK."
            )
        if code.startswith("AccessDenied") and self.caller:
            return (
                f"These credentials may not use the stack {self.stack!r} as the caller {self.caller!r}. "
                f"Attach the policy that `askwire config policy {self.caller}` prints."
            )
        if code.startswith("AccessDenied"):
            return (
                f"These credentials may not use the stack {self.stack!r}. Attach its CallerPolicyArn to them."
            )
        if code.startswith("ExpiredToken"):
            return "The AWS credentials have expired. Sign in again, or use credentials that refresh."
        if code == "NoRegionError":
            return (
                "No AWS region is set. Set AWS_DEFAULT_REGION, or a region in your AWS profile. "
                "With no AWS account, run `askwire local`."
            )
        if code == "NoCredentialsError":
            return "No AWS credentials were found. Set AWS_PROFILE, or try `askwire local`, which needs none."
        return f"The stack {self.stack!r} could not be reached: {error}"


def _code(error: Exception) -> str:
    return str(error.response["Error"]["Code"]) if isinstance(error, ClientError) else type(error).__name__


def _is_temporary(error: Exception) -> bool:
    if isinstance(error, ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return bool(status >= 500 or status in (409, 429))
    return isinstance(error, AwsConnectionError | HTTPClientError)
