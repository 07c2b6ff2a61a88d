"""The Slack app, whose events go to its webhook or over Socket Mode."""

from __future__ import annotations

import secrets
from collections.abc import Callable

import httpx

from ..server import Json, Request, Response
from ..traffic import Call
from ..webhooks import Signature
from . import api
from .files import refuse
from .socket_mode import SocketMode
from .workspace import APP_ID

OPEN = "apps.connections.open"


class Slack(api.Slack):
    app_token = f"xapp-1-{APP_ID}-1000-{secrets.token_hex(32)}"
    socket_mode: SocketMode | None = None

    def use_socket_mode(self) -> SocketMode:
        """Turn Socket Mode on until the next reset. The webhook then gets nothing."""
        self.socket_mode = self.socket_mode or SocketMode(APP_ID)
        self.webhook_url = self.socket_mode.url
        return self.socket_mode

    def release(self) -> None:
        super().release()
        if self.socket_mode:
            self.socket_mode.stop()
            self.socket_mode = None

    def post(
        self, url: str, payload: Json | bytes, signature: Signature = "good", retry: int = 0
    ) -> httpx.Response:
        if not url.startswith("ws:"):
            return super().post(url, payload, signature, retry)
        if self.socket_mode is None or isinstance(payload, bytes):
            raise httpx.ConnectError("No socket can take this.")
        return self.socket_mode.deliver(payload, retry)

    @property
    def methods(self) -> dict[str, Callable[[Json], Json]]:
        return super().methods | {OPEN: self._open_connection}

    def perform(self, call: Call, request: Request) -> Response:
        if call.method != OPEN:
            return super().perform(call, request)
        if request.headers.get("authorization") != f"Bearer {self.app_token}":
            raise refuse("invalid_auth")
        return Response(200, {"ok": True, **self._open_connection(call.params)})

    def _open_connection(self, params: Json) -> Json:
        if self.socket_mode:
            return {"url": self.socket_mode.new_address()}
        # Slack gives an address all the same, and never sends anything to it.
        warning = {"messages": ["[WARN] Socket Mode is not turned on."]}
        return {"url": "ws://127.0.0.1:9/link/", "response_metadata": warning}
