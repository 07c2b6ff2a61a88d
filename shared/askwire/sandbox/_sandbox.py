"""The sandbox: an emulator, the stack deployed on it, and stand-in chats connected to that stack."""

from __future__ import annotations

import copy
import itertools
import json
import os
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from askwire import Client, _app, _names
from askwire._aws.scheduler import Scheduler
from askwire._client.transport import caller_name
from askwire._operator import caller_policy
from askwire._operator.stack import Stack
from askwire._rules.asks import expire
from askwire._rules.chats import targets
from askwire._rules.config.config import Config
from askwire._store.asks import Asks
from askwire.sandbox._chats import Call, Chat, Chats, SlowWebhook
from askwire.sandbox._chats.standin import SAMPLE_USERS
from askwire.sandbox._emulator import Emulator, deploy
from askwire.sandbox._page import Api, PageServer

if TYPE_CHECKING:
    import boto3
    import httpx

STACK = _names.DEFAULT_STACK
STATE_TABLE = _names.state_table(STACK)
_ASKING = tuple(f"{STACK}-{name}" for name in ("api", "webhook", "lifecycle"))
FUNCTIONS = (*_ASKING, f"{STACK}-recovery", f"{STACK}-conversation")


class Sandbox:
    """A local askwire, for as long as its `with` block lasts. It needs no Docker and no account.

    `config` has the shape of askwire.toml, and is merged over the default one. `parameters` are
    the template's. `port` is the chat page's, and 0 means any free one.
    """

    def __init__(
        self,
        config: Mapping[str, Any] | None = None,
        parameters: Mapping[str, object] | None = None,
        *,
        port: int = 0,
    ) -> None:
        self._port = port
        self._config = config or {}
        self._parameters = parameters
        self._running: ExitStack | None = None
        self._app_numbers = itertools.count(1)
        self._named_sessions: dict[str, boto3.Session] = {}

    def __enter__(self) -> Self:
        if self._running:
            raise RuntimeError("This sandbox is running already. Make another Sandbox() for a second one.")
        with ExitStack() as cleanup:
            self._chats = Chats(rewrite_url=lambda url: self._emulator.local_url(url))
            # What the user can get wrong comes first, and fails at once.
            Config.parse(_merged(self._chats.default_config(), self._config))
            self._page = PageServer(self._port)
            cleanup.callback(self._page.stop)
            self._chats.start()
            cleanup.callback(self._chats.stop)
            self._emulator = Emulator(self._chats.env())
            self._emulator.launch()
            cleanup.callback(self._emulator.stop)
            self._set_up()
            api = Api(self._chats, self._stack.table, self.client)
            self._page.serve(api.operations, api.file)
            self._running = cleanup.pop_all()
        return self

    def __exit__(self, *exc_info: object) -> None:
        running, self._running = self._running, None
        if running:
            running.close()

    # Reaching the stack

    def client(self, **options: Any) -> Client:
        """A client that holds only the callers' managed policy, or with `caller` only that caller's."""
        self._require_running()
        caller = caller_name(options.get("caller"))
        session = self._session_of(caller) if caller else self._caller_session
        return Client(**{"stack": STACK, "session": session, **options})

    @property
    def session(self) -> boto3.Session:
        """The operator's session. Its clients reach the emulator, whatever AWS setup the user has."""
        self._require_running()
        return self._emulator.session

    @property
    def env(self) -> dict[str, str]:
        """Variables that make another process this stack's operator: `{**os.environ, **box.env}`."""
        self._require_running()
        # The user's own URL and token would lead a client to another stack.
        own = {"ASKWIRE_STACK": STACK, "ASKWIRE_URL": "", "ASKWIRE_TOKEN": ""}
        return {**self._emulator.env, **self._chats.env(), **own}

    @property
    def outputs(self) -> dict[str, str]:
        """The stack's outputs, with each Function URL at its loopback address."""
        self._require_running()
        return self._localized(self._outputs)

    def deploy(
        self, template_path: str | os.PathLike[str], parameters: Mapping[str, object] | None = None
    ) -> dict[str, str]:
        """Deploy a SAM app of your own beside the stack, and return its outputs.

        Nothing is built: its functions import their dependencies from this Python's environment.
        """
        name = f"app{next(self._app_numbers)}"
        return self._localized(deploy(self.session, Path(template_path), name, parameters))

    def configure(self, config: Mapping[str, Any]) -> None:
        """Put this config, merged over the default one, in force until the next `reset`."""
        self._require_running()
        self._apply(config)

    def reset(self) -> None:
        """Cancel open asks, and go back to the chats, config and secrets that the sandbox began with.

        The stack then forgets every ask and key, so the next test may use the same keys.
        """
        self._require_running()
        # Faults go first, so that they cannot hold up the asks that are closing.
        self._emulator.reset_faults()
        self._chats.reset()
        self._chats.connect_all(self._outputs)
        self._restore_secrets()
        self._cancel_open_asks()
        self._emulator.drain()
        # Closing those asks made calls of its own.
        self._chats.reset()
        self._emulator.reset_faults()
        self._restore_table()

    # Playing the people in the chats

    @property
    def url(self) -> str:
        """The address of the chat page, where one does by hand what `chat` does in code."""
        self._require_running()
        return self._page.url

    def chat(self, target: str) -> Chat:
        """The chat that an alias, or a target such as "slack:#ops", names."""
        self._require_running()
        return self._chats.chat(self._aliases.get(targets.spelling(target), target))

    def person(self, user: str, platform: str) -> str:
        """A sample user as a responder or a target, such as "slack:U…"."""
        self._require_running()
        return self._chats.person(user, platform)

    # Playing the platforms

    def calls(self, platform: str, method: str | None = None) -> list[Call]:
        """The API calls that a platform has received, each with `method`, `params` and `response`."""
        self._require_running()
        return self._chats.calls(platform, method)

    def slow_webhooks(self) -> list[SlowWebhook]:
        """The webhooks that took over 3 s since the last reset. Slack and Discord would have given up."""
        self._require_running()
        return self._chats.slow_webhooks()

    def deliver(self, platform: str, payload: dict[str, Any] | bytes) -> httpx.Response:
        """Sign a raw webhook payload, post it to the stack, and return the response."""
        self._require_running()
        return self._chats.deliver(platform, payload)

    def fail(
        self,
        platform: str,
        method: str,
        status: int | Literal["usual"] | None = "usual",
        body: dict[str, Any] | str | None = None,
        headers: Mapping[str, str] | None = None,
        times: int | None = 1,
        *,
        after: bool = False,
        skip: int = 0,
    ) -> None:
        """Fail the next `times` calls of an API method (all, for None), once `skip` have passed.

        A `status` of None drops the connection. With `after`, the call takes effect first.
        """
        self._require_running()
        self._chats.fail(platform, method, status, body, headers, times, after=after, skip=skip)

    def rate_limits(self, on: bool = True) -> None:
        """Have the platforms enforce their real rate limits."""
        self._require_running()
        self._chats.rate_limits(on)

    def _set_up(self) -> None:
        emulator = self._emulator
        template = _app.write_app(emulator.folder / "app")
        self._stack = Stack(STACK, emulator.session)
        self._dynamodb = emulator.session.client("dynamodb")
        self._scheduler = Scheduler(cache(emulator.session.client), machine_arn="")
        self._named_sessions.clear()
        self._ssm = emulator.session.client("ssm")
        emulator.wait_until_ready()
        self._outputs = deploy(emulator.session, template, STACK, self._parameters)
        self._caller_session = emulator.session_with(self._outputs["CallerPolicyArn"], user="caller")

        self._chats.connect_all(self._outputs)
        with ThreadPoolExecutor() as threads:
            warming = threads.submit(emulator.warm, *FUNCTIONS)
            self._store_secrets()
            self._apply(self._config)
            warming.result()
        self._first_items = self._read_table()

    def _apply(self, config: Mapping[str, Any]) -> None:
        self._aliases = self._stack.apply_config(_merged(self._chats.default_config(), config)).aliases

    def _session_of(self, caller: str) -> boto3.Session:
        if caller not in self._named_sessions:
            name, document = f"caller-{caller}", json.dumps(caller_policy.iam_policy(self._stack, caller))
            policy = self.session.client("iam").create_policy(PolicyName=name, PolicyDocument=document)
            self._named_sessions[caller] = self._emulator.session_with(policy["Policy"]["Arn"], user=name)
        return self._named_sessions[caller]

    def _cancel_open_asks(self) -> None:
        """Cancel them in the table, since through the API only an ask's own caller can."""
        asks = Asks(self._stack.table)
        for ask in [ask for ask in asks.scan() if not ask.ended]:
            if token := asks.update(ask, lambda ask: expire.cancel(ask, time.time())).ask.token:
                self._scheduler.wake(token, finished=True)

    def _restore_table(self) -> None:
        items = self._read_table()
        for pk, sk in items.keys() - self._first_items.keys():
            self._dynamodb.delete_item(TableName=STATE_TABLE, Key={"pk": {"S": pk}, "sk": {"S": sk}})
        # The first items are the config. Applying it waits out the functions' caches, so it is not free.
        if any(items.get(key) != item for key, item in self._first_items.items()):
            self._apply(self._config)

    def _read_table(self) -> dict[tuple[str, str], Any]:
        pages = self._dynamodb.get_paginator("scan").paginate(TableName=STATE_TABLE)
        return {(item["pk"]["S"], item["sk"]["S"]): item for item in pages.search("Items")}

    def _store_secrets(self) -> None:
        for platform in self._chats.platforms:
            self._stack.put_secret(platform, self._chats.credentials(platform))
        self._secrets = self._read_secrets()

    def _restore_secrets(self) -> None:
        if self._read_secrets() != self._secrets:
            self._store_secrets()
            # Functions cache secrets, and the lack of one.
            self._emulator.retire_workers(*_ASKING, f"{STACK}-conversation", f"{STACK}-http")
            self._emulator.warm(*_ASKING)

    def _read_secrets(self) -> object:
        """Both ends of every connection, in a form that changes when either does."""
        stored = self._ssm.get_parameters_by_path(Path=_names.secret_parameter(STACK, ""))["Parameters"]
        return (
            {parameter["Name"]: (parameter["Version"], parameter["Value"]) for parameter in stored},
            [self._chats.credentials(platform) for platform in self._chats.platforms],
        )

    def _localized(self, outputs: Mapping[str, str]) -> dict[str, str]:
        return {name: self._emulator.local_url(value) for name, value in outputs.items()}

    def _require_running(self) -> None:
        if not self._running:
            raise RuntimeError("The sandbox is not running. Use it as: with Sandbox() as box:")


def sample_people() -> dict[str, list[str]]:
    """A `[people]` table that says which accounts are each sample user's."""
    chats = Chats()
    return {user: [chats.person(user, platform) for platform in chats.platforms] for user in SAMPLE_USERS}


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge key by key. Any other value, a list included, replaces the one below it."""
    merged = copy.deepcopy(dict(base))
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if both_tables else value
    return merged
