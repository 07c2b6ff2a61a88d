"""The one object through which tests and the sandbox page reach every stand-in."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Self

import httpx

from askwire._rules.content.files import File

from .changes import Changes
from .discord import Discord
from .model import Chat, Message
from .server import Json, Request, Response, Server
from .slack import Slack
from .standin import StandIn
from .telegram import Telegram
from .traffic import Buckets, Call, Fault, Hold
from .webhooks import Courier, Signature, SlowWebhook, Webhook
from .whatsapp import WhatsApp


class Chats:
    """The chat platforms, served from threads of this process.

    `rewrite_url` is applied to every webhook URL, and must lead to loopback. What only one platform
    has is on `.slack`, `.telegram`, `.discord` and `.whatsapp`.
    """

    def __init__(self, rewrite_url: Callable[[str], str] = str) -> None:
        self._changes = Changes()
        self._lock = self._changes.lock
        self._courier = Courier(rewrite_url)
        self._server: Server | None = None
        self._numbers = itertools.count(10)
        self.slack = Slack(self._changes, self._courier)
        self.telegram = Telegram(self._changes, self._courier)
        self.discord = Discord(self._changes, self._courier)
        self.whatsapp = WhatsApp(self._changes, self._courier)
        standins = (self.slack, self.telegram, self.discord, self.whatsapp)
        self._standins: dict[str, StandIn] = {standin.name: standin for standin in standins}
        self.platforms = tuple(self._standins)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        if self._server is None:
            self._server = Server(self._answer)
            self._courier.start()
            for standin in self._standins.values():
                standin.base_url = f"{self._server.url}/{standin.name}"
        return self

    def stop(self) -> None:
        server, self._server = self._server, None
        if server:
            with self._lock:
                for standin in self._standins.values():
                    standin.release()
            self._courier.stop()
            server.stop()

    def reset(self) -> None:
        """Restore the default users and chats. Connections stay, and no id is used again."""
        with self._lock:
            self._courier.forget()
            for standin in self._standins.values():
                standin.reset()

    # Setting up

    def connect(self, platform: str, webhook_url: str | None) -> None:
        """Send the platform's webhooks to this URL, as if its app were set up already."""
        standin = self._standin(platform)
        standin.connected_url = standin.webhook_url = webhook_url

    def connect_all(self, outputs: Mapping[str, str]) -> None:
        """Send every platform's webhooks to the askwire stack that has these outputs."""
        urls = {name.lower(): url for name, url in outputs.items()}
        for platform in self.platforms:
            self.connect(platform, urls[f"{platform}webhookurl"])

    def verify(self, platform: str, url: str | None = None) -> bool:
        """Check a webhook URL as the platform does when someone enters it."""
        return self._standin(platform).verify(self._url(platform, url))

    def credentials(self, platform: str) -> dict[str, str]:
        standin = self._standin(platform)
        if not standin.base_url:
            raise RuntimeError("The stand-ins have no address yet: call start() first.")
        return standin.credentials() | {"api_url": standin.base_url + standin.api_path}

    def rotate(self, platform: str) -> dict[str, str]:
        """Replace the platform's token and secrets, and return the new credentials."""
        standin = self._standin(platform)
        standin.secrets = standin.new_secrets()
        return self.credentials(platform)

    def env(self) -> dict[str, str]:
        return {
            f"ASKWIRE_{name.upper()}_API_URL": self.credentials(name)["api_url"] for name in self.platforms
        }

    def default_config(self) -> dict[str, Any]:
        home = {name: standin.home.id for name, standin in self._standins.items()}
        return {"home": home | {"slack": self.slack.home.name}, "policy": {"deny": ["slack:#exec"]}}

    # Chats and people

    def chat(self, target: str) -> Chat:
        """The chat that `<platform>[:<chat>[:<thread>]]` names."""
        platform, name, thread, *_ = (part.strip() for part in f"{target}::".split(":"))
        standin = self._standin(platform)
        with self._lock:
            room, found = standin.locate(name, thread or None) if name else (standin.home, None)
        if room is None:
            raise LookupError(f"The sandbox has no chat {target!r}. Make one with add_chat().")
        return Chat(standin, room.id, found)

    def chats(self, platform: str | None = None) -> list[Chat]:
        """Every chat of one platform, or of all. Groups come first."""
        with self._lock:
            return [
                Chat(standin, room.id)
                for standin in self._some(platform)
                for room in sorted(standin.rooms.values(), key=lambda room: room.owner is not None)
                if not room.moved_to
            ]

    def message(self, key: int) -> Message:
        """The message with this `key`."""
        for chat in self.chats():
            for message in chat.messages:
                if message.key == key:
                    return message
        raise LookupError(f"The sandbox has no message with the key {key}.")

    def person(self, user: str, platform: str) -> str:
        """The user as a responder or a target, such as `slack:U0SB000001`."""
        standin = self._standin(platform)
        with self._lock:
            return f"{standin.name}:{standin.user(user).id}"

    def add_chat(
        self, platform: str, direct: bool = False, *, name: str | None = None, private: bool = False
    ) -> str:
        """Make a chat and return its target. A direct one, as all are on WhatsApp, has a new user."""
        standin, number = self._standin(platform), next(self._numbers)
        with self._lock:
            if direct:
                room = standin.direct_room(standin.user(name or f"guest{number}"))
            else:
                room = standin.new_group(number, name or f"room{number}")
                room.private = private
            return f"{standin.name}:{room.id}"

    def add_thread(self, target: str, name: str = "Thread") -> str:
        """Start a thread, or a Telegram topic, in a chat and return its target."""
        chat = self.chat(target)
        with self._lock:
            thread = self._standin(chat.platform).new_thread(chat.room, name)
            self._changes.bump()
        return chat.in_thread(thread).target

    def add_user(
        self, user: str, platform: str, *, bot: bool = False, phone: bool = True, has_written: bool = True
    ) -> str:
        """Make or change a user, and return what `person` would.

        WhatsApp knows one without a `phone` by a business-scoped id. Telegram and WhatsApp refuse
        messages to one who has not written to the bot.
        """
        with self._lock:
            standin = self._standin(platform)
            made = standin.user(user)
            made.is_bot, made.has_written = bot, has_written
            standin.set_phone(made, phone)
            return self.person(user, platform)

    def block(self, user: str, platform: str) -> None:
        """The user blocks the bot."""
        self.remove_bot(self.person(user, platform))

    def remove_bot(self, target: str) -> None:
        """The bot leaves a group, or is blocked in a one-to-one chat."""
        chat = self.chat(target)
        with self._lock:
            webhook = self._standin(chat.platform).shut_out(chat.room)
        if webhook:
            webhook.send()

    def submit_modal(self, press: Webhook, text: str, files: Sequence[File] = ()) -> Webhook | None:
        """Fill in and send the modal that a press opened on Discord. None if the app would not let it go."""
        webhook = self.discord.submit(press, text, files)
        return webhook and webhook.start(True)

    # Watching

    @property
    def version(self) -> int:
        """A number that grows with every change and every API call."""
        return self._changes.version

    def wait_for_change(self, since: int, timeout_s: float) -> int:
        """Wait until `version` has passed `since`, or the time is up, and return it."""
        with self._lock:
            self._lock.wait_for(lambda: self.version > since, timeout_s)
            return self.version

    def wait_until(self, condition: Callable[[], object], timeout_s: float = 10) -> None:
        """Wait until something holds of the chats or the calls, such as `lambda: question.edited`."""
        with self._lock:
            if not self._lock.wait_for(condition, timeout_s):
                raise TimeoutError(f"The chats did not reach the expected state within {timeout_s:g} s.")

    def calls(self, platform: str, method: str | None = None) -> list[Call]:
        standin = self._standin(platform) if method is None else self._serving(platform, method)
        with self._lock:
            return [call for call in standin.calls if method in (None, call.method)]

    def webhooks(self, platform: str) -> list[Webhook]:
        """The webhooks sent so far. Each has `.redeliver()`."""
        with self._lock:
            return list(self._standin(platform).webhooks)

    def slow_webhooks(self) -> list[SlowWebhook]:
        """Every delivery of a webhook that took over 3 s, on any platform."""
        return [slow for standin in self._standins.values() for slow in standin.slow_webhooks]

    def flush(self, timeout_s: float = 30) -> None:
        """Wait for the webhooks that go out in the background: Slack's echoes and WhatsApp's statuses."""
        self._courier.flush(timeout_s)

    # Injecting faults

    def deliver(
        self, platform: str, payload: Json | bytes, *, signature: Signature = "good", url: str | None = None
    ) -> httpx.Response:
        """Sign a payload and post it once. Bytes are sent as they are."""
        return self._standin(platform).deliver(self._url(platform, url), payload, signature)

    def fail(
        self,
        platform: str,
        method: str,
        status: int | Literal["usual"] | None = "usual",
        body: Json | str | None = None,
        headers: Mapping[str, str] | None = None,
        times: int | None = 1,
        after: bool = False,
        skip: int = 0,
    ) -> None:
        """Fail the next `times` calls of a method (all, for None), once `skip` calls have passed.

        The status is the body's usual one, or 500, and None drops the connection. The body is the
        status's usual one. With `after`, the call takes effect first, so a 502, 503 or 504 is a gateway's.
        """
        standin, response = self._serving(platform, method), None
        if status == "usual":
            status = standin.status_of(body) if isinstance(body, dict) else 500
        if status is not None:
            if after and body is None and status in (502, 503, 504):
                body = "The gateway lost its connection to the server."
            given = {name.title(): str(value) for name, value in (headers or {}).items()}
            usual = standin.error(status, _retry_after_s(body, given))
            response = Response(status, usual.body if body is None else body, {**usual.headers, **given})
        with self._lock:
            standin.faults.append(Fault(method, response, math.inf if times is None else times, skip, after))

    @contextmanager
    def hold(self, platform: str, method: str, times: int | None = None) -> Iterator[Hold]:
        """Let calls take effect, but keep back their responses (the first `times`) until the block ends."""
        standin, hold = self._serving(platform, method), Hold(method, math.inf if times is None else times)
        with self._lock:
            standin.holds.append(hold)
        try:
            yield hold
        finally:
            with self._lock:
                standin.holds = [other for other in standin.holds if other is not hold]
            hold.released.set()

    def rate_limits(self, on: bool = True, platform: str | None = None) -> None:
        for standin in self._some(platform):
            standin.buckets = Buckets() if on else None

    def _answer(self, request: Request) -> Response | None:
        standin = self._standins.get(f"{request.path}/".split("/")[1])
        return standin.answer(request) if standin else Response(404, "Not Found")

    def _standin(self, platform: str) -> StandIn:
        if standin := self._standins.get(platform.strip().lower()):
            return standin
        raise LookupError(f"The sandbox has no platform {platform!r}. It has {', '.join(self.platforms)}.")

    def _some(self, platform: str | None) -> list[StandIn]:
        return [self._standin(platform)] if platform else list(self._standins.values())

    def _serving(self, platform: str, method: str) -> StandIn:
        """A misspelt method would match no call, and the test that named it would check nothing."""
        standin = self._standin(platform)
        if method not in standin.methods:
            raise LookupError(
                f"The {platform} stand-in has no method {method!r}. Use one of: {', '.join(standin.methods)}."
            )
        return standin

    def _url(self, platform: str, url: str | None) -> str:
        if url := url or self._standin(platform).webhook_url:
            return url
        raise RuntimeError(f"The {platform} stand-in has no webhook URL: call connect() first.")


def _retry_after_s(body: Json | str | None, headers: Mapping[str, str]) -> float:
    """The wait that the caller chose, so that a fault's body and headers agree."""
    fields = body if isinstance(body, dict) else {}
    try:
        return float(fields.get("parameters", fields).get("retry_after", headers.get("Retry-After", 1)))
    except (AttributeError, TypeError, ValueError):
        return 1
