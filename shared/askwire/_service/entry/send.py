"""Routing a `send`: as the answer to a turn or a question, to all agents, to one agent, or to a chat."""

from functools import partial

from askwire._channels.errors import Transient
from askwire._rules import limits
from askwire._rules.asks.outcomes import Receipt
from askwire._rules.asks.receipts import receipt_for
from askwire._rules.asks.requests import Send
from askwire._rules.chats.chat import Failure
from askwire._rules.errors import RequestError
from askwire._rules.model import too_long
from askwire._rules.parties import CALLER, Party
from askwire._service.entry.callers import identify
from askwire._service.entry.wiring import Services


def route_send(services: Services, request: Send, name: str | None) -> Receipt:
    if request.in_reply_to and (original := services.registered_turns.replied_to(request)):
        if original.conversation:
            return services.registered_turns.answer(request, original)
        # A person's reply waits for no answer, so this is an ordinary message to their chat.
        request = request.but(target=original.message.origin, in_reply_to=None)
    if len(request.text) > limits.MAX_TEXT_CHARS:
        why = too_long(len(request.text), limits.MAX_TEXT_CHARS)
        raise RequestError(f"text: {why} Only the answer to a turn can be longer.")
    caller = identify(services, request, name)
    narrowing = caller.narrowing(request, services.config.get())
    request = services.agent_mail.addressed(caller.own(request), caller)
    if (reply := services.agent_mail.reply(request, caller)) is not None:
        return reply
    if services.broadcasts.is_meant(request.in_full(request.target)):
        return services.broadcasts.send(request, caller.party or Party(name=CALLER), narrowing)
    try:
        chat = services.targets.resolve(request.in_full(request.target), narrowing)
    except Transient as error:
        chat = error.failure
    if isinstance(chat, Failure):
        return receipt_for(chat)
    if chat.platform == "agent":
        return services.agent_mail.send(request, caller, chat)
    if request.in_reply_to:
        raise RequestError("in_reply_to: is for mail between agents. Leave it out for a chat.")
    author = caller.party if caller.party and caller.party.registration else None
    on_sent = partial(services.inboxes.note_post, author) if author else None
    return services.chat_sends.send(request, chat, narrowing, on_sent)
