"""Taking a finished turn's answer to where it is wanted."""

from typing import Literal

from askwire._channels.errors import ChannelError, Transient
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.parties import Party
from askwire._rules.queued_turn import ToChat, ToMail, ToRouter
from askwire._service.agents import mail
from askwire._service.conversations import queue
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import logger

_A_REPEAT = "(Sent again, in case it did not reach you.)\n"


def chat_for(services: Services, turn: Turn) -> Chat | Failure:
    try:
        return services.targets.resolve(turn.prompt.principal.origin or "")
    except Transient as error:
        return error.failure


def in_chat(
    services: Services, turn: Turn, to: ToChat, chat: Chat | Failure
) -> Literal["done", "not_posted", "unsure"]:
    """`turn.posts` says whether an earlier post of this answer may have reached the chat."""
    text = (_A_REPEAT if turn.posts else "") + ((turn.output and turn.output.in_full) or "")
    if isinstance(chat, Failure):
        reason: str | None = chat.reason
    else:
        try:
            reason = services.chat_sends.post(chat, Card(text, reply_to=to.reply_to), chat.target).reason
        except ChannelError as error:
            reason = error.failure.reason
    if reason:
        logger.warning("an answer was not posted", reason=reason)
    if reason == "unconfirmed":
        return "unsure"
    return "not_posted" if reason in ("rate_limited", "rejected") else "done"


def elsewhere(services: Services, turn: Turn) -> None:
    """Safe to repeat. A terminal reads the conversation for itself."""
    to, output = turn.prompt.answer_to, turn.output or Output(status="failed")
    if output.text is None and output.to_be_continued:
        return
    if isinstance(to, ToRouter):
        queue.report(services, to, output)
    elif isinstance(to, ToMail):
        mail.answer_as_function(
            services, Party(name=turn.agent or ""), to, turn.id, output.text, _failure(output)
        )


def _failure(output: Output) -> Failure | None:
    if output.status == "answered":
        return (
            None
            if output.text
            else Failure(reason="rejected", detail="The agent finished without an answer.")
        )
    if output.refused_by == "input_contract":
        return Failure(reason="invalid", detail=output.text or "")
    return Failure(
        reason="policy" if output.refused_by == "permission" else "rejected", detail=output.text or ""
    )
