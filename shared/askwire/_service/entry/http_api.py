"""The HTTPS API: the API function's operations, for the named caller that a bearer token proves."""

import base64
import json
from typing import Any

from askwire._rules import limits, tokens
from askwire._rules.errors import AskwireError, NotApproved, RequestError
from askwire._service.entry import api
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import log_failure

Response = dict[str, Any]

# One message for every cause, so that a response says nothing about which tokens exist.
_UNAUTHORIZED = "The bearer token is missing, wrong, expired or revoked."


def call(services: Services, event: dict[str, Any]) -> Response:
    """Answer a Function URL event. An error has the shape that it has from the API function."""
    try:
        return _answer(services, event)
    except RequestError as error:
        return _error(400, "RequestError", str(error))
    except NotApproved as error:
        return _error(409, "NotApproved", str(error))
    except AskwireError as error:
        return _error(503, "Unavailable", str(error))
    except Exception as error:
        log_failure("could not handle a request", error)
        message = f"The stack could not finish the call ({type(error).__name__}). Call again."
        return _error(503, "Unavailable", message)


def _answer(services: Services, event: dict[str, Any]) -> Response:
    # A Function URL gives header names in lower case.
    caller = _caller(services, (event.get("headers") or {}).get("authorization"))
    if caller is None:
        return _error(401, "Unauthorized", _UNAUTHORIZED, {"www-authenticate": "Bearer"})
    if event["rawPath"].strip("/"):
        return _error(404, "RequestError", "The only path is /. Name the operation in the body, as `op`.")
    if event["requestContext"]["http"]["method"] != "POST":
        return _error(405, "RequestError", "The only method is POST.", {"allow": "POST"})
    text = event.get("body") or ""
    body = base64.b64decode(text) if event.get("isBase64Encoded") else text.encode(errors="replace")
    if len(body) > limits.MAX_HTTP_BODY_BYTES:
        return _error(413, "RequestError", f"The body is over {limits.MAX_HTTP_BODY_BYTES:,} bytes.")
    return _json(200, api.call(services, _parse(body), caller=caller))


def _caller(services: Services, authorization: str | None) -> str | None:
    """Return the caller that the header proves. One that has left the config has no valid token."""
    if (secret := tokens.bearer(authorization)) is None:
        return None
    caller = tokens.caller_of(secret, services.tokens.by_digest(), services.clock())
    return caller if caller and caller in services.config.get().callers else None


def _parse(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise RequestError('The body must be JSON, as in {"op": "get", "id": "…"}.') from None


def _error(status: int, kind: str, message: str, headers: dict[str, str] | None = None) -> Response:
    return _json(status, {"errorType": kind, "errorMessage": message}, headers)


def _json(status: int, body: dict[str, Any], headers: dict[str, str] | None = None) -> Response:
    usual = {"content-type": "application/json", "cache-control": "no-store"}
    return {"statusCode": status, "headers": usual | (headers or {}), "body": json.dumps(body)}
