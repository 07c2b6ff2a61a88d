"""Telegram as a channel."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from askwire._cache import Cache
from askwire._channels import http
from askwire._channels.base import Channel, Listener, WebhookRequest, WebhookResponse, read_json, same_secret
from askwire._channels.errors import Ambiguous, ChannelError, Moved, NoSuchChat
from askwire._channels.telegram import files, layout, updates
from askwire._channels.telegram.api import Api, Credentials, TelegramRejected
from askwire._rules import limits
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Posted
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.chats.targets import Target
from askwire._rules.content.files import InboundFile

_GENERAL_TOPIC = "1"
_MAX_TOAST_CHARS = 200


class _Found(NamedTuple):
    chat: Chat
    can_have_topics: bool


class Telegram(Channel):
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._api = Api(credentials.token, credentials.api_url)
        self._chats: Cache[_Found] = Cache(60)
        self._names: Cache[str] = Cache(600)

    def resolve(self, target: Target) -> Chat:
        name = target.chat or ""
        if not re.fullmatch(r"-?[0-9]{1,19}|@\w{2,64}", name):
            raise NoSuchChat(f"{name!r} is not a Telegram chat id, or a public group's @name.")
        if target.thread and not re.fullmatch(r"[0-9]{1,10}", target.thread):
            raise NoSuchChat("A Telegram topic is named by its number, as in 'telegram:-1002000:7'.")
        topic = target.thread and str(int(target.thread))
        chat, can_have_topics = self._chats.get(name, lambda: self._find(name))
        if topic in (None, "0", _GENERAL_TOPIC):
            # The General topic is the chat itself, and Telegram refuses its number.
            general = (f"{each}:{_GENERAL_TOPIC}" for each in (chat.id, *chat.names))
            return chat.but(names=(*chat.names, *general))
        if not can_have_topics:
            # Telegram may accept the post as a reply to that message, and no answer would match the topic.
            raise NoSuchChat(f"The Telegram chat {name} has no topics. Name it as 'telegram:{name}'.")
        return chat.but(thread=topic)

    def account(self, handle: str) -> str | None:
        return str(int(handle)) if re.fullmatch(r"[0-9]{1,19}", handle) else None

    def parts(self, card: Card) -> list[Card]:
        return layout.parts(card)

    def fits(self, card: Card) -> bool:
        return layout.fits(card)

    def download(self, file: InboundFile) -> bytes:
        return files.download(self._api, file)

    def post(self, chat: Chat, card: Card) -> Posted:
        message = self._send(chat, card, http.POST_TIMEOUT_S)
        if not isinstance(message, dict) or "message_id" not in message:
            raise Ambiguous("Telegram's answer did not name the message.")
        return Posted(message=str(message["message_id"]), order=message["message_id"])

    def edit(self, chat: Chat, message: str, card: Card) -> None:
        try:
            self._api.call(
                "editMessageText", chat_id=chat.id, message_id=int(message), **self._layout(chat, card)
            )
        except TelegramRejected as error:
            if "message is not modified" not in error.description:
                raise

    def delete(self, chat: Chat, message: str) -> None:
        self._api.call("deleteMessage", chat_id=chat.id, message_id=int(message))

    def show_working(self, chat: Chat, message: str) -> None:
        """React, since the typing indicator lasts only 5 s. Use that in a group that forbids the reaction."""
        eyes = [{"type": "emoji", "emoji": "👀"}]
        try:
            self._api.call("setMessageReaction", chat_id=chat.id, message_id=int(message), reaction=eyes)
        except TelegramRejected:
            topic = chat.thread and int(chat.thread)
            self._api.call("sendChatAction", chat_id=chat.id, message_thread_id=topic, action="typing")

    def hide_working(self, chat: Chat, message: str) -> None:
        self._api.call("setMessageReaction", chat_id=chat.id, message_id=int(message), reaction=[])

    def post_interval_s(self, chat: Chat) -> float:
        return 1.0 if chat.direct else 3.0

    def verify(self, request: WebhookRequest, now: float) -> bool:
        given, bot = request.headers.get("x-telegram-bot-api-secret-token", ""), self._credentials
        previous = bot.previous_secret if now < bot.previous_until else ""
        return request.method == "POST" and (
            same_secret(given, bot.webhook_secret) or same_secret(given, previous)
        )

    def receive(self, request: WebhookRequest, listener: Listener) -> WebhookResponse:
        update = read_json(request.body)
        if "callback_query" in update:
            self._receive_press(updates.Press.read(update["callback_query"]), listener)
        elif message := updates.read_message(update.get("message"), self._credentials):
            self.show_hint(message, listener.on_message(message).hint)
        elif edited := updates.read_message(update.get("edited_message"), self._credentials):
            self.show_hint(edited, listener.on_edit(edited).hint)
        return WebhookResponse()

    def show_hint(self, message: InboundMessage, hint: str | None) -> None:
        if hint:
            with suppress(ChannelError):
                self._send(message.chat, Card(hint, reply_to=message.id), http.QUICK_TIMEOUT_S)

    def _receive_press(self, press: updates.Press, listener: Listener) -> None:
        message = press.inbound()
        hint = listener.on_message(message).hint if message else Refusal.UNKNOWN_BUTTON.value
        # The button shows a spinner until this call is made.
        with suppress(ChannelError):
            self._api.call(
                "answerCallbackQuery",
                timeout_s=http.QUICK_TIMEOUT_S,
                callback_query_id=press.id,
                text=hint and limits.clipped(hint, _MAX_TOAST_CHARS),
            )

    def _send(self, chat: Chat, card: Card, timeout_s: float) -> Any:
        quote = card.reply_to and {"message_id": int(card.reply_to), "allow_sending_without_reply": True}
        if card.upload:
            return self._api.send_document(
                (card.upload.name, card.data, card.upload.media_type),
                chat_id=chat.id,
                message_thread_id=chat.thread,
                reply_parameters=quote,
                caption=card.text or None,
                # Otherwise a GIF is converted to a video.
                disable_content_type_detection=True,
            )
        return self._api.call(
            "sendMessage",
            timeout_s=timeout_s,
            chat_id=chat.id,
            message_thread_id=chat.thread and int(chat.thread),
            reply_parameters=quote,
            **self._layout(chat, card),
        )

    def _layout(self, chat: Chat, card: Card) -> dict[str, Any]:
        # After one failed look-up, the remaining mentions are labelled with their ids. They still notify.
        names = {id: f"user {id}" for id in card.mentions}
        for id in card.mentions:
            try:
                names[id] = self._member_name(chat, id)
            except TelegramRejected:
                continue
            except ChannelError:
                break
        return layout.layout(card, names)

    def _member_name(self, chat: Chat, user_id: str) -> str:
        def look_up() -> str:
            member = self._api.call(
                "getChatMember", timeout_s=http.QUICK_TIMEOUT_S, chat_id=chat.id, user_id=int(user_id)
            )
            # A direction character in a name would reorder the question that follows it.
            return "".join(filter(str.isprintable, member["user"]["first_name"])).strip() or f"user {user_id}"

        return self._names.get(user_id, look_up)

    def _find(self, name: str) -> _Found:
        try:
            found = self._api.call("getChat", timeout_s=http.LOOKUP_TIMEOUT_S, chat_id=name)
            if found["type"] == "group":
                # getChat still describes a group that has become a supergroup. This call says where it went.
                self._api.call("getChatMemberCount", timeout_s=http.LOOKUP_TIMEOUT_S, chat_id=name)
        except Moved as moved:
            chat, can_have_topics = self._find(moved.to)
            return _Found(chat.but(names=(*chat.names, name)), can_have_topics)
        except TelegramRejected as error:
            if "chat not found" in error.description:
                raise NoSuchChat(
                    f"Telegram has no chat {name} that the bot can see. "
                    "A person has to message the bot first, and a group has to add it."
                ) from None
            raise
        handles = {found.get("username"), *found.get("active_usernames", ())} - {None}
        names = tuple(sorted(f"@{handle}".lower() for handle in handles))
        direct, broadcast = found["type"] == "private", found["type"] == "channel"
        chat = Chat(
            platform="telegram", id=str(found["id"]), direct=direct, buttons_only=broadcast, names=names
        )
        # Whether a private chat has topics is a setting of the bot, which getChat does not show.
        return _Found(chat, can_have_topics=direct or bool(found.get("is_forum")))
