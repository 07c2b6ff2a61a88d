"""Calling Telegram's Bot API."""

import json
from typing import Any

from pydantic import Field

from askwire._channels import http
from askwire._channels.errors import Ambiguous, Moved, RateLimited, Rejected, Unauthorized
from askwire._rules.model import Model

_FIXES = {
    "can't initiate conversation": "The person has to send the bot a message first.",
    "bot was blocked": "The person has to unblock the bot.",
    "bot was kicked": "Add the bot to the chat again.",
    "message thread not found": "Check the topic's id.",
}


class Credentials(Model):
    token: str = Field(repr=False)
    webhook_secret: str = Field(repr=False)
    username: str
    # During a rotation, the old secret is also accepted until `previous_until`.
    previous_secret: str = Field(default="", repr=False)
    previous_until: float = 0
    api_url: str = "https://api.telegram.org"

    @property
    def bot_id(self) -> str:
        return self.token.partition(":")[0]


class TelegramRejected(Rejected):
    def __init__(self, description: str) -> None:
        fix = next((fix for cause, fix in _FIXES.items() if cause in description), "")
        super().__init__(f"Telegram refused the call: {description.rstrip('.')}. {fix}".strip())
        self.description = description


class Api:
    def __init__(self, token: str, url: str) -> None:
        self._token = token
        self._url = url.rstrip("/")

    def call(self, method: str, *, timeout_s: float = http.POST_TIMEOUT_S, **params: Any) -> Any:
        given = {name: value for name, value in params.items() if value is not None}
        return self._request(method, timeout_s, json=given)

    def send_document(self, file: tuple[str, bytes, str], **params: Any) -> Any:
        """Upload a file, given as its name, bytes and media type."""
        form = {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in params.items()
            if value is not None
        }
        return self._request("sendDocument", http.POST_TIMEOUT_S, data=form, files={"document": file})

    def download(self, path: str) -> bytes:
        return http.download("Telegram", f"{self._url}/file/bot{self._token}/{path}")

    def _request(self, method: str, timeout_s: float, **content: Any) -> Any:
        url = f"{self._url}/bot{self._token}/{method}"
        status, headers, body = http.call("Telegram", "POST", url, timeout_s=timeout_s, **content)
        if body.get("ok") is True and "result" in body:
            return body["result"]
        parameters = body.get("parameters") or {}
        description = str(body.get("description") or f"HTTP {status}").replace(self._token, "<token>")[:200]
        if status == 429:
            raise RateLimited("Telegram", parameters.get("retry_after", headers.get("retry-after")))
        if "migrate_to_chat_id" in parameters:
            raise Moved("The Telegram group became a supergroup.", to=str(parameters["migrate_to_chat_id"]))
        # A token that Telegram cannot even parse gets 404.
        if status in (401, 404):
            raise Unauthorized("Telegram refused the bot's token. Run `askwire connect telegram` again.")
        if status == 200 and body.get("ok") is not False:
            raise Ambiguous("Telegram gave no clear answer.")
        raise TelegramRejected(description)
