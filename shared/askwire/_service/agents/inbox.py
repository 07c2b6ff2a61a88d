"""Writing a letter into an agent's inbox."""

from typing import Any

from askwire._rules import limits
from askwire._rules.agents.mail import Message, StoredMessage
from askwire._rules.parties import Party
from askwire._rules.queued_turn import Principal, QueuedTurn, ToMail, derived_id
from askwire._rules.times import moment
from askwire._service.conversations import queue
from askwire._service.entry.wiring import Services


def write(
    services: Services,
    sender: Party,
    to: Party,
    *,
    id: str,
    asks: str | None = None,
    hidden_for_s: float = 0,
    **content: Any,
) -> StoredMessage:
    """Safe to repeat: a letter that has this id already is returned instead."""
    now = services.clock()
    message = Message(id=id, sender=sender.name, to=to.name, at=moment(now), **content)
    letter = StoredMessage(
        message=message, sender=sender, to=to, order=f"{round(now * 1e6):018}-{id}", asks=asks
    )
    # A question has to outlast the longest ask.
    keep_s = max(services.retention_s(), limits.LONGEST_TIMEOUT_S)
    return services.mail.deliver(
        letter, keep_s=keep_s, hidden_until=now + hidden_for_s if hidden_for_s else 0
    )


def prompt_function(services: Services, letter: StoredMessage, principal: Principal | None) -> None:
    """An agent that is a function has no inbox: a letter to it begins a turn. Safe to repeat."""
    message = letter.message
    prompt = QueuedTurn(
        key=message.id,
        how="mailed",
        principal=principal or Principal(agent=letter.sender.id),
        answer_to=ToMail(to=letter.sender, in_reply_to=message.id, ask=letter.asks),
        agent=letter.to.name,
        text=message.text,
        choices=message.choices or (),
    )
    queue.submit(services, derived_id("mail", message.id), prompt)
