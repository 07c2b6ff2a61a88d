"""The real template on the emulator, with its HTTP API on and one named caller."""

import os
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from askwire import Client, _app, _names
from askwire._operator.stack import Stack
from askwire._rules.asks import schedule
from askwire._rules.tokens import Token, digest_of
from askwire._store.asks import Asks
from askwire._store.tokens import Tokens
from askwire.sandbox._emulator import Emulator, deploy

from .relay import Relay

CALLER = "local"

_NAME = _names.DEFAULT_STACK
# What the functions need of the user's environment in order to reach a real platform.
_NETWORK_VARIABLES = ("HTTPS_PROXY", "https_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR")
_CLOSE_WITHIN_S = 15


class LocalStack:
    def __init__(self, token: str) -> None:
        """Launch the emulator without waiting for it."""
        self._token = token
        self._emulator = Emulator(
            {name: os.environ[name] for name in _NETWORK_VARIABLES if name in os.environ}
        )
        self._emulator.launch()
        self._stack = Stack(_NAME, self._emulator.session)

    def deploy(self) -> None:
        template = _app.write_app(self._emulator.folder / "app")
        self._emulator.wait_until_ready()
        deploy(self._emulator.session, template, _NAME, {"HttpApi": "true"})
        self._emulator.limit_history()

    def configure(self, config: Mapping[str, Any], relays: Iterable[Relay]) -> None:
        """Store the token, the bots and the config, and start the functions that an ask needs."""
        with ThreadPoolExecutor() as threads:
            functions = (f"{_NAME}-{name}" for name in ("http", "webhook", "lifecycle"))
            warming = threads.submit(self._emulator.warm, *functions)
            token = Token(digest=digest_of(self._token), caller=CALLER, created_at=time.time())
            Tokens(self._stack.table).add(token)
            for relay in relays:
                self._stack.put_secret(
                    relay.platform, relay.credentials.model_dump(mode="json", exclude_none=True)
                )
            self._stack.apply_config(config)
            warming.result()

    @property
    def api_url(self) -> str:
        return self._emulator.local_url(self._stack.output("HttpApiUrl"))

    def webhook_url(self, platform: str) -> str:
        return self._emulator.local_url(self._stack.webhook_url(platform))

    def new_pairing_code(self, platform: str) -> str:
        return self._stack.homes.new_code(platform)

    def paired_by(self, platform: str, code: str) -> str | None:
        return self._stack.homes.paired_by(platform, code)

    def check_alive(self) -> None:
        self._emulator.wait_until_ready()

    def cancel_open_asks(self) -> int:
        """Cancel every open ask, wait until the questions show it, and return how many there were."""
        client, ask_ids = Client(url=self.api_url, token=self._token), self._stack.open_ask_ids()
        for ask_id in ask_ids:
            client.cancel(ask_id)
        self._emulator.drain(_CLOSE_WITHIN_S + len(ask_ids))
        return len(ask_ids)

    def questions_left_open(self) -> int:
        return sum(len(list(schedule.stale_deliveries(ask))) for ask in Asks(self._stack.table).scan())

    def stop(self) -> None:
        self._emulator.stop()
