"""Sending a message that wants no answer. It is posted during the call, and tried once."""

import secrets

from askwire._channels.errors import Ambiguous, ChannelError, Moved, Transient
from askwire._rules.asks import create
from askwire._rules.asks.outcomes import Receipt
from askwire._rules.asks.receipts import receipt_for
from askwire._rules.asks.requests import Send
from askwire._rules.chats.card import Card, message
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.errors import RequestError
from askwire._service import targets
from askwire._service.agents import identity, mail
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import best_effort, logger

_IN_FLIGHT = Failure(
    reason="unconfirmed",
    detail="An earlier call with this key did not finish. It may have posted, so this one did not.",
)


def send(services: Services, request: Send) -> Receipt:
    caller = identity.of(services, request)
    request = caller.own(request)
    platforms = create.platforms_of(services.config.get(), [request.in_full(request.target)])
    mentions = services.people.mentions(request.notify, platforms=platforms)
    narrowing = caller.narrowing(request, services.config.get())
    request = mail.addressed(services, request, caller)
    if (reply := mail.reply(services, request, caller)) is not None:
        return reply
    try:
        chat = targets.route(services, request.in_full(request.target), narrowing)
    except Transient as error:
        chat = error.failure
    if isinstance(chat, Failure):
        return receipt_for(chat)
    if chat.platform == "agent":
        return mail.send(services, request, caller, chat)
    if request.in_reply_to:
        raise RequestError("in_reply_to: is for mail between agents. Leave it out for a chat.")

    key, fingerprint = request.key, request.fingerprint()
    if key and (earlier := services.sends.claim(key, fingerprint)):
        if earlier.fingerprint != fingerprint:
            raise RequestError("key: was used with another request. Use a new key for a new message.")
        return receipt_for(_IN_FLIGHT) if earlier.receipt is None else earlier.receipt
    card = message(chat.platform, request.text, mentions, request.links)
    try:
        receipt = post(services, chat, card)
    except Moved as moved:
        found = targets.check(services.config.get(), chat.moved_to(moved.to), request.target, narrowing)
        receipt = post(services, found, card) if isinstance(found, Chat) else receipt_for(found)
    if key:
        with best_effort("store the receipt"):
            if receipt.status == "sent" or receipt.reason == "unconfirmed":
                services.sends.record(key, fingerprint, receipt)
            else:
                services.sends.release(key, fingerprint)
    logger.info("sent", status=receipt.status, reason=receipt.reason)
    return receipt


def post(services: Services, chat: Chat, card: Card) -> Receipt:
    """Post all of a card. Raises `Moved` if the chat has a new id, which the policy has yet to judge."""
    sent: list[str] = []
    try:
        for part in services.channels.get(chat.platform).parts(card):
            sent.append(_post_part(services, chat, part._replace(nonce=secrets.token_hex(12))))
    except ChannelError as error:
        if sent:
            return receipt_for(Ambiguous(f"Only the beginning was surely posted. {error}").failure)
        if isinstance(error, Moved):
            raise
        return receipt_for(error.failure)
    return Receipt(status="sent", id=sent[-1])


def _post_part(services: Services, chat: Chat, part: Card) -> str:
    return services.channels.use(chat.platform, lambda channel: channel.post(chat, part)).message
