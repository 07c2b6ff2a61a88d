"""Calling Discord's REST API."""

from json import dumps
from typing import Any

from pydantic import Field

from askwire._channels import http
from askwire._channels.errors import RateLimited, Rejected, Unauthorized
from askwire._rules.model import Model

UNKNOWN_CHANNEL, UNKNOWN_USER, INVALID_RECIPIENT = 10003, 10013, 50033
ARCHIVED, CANNOT_QUOTE = 50083, 160002
MISSING_PERMISSIONS = 50013
# Editing old messages, and opening direct chats.
_TOO_FAST = (30046, 40003)
_NO_DM = "The person has to share a server with the bot, and allow direct messages from it."
_FIXES = {
    50001: "Add the bot to the server, and let it view the channel.",
    50007: _NO_DM,
    50013: "Give the bot View Channel, Send Messages and Send Messages in Threads.",
    50278: _NO_DM,
    160005: "Unlock the thread, or ask in another.",
}
# Without a user agent of this form, Cloudflare may block the call.
_USER_AGENT = "DiscordBot (askwire, 1)"


class Credentials(Model):
    token: str = Field(repr=False)
    public_key: str
    application_id: str
    api_url: str = "https://discord.com/api/v10"


class DiscordRejected(Rejected):
    def __init__(self, message: str, code: int) -> None:
        fix = _FIXES.get(code, "")
        super().__init__(f"Discord refused the call: {message.rstrip('.')} ({code}). {fix}".strip())
        self.code = code


class Api:
    def __init__(self, token: str, url: str) -> None:
        self._headers = {"Authorization": f"Bot {token}", "User-Agent": _USER_AGENT}
        self._url = url.rstrip("/")

    def call(
        self, method: str, path: str, json: Any = None, *, timeout_s: float = http.POST_TIMEOUT_S
    ) -> dict[str, Any]:
        return self._request(method, path, timeout_s, json=json)

    def upload(self, path: str, message: dict[str, Any], file: tuple[str, bytes, str]) -> dict[str, Any]:
        """Post a message with a file, given as its name, bytes and media type."""
        payload = dumps(message | {"attachments": [{"id": 0, "filename": file[0]}]})
        return self._request(
            "POST", path, http.POST_TIMEOUT_S, data={"payload_json": payload}, files={"files[0]": file}
        )

    def _request(self, method: str, path: str, timeout_s: float, **content: Any) -> dict[str, Any]:
        status, headers, body = http.call(
            "Discord", method, self._url + path, timeout_s=timeout_s, headers=self._headers, **content
        )
        if 200 <= status < 300:
            return body
        code = body.get("code")
        if status == 429 or code in _TOO_FAST:
            raise RateLimited("Discord", body.get("retry_after", headers.get("retry-after")))
        if status == 401:
            raise Unauthorized("Discord refused the bot's token. Run `askwire connect discord` again.")
        message = str(body.get("message") or f"HTTP {status}")[:200]
        raise DiscordRejected(message, code if isinstance(code, int) and code else status)
