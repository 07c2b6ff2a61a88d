"""Which of the questions in an agent's mail still wait for its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse

from askwire._rules.agents import questions
from askwire._rules.agents.mail import Message, StoredMessage, answer_id
from askwire._rules.parties import Party
from askwire._service.agents.channel import chat_of
from askwire._store.asks import Asks
from askwire._store.chats import Chats
from askwire._store.mail import Mail, first_page
from askwire._store.table import Clock


@dataclass(kw_only=True)
class Questions:
    mail: Mail
    asks: Asks
    chats: Chats
    clock: Clock

    def marked(self, found: Sequence[StoredMessage]) -> list[Message]:
        """Return the messages, with `ended` set on each question that ended without its agent's answer."""
        asks = {ask.ref: ask for ask in self.asks.get_many(each.asks for each in found if each.asks)}
        now = self.clock()

        def ended(stored: StoredMessage) -> str | None:
            if stored.asks:
                return questions.how_ask_ended(asks.get(stored.asks), stored.to, now)
            is_overdue = stored.conversation and questions.is_overdue(stored.message, now)
            return "timeout" if is_overdue and not self._is_answered(stored.message.id) else None

        return [stored.message.but(ended=ended(stored)) for stored in found]

    def unanswered(self, me: Party, *, limit: int) -> list[Message]:
        """Return the oldest questions that an agent has read, and that still wait for its answer."""
        turns = filterfalse(self._is_answered, self.mail.turns_of(me.chat_id))
        asked = sorted(self.mail.get_many([*self._of_open_asks(me), *turns]), key=lambda stored: stored.order)
        still_open = (
            stored
            for stored in asked
            if not questions.is_overdue(stored.message, self.clock()) and self.mail.is_read(stored)
        )
        return [stored.message for stored in first_page(still_open, limit)]

    def _is_answered(self, turn_message: str) -> bool:
        return self.mail.get(answer_id(turn_message)) is not None

    def _of_open_asks(self, me: Party) -> Iterator[str]:
        chat = chat_of(me)
        for ask in self.asks.get_many(entry.ref for entry in self.chats.open_in(chat).entries):
            yield from questions.awaiting(ask, me, chat)
