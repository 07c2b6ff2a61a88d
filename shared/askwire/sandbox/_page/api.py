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

from pydantic import Base64Bytes, Field

from askwire import Client, File
from askwire._rules.asks.ask import Ask, ref_of
from askwire._rules.model import Input
from askwire._rules.request import Request
from askwire._store.asks import Asks
from askwire._store.config import ConfigStore
from askwire._store.table import Table
from askwire.sandbox._chats import Chats, Webhook
from askwire.sandbox._page import modals, views
from askwire.sandbox._page.server import MAX_BODY_BYTES, Json, Operation

# The table is read only for a page that is waiting, so a closed page costs nothing after this long.
WATCH_S = 0.7
SCAN_EVERY_S = 0.25
MAX_OPEN_MODALS = 100

Name = Annotated[str, Field(min_length=1, max_length=100)]
Typed = Annotated[str, Field(max_length=40_000)]


class Upload(Input):
    name: Annotated[str, Field(min_length=1, max_length=1_000)]
    media_type: str = ""
    content: Annotated[Base64Bytes, Field(json_schema_extra={"maxLength": MAX_BODY_BYTES})]

    def to_file(self) -> File:
        return File(self.name, self.content, self.media_type or None)


Uploads = Annotated[tuple[Upload, ...], Field(max_length=10)]


class Watch(Request):
    version: int = -1
    digest: str = ""


class Write(Request):
    user: Name
    chat: str
    text: Typed
    reply_to: int | None = None
    files: Uploads = ()


class Press(Request):
    user: Name
    message: int
    label: str


class Submit(Request):
    modal: str
    values: dict[str, Typed | list[str]]
    files: Uploads = ()


class Start(Request):
    """The client checks these, as it does for any caller."""

    target: Any
    text: Any
    timeout_s: Any = None
    choices: Any = None
    markdown: Any = None
    fields: Any = None
    code: Any = None
    form: Any = None
    accept_files: Any = None
    subject: Any = None
    approval: Any = None
    quorum: Any = None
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
        self._modals: dict[str, modals.OpenModal] = {}
        # What the stack said about each ask that the page started, by its correlation id.
        self._warnings: dict[str, list[str]] = {}

    @property
    def operations(self) -> dict[str, Operation]:
        methods = (self.watch, self.write, self.press, self.submit, self.start, self.cancel)
        return {method.__name__: method for method in methods}

    def watch(self, body: Json) -> Json:
        """Wait briefly for a change, and return the state only if the page's is out of date."""
        seen = Watch.parse(body)
        version = self._chats.wait_for_change(seen.version, WATCH_S)
        world = views.world(self._chats, self._scan(), self._config.get(), self._warnings)
        world["run"] = self._run
        digest = hashlib.sha256(json.dumps(world).encode()).hexdigest()
        changed = {} if digest == seen.digest else {"world": world}
        return {"version": version, "digest": digest, "now": time.time(), **changed}

    def write(self, body: Json) -> Json:
        said = Write.parse(body)
        files = [upload.to_file() for upload in said.files]
        if not (said.text.strip() or files):
            raise ValueError("text: is empty. Type something.")
        if said.reply_to is None:
            return _heard(self._chats.chat(said.chat).say(said.text, said.user, files=files))
        return _heard(self._chats.message(said.reply_to).reply(said.text, said.user, files=files))

    def press(self, body: Json) -> Json:
        pressed = Press.parse(body)
        message = self._chats.message(pressed.message)
        # The page does not report that a modal was cancelled.
        if cancelled := message.modal(pressed.user):
            cancelled.close()
        webhook = message.press(pressed.label, pressed.user, send=False)
        # A modal would otherwise be submitted at once, empty.
        webhook.then = None
        webhook.send()
        if _heard(webhook) or not (opened := modals.opened_by(webhook, message, pressed.user, self._chats)):
            return _heard(webhook)
        id = secrets.token_hex(8)
        self._modals = dict([*self._modals.items(), (id, opened)][-MAX_OPEN_MODALS:])
        return {"modal": {"id": id, **opened.view()}}

    def submit(self, body: Json) -> Json:
        """Submit a modal. If it stays open, return it as it now looks."""
        filled = Submit.parse(body)
        opened = self._modals.get(filled.modal)
        if opened is None or not opened.modal.open:
            raise LookupError("This form has expired. Press its button again.")
        webhook = opened.submit(filled.values, [upload.to_file() for upload in filled.files])
        still_open = {"modal": {"id": filled.modal, **opened.view()}} if opened.modal.open else {}
        return still_open | (_heard(webhook) if webhook else {})

    def start(self, body: Json) -> Json:
        options = Start.parse(body).model_dump(exclude_unset=True)
        if (people := options.pop("people", None)) is not None:
            platforms = self._chats.platforms
            options["responders"] = [self._chats.person(name, on) for name in people for on in platforms]
        # `Client.start` would send the stack's warnings to the terminal.
        calls = self._client._calls
        response = calls.connection.call(calls.prepare("start", options, blocking=False).request.to_wire())
        ref = ref_of(response["id"])
        self._warnings[ref] = response.get("warnings", [])
        return {"ref": ref}

    def file(self, message: int, index: int) -> File:
        return self._chats.message(message).files[index]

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
