"""One simulated stack, with its chats."""

import importlib
import io
import json
import pkgutil
import random
import secrets
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, nullcontext, suppress
from functools import cache, lru_cache
from types import SimpleNamespace
from urllib.parse import unquote

import httpx
import pytest
from greenlet import getcurrent

import askwire
from askwire import _service
from askwire._channels import http
from askwire._client import aws_transport
from askwire._rules.asks.ask import Ask
from askwire._rules.config.config import Config
from askwire._rules.conversations import conversation
from askwire._service.entry import api, recovery, webhook
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import logger
from askwire.sandbox._chats import Chats
from askwire.sandbox._chats.server import Request
from tests.reliability.sim.aws import STACK, STREAM, Aws
from tests.reliability.sim.faults import Call, Died, Door
from tests.reliability.sim.machine import Machine, TaskFailed
from tests.reliability.sim.timeline import Timeline
from tests.reliability.stories import PLATFORMS, config_for

HANDLERS = {
    "api": api.call,
    "webhook": webhook.call,
    "lifecycle": lambda services, event: services.lifecycle.run(event),
    "recovery": recovery.run,
    "conversation": lambda services, event: services.conversation_execution.run(event),
}
AGENT_TIMEOUT_S = 60
ASYNC_RETRY_PAUSES_S = (60, 120)
# The runs of a sweep store the same versions, up to their fault.
_read_ask = lru_cache(256)(Ask.model_validate_json)


