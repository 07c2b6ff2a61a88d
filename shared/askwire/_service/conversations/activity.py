"""Showing a person that their turn is being worked on. A failure here never holds up the turn."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from askwire._channels.base import Channel
from askwire._channels.errors import ChannelError
from askwire._channels.http import time_budget
from askwire._channels.registry import Channels
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Posted
from askwire._rules.conversations import conversation as rules
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.progress import ProgressLine
from askwire._rules.conversations.turn import Turn
from askwire._rules.queued_turn import ToChat
from askwire._service.asks.threads import Threads
from askwire._service.post import Poster
from askwire._service.targets import Targets
from askwire._service.telemetry import logger
from askwire._store.conversations import Conversations
from askwire._store.table import Clock


@dataclass(kw_only=True)
class Activity:
    conversations: Conversations
    channels: Channels
    targets: Targets
    threads: Threads
    poster: Poster
    clock: Clock

    def begin(self, turn: Turn) -> None:
        """Show that the turn is being worked on, with a reaction or a typing indicator."""
        if message := turn.working_on:
            self._try(turn, lambda channel, chat: channel.show_working(chat, message))

    def end(self, turn: Turn, line: ProgressLine | None) -> None:
        """Remove the status line, and undo `begin` unless the turn was handed over to an agent."""
        if posted := line and line.message:
            self._try(turn, lambda channel, chat: channel.delete(chat, posted))
        if (message := turn.working_on) and turn.trace.status != "handed_over":
            self._try(turn, lambda channel, chat: channel.hide_working(chat, message))

    def show_progress(self, conversation: Conversation, turn: Turn, line: ProgressLine) -> Conversation:
        """Post or edit the status line. The first post is claimed, so that there is never a second."""
        claimed = rules.with_line(
            conversation, turn.id, lambda stored: stored.showing(line.text, self.clock())
        )
        conversation = self.conversations.update(
            conversation, lambda stored: claimed if stored is conversation else stored
        )
        if conversation.progress != claimed.progress or (chat := self._chat(turn)) is None:
            return conversation
        if not self._can_edit(chat):
            self.begin(turn)
        elif message := line.message:
            self._try(turn, lambda channel, chat: channel.edit(chat, message, Card(line.text)))
        elif line.shown is None:
            return self._post(conversation, turn, chat, line.text)
        return conversation

    def _post(self, conversation: Conversation, turn: Turn, chat: Chat, text: str) -> Conversation:
        to = turn.queued.answer_to
        self.threads.before_posting(chat)
        post = self.poster.post(chat, Card(text, reply_to=to.reply_to if isinstance(to, ToChat) else None))
        if not isinstance(post, Posted):
            return conversation
        return self.conversations.update(
            conversation,
            lambda stored: rules.with_line(stored, turn.id, lambda line: line.but(message=post.message)),
        )

    def _can_edit(self, chat: Chat) -> bool:
        with suppress(ChannelError):
            return self.channels.get(chat.platform).can_edit
        return False

    def _chat(self, turn: Turn) -> Chat | None:
        with suppress(ChannelError):
            found = self.targets.resolve(turn.principal.origin or "")
            return found if isinstance(found, Chat) else None
        return None

    def _try(self, turn: Turn, call: Callable[[Channel, Chat], None]) -> None:
        if (chat := self._chat(turn)) is None:
            return
        try:
            with time_budget():
                self.channels.use(chat.platform, lambda channel: call(channel, chat))
        except ChannelError as error:
            logger.warning("activity was not shown", platform=chat.platform, cause=str(error))
