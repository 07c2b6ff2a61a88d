"""Calling the WhatsApp Cloud API, and what its error codes mean."""

import hmac
from typing import Any

from pydantic import Field

from askwire._channels import http
from askwire._channels.base import Unreadable
from askwire._channels.errors import ChannelError, RateLimited, Rejected, Transient, Unauthorized
from askwire._channels.payloads import Payload
from askwire._rules.model import Model

PAIR_INTERVAL_S = 6.0

_BAD_TOKEN, _WINDOW_CLOSED = 190, 131047
# Meta's rate limit errors do not say how long to wait.
_WAITS_S = {4: 10.0, 80007: 10.0, 130429: 1.0, 131056: PAIR_INTERVAL_S}
_TRANSIENT = (131000, 131016)
_CHECK_TEMPLATE = "The template must be approved in that language, with {{1}} as its one variable."
_FIXES = {
    131026: "The number may not be on WhatsApp, or may have blocked the business.",
    131030: "A test number reaches only the recipients that are listed in the app's dashboard.",
    131049: (
        "Meta limits how many marketing templates a person gets. "
        "Use a template of the category Utility, or wait 24 hours."
    ),
    132000: _CHECK_TEMPLATE,
    132001: _CHECK_TEMPLATE,
    132005: "Keep the template's own text under 200 characters.",
}


class Credentials(Model):
    token: str = Field(repr=False)
    app_secret: str = Field(repr=False)
    verify_token: str = Field(repr=False)
    phone_number_id: str
    # An approved template with one variable, for people who have not written in the last 24 hours.
    template_name: str = ""
    template_language: str = "en_US"
    api_url: str = "https://graph.facebook.com/v27.0"

    def sign(self, data: bytes) -> str:
        """Return the HMAC that Meta uses for webhook signatures and for `appsecret_proof`."""
        return hmac.new(self.app_secret.encode(), data, "sha256").hexdigest()


class WindowClosed(Rejected):
    def __init__(self) -> None:
        super().__init__(
            "WhatsApp delivers only approved templates to someone who has not written in the last 24 hours. "
            "Have them message the business number, or set up a template with "
            "`askwire connect whatsapp --template NAME`."
        )


class Problem(Payload):
    """An error as a call returns it, or as a later status reports it."""

    code: int = 0
    message: str = ""
    title: str = ""

    def error(self) -> ChannelError:
        if self.code == _BAD_TOKEN:
            return Unauthorized("WhatsApp refused the access token. Run `askwire connect whatsapp` again.")
        if self.code == _WINDOW_CLOSED:
            return WindowClosed()
        if self.code in _WAITS_S:
            return RateLimited("WhatsApp", _WAITS_S[self.code])
        words = (self.message or self.title or "no reason given").removeprefix(f"(#{self.code}) ")[:200]
        cause = words.rstrip(".") + (f" ({self.code})" if self.code else "")
        if self.code in _TRANSIENT:
            return Transient(f"WhatsApp failed: {cause}.")
        return Rejected(f"WhatsApp refused: {cause}. {_FIXES.get(self.code, '')}".strip())


class Api:
    def __init__(self, credentials: Credentials) -> None:
        self._token = credentials.token
        self._url = credentials.api_url.rstrip("/")
        # An app that has "Require app secret" turned on refuses any call without this.
        self._proof = credentials.sign(credentials.token.encode())

    def call(
        self,
        method: str,
        path: str,
        json: Any = None,
        *,
        timeout_s: float = http.POST_TIMEOUT_S,
        **query: str,
    ) -> dict[str, Any]:
        return self._request(method, path, timeout_s, query, json=json)

    def upload(self, path: str, name: str, data: bytes, media_type: str) -> dict[str, Any]:
        form = {"messaging_product": "whatsapp", "type": media_type}
        files = {"file": (name, data, media_type)}
        return self._request("POST", path, http.POST_TIMEOUT_S, {}, data=form, files=files)

    def download(self, url: str) -> bytes:
        """Download from an address that this API has just returned. It needs the token too."""
        return http.download("WhatsApp", url, headers={"Authorization": f"Bearer {self._token}"})

    def _request(
        self, method: str, path: str, timeout_s: float, query: dict[str, str], **content: Any
    ) -> dict[str, Any]:
        status, headers, body = http.call(
            "WhatsApp",
            method,
            self._url + path,
            timeout_s=timeout_s,
            headers={"Authorization": f"Bearer {self._token}"},
            params=query | {"appsecret_proof": self._proof},
            **content,
        )
        if status == 200 and "error" not in body:
            return body
        try:
            problem = Problem.read(body.get("error"))
        except Unreadable:
            problem = Problem(message=f"HTTP {status}")
        if status == 429:
            raise RateLimited("WhatsApp", headers.get("retry-after", _WAITS_S.get(problem.code)))
        code = _BAD_TOKEN if status == 401 else problem.code
        raise problem.but(code=code, message=problem.message.replace(self._token, "<token>")).error()
