"""Getting work to a conversation from outside its execution."""

import secrets
from collections.abc import Callable

from askwire._channels.base import Handled
from askwire._rules import limits
from askwire._rules.asks.ask import Ask
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.conversations import conversation
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.turn import Output
from askwire._rules.queued_turn import FollowUpTurn, Principal, QueuedTurn, ToChat, ToRouter, derived_id
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import best_effort, logger

# What a message that began a turn is bound to, so that its redelivery can answer no ask.
_A_TURN = "turn"


def change(
    services: Services, talk: Conversation, rule: Callable[[Conversation], Conversation]
) -> Conversation:
    """Apply a rule, and rouse the execution. If that fails, the table's stream has recovery do it."""
    talk = services.conversations.update(talk, rule)
    with best_effort("rouse a conversation"):
        wake(services, talk)
    return talk


def wake(services: Services, talk: Conversation) -> None:
    if talk.needs_starting:
        services.conversation_scheduler.start(talk.ref)
    elif talk.needs_waking:
        services.conversation_scheduler.wake(talk.token, finished=talk.ended)


def submit(services: Services, conversation_id: str, prompt: QueuedTurn) -> None:
    shift = secrets.token_hex(6)
    change(
        services,
        services.conversations.get(conversation_id),
        lambda talk: conversation.submit(talk, prompt, shift=shift),
    )


def report(services: Services, to: ToRouter, output: Output) -> None:
    talk = services.conversations.get(to.conversation)
    change(services, talk, lambda talk: conversation.with_result(talk, to.key, output))


def follow_up(services: Services, ask: Ask) -> None:
    """Take an ask's outcome to the turn that is to follow it, or that waits for it. Safe to repeat."""
    if isinstance(ask.then, FollowUpTurn):
        submit(
            services, ask.then.conversation, ask.then.prompt.but(key=f"outcome:{ask.ref}", outcome_of=ask.ref)
        )
    elif ask.then is not None:
        report(services, ask.then, Output(status="answered" if ask.state.approved else "refused"))


def hear(services: Services, answer: InboundMessage) -> Handled:
    """A person has addressed the bot, and answered no ask."""
    # Its twin, or its first delivery, may have answered an ask that has since left the chat.
    if services.chats.meant_for(answer.key):
        return Handled()
    if answer.mentions_bot and not answer.text.strip():
        # Someone who only calls the bot by name is shown what it can do.
        answer = answer.but(text="/agents")
    if not answer.text.strip():
        return _hint(services, answer, "Agents can read only text.")
    if len(answer.text) > limits.MAX_TEXT_CHARS:
        return _hint(
            services,
            answer,
            f"That is too long for an agent. The limit is {limits.MAX_TEXT_CHARS:,} characters.",
        )
    chat, sender = answer.chat, answer.sender
    principal = Principal(person=sender.person, accounts=tuple(sorted(sender.ids)), origin=chat.target)
    prompt = QueuedTurn(
        key=answer.key,
        how="said",
        principal=principal,
        answer_to=ToChat(reply_to=None if chat.direct else answer.id),
        text=answer.text,
        order=answer.order,
    )
    shift = secrets.token_hex(6)
    # Each person has their own in each chat, so nobody steers an agent that someone else started.
    talk = change(
        services,
        services.conversations.get(derived_id(chat.address, sender.id)),
        lambda talk: (
            conversation.submit(talk, prompt, shift=shift) if conversation.has_room(talk, prompt) else talk
        ),
    )
    if not conversation.has_seen(talk, prompt):
        return _hint(
            services, answer, "Several of your messages are still waiting. Send that again in a moment."
        )
    with best_effort("remember that a message began a turn"):
        services.chats.bind(answer.key, _A_TURN)
    logger.info("queued a turn")
    return Handled(counted=True)


def _hint(services: Services, answer: InboundMessage, text: str) -> Handled:
    return Handled(hint=text if services.chats.first_time(answer.key) else None)
