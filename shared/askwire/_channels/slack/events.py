"""Reading Slack's webhooks: messages from the Events API, and button presses."""

import hashlib
import hmac
import re
from typing import Annotated, Any
from urllib.parse import parse_qs

from pydantic import Field, StringConstraints

from askwire._channels.base import Unreadable, WebhookRequest, read_json, same_secret
from askwire._channels.payloads import Id, Payload
from askwire._channels.slack.api import Credentials
from askwire._channels.slack.blocks import as_typed
from askwire._rules.chats.buttons import read_button_data
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.inbound import InboundMessage, Sender

_MAX_CLOCK_SKEW_S = 300
# Every other subtype is an edit, a deletion, or news such as someone joining.
_SPOKEN = (None, "thread_broadcast", "file_share", "me_message", "bot_message")

Ts = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,12}(\.[0-9]{1,9})?$")]


class _Message(Payload):
    channel: Id
    ts: Ts
    text: str = ""
    blocks: Any = None
    user: Id | None = None
    bot_id: Id | None = None
    username: str | None = None
    thread_ts: Ts | None = None
    parent_user_id: Id | None = None


class _User(Payload):
    id: Id


class _Container(Payload):
    channel_id: Id
    message_ts: Ts
    thread_ts: Ts | None = None


class _Action(Payload):
    action_ts: Ts
    value: str = ""


class _Press(Payload):
    user: _User
    container: _Container
    actions: list[_Action] = Field(min_length=1)


def is_signed(request: WebhookRequest, secret: str, now: float) -> bool:
    timestamp = request.headers.get("x-slack-request-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", timestamp) or abs(now - int(timestamp)) > _MAX_CLOCK_SKEW_S:
        return False
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:".encode() + request.body, hashlib.sha256).hexdigest()
    return bool(secret) and same_secret(request.headers.get("x-slack-signature", ""), f"v0={digest}")


def read_body(body: bytes) -> dict[str, Any]:
    """Events are JSON. Interactions are a form with JSON in its `payload` field."""
    if body.lstrip().startswith(b"{"):
        return read_json(body)
    try:
        return read_json(parse_qs(body.decode(), max_num_fields=50)["payload"][0])
    except (KeyError, ValueError):
        raise Unreadable from None


def answer_in(body: dict[str, Any], bot: Credentials) -> InboundMessage | None:
    event = body.get("event")
    if body.get("type") == "block_actions":
        return _press(_Press.read(body))
    if (
        isinstance(event, dict)
        and event.get("type") in ("message", "app_mention")
        and event.get("subtype") in _SPOKEN
        # Editing a mention into an old message sends an app_mention for it.
        and "edited" not in event
    ):
        return _message(_Message.read(event), bot)
    return None


def _message(message: _Message, bot: Credentials) -> InboundMessage | None:
    ids = [f"slack:{id}" for id in (message.user, message.bot_id) if id]
    if not ids or message.user in (bot.bot_user_id, "USLACKBOT") or message.bot_id == bot.bot_id:
        return None
    thread = message.thread_ts if message.thread_ts != message.ts else None
    mention = re.compile(rf"<@{re.escape(bot.bot_user_id)}(?:\|[^>]*)?>[:,]?\s*")
    leading = mention.match(message.text)
    return InboundMessage(
        # A mention comes twice, under two event ids. Only the ts shows that it is one message.
        id=message.ts,
        chat=_chat(message.channel, thread),
        sender=Sender(
            id=ids[0], also=tuple(ids[1:]), name=message.username, kind="bot" if message.bot_id else "person"
        ),
        text=as_typed(message.text[leading.end() :] if leading else message.text, message.blocks),
        quoted=thread,
        quotes_bot=message.parent_user_id in (None, bot.bot_user_id),
        mentions_bot=f"<@{bot.bot_user_id}" in message.text,
        order=float(message.ts),
        sent_at=float(message.ts),
    )


def _press(press: _Press) -> InboundMessage:
    action, container = press.actions[0], press.container
    ref, choice = read_button_data(action.value)
    return InboundMessage(
        id=f"{press.user.id}@{action.action_ts}",
        chat=_chat(
            container.channel_id, container.thread_ts if container.thread_ts != container.message_ts else None
        ),
        sender=Sender(id=f"slack:{press.user.id}"),
        quoted=container.message_ts,
        ref=ref,
        choice=choice,
        pressed=True,
    )


def _chat(id: str, thread: str | None) -> Chat:
    # Presses and app_mention events have no channel_type, but only direct messages have D… ids.
    return Chat(platform="slack", id=id, thread=thread, direct=id.startswith("D"))
