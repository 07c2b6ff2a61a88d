"""A registered agent's blocking client."""

from typing import Unpack

from askwire._client.asking import Asking, poll_until_done
from askwire._client.mail import MailCalls
from askwire._client.options import Duration, SendOptions
from askwire._rules.agents.mail import Message, MessageStatus
from askwire._rules.agents.requests import PAGE
from askwire._rules.asks.outcomes import Receipt


class Mailbox(Asking):
    """Asks and sends as a `Client` does, under the agent's name. Get one from `register` or `mailbox`.

    `key` is secret. `fingerprint` is not: the operator puts it in the config to let people start this agent.
    Once the agent has been removed, its calls raise `RequestError`, and so does a wait in progress.
    """

    def __init__(self, mail: MailCalls) -> None:
        self._mail = mail
        self._calls = mail.calls
        self.name = mail.name
        self.key = mail.agent_key
        self.fingerprint = mail.fingerprint

    def send(
        self, target: str, text: str, *, in_reply_to: str | None = None, **options: Unpack[SendOptions]
    ) -> Receipt:
        """Send a message. To answer a question, send it to its sender with its id as `in_reply_to`."""
        fields = {"target": target, "text": text, "in_reply_to": in_reply_to, **options}
        return self._calls.send(self._calls.prepare_send(fields))

    def read_inbox(self, limit: int = PAGE) -> list[Message]:
        """The oldest unread mail, which this marks read. Call it again for more."""
        return self.wait_for_mail(0, limit)

    def wait_for_mail(self, timeout_s: Duration | None = 50, limit: int = PAGE) -> list[Message]:
        """`read_inbox`, as soon as there is something in it. Empty after `timeout_s`."""
        with self._mail.reading(limit, timeout_s) as reading:
            return poll_until_done(reading.poll)

    def open_questions(self, limit: int = PAGE) -> list[Message]:
        """The questions that this agent has read and not yet answered, oldest first. For after a restart."""
        return self._mail.open_questions(limit)

    def read_conversation(self, name: str, limit: int = PAGE, before: str | None = None) -> list[Message]:
        """The latest mail with another agent, oldest first. For more, pass the first id as `before`."""
        return self._mail.conversation(name, limit, before)

    def message_status(self, id: str) -> MessageStatus:
        """Whether a message that this agent sent or received has been read."""
        return self._mail.status(id)

    def unregister(self) -> None:
        """Give up the name and its mail. Asks to this agent end as `no_route`; its own are cancelled."""
        self._mail.unregister()
