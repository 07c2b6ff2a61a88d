"""Writing a message into an agent's inbox."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from askwire._rules import limits
from askwire._rules.agents.mail import AgentPost, Message, StoredMessage
from askwire._rules.chats.chat import Chat
from askwire._rules.parties import Party
from askwire._rules.queued_turn import Principal, QueuedTurn, ToMail, derived_id
from askwire._rules.times import moment
from askwire._store.mail import Mail
from askwire._store.signals import Signals
from askwire._store.table import Clock


@dataclass(kw_only=True)
class Inboxes:
    mail: Mail
    signals: Signals
    clock: Clock
    retention_s: Callable[[], int]
    # Queues a turn in the conversation with this id.
    submit_turn: Callable[[str, QueuedTurn], None]

    def write(
        self,
        sender: Party,
        to: Party,
        *,
        id: str,
        asks: str | None = None,
        conversation: str | None = None,
        hidden_for_s: float = 0,
        **content: Any,
    ) -> StoredMessage:
        """Store a message. If one has this id already, return that one, so that a retry is safe."""
        now = self.clock()
        message = Message(id=id, sender=sender.name, to=to.name, at=moment(now), **content)
        stored = StoredMessage(
            message=message,
            sender=sender,
            to=to,
            order=f"{round(now * 1e6):018}-{id}",
            asks=asks,
            conversation=conversation,
        )
        hidden_until, inbox = now + hidden_for_s if hidden_for_s else 0, to.registration
        signals = [self.signals.mail_arrived(inbox, id, hidden=bool(hidden_for_s))] if inbox else []
        return self.mail.deliver(stored, keep_s=self.keep_s(), hidden_until=hidden_until, signals=signals)

    def keep_s(self) -> int:
        """Return how long mail is kept. A question has to outlast the longest ask."""
        return max(self.retention_s(), limits.LONGEST_TIMEOUT_S)

    def note_post(self, author: Party, chat: Chat, quoted_as: str, id: str) -> None:
        """Remember an agent's post in a chat, so that a reply to it can find that agent's inbox."""
        self.mail.note_post(chat, quoted_as, AgentPost(author=author, id=id), keep_s=self.keep_s())

    def start_turn(self, stored: StoredMessage, principal: Principal | None) -> None:
        """Begin a turn with a message, for an agent that is a function and has no inbox. Safe to repeat."""
        message = stored.message
        queued = QueuedTurn(
            key=message.id,
            how="mailed",
            principal=principal or Principal(agent=stored.sender.id),
            answer_to=ToMail(to=stored.sender, in_reply_to=message.id, ask=stored.asks),
            agent=stored.to.name,
            text=message.text,
            choices=message.choices or (),
            fields=message.fields,
            code=message.code,
            files=message.files,
            form=message.form,
        )
        self.submit_turn(derived_id("mail", message.id), queued)
