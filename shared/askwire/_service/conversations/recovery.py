"""The recovery function's part in conversations."""

import secrets

from askwire._rules.conversations import conversation
from askwire._service.conversations import queue
from askwire._service.entry.wiring import Services


def attend_to(services: Services, conversation_id: str) -> None:
    queue.wake(services, services.conversations.get(conversation_id))


def is_shift(ref: str) -> bool:
    return "_" in ref


def is_unfinished(services: Services, ref: str) -> bool:
    return services.conversations.get(ref.partition("_")[0]).ref == ref


def abandon(services: Services, ref: str) -> None:
    """Give up on a shift that keeps dying, so that the person is told and their next message is heard."""
    talk, shift = services.conversations.get(ref.partition("_")[0]), secrets.token_hex(6)
    queue.change(
        services, talk, lambda talk: conversation.abandoned(talk, shift=shift) if talk.ref == ref else talk
    )
