"""Queuing a turn for a message that addresses the bot and answers no ask."""

from dataclasses import dataclass

from askwire._channels.base import Handled
from askwire._rules.asks.accept import CONTINUES_WITHIN_S
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.conversations import conversation as rules
from askwire._rules.conversations import messages
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.queued_turn import Quoted, derived_id
from askwire._service.conversations.queue import TurnQueue, new_execution_id
from askwire._service.telemetry import best_effort, logger
from askwire._store.chats import Chats, SplitMessage
from askwire._store.config import ConfigStore
from askwire._store.conversations import Conversations

# A message for an agent is bound to this, so that its redelivery can answer no ask.
_A_TURN = "turn"
_MAX_HINTS_AN_HOUR = 10
_SPLIT = "That came as several messages, and is too long for an agent. Send a shorter one."
_QUEUE_FULL = "Several of your messages are still waiting. Send that again in a moment."


@dataclass(kw_only=True)
class ChatMessages:
    conversations: Conversations
    chats: Chats
    config: ConfigStore
    queue: TurnQueue

    def receive(self, message: InboundMessage, now: float, quoted: Quoted | None = None) -> Handled:
        # An earlier delivery of it may have answered an ask that has ended since.
        if self.chats.meant_for(message.key):
            return Handled()
        conversation, whole_chat = self._conversations_of(message)
        if messages.refusals_today(whole_chat, self.config.get(), now) >= messages.MAX_REFUSALS:
            return Handled()
        if message.may_continue:
            self._expect_more(message, now)
        if hint := messages.why_not_passed_on(message):
            return self._hint(message, hint, now)
        queued, execution = messages.queued_turn(message, now), new_execution_id()
        if quoted and message.text.strip():
            queued = queued.but(agent=quoted.agent, quoted=quoted)

        def submit(stored: Conversation) -> Conversation:
            if rules.has_seen(stored, queued) or not rules.has_room(stored, queued):
                return stored
            parent = whole_chat.id if whole_chat.id != stored.id else None
            placed = stored.but(thread=messages.thread_of(message), parent=parent)
            return rules.submit_and_take(placed, queued, execution=execution, now=now)

        is_queued = rules.has_seen(self.queue.change(conversation, submit), queued)
        # A refused one too, since its sender is told to send it again.
        with best_effort("remember that a message was for an agent"):
            self.chats.bind(message.key, _A_TURN)
        if not is_queued:
            return self._hint(message, _QUEUE_FULL, now)
        logger.info("queued a turn")
        return Handled(counted=True)

    def is_follow_up(self, message: InboundMessage) -> bool:
        """Whether a message that does not mention the bot is in a thread where its sender talks to it."""
        if not messages.may_follow_up(message):
            return False
        return self._conversations_of(message)[0].thread == message.chat.thread

    def receive_rest(self, message: InboundMessage, now: float) -> Handled | None:
        """If a message continues one for an agent, withdraw that one's turn. None if it stands by itself."""
        split = self.chats.split_message(message.chat.address, message.sender.id)
        is_later = split is not None and split.key != message.key and (message.sent_at or now) <= split.until
        if split is None or split.ref != _A_TURN or not is_later:
            return Handled()
        if not messages.can_be_rest(message, split.units):
            return None
        if message.album and self._joins_album(message, split.key):
            return Handled(counted=True)
        longer = split._replace(units=split.units + messages.units(message))
        self.chats.remember_split_message(message.chat.address, message.sender.id, longer)
        self.queue.change(
            self._conversations_of(message)[0], lambda stored: rules.withdraw(stored, split.key)
        )
        return self._hint(message, _SPLIT, now, key=split.key)

    def _joins_album(self, message: InboundMessage, key: str) -> bool:
        """Add a file and its caption to the turn that its album began. False if that cannot take them."""
        if not message.files or messages.why_not_passed_on(message):
            return False

        def joined(stored: Conversation) -> Conversation | None:
            return rules.with_longer_turn(
                stored, key, lambda queued: messages.with_album_item(queued, message)
            )

        conversation = self._conversations_of(message)[0]
        return (
            joined(self.conversations.update(conversation, lambda stored: joined(stored) or stored))
            is not None
        )

    def _conversations_of(self, message: InboundMessage) -> tuple[Conversation, Conversation]:
        """Return the message's conversation, and its sender's in the whole chat. Outside Slack they are one.

        Each person has their own, so nobody steers an agent that someone else started.
        """
        whole_chat = self.conversations.get(derived_id(message.chat.address, message.sender.id))
        if (thread := messages.thread_of(message)) is None:
            return whole_chat, whole_chat
        own = self.conversations.get(derived_id(message.chat.address, message.sender.id, thread))
        goes_on = own.thread is None and messages.goes_on_in(thread, message, whole_chat)
        return whole_chat if goes_on else own, whole_chat

    def _expect_more(self, message: InboundMessage, now: float) -> None:
        """Keep the later parts of a split message or an album from beginning turns of their own."""
        until = (message.sent_at or now) + CONTINUES_WITHIN_S - 1
        split = SplitMessage(
            message.key, _A_TURN, until, message.quoted, message.album, messages.units(message)
        )
        self.chats.remember_split_message(message.chat.address, message.sender.id, split)

    def _hint(self, message: InboundMessage, text: str, now: float, *, key: str | None = None) -> Handled:
        """Return the hint once for each message, and only a few times an hour for each person and chat."""
        key = key or message.key
        allowance = f"{message.chat.address}:{message.sender.id}:agents:{now // 3_600:.0f}"
        has_room = self.chats.count_hint(allowance, derived_id(key), limit=_MAX_HINTS_AN_HOUR)
        return Handled(hint=text if has_room and self.chats.first_time(key) else None)
