"""Calling Slack's Web API, which reports most failures as HTTP 200 with `ok: false`."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from askwire._channels import http
from askwire._channels.errors import Ambiguous, RateLimited, Rejected, Transient, Unauthorized
from askwire._rules.model import Model

_BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
_UNAVAILABLE = {
    "service_unavailable",
    "request_timeout",
    "update_failed",
    # These last while a workspace or a channel is being moved.
    "team_added_to_org",
    "org_login_required",
    "external_channel_migrating",
}
_FIXES = {
    "not_in_channel": "Invite the bot to the channel.",
    "channel_not_found": "Check the id, and invite the bot if the channel is private.",
    "is_archived": "Unarchive the channel, or ask in another.",
    "messages_tab_disabled": "Turn on the Messages tab in the Slack app's App Home settings.",
    "missing_scope": "Run `askwire doctor` to see which scope the app lacks.",
}
_MAX_PAGES = 100


class Credentials(Model):
    token: str = Field(repr=False)
    signing_secret: str = Field(repr=False)
    bot_user_id: str
    bot_id: str
    api_url: str = "https://slack.com/api"
    # The bot's workspace, and its Enterprise Grid organisation. Version 0.1.0 stored neither.
    team_id: str | None = None
    enterprise_id: str | None = None


class SlackRejected(Rejected):
    def __init__(self, code: str) -> None:
        super().__init__(f"Slack refused the call: {code}. {_FIXES.get(code, '')}".strip())
        self.code = code


class Api:
    def __init__(self, token: str, url: str) -> None:
        self._headers = {"Authorization": f"Bearer {token}"}
        self._url = url.rstrip("/")

    def read(self, method: str, **params: Any) -> dict[str, Any]:
        # Slack's read methods take forms, not JSON.
        return self.call(method, http.LOOKUP_TIMEOUT_S, data=params, headers=self._headers).body

    def pages(self, method: str, cursor: str = "", **params: Any) -> Iterator[tuple[dict[str, Any], str]]:
        """Yield each page of a listing, with the cursor of the next one."""
        for _ in range(_MAX_PAGES):
            page = self.read(method, cursor=cursor, **params)
            cursor = page.get("response_metadata", {}).get("next_cursor") or ""
            yield page, cursor
            # A short page is not the end. Only an empty cursor is.
            if not cursor:
                return

    def write(self, method: str, **params: Any) -> dict[str, Any]:
        headers = {**self._headers, "Content-Type": "application/json; charset=utf-8"}
        given = {name: value for name, value in params.items() if value is not None}
        return self.call(method, http.POST_TIMEOUT_S, json=given, headers=headers).body

    def call(self, method: str, timeout_s: float, **request: Any) -> http.Response:
        request.setdefault("headers", self._headers)
        response = http.call("Slack", "POST", f"{self._url}/{method}", timeout_s=timeout_s, **request)
        if response.status == 200 and response.body.get("ok") is True:
            return response
        code = str(response.body.get("error"))
        if "error" not in response.body or not re.fullmatch(r"\w{1,80}", code):
            code = f"HTTP {response.status}"
        if response.status == 429 or code in ("ratelimited", "rate_limited"):
            raise RateLimited("Slack", response.headers.get("retry-after"))
        if code in _UNAVAILABLE:
            raise Transient(f"Slack is unavailable ({code}).")
        if code in ("fatal_error", "internal_error", "HTTP 200"):
            raise Ambiguous(f"Slack gave no clear answer ({code}).")
        if code in _BAD_TOKEN:
            raise Unauthorized(f"Slack refused the bot's token: {code}. Run `askwire connect slack` again.")
        raise SlackRejected(code)
