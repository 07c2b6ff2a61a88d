"""Slack as a channel."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from askwire._channels.base import Channel, Listener, WebhookRequest, WebhookResponse
from askwire._channels.errors import Ambiguous, ChannelError
from askwire._channels.slack import blocks, events, files
from askwire._channels.slack.api import Api, Credentials, SlackRejected
from askwire._channels.slack.directory import Directory, name_of
from askwire._channels.slack.markup import escape
from askwire._channels.slack.people import People
from askwire._channels.slack.senders import Senders
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Posted
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.chats.targets import Target
from askwire._rules.content.files import InboundFile
from askwire._rules.forms.form import MAX_FIELDS

if TYPE_CHECKING:
    from askwire._rules.forms.modal import Modal

# `find` looks this much further back, in case Slack's clock is behind ours.
_CLOCK_MARGIN_S = 60


class Slack(Channel):
    can_find_posts = True
    fields_per_modal = MAX_FIELDS
    keeps_modal_open = True
    how_to_allow_uploads = files.HOW_TO_ALLOW

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._api = Api(credentials.token, credentials.api_url)
        self._directory = Directory(self._api)
        self._files = files.Files(self._api, credentials.token, credentials.api_url)
        self._people = People(self._api, self._directory)
        self._senders = Senders(credentials, self._directory)

    def resolve(self, target: Target) -> Chat:
        return self._directory.resolve(target)

    def resume(self, target: Target, progress: str) -> Chat:
        return self._directory.resolve(target, progress)

    def account(self, handle: str) -> str | None:
        return self._directory.account(handle)

    def accounts(self, handles: Collection[str]) -> dict[str, tuple[str, ...]]:
        return self._people.accounts(handles)

    def members(self, user_group: str) -> tuple[str, ...]:
        return self._people.members(user_group)

    def parts(self, card: Card) -> list[Card]:
        return blocks.parts(card)

    def fits(self, card: Card) -> bool:
        return blocks.fits(card)

    def post(self, chat: Chat, card: Card) -> Posted:
        thread = chat.thread or card.reply_to
        if card.upload:
            # Its message has no ts yet, so the file's id names it.
            return Posted(
                message=self._files.upload(
                    chat, card.upload.name, card.data, caption=card.text, thread=thread
                )
            )
        response = self._api.write(
            "chat.postMessage",
            channel=chat.id,
            thread_ts=thread,
            reply_broadcast=True if thread and card.broadcast else None,
            mrkdwn=False,
            unfurl_links=False,
            unfurl_media=False,
            **self._layout(card),
        )
        if "ts" not in response:
            raise Ambiguous("Slack's answer did not name the message.")
        return _posted(response)

    def find(self, chat: Chat, card: Card, *, since: float) -> Posted | None:
        if not (nonce := card.nonce):
            raise Ambiguous("The post has no nonce to look for.")

        def recognise(message: dict[str, Any]) -> Posted | None:
            if card.upload:
                file_id = files.uploaded_in(message, card.text)
                return Posted(message=file_id) if file_id else None
            return _posted(message) if blocks.has_nonce(message, nonce) else None

        where = {"channel": chat.id, "oldest": f"{max(since - _CLOCK_MARGIN_S, 0):.6f}"}
        try:
            if thread := chat.thread or card.reply_to:
                found = self._search("conversations.replies", recognise, ts=thread, **where)
            else:
                found = self._search("conversations.history", recognise, **where)
        except SlackRejected as error:
            raise Ambiguous(f"Slack did not let the bot read the chat ({error.code}).") from None
        if card.upload and not found:
            raise Ambiguous("Slack may still be scanning the file.")
        return found

    def is_shared(self, chat: Chat, upload: str) -> bool:
        return self._files.is_shared(chat, upload)

    def download(self, file: InboundFile) -> bytes:
        return self._files.download(file)

    def edit(self, chat: Chat, message: str, card: Card) -> None:
        # Without `parse`, an edit links the names in `text` that the post left alone.
        self._api.write("chat.update", channel=chat.id, ts=message, parse="none", **self._layout(card))

    def delete(self, chat: Chat, message: str) -> None:
        self._api.write("chat.delete", channel=chat.id, ts=message)

    def show_working(self, chat: Chat, message: str) -> None:
        # The Web API has no typing indicator.
        self._react("reactions.add", chat, message, unless="already_reacted")

    def hide_working(self, chat: Chat, message: str) -> None:
        self._react("reactions.remove", chat, message, unless="no_reaction")

    def _react(self, method: str, chat: Chat, message: str, *, unless: str) -> None:
        try:
            self._api.write(method, channel=chat.id, timestamp=message, name="eyes")
        except SlackRejected as error:
            if error.code != unless:
                raise

    def verify(self, request: WebhookRequest, now: float) -> bool:
        return request.method == "POST" and events.is_signed(request, self._credentials.signing_secret, now)

    def receive(self, request: WebhookRequest, listener: Listener) -> WebhookResponse:
        body = events.read_body(request.body)
        if body.get("type") == "url_verification":
            return WebhookResponse.json({"challenge": str(body.get("challenge", ""))[:1000]})
        if body.get("type") == "view_submission":
            return self._receive_submission(body, listener)
        if message := events.message_in(body, self._senders):
            handled = listener.on_message(message)
            self.show_hint(message, self._open(handled.modal, body) if handled.modal else handled.hint)
        elif message := events.edit_in(body, self._senders):
            self.show_hint(message, listener.on_edit(message).hint)
        return WebhookResponse()

    def name_of(self, sender: Sender) -> str | None:
        user_id = sender.id.removeprefix("slack:")
        return None if user_id.startswith("B") else name_of(self._directory.user(user_id))

    def earlier_in_thread(self, message: InboundMessage) -> list[InboundMessage]:
        chat = message.chat
        thread = self._api.read(
            "conversations.replies", channel=chat.id, ts=chat.thread, latest=message.id, limit=200
        )
        read = (events.read_message(each, chat.id, self._senders) for each in thread.get("messages", ()))
        return [each for each in read if each and each.order < message.order]

    def ref_shown_in(self, chat: Chat, message: str) -> str | None:
        thread = self._api.read("conversations.replies", channel=chat.id, ts=message, limit=1)
        root = (thread.get("messages") or [{}])[0]
        return blocks.ref_in(root) if root.get("ts") == message and self._is_ours(root) else None

    def _open(self, form: "Modal", press: dict[str, Any]) -> str | None:
        """Open a modal. Returns a hint if that fails, as it does when the press is over 3 s old."""
        # Imported here, so that an ask without a form never pays for it.
        from askwire._channels.slack import modal

        try:
            self._api.write("views.open", trigger_id=press.get("trigger_id"), view=modal.view(form, press))
        except ChannelError:
            return "The form did not open. Please press the button again."
        return None

    def _receive_submission(self, body: dict[str, Any], listener: Listener) -> WebhookResponse:
        from askwire._channels.slack import modal

        message = modal.submission_in(body, self._senders)
        return modal.response(listener.on_message(message)) if message else WebhookResponse()

    def _layout(self, card: Card) -> dict[str, Any]:
        mentions = dict.fromkeys(filter(None, map(self._directory.mentionable, card.mentions)))
        return blocks.layout(card._replace(mentions=tuple(mentions)))

    def _search(
        self, method: str, recognise: Callable[[dict[str, Any]], Posted | None], **where: str
    ) -> Posted | None:
        for page, cursor in self._api.pages(method, limit=200, **where):
            for message in page.get("messages", ()):
                if self._is_ours(message) and (found := recognise(message)):
                    return found
            if "messages" in page and not cursor and not page.get("has_more"):
                return None
        raise Ambiguous("Slack did not show all of the chat's recent messages.")

    def _is_ours(self, message: dict[str, Any]) -> bool:
        return self._senders.is_bot_itself(message.get("user"), message.get("bot_id"))

    def show_hint(self, message: InboundMessage, hint: str | None) -> None:
        """Show a hint to the sender alone, if Slack takes it in time."""
        if not hint:
            return
        with suppress(ChannelError):
            self._api.write(
                "chat.postEphemeral",
                channel=message.chat.id,
                thread_ts=message.chat.thread,
                user=message.sender.id.removeprefix("slack:"),
                text=escape(hint),
            )


def _posted(message: dict[str, Any]) -> Posted:
    return Posted(message=message["ts"], order=float(message["ts"]))
