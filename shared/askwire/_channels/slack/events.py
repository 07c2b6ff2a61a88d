"""Reading Slack's webhooks: messages and edits from the Events API, and button presses."""

import hashlib
import hmac
import re
from typing import Any
from urllib.parse import parse_qs

from askwire._channels.base import Unreadable, WebhookRequest, read_json, same_secret
from askwire._channels.slack.content import read_content
from askwire._channels.slack.kinds import SUBTYPES, Kind
from askwire._channels.slack.payloads import Envelope, Event, Message, Press, SharedFile
from askwire._channels.slack.senders import Senders
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.form_actions import read_press
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.content.files import InboundFile

_MAX_CLOCK_SKEW_S = 300


def is_signed(request: WebhookRequest, secret: str, now: float) -> bool:
    timestamp = request.headers.get("x-slack-request-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", timestamp) or abs(now - int(timestamp)) > _MAX_CLOCK_SKEW_S:
        return False
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:".encode() + request.body, hashlib.sha256).hexdigest()
    return bool(secret) and same_secret(request.headers.get("x-slack-signature", ""), f"v0={digest}")


def read_body(body: bytes) -> dict[str, Any]:
    """Decode a webhook. An event is JSON, and a press is a form with JSON in its `payload` field."""
    if body.lstrip().startswith(b"{"):
        return read_json(body)
    try:
        return read_json(parse_qs(body.decode(), max_num_fields=50)["payload"][0])
    except (KeyError, ValueError):
        raise Unreadable from None


def message_in(body: dict[str, Any], senders: Senders) -> InboundMessage | None:
    """Return the new message or the press that a webhook reports, if any."""
    if body.get("type") == "block_actions":
        return press_in(Press.read(body), senders)
    event = _message_event(body)
    # Editing a mention into an old message sends an app_mention for it.
    if not event or _kind(event) is Kind.NOT_WORDS or event.get("hidden") or "edited" in event:
        return None
    inbound = read_message(event, Event.read(event).channel, senders)
    if inbound and inbound.sender.kind == "person":
        external = senders.wrote_from_outside(Message.read(event), Envelope.read(body))
        return inbound.but(sender=inbound.sender.but(external=external))
    return inbound


def edit_in(body: dict[str, Any], senders: Senders) -> InboundMessage | None:
    """Return the message as it now reads, if the webhook reports that it was edited or deleted."""
    fields = _message_event(body)
    if fields.get("subtype") not in ("message_changed", "message_deleted"):
        return None
    event = Event.read(fields)
    old, new = event.previous_message or {}, event.message
    before = read_message(old, event.channel, senders) if old else None
    # Slack replaces a deleted message that has replies with a tombstone.
    if fields["subtype"] == "message_deleted" or new.get("subtype") == "tombstone":
        return before and before.but(text="", mentions_bot=False, sent_at=float(event.ts))
    after = read_message(new, event.channel, senders) if new else None
    if after is None:
        return None
    if before is None:
        changed = "edited" in new
    else:
        # Slack also reports a link's preview, and a thread's reply count, as a change.
        changed = old.get("text") != new.get("text") or _content(before) != _content(after)
    return after.but(sent_at=float(event.ts)) if changed else None


def _message_event(body: dict[str, Any]) -> dict[str, Any]:
    event = body.get("event")
    return event if isinstance(event, dict) and event.get("type") in ("message", "app_mention") else {}


def _kind(message: dict[str, Any]) -> Kind:
    subtype = message.get("subtype")
    return Kind.OWN if subtype is None else SUBTYPES.get(str(subtype), Kind.UNREADABLE)


def _content(message: InboundMessage) -> tuple[object, ...]:
    return message.text, message.source, message.unreadable


def read_message(fields: dict[str, Any], channel: str, senders: Senders) -> InboundMessage | None:
    message = Message.read(fields)
    sender = senders.author(message)
    if sender is None or _kind(fields) is Kind.NOT_WORDS:
        return None
    content = read_content(fields | {"text": message.text}, senders.bot_ids)
    thread = message.thread_ts if message.thread_ts != message.ts else None
    through_app = sender.kind == "person" and (message.bot_id or message.app_id or message.bot_profile)
    return InboundMessage(
        # A mention comes twice, under two event ids. Only the ts shows that it is one message.
        id=message.ts,
        chat=_chat(channel, thread),
        sender=sender,
        text=content.text,
        source="app" if through_app else "forwarded" if content.forwarded else "own",
        unreadable=content.unreadable or _kind(fields) is Kind.UNREADABLE,
        files=_files(fields, senders),
        quoted=thread,
        quotes_bot=message.parent_user_id in (None, *senders.bot_ids),
        mentions_bot=content.mentions_bot,
        order=float(message.ts),
        sent_at=float(message.ts),
    )


def _files(fields: dict[str, Any], senders: Senders) -> tuple[InboundFile, ...]:
    """Return a message's files, if they are all that its text leaves out."""
    if not isinstance(listed := fields.get("files"), list) or _kind(fields) is not Kind.OWN:
        return ()
    shared = map(SharedFile.try_read, listed)
    files = [
        InboundFile.of(file.id, file.name, file.mimetype, file.size) if file else None for file in shared
    ]
    rest = fields | {"text": Message.read(fields).text, "files": None, "x_files": None}
    return (
        tuple(filter(None, files))
        if all(files) and not read_content(rest, senders.bot_ids).unreadable
        else ()
    )


def press_in(press: Press, senders: Senders) -> InboundMessage | None:
    action, container = press.actions[0], press.container
    sender = senders.presser(press)
    if sender is None:
        return None
    return InboundMessage(
        id=f"{press.user.id}@{action.action_ts}",
        chat=_chat(
            container.channel_id, container.thread_ts if container.thread_ts != container.message_ts else None
        ),
        sender=sender,
        quoted=container.message_ts,
        **read_press(action.value),
        pressed=True,
    )


def _chat(id: str, thread: str | None) -> Chat:
    # Presses and app_mention events have no channel_type, but only direct messages have D… ids.
    return Chat(platform="slack", id=id, thread=thread, direct=id.startswith("D"))
