"""Slack as a channel."""

from contextlib import suppress

from askwire._channels import http
from askwire._channels.base import Channel, Listener, WebhookRequest, WebhookResponse
from askwire._channels.errors import Ambiguous, ChannelError
from askwire._channels.slack import blocks, events
from askwire._channels.slack.api import Api, Credentials
from askwire._channels.slack.directory import Directory
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Posted
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.chats.targets import Target


class Slack(Channel):
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._api = Api(credentials.token, credentials.api_url)
        self._directory = Directory(self._api)

    def resolve(self, target: Target) -> Chat:
        return self._directory.resolve(target)

    def account(self, handle: str) -> str | None:
        return self._directory.account(handle)

    def knows(self, account: str) -> bool:
        return self._directory.knows(account)

    def post(self, chat: Chat, card: Card) -> Posted:
        response = self._api.write(
            "chat.postMessage",
            channel=chat.id,
            thread_ts=chat.thread or card.reply_to,
            mrkdwn=False,
            unfurl_links=False,
            unfurl_media=False,
            **blocks.layout(card),
        )
        if "ts" not in response:
            raise Ambiguous("Slack's answer did not name the message.")
        return Posted(message=response["ts"], order=float(response["ts"]))

    def edit(self, chat: Chat, message: str, card: Card) -> None:
        # Without `parse`, an edit links the names in `text` that the post left alone.
        self._api.write("chat.update", channel=chat.id, ts=message, parse="none", **blocks.layout(card))

    def verify(self, request: WebhookRequest, now: float) -> bool:
        return request.method == "POST" and events.is_signed(request, self._credentials.signing_secret, now)

    def receive(self, request: WebhookRequest, listener: Listener) -> WebhookResponse:
        body = events.read_body(request.body)
        if body.get("type") == "url_verification":
            return WebhookResponse.json({"challenge": str(body.get("challenge", ""))[:1000]})
        answer = events.answer_in(body, self._credentials)
        if answer and (hint := listener.on_message(answer).hint):
            self._whisper(answer, hint)
        return WebhookResponse()

    def name_of(self, sender: Sender) -> str | None:
        user_id = sender.id.removeprefix("slack:")
        return None if user_id.startswith("B") else self._directory.name_of(user_id)

    def ref_shown_in(self, chat: Chat, message: str) -> str | None:
        thread = self._api.read(
            "conversations.replies", timeout_s=http.QUICK_TIMEOUT_S, channel=chat.id, ts=message, limit=1
        )
        root = (thread.get("messages") or [{}])[0]
        is_ours = root.get("ts") == message and root.get("bot_id") == self._credentials.bot_id
        return blocks.ref_in(root) if is_ours else None

    def _whisper(self, answer: InboundMessage, hint: str) -> None:
        with suppress(ChannelError):
            self._api.write(
                "chat.postEphemeral",
                timeout_s=http.QUICK_TIMEOUT_S,
                channel=answer.chat.id,
                thread_ts=answer.chat.thread,
                user=answer.sender.id.removeprefix("slack:"),
                text=blocks.escape(hint),
            )
