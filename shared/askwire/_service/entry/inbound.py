"""Where each thing that a webhook brings belongs."""

from askwire._channels.base import Channel, Handled
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._rules.chats.inbound import InboundMessage
from askwire._service.asks import statuses
from askwire._service.asks.answers import Answers
from askwire._service.entry.wiring import Services
from askwire._store.homes import Homes, code_in

_PAIRED = "Paired: questions will come to this chat."
_NOT_PAIRED = "This link is used up or too old. Run `askwire connect {platform} --pair` for another."


class Dispatcher:
    """A channel's listener for one webhook, which arrived at `now`."""

    def __init__(self, services: Services, channel: Channel, now: float) -> None:
        self._services = services
        self._hearing = Answers(services, channel, now)
        self._now = now

    def on_message(self, message: InboundMessage) -> Handled:
        """Asks come before agents. Chatter that is for neither leaves no trace."""
        return (
            self._as_pairing(message)
            or self._hearing.hear(message)
            or self._as_turn(message)
            or self._hearing.hear_straggler(message)
            or Handled()
        )

    def on_delivery(self, ref: str, chat: Chat, post: Posted) -> None:
        statuses.record(self._services, ref, chat, post, self._now)

    def on_edit(self, message: InboundMessage) -> Handled:
        return Handled()

    def on_arrival(self, ref: str, chat: Chat, message: str) -> None:
        pass

    def on_failure(self, ref: str | None, chat: Chat, message: str, failure: Failure) -> None:
        if ref:
            statuses.record(self._services, ref, chat, failure, self._now)
        else:
            statuses.record_failure_of(self._services, chat, message, failure, self._now)

    def _as_pairing(self, answer: InboundMessage) -> Handled | None:
        """Someone has opened the link that `askwire connect` printed, to make this chat home."""
        if not answer.command or (code := code_in(answer.text)) is None:
            return None
        paired = Homes(self._services.table).pair(code, answer.chat.target)
        if not self._services.chats.first_time(answer.key):
            return Handled()
        return Handled(hint=_PAIRED if paired else _NOT_PAIRED.format(platform=answer.chat.platform))

    def _as_turn(self, answer: InboundMessage) -> Handled | None:
        addressed = answer.sender.kind == "person" and (answer.chat.direct or answer.mentions_bot)
        if not addressed or not self._services.config.get().agents:
            return None
        # Imported here, so that answering an ask never pays for it.
        from askwire._service.conversations import queue

        return queue.hear(self._services, self._hearing.named(answer))
