"""The transport for callers with a token: it posts to the stack's HTTPS API."""

import ipaddress
import json
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import httpx

from askwire._client.transport import Retryable, Throttled
from askwire._rules import ids, tokens
from askwire._rules.asks.outcomes import Outcome, Pending, parse_outcome
from askwire._rules.errors import RequestError, Unavailable, read_not_approved

_CONNECT_TIMEOUT_S = 3
# Enough for a cold start.
_READ_TIMEOUT_S = 5
_WHERE = "the stack's output HttpApiUrl, or the address that `askwire local` printed"


class HttpTransport:
    reads_outcome_table = False

    def __init__(self, url: str, token: str) -> None:
        self._url = _checked_url(url)
        self._token = ids.unwrap(token)
        # Checked here, because an HTTP library's error about a header quotes the header.
        if not (isinstance(self._token, str) and tokens.fits_a_header(self._token)):
            raise RequestError("token: must be what `askwire token create` printed, with nothing added.")
        self._clients: dict[int, httpx.Client] = {}
        self._locks: dict[int, threading.Lock] = {}

    def call(self, request: Mapping[str, Any], *, timeout_s: float) -> dict[str, Any]:
        try:
            response = self._client().post(
                self._url,
                content=json.dumps(request),
                headers={"authorization": f"Bearer {self._token}", "content-type": "application/json"},
                timeout=httpx.Timeout(timeout_s, connect=_CONNECT_TIMEOUT_S),
            )
        except (httpx.HTTPError, UnicodeError) as error:
            # Not chained: the error holds the request, and so the token.
            cause = str(error) or type(error).__name__
            advice = ". Is `askwire local` running?" if is_loopback(self._url.host) else ""
            raise Retryable(f"{self._url.netloc.decode()} could not be reached: {cause}{advice}") from None
        return self._result(response)

    def read_outcome(self, ask_id: str) -> Outcome | Pending | None:
        state = parse_outcome(self.call({"op": "get", "id": ask_id}, timeout_s=_READ_TIMEOUT_S))
        return None if isinstance(state, Pending) else state

    def read_signal(self, read: Callable[..., object]) -> NoReturn:
        raise Unavailable("The HTTPS API has no signals.")

    def _client(self) -> httpx.Client:
        # A forked child makes its own client. On a shared socket it could read another process's response.
        pid = os.getpid()
        with self._locks.setdefault(pid, threading.Lock()):
            if pid not in self._clients:
                # Plain HTTP must not go through a proxy, which would see the token. No redirect is followed.
                self._clients[pid] = httpx.Client(trust_env=not is_loopback(self._url.host))
            return self._clients[pid]

    def _result(self, response: httpx.Response) -> dict[str, Any]:
        status, body, host = response.status_code, _json_object(response), self._url.netloc.decode()
        if status == 200 and body is not None:
            return body
        kind, message = (body or {}).get("errorType"), str((body or {}).get("errorMessage"))
        if kind == "RequestError" and status in (400, 413):
            raise RequestError(message)
        if kind == "NotApproved":
            raise read_not_approved(message)
        if status == 413:
            raise RequestError("The request is too large for the HTTPS API. Send less content.")
        if status == 401:
            raise Unavailable(
                f"{host} refused the token: it is wrong, expired or revoked. "
                "Check ASKWIRE_TOKEN, or get a new one with `askwire token create`."
            )
        if status == 429:
            raise Throttled(f"{host} has no concurrency left just now (HTTP 429).")
        if status == 408 or status >= 500:
            raise Retryable(message if kind == "Unavailable" else f"{host} answered with HTTP {status}.")
        raise Unavailable(f"{host} did not answer as askwire does (HTTP {status}). The URL must be {_WHERE}.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _checked_url(text: str) -> httpx.URL:
    """Parse the URL, and refuse one that would expose the token. Errors never repeat it."""
    try:
        url = httpx.URL(str(text).strip().strip("\"'"))
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise RequestError(f"url: must start with https://. Use {_WHERE}.")
    if url.scheme == "http" and not is_loopback(url.host):
        raise RequestError("url: a token is sent only over https://, or over http:// to this machine.")
    if url.userinfo or url.query or url.fragment:
        raise RequestError("url: must have no user name, query or fragment. Pass the token separately.")
    return url


def _json_object(response: httpx.Response) -> dict[str, Any] | None:
    try:
        body = response.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) else None
