"""Webhooks, and the courier that posts them to loopback and nowhere else."""

from __future__ import annotations

import ipaddress
import logging
import queue
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import httpx

from .changes import Changes
from .server import Json

Signature = Literal["good", "stale", "wrong", "missing"]

# Slack and Discord give up on a webhook after this long.
PLATFORM_TIMEOUT_S = 3
# The stand-ins wait longer, so that a busy test machine loses no webhook. They record the slow ones.
TIMEOUT_S = 60
RETRY_DELAYS_S = (0, 0.1, 0.4)
BACKGROUND_THREADS = 4

logger = logging.getLogger(__name__)


class SlowWebhook(NamedTuple):
    """A delivery whose response took longer than `PLATFORM_TIMEOUT_S`."""

    platform: str
    payload: Json | bytes
    sent_at: float
    took_s: float


class Sender(Protocol):
    """What a webhook needs from the stand-in that sends it."""

    name: ClassVar[str]
    changes: Changes
    webhook_url: str | None
    webhooks: list[Webhook]

    def post(self, url: str, payload: Json, *, retry: int) -> httpx.Response: ...
    def wants_retry(self, response: httpx.Response) -> bool: ...
    def delivered(self, webhook: Webhook) -> None: ...
    def undelivered(self, webhook: Webhook) -> None: ...


class Webhook:
    """One event on its way to the bot.

    `response` is None while it is unsent, and where the platform would not send it (the bot is not
    in the chat, say) or nothing listened (see `error`).
    """

    def __init__(
        self,
        standin: Sender,
        payload: Json,
        *,
        message: Any = None,
        retried: bool = True,
        heard: bool = True,
        then: Callable[[Webhook], Webhook | None] | None = None,
    ) -> None:
        self._standin = standin
        self._retried = retried
        self.heard = heard  # False where the platform does not report the event to the bot
        self.then = then  # builds what follows the first delivery
        self.platform = standin.name
        self.payload = payload
        self.message = message  # the `Message` that the person wrote, if any
        self.attempts = 0
        self.response: httpx.Response | None = None
        self.error: httpx.TransportError | None = None
        self.rejection: Json | None = None  # Discord's error, where the response broke its rules
        self.problem: str | None = None  # what `Message.submit`'s person was told, if it did not count
        self.followed_by: Webhook | None = None  # Slack's app_mention, or the form that a press opened

    def __repr__(self) -> str:
        return f"<Webhook from {self.platform}: {self.response or self.error or 'unsent'}>"

    def start(self, send: bool) -> Webhook:
        if send and not self.attempts:
            self.send()
        return self

    def send(self) -> httpx.Response | None:
        """Deliver it, retrying as the platform would. Calling this again delivers a duplicate."""
        if not self.heard:
            return None
        with self._standin.changes.lock:
            url = self._standin.webhook_url
            then, self.then = self.then, None
            if not self.attempts:
                self._standin.webhooks.append(self)
            if url is None:
                self._standin.undelivered(self)
                return None
        response = self._attempt(url)
        for delay_s in RETRY_DELAYS_S if self._retried else ():
            if response is not None and not self._standin.wants_retry(response):
                break
            time.sleep(delay_s)
            response = self._attempt(url)
        self._standin.delivered(self)
        if then and (follower := then(self)):
            self.followed_by = follower.start(True)
        return response

    redeliver = send

    def _attempt(self, url: str) -> httpx.Response | None:
        retry, self.attempts = self.attempts, self.attempts + 1
        try:
            response, self.error = self._standin.post(url, self.payload, retry=retry), None
        except httpx.TransportError as error:
            response, self.error = None, error
        self.response = response
        return response


class Courier:
    """Sends HTTP requests to loopback, now or from background threads."""

    def __init__(self, rewrite_url: Callable[[str], str]) -> None:
        self._rewrite_url = rewrite_url
        self._client: httpx.Client | None = None
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._waiting: set[Callable[[], object]] = set()
        self._running: set[Callable[[], object]] = set()
        self._idle = threading.Condition()

    def start(self) -> None:
        # No proxy from the environment, no redirects, and no connection that can go stale.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self._client = httpx.Client(trust_env=False, timeout=TIMEOUT_S, limits=limits)
        for _ in range(BACKGROUND_THREADS):
            threading.Thread(target=self._work, name="chats-webhooks", daemon=True).start()

    def stop(self) -> None:
        self.forget()
        for _ in range(BACKGROUND_THREADS):
            self._jobs.put(None)
        client, self._client = self._client, None
        if client:
            client.close()

    def reaches(self, url: str) -> bool:
        return _is_loopback(httpx.URL(self._rewrite_url(url)).host)

    def request(
        self, verb: str, url: str, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> httpx.Response:
        target = httpx.URL(self._rewrite_url(url))
        if not _is_loopback(target.host):
            raise ValueError(f"The stand-ins send webhooks to loopback only, not to {target.host!r}.")
        if self._client is None:
            raise httpx.ConnectError("The stand-ins are not running.")
        headers = {"Host": target.netloc.decode(), **(headers or {})}
        if target.host.endswith("localhost"):
            target = target.copy_with(host="127.0.0.1")  # so that no resolver has a say
        return self._client.request(verb, target, content=body, headers=headers)

    def later(self, job: Callable[[], object]) -> None:
        with self._idle:
            self._waiting.add(job)
        self._jobs.put(job)

    def forget(self) -> None:
        """Drop the background jobs that have not begun."""
        with self._idle:
            self._waiting.clear()
            self._idle.notify_all()

    def flush(self, timeout_s: float) -> None:
        with self._idle:
            if not self._idle.wait_for(lambda: not self._waiting and not self._running, timeout_s):
                raise TimeoutError(f"Webhooks were still on their way after {timeout_s:g} s.")

    def catch_up(self, timeout_s: float) -> None:
        """Wait for the background jobs that there are now, but for no later ones."""
        with self._idle:
            jobs = self._waiting | self._running
            self._idle.wait_for(lambda: jobs.isdisjoint(self._waiting | self._running), timeout_s)

    def _work(self) -> None:
        while job := self._jobs.get():
            with self._idle:
                if job not in self._waiting:
                    continue
                self._waiting.remove(job)
                self._running.add(job)
            try:
                job()
            except Exception:
                if self._client:
                    logger.exception("A background webhook was not sent.")
            finally:
                with self._idle:
                    self._running.discard(job)
                    self._idle.notify_all()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def in_order(webhooks: list[Webhook]) -> Webhook:
    """Return the first webhook, set up so that sending it also sends the rest."""
    first, *rest = webhooks
    if rest:
        first.then = lambda _: in_order(rest)
    return first
