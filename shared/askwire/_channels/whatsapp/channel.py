"""WhatsApp as a channel. A successful send is only accepted, and a later status says whether it arrived."""

import time
from contextlib import suppress
from functools import partial

from askwire._channels import http
from askwire._channels.base import (
    Channel,
    Listener,
    Unreadable,
    WebhookRequest,
    WebhookResponse,
    read_json,
    same_secret,
)
from askwire._channels.errors import Ambiguous, ChannelError, NoSuchChat, Rejected
from askwire._channels.whatsapp import layout, media, updates
from askwire._channels.whatsapp.api import PAIR_INTERVAL_S, Api, Credentials, Problem, WindowClosed
from askwire._channels.whatsapp.ids import PHONE_NUMBER, SCOPED_ID, Tag, token_of
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Posted
from askwire._rules.chats.targets import Target
from askwire._rules.content.files import InboundFile

_ARRIVED = ("delivered", "read")
# Which phone number belongs to which business-scoped id is unknown until the person is written to.
_ANY_PHONE_NUMBER = r"whatsapp:[0-9*]+"
_ANY_SCOPED_ID = r"whatsapp:[A-Z*]{1,2}\..*"
_NO_FILES_IN_TEMPLATES = (
    "WhatsApp delivers files and long code only to someone who has written in the last 24 hours. "
    "Have them message the business number."
)


