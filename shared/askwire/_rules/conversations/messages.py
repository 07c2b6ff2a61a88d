"""What becomes of a person's message to the bot: a queued turn, a hint, or nothing."""

from askwire._rules import limits
from askwire._rules.asks.accept import CONTINUES_WITHIN_S
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.config.config import Config
from askwire._rules.content.files import size_over, size_text
from askwire._rules.conversations.conversation import Conversation, Refusals
from askwire._rules.queued_turn import Principal, QueuedTurn, ToChat

# The daily number of replies in one chat for someone who can start no agent.
MAX_REFUSALS = 5
FORWARDED = "[Forwarded message]\n"
_ONLY_FILES = "[File]"
_DAY_S = 86_400
# Apps split only text of over 4,096 UTF-16 units, and trim some white space from the parts.
_SHORTEST_SPLIT_UNITS = 4_048


def why_not_passed_on(message: InboundMessage) -> str | None:
    """Return a hint if an agent could not be given the whole message."""
    if not message.is_whole_with_files:
        hint = ", so that was not passed on. Send the text by itself." if message.text.strip() else "."
        return f"Agents can read only text and files{hint}"
    if not (message.text.strip() or message.files or message.mentions_bot):
        return "Agents can read only text and files."
    if len(message.files) > limits.MAX_INBOUND_FILES:
        return f"That is too many files for an agent. The limit is {limits.MAX_INBOUND_FILES}."
    if (largest := message.largest_file_bytes) > limits.MAX_INBOUND_FILE_BYTES:
        limit = limits.MAX_INBOUND_FILE_BYTES
        sizes = f"It is {size_over(largest, limit)}, and the limit is {size_text(limit)}."
        return f"That file is too large for an agent. {sizes}"
    if len(message.text) > limits.MAX_TEXT_CHARS:
        return f"That is too long for an agent. The limit is {limits.MAX_TEXT_CHARS:,} characters."
    return None


def thread_of(message: InboundMessage) -> str | None:
    """Return the Slack thread that a message is in, or that its answer will begin."""
    if message.chat.platform != "slack":
        return None
    return message.chat.thread or (None if message.chat.direct else message.id)


def may_follow_up(message: InboundMessage) -> bool:
    """Whether a message is for the bot if its sender has a conversation in its thread."""
    is_for_someone_else = message.text.lstrip().startswith("@")
    return message.in_thread and thread_of(message) is not None and not is_for_someone_else


def goes_on_in(thread: str, message: InboundMessage, whole_chat: Conversation) -> bool:
    """Whether a thread continues a conversation that was stored for a whole channel. The first one does."""
    has_begun = bool(whole_chat.agent or whole_chat.history or whole_chat.execution)
    return whole_chat.thread == thread or (has_begun and not whole_chat.thread and not message.chat.direct)


def units(message: InboundMessage) -> int:
    return len(message.text.encode("utf-16-le")) // 2


def can_be_rest(message: InboundMessage, units_before: int) -> bool:
    """Whether a message can belong to the one just before it, as part of an album or of a split text."""
    return message.album is not None or units_before + units(message) >= _SHORTEST_SPLIT_UNITS


def queued_turn(message: InboundMessage, now: float) -> QueuedTurn:
    """Return the turn that a message begins. The mark on a forward also keeps it from being a command."""
    chat, sender = message.chat, message.sender
    replied_to = message.quoted if message.pressed else message.id
    return QueuedTurn(
        key=message.key,
        how="said",
        principal=Principal(person=sender.person, accounts=tuple(sorted(sender.ids)), origin=chat.target),
        answer_to=ToChat(reply_to=None if chat.direct else replied_to, message=message.id),
        text=_text_of(message),
        unfetched=message.files,
        order=message.order,
        not_before=now + CONTINUES_WITHIN_S if message.may_continue else 0,
    )


def with_album_item(queued: QueuedTurn, item: InboundMessage) -> QueuedTurn | None:
    """Add a later item, once, to the turn that its album began. None if the turn would be too large."""
    if all(file in queued.unfetched for file in item.files):
        return queued
    # Any item can have a caption. Apps put that of several documents on the last.
    has_words = queued.text.removeprefix(FORWARDED) != _ONLY_FILES
    captioned = f"{queued.text}\n{_text_of(item)}" if has_words else _text_of(item)
    text, files = captioned if item.text.strip() else queued.text, (*queued.unfetched, *item.files)
    fits = len(files) <= limits.MAX_INBOUND_FILES and len(text) <= limits.MAX_TEXT_CHARS
    return queued.but(text=text, unfetched=files) if fits else None


def _text_of(message: InboundMessage) -> str:
    words = message.text if message.text.strip() else _ONLY_FILES if message.files else None
    # Someone who only mentions the bot is shown what it can do.
    return "/agents" if words is None else FORWARDED + words if message.source == "forwarded" else words


def refusals_today(conversation: Conversation, config: Config, now: float) -> int:
    """Count today's refusals (UTC). A change to the config resets the count, since it may let them in."""
    refusals = conversation.refusals
    return refusals.count if refusals and refusals.period == _period(config, now) else 0


def with_refusal(conversation: Conversation, config: Config, now: float) -> Conversation:
    count = refusals_today(conversation, config, now) + 1
    return conversation.but(refusals=Refusals(period=_period(config, now), count=count))


def _period(config: Config, now: float) -> str:
    return f"{now // _DAY_S:.0f}:{config.access_digest[:12]}"
