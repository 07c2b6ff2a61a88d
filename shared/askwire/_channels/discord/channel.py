"""Discord as a channel."""

import re
from typing import Any

from askwire._cache import Cache
from askwire._channels import http
from askwire._channels.base import (
    Channel,
    Handled,
    Listener,
    Unreadable,
    WebhookRequest,
    WebhookResponse,
    read_json,
)
from askwire._channels.discord import api, layout
from askwire._channels.discord.api import Api, Credentials, DiscordRejected
from askwire._channels.discord.interactions import COMMAND, PING, PRESS, SUBMIT, Interaction, Place
from askwire._channels.errors import Ambiguous, CannotUpload, NoSuchChat
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Posted
from askwire._rules.chats.targets import Target
from askwire._rules.content.files import InboundFile

_PONG, _MESSAGE, _ACKNOWLEDGE, _FORM = 1, 4, 6, 9
_MAX_SKEW_S = 300
_SNOWFLAKE = re.compile(r"[0-9]{1,20}")
_HOLDS_NO_MESSAGES = {4: "a category", 15: "a forum", 16: "a media channel"}


class Discord(Channel):
    # Discord remembers a nonce for "a few minutes".
    repost_window_s = 60
    fields_per_modal = 5
    how_to_allow_uploads = "Give the bot the permission Attach Files in that Discord channel."

    def __init__(self, credentials: Credentials) -> None:
        self._public_key = credentials.public_key
        self._api = Api(credentials.token, credentials.api_url)
        self._places: Cache[Place] = Cache(60)

    def resolve(self, target: Target) -> Chat:
        ids = [self.account(part) for part in (target.chat or "", target.thread) if part is not None]
        if not all(ids):
            raise NoSuchChat(
                "Discord's chats and people are named by id, as in 'discord:1300000000000000001'. "
                "Turn on Developer Mode, right-click one and choose Copy ID."
            )
        place = self._place(str(ids[-1]))
        if target.thread and place.parent != ids[0]:
            raise NoSuchChat(f"Discord's channel {target.chat} has no thread {target.thread}.")
        if kind := _HOLDS_NO_MESSAGES.get(place.type):
            raise NoSuchChat(f"{place.id} is {kind} on Discord. Name a channel or a thread inside it.")
        inherited = self._place(place.parent).chat.names if place.parent else ()
        return place.chat.but(names=(*place.chat.names, *inherited))

    def account(self, handle: str) -> str | None:
        return str(int(handle)) if _SNOWFLAKE.fullmatch(handle) and 0 < int(handle) < 2**63 else None

    def parts(self, card: Card) -> list[Card]:
        return layout.parts(card)

    def fits(self, card: Card) -> bool:
        return layout.fits(card)

    def download(self, file: InboundFile) -> bytes:
        # The address is signed, so the bot's token is not needed.
        return http.download("Discord", file.handle)

    def post(self, chat: Chat, card: Card) -> Posted:
        body = layout.message(card)
        if card.nonce:
            body |= {"nonce": card.nonce, "enforce_nonce": True}
        if card.reply_to:
            # It may name a use of /ask, which is no message. Discord then posts without the quote.
            body["message_reference"] = {"message_id": card.reply_to, "fail_if_not_exists": False}
        path = f"/channels/{chat.id}/messages"
        try:
            if card.upload:
                message = self._api.upload(path, body, (card.upload.name, card.data, card.upload.media_type))
            else:
                message = self._api.call("POST", path, body)
        except DiscordRejected as error:
            if card.upload and error.code == api.MISSING_PERMISSIONS:
                raise CannotUpload(f"Discord refused the file. {self.how_to_allow_uploads}") from None
            if error.code != api.CANNOT_QUOTE or not card.reply_to:
                raise
            # Quoting needs the permission Read Message History, so post without the quote.
            return self.post(chat, card._replace(reply_to=None))
        if "id" not in message:
            raise Ambiguous("Discord's answer did not name the message.")
        return Posted(message=str(message["id"]))

    def edit(self, chat: Chat, message: str, card: Card) -> None:
        path, body = f"/channels/{chat.id}/messages/{message}", layout.message(card)
        try:
            self._api.call("PATCH", path, body)
        except DiscordRejected as error:
            if error.code != api.ARCHIVED:
                raise
            # A quiet thread archives itself. A post would reopen it, but an edit does not.
            self._api.call("PATCH", f"/channels/{chat.id}", {"archived": False})
            self._api.call("PATCH", path, body)

    def delete(self, chat: Chat, message: str) -> None:
        self._api.call("DELETE", f"/channels/{chat.id}/messages/{message}")

    def show_working(self, chat: Chat, message: str) -> None:
        """Show the typing indicator, which lasts 10 s. A use of /ask is no message, and takes no reaction."""
        self._api.call("POST", f"/channels/{chat.id}/typing")

    def verify(self, request: WebhookRequest, now: float) -> bool:
        # Only the webhook function needs this, and the command line may not have it.
        from nacl.exceptions import BadSignatureError
        from nacl.signing import VerifyKey

        stamp = request.headers.get("x-signature-timestamp", "")
        if request.method != "POST" or not _SNOWFLAKE.fullmatch(stamp) or abs(now - int(stamp)) > _MAX_SKEW_S:
            return False
        try:
            signature = bytes.fromhex(request.headers.get("x-signature-ed25519", ""))
            VerifyKey(bytes.fromhex(self._public_key)).verify(stamp.encode() + request.body, signature)
        except (BadSignatureError, ValueError):
            return False
        return True

    def receive(self, request: WebhookRequest, listener: Listener) -> WebhookResponse:
        payload = read_json(request.body)
        if payload.get("type") == PING:
            return _respond(_PONG)
        interaction = Interaction.read(payload)
        if interaction.type == COMMAND:
            return _receive_command(interaction, listener)
        if interaction.type not in (PRESS, SUBMIT):
            raise Unreadable
        if interaction.opens_form:
            return _respond(_FORM, layout.form(interaction.data.custom_id))
        handled = listener.on_message(interaction.form_action() or interaction.answer())
        if handled.modal or handled.unfinished:
            return _continue_form(handled)
        hint = handled.hint
        # The execution edits the question. An edit from here could replace the ending with an old tally.
        return _private_response(hint) if hint else _respond(_ACKNOWLEDGE)

    def _place(self, id: str) -> Place:
        return self._places.get(id, lambda: self._find(id))

    def _find(self, id: str) -> Place:
        """Look the id up as a channel, and then as a person. Ids of both kinds have the same form."""
        try:
            return self._look_up("GET", f"/channels/{id}")
        except DiscordRejected as error:
            if error.code != api.UNKNOWN_CHANNEL:
                raise
        try:
            return self._look_up("POST", "/users/@me/channels", {"recipient_id": id})
        except DiscordRejected as error:
            if error.code not in (api.UNKNOWN_USER, api.INVALID_RECIPIENT):
                raise
        raise NoSuchChat(f"Discord has no channel, thread or person with the id {id}.")

    def _look_up(self, method: str, path: str, body: Any = None) -> Place:
        try:
            return Place.read(self._api.call(method, path, body, timeout_s=http.LOOKUP_TIMEOUT_S))
        except Unreadable:
            raise Ambiguous("Discord's answer did not describe a channel.") from None


def _receive_command(interaction: Interaction, listener: Listener) -> WebhookResponse:
    if (message := interaction.command()) is None:
        return _private_response("The one command here is /ask, followed by your message.")
    if hint := listener.on_message(message).hint:
        return _private_response(hint)
    # Discord shows that a command was used, but not what it said.
    return _respond(_MESSAGE, layout.notice(f"{message.sender.person.name}: {message.text}", private=False))


def _continue_form(handled: Handled) -> WebhookResponse:
    # Imported here, so that an ask without a form never pays for it.
    from askwire._channels.discord import modal

    if handled.modal:
        return _respond(_FORM, modal.layout(handled.modal))
    return _respond(_MESSAGE, handled.unfinished and modal.next_step(handled.unfinished))


def _private_response(hint: str) -> WebhookResponse:
    return _respond(_MESSAGE, layout.notice(hint, private=True))


def _respond(kind: int, data: layout.Json | None = None) -> WebhookResponse:
    return WebhookResponse.json({"type": kind, "data": data} if data else {"type": kind})
