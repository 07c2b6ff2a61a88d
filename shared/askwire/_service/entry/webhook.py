"""The webhook function: verify the raw bytes, then let the platform's channel read them."""

import base64
from typing import Any

from askwire._channels import http
from askwire._channels.base import Channel, Unreadable, WebhookRequest, WebhookResponse
from askwire._channels.registry import NotConnected
from askwire._rules import limits
from askwire._rules.chats.targets import CHAT_PLATFORMS
from askwire._service.asks.answers import RetryWebhook
from askwire._service.entry.inbound import Dispatcher
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import count, log_failure, logger
from askwire._store.secrets import RECHECK_AFTER_S

_AGAIN = WebhookResponse(503, "Not decided. Please deliver this again.")


def call(services: Services, event: dict[str, Any]) -> dict[str, Any]:
    """Answer a Function URL event."""
    body = event.get("body") or ""
    request = WebhookRequest(
        method=event["requestContext"]["http"]["method"],
        headers={name.lower(): value for name, value in (event.get("headers") or {}).items()},
        query=event.get("queryStringParameters") or {},
        body=base64.b64decode(body) if event.get("isBase64Encoded") else body.encode(errors="replace"),
    )
    response = receive(services, event["rawPath"].strip("/"), request)
    headers = {"content-type": response.content_type, "x-content-type-options": "nosniff"}
    return {"statusCode": response.status, "headers": headers, "body": response.body}


def receive(services: Services, platform: str, request: WebhookRequest) -> WebhookResponse:
    now = services.clock()
    if platform not in CHAT_PLATFORMS:
        return WebhookResponse(404, f"The routes are /{', /'.join(CHAT_PLATFORMS)}.")
    if len(request.body) > limits.MAX_WEBHOOK_BYTES:
        return _refused(platform, WebhookResponse(413, "The body is over 4 MB."))
    try:
        if (channel := _verified(services, platform, request, now)) is None:
            return _refused(platform, WebhookResponse(401, "The signature is missing, stale or wrong."))
        with http.time_budget():
            return _receive(services, channel, request, now)
    except Unreadable:
        # Sending it again would not help, and a platform disables a webhook that keeps failing.
        logger.info("ignored a webhook of unknown shape", platform=platform)
        return WebhookResponse()
    except RetryWebhook:
        return _AGAIN
    except Exception as error:
        log_failure("could not handle a webhook", error)
        return _AGAIN


def _receive(services: Services, channel: Channel, request: WebhookRequest, now: float) -> WebhookResponse:
    try:
        return channel.receive(request, Dispatcher(services, channel, now))
    except Unreadable:
        raise
    except Exception as error:
        # Presses are never redelivered, and hearing anything twice is safe, so try once more here.
        log_failure("could not handle a webhook; trying again", error)
        return channel.receive(request, Dispatcher(services, channel, now))


def _verified(services: Services, platform: str, request: WebhookRequest, now: float) -> Channel | None:
    # A signature that the cached secret doesn't fit may be made with one that was just rotated in.
    for max_age_s in (None, RECHECK_AFTER_S):
        try:
            channel = services.channels.get(platform, max_age_s=max_age_s)
        except NotConnected:
            return None
        if channel.verify(request, now):
            return channel
    return None


def _refused(platform: str, response: WebhookResponse) -> WebhookResponse:
    count("RefusedWebhooks", platform=platform)
    return response
