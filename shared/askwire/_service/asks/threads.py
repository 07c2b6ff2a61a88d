"""The bot's own posts in the thread of an open approval."""

from functools import partial

from askwire._rules.asks import retract
from askwire._rules.chats.chat import Chat
from askwire._store.asks import Asks
from askwire._store.chats import Chats
from askwire._store.table import Clock


class Threads:
    def __init__(self, asks: Asks, chats: Chats, clock: Clock) -> None:
        self._asks = asks
        self._chats = chats
        self._clock = clock

    def before_posting(self, chat: Chat) -> None:
        """Mark an approval's thread as holding talk, since a later "yes" may answer the new post."""
        ref = self._chats.question_at(chat, chat.thread) if chat.thread else None
        ask = self._asks.get(ref) if ref else None
        for index, delivery in enumerate(ask.deliveries if ask else ()):
            if ask and chat.thread in delivery.messages:
                self._asks.update(ask, partial(retract.discussed, index=index, now=self._clock()))
