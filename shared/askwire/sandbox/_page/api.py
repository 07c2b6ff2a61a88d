"""The page's API: read the chats, act as a person, and start an ask."""

import hashlib
import json
import math
import secrets
import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from askwire import Client
from askwire._rules.asks.ask import Ask, ref_of
from askwire._rules.asks.requests import Request
from askwire._store.asks import Asks
from askwire._store.config import ConfigStore
from askwire._store.table import Table
from askwire.sandbox._chats import Chats, Webhook
from askwire.sandbox._page import views
from askwire.sandbox._page.server import Json, Operation

# The table is read only for a page that is waiting, so a closed page costs nothing after this long.
WATCH_S = 0.7
SCAN_EVERY_S = 0.25
MAX_OPEN_FORMS = 100
DISCORD_MODAL = 9

Name = Annotated[str, Field(min_length=1, max_length=100)]
Typed = Annotated[str, Field(max_length=40_000)]


class Watch(Request):
    version: int = -1
    digest: str = ""


class Write(Request):
    user: Name
    chat: str
    text: Typed
    reply_to: int | None = None


class Press(Request):
    user: Name
    message: int
    label: str


class Submit(Request):
    form: str
    text: Typed


class Start(Request):
    """The client checks these, as it does for any caller."""

    target: Any
    text: Any
    timeout_s: Any = None
    choices: Any = None
    approval: Any = False
    quorum: Any = 1
    remind_every_s: Any = None
    escalate: Any = None
    people: list[Name] | None = None


class Cancel(Request):
    ref: str


class Api:
    def __init__(self, chats: Chats, table: Table, make_client: Callable[[], Client]) -> None:
        self._chats, self._make_client = chats, make_client
        self._asks, self._config = Asks(table), ConfigStore(table)
        # Lets an open page notice that a new sandbox has taken over the port.
        self._run = secrets.token_hex(4)
        self._scanning = threading.Lock()
        self._scanned: tuple[float, list[Ask]] = (-math.inf, [])
        self._forms: dict[str, Webhook] = {}

    @property
    def operations(self) -> dict[str, Operation]:
        methods = (self.watch, self.write, self.press, self.submit, self.start, self.cancel)
        return {method.__name__: method for method in methods}

    def watch(self, body: Json) -> Json:
        """Wait briefly for a change, and return the state only if the page's is out of date."""
        seen = Watch.parse(body)
        version = self._chats.wait_for_change(seen.version, WATCH_S)
        world = views.world(self._chats, self._scan(), self._config.get().agents) | {"run": self._run}
        digest = hashlib.sha256(json.dumps(world).encode()).hexdigest()
        changed = {} if digest == seen.digest else {"world": world}
        return {"version": version, "digest": digest, "now": time.time(), **changed}

    def write(self, body: Json) -> Json:
        said = Write.parse(body)
        if not said.text.strip():
            raise ValueError("text: is empty. Type something.")
        if said.reply_to is None:
            return _heard(self._chats.chat(said.chat).say(said.text, said.user))
        return _heard(self._chats.message(said.reply_to).reply(said.text, said.user))

    def press(self, body: Json) -> Json:
        pressed = Press.parse(body)
        webhook = self._chats.message(pressed.message).press(pressed.label, pressed.user, send=False)
        # A modal would otherwise be submitted at once, empty.
        webhook.then = None
        webhook.send()
        if (form := _modal(webhook)) is None:
            return _heard(webhook)
        id = secrets.token_hex(8)
        self._forms = dict([*self._forms.items(), (id, webhook)][-MAX_OPEN_FORMS:])
        return {"form": {"id": id, **form}}

    def submit(self, body: Json) -> Json:
        filled = Submit.parse(body)
        if (press := self._forms.get(filled.form)) is None:
            raise LookupError("This form has expired. Press its button again.")
        if (webhook := self._chats.submit_modal(press, filled.text)) is None:
            raise ValueError("This field is required. Type something.")
        self._forms.pop(filled.form, None)
        return _heard(webhook)

    def start(self, body: Json) -> Json:
        options = Start.parse(body).model_dump()
        if (people := options.pop("people")) is not None:
            platforms = self._chats.platforms
            options["responders"] = [self._chats.person(name, on) for name in people for on in platforms]
        return {"ref": ref_of(self._client.start(**options).id)}

    def cancel(self, body: Json) -> Json:
        if (ask := self._asks.get(Cancel.parse(body).ref)) is None:
            raise LookupError("The sandbox no longer has this ask.")
        return {"status": self._client.cancel(ask.id).status}

    @cached_property
    def _client(self) -> Client:
        return self._make_client()

    def _scan(self) -> list[Ask]:
        with self._scanning:
            if time.monotonic() - self._scanned[0] >= SCAN_EVERY_S:
                asks = list(self._asks.scan())
                self._scanned = time.monotonic(), asks
            return self._scanned[1]


def _heard(webhook: Webhook) -> Json:
    """Report a failed webhook as a warning, because the message is in the chat either way."""
    if webhook.error or webhook.rejection:
        return {"warning": f"The stack did not take this: {webhook.error or webhook.rejection}"}
    if webhook.response is not None and not webhook.response.is_success:
        return {"warning": f"The stack's webhook answered HTTP {webhook.response.status_code}."}
    return {}


def _modal(press: Webhook) -> Json | None:
    """The modal that Discord would open for this press."""
    if press.platform != "discord" or press.response is None or _heard(press):
        return None
    response = press.response.json()
    if response["type"] != DISCORD_MODAL:
        return None
    parts = response["data"]["components"]
    part = next(part for part in parts if "content" not in part)
    field = part.get("component") or part["components"][0]
    return {
        "title": response["data"]["title"],
        "intro": "\n".join(part["content"] for part in parts if "content" in part),
        "label": part.get("label") or field.get("label", ""),
        "placeholder": field.get("placeholder", ""),
        "required": field.get("required", True),
        "maxLength": field.get("max_length", 4000),
    }
