"""One HTTP call to a platform, with its failures sorted by whether the call can have taken effect."""

import io
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from askwire._channels.errors import Ambiguous, FileTooLarge, Rejected, Transient
from askwire._rules import limits

if TYPE_CHECKING:
    import httpx

POST_TIMEOUT_S = 10.0
LOOKUP_TIMEOUT_S = 5.0
# For calls made while a platform waits for its webhook's response.
QUICK_TIMEOUT_S = 1.2
# What all such calls in one webhook may take together. Slack and Discord wait for three seconds.
WEBHOOK_BUDGET_S = 2.0

_CONNECT_TIMEOUT_S = 3.0
_SHORTEST_CALL_S = 0.2
_LONGEST_DOWNLOAD_S = 20
_budget_s: ContextVar[float | None] = ContextVar("budget_s", default=None)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    # A JSON list is under "items". Empty if the body was neither that nor an object.
    body: dict[str, Any]


@contextmanager
def time_budget(seconds: float = WEBHOOK_BUDGET_S) -> Iterator[None]:
    """Limit the total time of the calls in this block. Once it is spent, they raise `Transient`."""
    token = _budget_s.set(seconds)
    try:
        yield
    finally:
        _budget_s.reset(token)


def call(platform: str, method: str, url: str, *, timeout_s: float, **request: Any) -> Response:
    """Make a request. Network faults and 5xx raise, and the channel interprets any other response."""
    import httpx

    client, connect_s = _client(), min(timeout_s, _CONNECT_TIMEOUT_S)
    if (left_s := _budget_s.get()) is not None:
        if left_s < _SHORTEST_CALL_S:
            raise Transient(f"There was no time left to call {platform}.")
        # httpx times each step separately: the TCP connection, the TLS handshake and the response.
        timeout_s, connect_s = min(timeout_s, left_s * 0.6), min(connect_s, left_s * 0.2)
    began_at = time.monotonic()
    # Errors are raised `from None`, because httpx's errors name the URL and Telegram's URLs hold the token.
    try:
        response = client.request(method, url, timeout=httpx.Timeout(timeout_s, connect=connect_s), **request)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout):
        raise Transient(f"{platform} could not be reached.") from None
    except httpx.HTTPError as error:
        raise Ambiguous(f"{platform} did not answer ({type(error).__name__}).") from None
    finally:
        if left_s is not None:
            _budget_s.set(left_s - (time.monotonic() - began_at))
    try:
        body = response.json()
    except ValueError:
        body = None
    # A gateway also answers 503 when it loses the connection in mid-call. Only the platform's own 503,
    # which has a JSON body, shows that the call had no effect.
    if response.status_code == 503 and isinstance(body, dict) and body:
        raise Transient(f"{platform} is unavailable (HTTP 503).")
    if response.status_code >= 500:
        raise Ambiguous(f"{platform} answered HTTP {response.status_code}.")
    if isinstance(body, list):
        body = {"items": body}
    return Response(response.status_code, response.headers, body if isinstance(body, dict) else {})


def download(platform: str, url: str, *, headers: Mapping[str, str] | None = None) -> bytes:
    """Download a person's file, and stop at the size limit. No redirect is followed."""
    import httpx

    # Unlike a bytearray, this gives its bytes without a copy.
    data, give_up_at = io.BytesIO(), time.monotonic() + _LONGEST_DOWNLOAD_S
    try:
        with _client().stream("GET", url, headers=headers, timeout=LOOKUP_TIMEOUT_S) as response:
            if (status := response.status_code) != 200:
                kind = Transient if status == 429 or status >= 500 else Rejected
                raise kind(f"{platform} did not return the file (HTTP {status}).")
            for chunk in response.iter_bytes():
                data.write(chunk)
                if data.tell() > limits.MAX_INBOUND_FILE_BYTES:
                    raise FileTooLarge
                if time.monotonic() > give_up_at:
                    raise Transient(f"{platform} sent the file too slowly.")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise Rejected(f"{platform} gave no usable address for the file.") from None
    except httpx.HTTPError as error:
        raise Transient(f"{platform} did not return the file ({type(error).__name__}).") from None
    return data.getvalue()


@cache
def _client() -> "httpx.Client":
    # Imported on first use: many webhooks call no platform, and a cold one has three seconds.
    import logging

    import httpx

    # At INFO, httpx logs every URL.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    return httpx.Client()
