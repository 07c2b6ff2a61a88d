"""Relaying a Slack app's events and interactions, over Socket Mode."""

import json
import logging
import secrets
import threading
import time
from functools import partial
from typing import Any
from urllib.parse import urlencode

from slack_sdk import WebClient
from slack_sdk.errors import SlackClientError
from slack_sdk.signature import SignatureVerifier
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from askwire._channels.errors import Rejected
from askwire._channels.slack.api import Api, Credentials
from askwire._operator.connecting import Secret, TokenRefused
from askwire._operator.errors import SetupError
from askwire._operator.platforms import slack as setup

from .relay import Relay

APP_TOKEN = Secret("App-Level Token", "ASKWIRE_SLACK_APP_TOKEN", r"xapp-[\w-]{10,250}", "starts with xapp-")
# The SDK replaces a connection that has missed four pongs by the wall clock, so also after a sleep.
PING_INTERVAL_S = 5.0

_CONNECT_TIMEOUT_S = 15
# Slack sends an event again within minutes, but never a press.
_PATIENCE_S = 60
# The SDK logs addresses and payloads. What the user needs to know is in `problem`.
_SILENT = logging.Logger("slack_sdk", logging.CRITICAL + 1)


def new_app_steps() -> str:
    link = setup.link_to(setup.app_manifest("askwire-local", webhook_url=None))
    return (
        f"1. Create a Slack app with this link:\n\n{link}\n\n"
        "2. Under Install App, install it and copy the Bot User OAuth Token.\n"
        "3. Under Basic Information, generate an App-Level Token with the scope connections:write.\n"
    )


class SlackRelay(Relay):
    platform = "slack"
    credentials: Credentials

    def __init__(self, token: str, app_token: str, *, api_url: str, force: bool) -> None:
        # Socket Mode signs nothing, so the signing secret is only between this relay and the stack.
        self.credentials, identity = setup.new_credentials(token, secrets.token_hex(16), api_url, force=force)
        super().__init__()
        self.id, self.name = self.credentials.bot_id, str(identity)
        self._handle = f"@{identity.answer.get('user')}"
        self._app_token, self._force = app_token, force
        self._client: SocketModeClient | None = None
        self._greeted = threading.Event()
        self._require_socket_mode()

    def refuse_if_taken(self) -> None:
        """Do nothing. Only a connection learns of other connections, so `start` checks that."""

    def start(self, webhook_url: str) -> None:
        web = WebClient(base_url=f"{self.credentials.api_url}/", timeout=_CONNECT_TIMEOUT_S, logger=_SILENT)
        self._client = client = SocketModeClient(
            self._app_token,
            logger=_SILENT,
            web_client=web,
            ping_interval=PING_INTERVAL_S,
            # These run in the order of arrival, so `hello` is seen before any envelope is relayed.
            on_message_listeners=[self._watch],
        )
        client.socket_mode_request_listeners.append(partial(self._relay, webhook_url))
        try:
            client.connect()
        except (OSError, SlackClientError) as error:
            raise SetupError(f"Slack could not be reached ({type(error).__name__}).") from None
        if not self._greeted.wait(_CONNECT_TIMEOUT_S):
            raise SetupError("Slack's Socket Mode could not be reached. Check that WebSockets are allowed.")
        if self.failure:
            raise self.failure

    def how_to_pair(self, code: str) -> dict[str, str]:
        return {
            "instruction": f"Send {self._handle} this in a direct message:\n\n  {code}\n\n"
            f"For a channel, /invite it there and write: {self._handle} {code}"
        }

    @property
    def problem(self) -> str | None:
        lost = self._client and not self._client.is_connected()
        return "The connection to Slack was lost." if lost else super().problem

    def close(self) -> None:
        super().close()
        if self._client:
            self._client.close()

    def _require_socket_mode(self) -> None:
        try:
            opened = Api(self._app_token, self.credentials.api_url).read("apps.connections.open")
        except Rejected:
            raise TokenRefused(
                "Slack refused the App-Level Token. Generate one with the scope connections:write, "
                "under Basic Information in the app's settings."
            ) from None
        # Slack gives an address even then, and only warns.
        if "Socket Mode is not turned on" in str(opened.get("response_metadata")):
            raise SetupError(
                f"{self.name} has Socket Mode off, so its events go to a webhook, such as a stack's. "
                "Use another app, or turn Socket Mode on in its settings, which stops that webhook."
            )

    def _watch(self, frame: str) -> None:
        match json.loads(frame):
            # Later greetings may count this relay's own earlier connection.
            case {"type": "hello", "num_connections": int(connections)} if not self._greeted.is_set():
                if connections > 1 and not self._force:
                    self._fail(
                        f"Another program is connected to {self.name} by Socket Mode, and would take some of "
                        "the answers. Stop it, use another app, or add --force."
                    )
                self._greeted.set()
            case {"type": "disconnect", "reason": "link_disabled"}:
                self._fail(f"Socket Mode was turned off for {self.name}, so no answer can arrive here.")

    def _fail(self, message: str) -> None:
        self.failure = SetupError(message)
        self.stop()

    def _relay(self, webhook_url: str, client: BaseSocketModeClient, request: SocketModeRequest) -> None:
        body, content_type = json.dumps(request.payload), "application/json"
        if request.type != "events_api":
            body, content_type = urlencode({"payload": body}), "application/x-www-form-urlencoded"
        headers = partial(self._signed, body, content_type)
        if response := self._post(webhook_url, body.encode(), headers, patience_s=_PATIENCE_S):
            # The webhook's response is how a form's errors reach the person.
            answers = request.accepts_response_payload and response.content
            payload: dict[str, Any] | None = response.json() if answers else None
            client.send_socket_mode_response(SocketModeResponse(request.envelope_id, payload))

    def _signed(self, body: str, content_type: str) -> dict[str, str]:
        now = str(int(time.time()))
        signature = SignatureVerifier(self.credentials.signing_secret).generate_signature(
            timestamp=now, body=body
        )
        return {
            "content-type": content_type,
            "x-slack-request-timestamp": now,
            "x-slack-signature": str(signature),
        }