class WhatsApp(Channel):
    can_edit = False

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._api = Api(credentials)

    def resolve(self, target: Target) -> Chat:
        if target.thread:
            raise NoSuchChat("WhatsApp has no threads. Name only the person.")
        if (id := self.account(target.chat or "")) is None:
            raise NoSuchChat(
                f"{target.chat!r} is not a phone number with its country code, as in "
                "'whatsapp:+1 555 010 0002', or a business-scoped id, as in 'whatsapp:US.1349120865'."
            )
        other_kind = _ANY_SCOPED_ID if id.isdecimal() else _ANY_PHONE_NUMBER
        return Chat(platform="whatsapp", id=id, direct=True, may_also_be=other_kind)

    def account(self, handle: str) -> str | None:
        return handle if PHONE_NUMBER.fullmatch(handle) or SCOPED_ID.fullmatch(handle) else None

    def all_parts(self, chat: Chat, card: Card) -> list[Card]:
        """Every part keeps the correlation id, because the question fails if any part does."""
        return [part._replace(ref=card.ref) for part in super().all_parts(chat, card)]

    def fits(self, card: Card) -> bool:
        return layout.fits(card)

    def download(self, file: InboundFile) -> bytes:
        return media.download(self._api, file)

    def parts(self, card: Card) -> list[Card]:
        return layout.parts(card)

    def post(self, chat: Chat, card: Card) -> Posted:
        tag = (
            Tag(card.ref, chat.id, last=card.instruction is not None, fallback=chat.fallback)
            if card.ref
            else None
        )
        if card.upload:
            # No template can hold the file.
            if chat.fallback:
                raise Rejected(_NO_FILES_IN_TEMPLATES)
            number = self._credentials.phone_number_id
            post = self._send(chat, media.document(self._api, number, card.upload, card.data, card.text), tag)
        elif chat.fallback and self._credentials.template_name:
            post = self._send_templates(chat, card, tag)
        else:
            post = self._send_free_form(chat, card, tag)
        # Questions and reminders get quoted. A plain message keeps its whole id, for the caller's receipt.
        return post.but(message=token_of(post.message)) if card.ref or card.reply_to else post

    def quoted_as(self, message: str) -> str:
        return token_of(message)

    def edit(self, chat: Chat, message: str, card: Card) -> None:
        """React to an ended question. Messages cannot be edited and new ones are billed, but this is free."""
        if card.ending and (handle := dict(chat.handles).get(message)):
            self._send(chat, layout.reaction(card, handle))

    def show_working(self, chat: Chat, message: str) -> None:
        """Mark the message as read, and show the typing indicator, which lasts 25 s."""
        read = {"messaging_product": "whatsapp", "status": "read", "message_id": message}
        path = f"/{self._credentials.phone_number_id}/messages"
        self._api.call("POST", path, read | {"typing_indicator": {"type": "text"}})

    def post_interval_s(self, chat: Chat) -> float:
        return PAIR_INTERVAL_S

    def verify(self, request: WebhookRequest, now: float) -> bool:
        if request.method == "GET":
            given = request.query.get("hub.verify_token", "")
            subscribing = request.query.get("hub.mode") == "subscribe"
            return subscribing and same_secret(given, self._credentials.verify_token)
        expected = self._credentials.app_secret and f"sha256={self._credentials.sign(request.body)}"
        given = request.headers.get("x-hub-signature-256", "")
        return request.method == "POST" and same_secret(given, expected)

    def receive(self, request: WebhookRequest, listener: Listener) -> WebhookResponse:
        if request.method == "GET":
            return WebhookResponse(200, request.query.get("hub.challenge", ""))
        statuses, messages = updates.read(read_json(request.body), self._credentials.phone_number_id)
        hints: list[tuple[updates.Received, str]] = []

        def decide(received: updates.Received) -> None:
            if hint := (listener.on_edit if received.change else listener.on_message)(received.message).hint:
                hints.append((received, hint))

        # Statuses first: one may show which question an answer quotes.
        jobs = [partial(self._receive_status, status, listener) for status in statuses]
        jobs += [partial(decide, message) for message in messages]
        # A job that fails does not stop the others. Meta then redelivers the batch, which is harmless.
        failure = None
        for job in jobs:
            try:
                job()
            except Exception as error:
                failure = failure or error
        # Hints go last, so that a slow call delays no answer in the batch.
        for received, hint in hints:
            self._send_hint(received, hint)
        if failure:
            raise failure
        return WebhookResponse()

    def _receive_status(self, status: updates.Status, listener: Listener) -> None:
        tag = Tag.decode(status.biz_opaque_callback_data)
        if not (ids := (tag.chat,) if tag else status.recipient):
            return
        chat = Chat(platform="whatsapp", id=ids[0], also=ids[1:], direct=True)
        if status.status == "failed":
            error = next(iter(status.errors), Problem()).error()
            untried = bool(self._credentials.template_name) and not (tag and (tag.template or tag.fallback))
            failure = error.failure.but(fallback=isinstance(error, WindowClosed) and untried)
            listener.on_failure(tag.ref if tag else None, chat, token_of(status.id), failure)
            return
        if tag and tag.last and status.status in ("sent", *_ARRIVED):
            post = Posted(
                message=token_of(status.id),
                handle=status.id,
                # Only `sent` gives the time of posting. A later status may come after a bare answer.
                order=status.timestamp if status.status == "sent" else None,
                also=status.recipient,
                fallback=tag.fallback,
                awaited=(token_of(status.id),),
            )
            listener.on_delivery(tag.ref, chat, post)
        if tag and status.status in _ARRIVED:
            listener.on_arrival(tag.ref, chat, token_of(status.id))

    def _send_hint(self, received: updates.Received, hint: str) -> None:
        message, change = received
        quote = {} if change == "deleted" else {"context": {"message_id": message.id}}
        with suppress(ChannelError):
            self._send(message.chat, layout.message(Card(hint)) | quote, timeout_s=http.QUICK_TIMEOUT_S)

    def _send_free_form(self, chat: Chat, card: Card, tag: Tag | None) -> Posted:
        content = layout.message(card)
        if quoted := dict(chat.handles).get(card.reply_to or ""):
            content["context"] = {"message_id": quoted}
        try:
            return self._send(chat, content, tag)
        except WindowClosed:
            if not self._credentials.template_name:
                raise
        return self._send_templates(chat, card, tag)

    def _send_templates(self, chat: Chat, card: Card, tag: Tag | None) -> Posted:
        pieces = layout.templates(card, self._credentials.template_name, self._credentials.template_language)
        posts: list[Posted] = []
        try:
            for piece in pieces:
                last = len(posts) == len(pieces) - 1
                posts.append(
                    self._send(chat, piece, tag and tag._replace(template=True, last=tag.last and last))
                )
        except ChannelError as error:
            if posts:
                # Trying again would show the beginning twice.
                raise Ambiguous(f"Only the beginning was surely sent. {error}") from None
            raise
        return posts[-1].but(awaited=tuple(message for post in posts for message in post.awaited))

    def _send(
        self,
        chat: Chat,
        content: layout.Json,
        tag: Tag | None = None,
        *,
        timeout_s: float = http.POST_TIMEOUT_S,
    ) -> Posted:
        body = {
            "messaging_product": "whatsapp",
            "recipient_type": "individual",
            "to" if chat.id.isdecimal() else "recipient": chat.id,
            **content,
        }
        if tag:
            body["biz_opaque_callback_data"] = tag.encode()
        began_at = time.time()
        response = self._api.call(
            "POST", f"/{self._credentials.phone_number_id}/messages", body, timeout_s=timeout_s
        )
        with suppress(Unreadable):
            accepted = updates.Accepted.read(response)
            if accepted.messages and (id := accepted.messages[0].id):
                also = tuple(other for contact in accepted.contacts for other in contact.ids)
                post = Posted(message=id, handle=id, order=began_at, also=also, fallback=chat.fallback)
                return post.but(awaited=(token_of(id),)) if tag else post
        raise Ambiguous("WhatsApp's answer did not name the message.")