class World(ExitStack):
    """Use it in a `with` block. Nothing happens until `time.run` or `time.sleep` is called."""

    def __init__(self):
        super().__init__()
        self.time = Timeline()
        self.door = Door(self.time)
        self.machine = Machine(self.time, self._run_step, self._died)
        self.aws = Aws(self.time, self.door, self.machine, self._on_record)
        self.aws.lambda_invoke = self._invoke_agent
        self._agents = {}
        self.operator = self._services(None)
        self.client = askwire.Client(STACK, session=SimpleNamespace(client=self._caller_client))
        # Every version of every ask that the table has held, by id.
        self.history = defaultdict(list)
        self.invocations = []
        self.dead_letters = []
        # The names of the exceptions that functions raised or logged.
        self.errors = set()
        self._warm = defaultdict(list)
        self._batch = []

    def __enter__(self):
        patch = self.enter_context(pytest.MonkeyPatch.context())
        seeded = random.Random(0)
        tokens = SimpleNamespace(token_hex=lambda size: seeded.randbytes(size).hex())
        for real, stand_in in ((time, self.time), (random, seeded), (secrets, tokens)):
            for module in _users_of(real):
                patch.setattr(module, real.__name__, _OnThisThread(stand_in, real))
        platforms = SimpleNamespace(
            request=self._call_platform,
            stream=lambda *args, **fields: nullcontext(self._call_platform(*args, **fields)),
        )
        patch.setattr(http, "_client", lambda: platforms)
        # An agent's function makes its own client, from the default session.
        session = SimpleNamespace(client=self._caller_client)
        patch.setattr(aws_transport, "boto3", _OnThisThread(session, aws_transport.boto3))
        for level in ("info", "warning", "error"):
            patch.setattr(logger, level, lambda *_, error=None, **__: error and self.errors.add(error))

        self.chats = Chats()
        self.chats._courier.request = self._post_webhook
        self.chats._courier.later = self.time.spawn
        for platform in PLATFORMS:
            getattr(self.chats, platform).base_url = f"http://127.0.0.1/{platform}"
            self.chats.connect(platform, f"http://127.0.0.1/{platform}")
            self.operator.secrets.put(platform, self.chats.credentials(platform))
        self.operator.config.put(Config.parse(self.chats.default_config() | config_for(self.chats)))
        return self

    def invoke(self, function, event, **context):
        """Run a function on an instance of its own, warm if one is free."""
        services = self._warm[function].pop() if self._warm[function] else self._services(function)
        task, began_at = getcurrent(), self.time.now
        outer, task.function = getattr(task, "function", None), function
        task.call_ended_at = None
        try:
            result = json.loads(json.dumps(HANDLERS[function](services, event, **context)))
        except Died:
            raise TaskFailed("Lambda.Unknown") from None
        except Exception as error:
            self.errors.add(type(error).__name__)
            self._warm[function].append(services)
            raise TaskFailed(type(error).__name__) from error
        finally:
            task.function = outer
            self.invocations.append((function, self.time.now - began_at))
        self._warm[function].append(services)
        return result

    def invoke_and_forget(self, function, event):
        with suppress(TaskFailed):
            self.invoke(function, event)

    def deploy_agent(self, name, function):
        """Make `function` the agent behind the Lambda function with this name."""
        self._agents[name] = askwire.agent(function)

    def _invoke_agent(self, FunctionName, Payload, **_):
        ends_at = self.time.now + AGENT_TIMEOUT_S
        context = SimpleNamespace(
            aws_request_id=f"request-{self.time.now}",
            get_remaining_time_in_millis=lambda: (ends_at - self.time.now) * 1000,
        )
        self.time.spawn(self._run_agent, FunctionName, json.loads(Payload), context)

    def _run_agent(self, name, event, context):
        # Lambda would log this. The turn has been finished as failed.
        with suppress(askwire.Unavailable):
            self._agents[name](event, context)

    def _run_step(self, payload):
        """One interpreter runs the executions of both state machines."""
        return self.invoke("conversation" if conversation.is_ref(payload["ref"]) else "lifecycle", payload)

    def _services(self, function):
        return Services(
            stack=STACK,
            machine_arn="machine",
            bus="bus",
            bucket="bucket",
            timeout_cap_s=3600,
            aws=lambda service: self.aws.client(service, function),
            clock=self.time.time,
        )

    def _caller_client(self, service, **_):
        def invoke(FunctionName, Payload, **_):
            alias = FunctionName.partition(":")[2] or None
            try:
                result, failed = self.invoke("api", json.loads(Payload), caller=alias), {}
            except TaskFailed as error:
                result = {"errorType": error.name, "errorMessage": str(error.__cause__)}
                failed = {"FunctionError": "Unhandled"}
            return {"Payload": io.StringIO(json.dumps(result)), **failed}

        return SimpleNamespace(invoke=invoke) if service == "lambda" else self.aws.client(service)

    def _call_platform(self, verb, url, timeout, **fields):
        sent = httpx.Request(verb, url, **fields)
        request = Request(verb, unquote(sent.url.path), sent.url.query.decode(), sent.headers, sent.read())
        platform = request.path.split("/")[1]

        def effect():
            if (response := self.chats._answer(request)) is None:
                raise httpx.RemoteProtocolError("dropped")
            body = {{str: "text", bytes: "content"}.get(type(response.body), "json"): response.body}
            return httpx.Response(response.status, headers=response.headers, **body)

        return self.door.through(
            Call(getcurrent().function, platform, getattr(self.chats, platform).read(request).method),
            effect,
            lambda took_effect: (httpx.ReadTimeout if took_effect else httpx.ConnectError)("failed"),
        )

    def _post_webhook(self, verb, url, body=b"", headers=None):
        event = {
            "rawPath": httpx.URL(url).path,
            "requestContext": {"http": {"method": verb}},
            "headers": dict(headers or {}),
            "body": body.decode(),
        }
        try:
            result = self.invoke("webhook", event)
        except TaskFailed:
            return httpx.Response(502)
        return httpx.Response(result["statusCode"], headers=result["headers"], text=result["body"])

    def _on_record(self, record, passes_filter):
        if stored := record["dynamodb"].get("NewImage", {}).get("ask"):
            ask = _read_ask(stored["S"])
            self.history[ask.id].append(ask)
        if passes_filter:
            self._batch.append(record)
            if len(self._batch) == 1:
                self.time.spawn(self._read_stream)

    def _read_stream(self):
        while self._batch:
            self.time.sleep(float(STREAM["MaximumBatchingWindowInSeconds"]))
            size = len(self._batch)
            pauses_s = [0.1 * 2**n for n in range(int(STREAM["MaximumRetryAttempts"]))]
            self._recover({"Records": self._batch[:size]}, pauses_s)
            del self._batch[:size]

    def _died(self, name):
        self.time.spawn(self._recover, {"detail": {"name": name}}, ASYNC_RETRY_PAUSES_S)

    def _recover(self, event, pauses_s):
        for pause_s in (0.05, *pauses_s):
            self.time.sleep(pause_s)
            try:
                if not (self.invoke("recovery", event) or {}).get("batchItemFailures"):
                    return
            except TaskFailed:
                continue
        self.dead_letters.append(event)


class _OnThisThread:
    """Replaces part of a module, but not for a real sandbox whose threads share this process."""

    def __init__(self, stand_in, real):
        self._stand_in, self._real, self._thread = stand_in, real, threading.get_ident()

    def __getattr__(self, name):
        ours = threading.get_ident() == self._thread and hasattr(self._stand_in, name)
        return getattr(self._stand_in if ours else self._real, name)


@cache
def _users_of(real):
    for platform in PLATFORMS:
        importlib.import_module(f"askwire._channels.{platform}")
    for module in pkgutil.walk_packages(_service.__path__, "askwire._service."):
        importlib.import_module(module.name)
    ours = [module for name, module in sys.modules.items() if name.startswith("askwire.")]
    return [module for module in ours if vars(module).get(real.__name__) is real]
