"""Sending and reading mail. A reply to a question is mail first, and an answer second."""

import hashlib
import secrets
from typing import Any

from askwire._channels.base import Handled
from askwire._rules.agents.mail import Message, MessageStatus, StoredMessage
from askwire._rules.agents.requests import GetMessageStatus, ReadConversation, ReadInbox
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.match import Refused
from askwire._rules.asks.outcomes import Receipt
from askwire._rules.asks.receipts import receipt_for
from askwire._rules.asks.requests import Send
from askwire._rules.callers import Caller
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.errors import RequestError
from askwire._rules.parties import CALLER, Party, is_name
from askwire._rules.queued_turn import ToMail
from askwire._service.agents import identity, inbox
from askwire._service.agents.channel import AgentChannel, chat_of
from askwire._service.entry.wiring import Services

# A blocked `ask` is about to be handed its answer, so the asker's inbox keeps it back for this long.
# If that call has died, the answer then turns up as ordinary mail.
_HAND_OVER_S = 5


def send(services: Services, request: Send, caller: Caller, chat: Chat) -> Receipt:
    """Mail to whoever has a name now."""
    to = identity.find(services, chat.names[0])
    if to is None or to.chat_id != chat.id:
        return _gone(chat.names[0])
    sender = caller.party or Party(name=CALLER)
    letter = _write(services, request, sender, to)
    if to.registration is None:
        inbox.prompt_function(services, letter, caller.principal)
    return Receipt(status="sent", id=letter.message.id)


def addressed(services: Services, request: Send, caller: Caller) -> Send:
    """In a reply, `message.sender` will do as the target, without its `agent:`."""
    if request.in_reply_to is None or caller.party is None or not is_name(request.target):
        return request
    sender = _own_letter(services, caller.party, request.in_reply_to, field="in_reply_to").sender
    return request.but(target=sender.id) if request.target.lower() == sender.name.lower() else request


def reply(services: Services, request: Send, caller: Caller) -> Receipt | None:
    """Answer the question that `in_reply_to` names. None if this is not such an answer.

    Like a person's answer, it is not for the send policy to judge.
    """
    me = caller.party
    if request.in_reply_to is None or me is None:
        return None
    original = _own_letter(services, me, request.in_reply_to, field="in_reply_to")
    asker = original.sender
    if original.to.registration != me.registration or not _names(services, request.target, asker):
        return None
    if asker.registration and identity.find(services, asker.name) != asker:
        return _gone(asker.name)
    if original.asks is None:
        return None
    letter = _write(services, request, me, asker, hidden_for_s=_hide_for_s(services, original.asks))
    heard = _hear(services, letter, original.asks)
    if heard.counted:
        return Receipt(status="sent", id=letter.message.id)
    why = heard.hint or "That didn't count as the answer."
    if asker.registration is None:
        return receipt_for(Failure(reason="rejected", detail=f"{why} The asker has no inbox."))
    return Receipt(status="sent", id=letter.message.id, detail=f"{why} It was delivered as ordinary mail.")


def answer_as_function(
    services: Services, me: Party, to: ToMail, turn: str, text: str | None, failure: Failure | None
) -> None:
    """Reply with what a function's turn came to. If it is no answer, the ask ends at once and says why."""
    if text and (to.ask is None or failure is None):
        hide_s = _hide_for_s(services, to.ask)
        letter = inbox.write(
            services, me, to.to, id=turn, hidden_for_s=hide_s, text=text, in_reply_to=to.in_reply_to
        )
        if to.ask is None or _hear(services, letter, to.ask).counted:
            return
    if to.ask:
        failure = failure or Failure(
            reason="rejected", detail="The agent's answer was not one that this ask takes."
        )
        services.statuses.failed(to.ask, chat_of(me), failure, services.clock())


def hand_over_answer(services: Services, ask: Ask, party: Party) -> Message | None:
    """The mail that answered this agent's ask, now marked read."""
    platform, *_, id = (ask.settled_by or "none:").split(":")
    letter = services.mail.get(id) if platform == "agent" and ask.asker == party else None
    if letter:
        services.mail.mark_read(letter)
    return letter.message if letter else None


def read_inbox(services: Services, request: ReadInbox) -> dict[str, Any]:
    me = identity.registered(services, request.agent_key)
    key = request.key or secrets.token_hex(16)
    return _messages(services.mail.take_unread(me.chat_id, limit=request.limit, key=key))


def read_conversation(services: Services, request: ReadConversation) -> dict[str, Any]:
    me = identity.registered(services, request.agent_key)
    is_caller = request.name.lower() == CALLER
    other = Party(name=CALLER) if is_caller else identity.find(services, request.name)
    if other is None:
        raise RequestError(f"name: no agent is called {request.name!r}. Look for it with search_agents.")
    before = _own_letter(services, me, request.before, field="before") if request.before else None
    return _messages(services.mail.between(me, other, limit=request.limit, before=before))


def message_status(services: Services, request: GetMessageStatus) -> dict[str, Any]:
    letter = _own_letter(services, identity.registered(services, request.agent_key), request.id, field="id")
    return MessageStatus(id=request.id, read=services.mail.is_read(letter)).to_dict()


def _hide_for_s(services: Services, ref: str | None) -> float:
    ask = services.asks.get(ref) if ref else None
    return _HAND_OVER_S if ask and ask.blocking and not ask.ended else 0


def _hear(services: Services, letter: StoredMessage, ref: str) -> Handled:
    """The letter's own time counts, so that a retry after the deadline is still in time."""
    message, sender = letter.message, letter.sender
    answer = InboundMessage(
        id=message.id,
        chat=chat_of(sender),
        sender=Sender(id=sender.id, name=sender.name),
        text=message.text,
        quoted=message.in_reply_to,
        ref=ref,
    )
    now = message.at.timestamp()
    result = services.answers(AgentChannel(services), now).receive(answer)
    if isinstance(result, Refused):
        return services.hints.explain(answer.but(awaits_response=True), result, now)
    return result or Handled()


def _write(
    services: Services, request: Send, sender: Party, to: Party, *, hidden_for_s: float = 0
) -> StoredMessage:
    # The id comes from the key, so that a retry finds its own first try.
    id = hashlib.sha256(f"{sender.chat_id}:{request.key or secrets.token_hex(16)}".encode()).hexdigest()[:24]
    content = {"text": request.text, "in_reply_to": request.in_reply_to, "links": request.links or None}
    letter = inbox.write(services, sender, to, id=id, asks=None, hidden_for_s=hidden_for_s, **content)
    if letter.to != to or letter.message.model_dump(include=set(content)) != content:
        raise RequestError("key: was used with another request. Use a new key for a new message.")
    return letter


def _own_letter(services: Services, me: Party, id: str, *, field: str) -> StoredMessage:
    letter = services.mail.get(id)
    if letter is None or not letter.involves(me.registration):
        raise RequestError(f"{field}: this agent has sent or received no message with that id.")
    return letter


def _names(services: Services, target: str, party: Party) -> bool:
    """Whether a target means this party."""
    name = targets.spelling(target)
    return services.config.get().aliases.get(name, name) == party.id


def _gone(name: str) -> Receipt:
    return receipt_for(Failure(reason="no_route", detail=f"The agent {name!r} has been removed."))


def _messages(found: list[StoredMessage]) -> dict[str, Any]:
    return {"messages": [letter.message.to_dict() for letter in found]}
