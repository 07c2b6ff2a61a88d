"""Dispatching what a webhook brings: to pairing, to an ask, or to an agent."""

from askwire._channels.base import Channel, Handled
from askwire._rules.asks.match import Refused
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.queued_turn import Quoted
from askwire._service.entry.wiring import Services
from askwire._store.homes import Homes, code_in

_PAIRED = "Paired: questions will come to this chat."
_NOT_PAIRED = "This link is used up or too old. Run `askwire connect {platform} --pair` for another."


class Dispatcher:
    """A channel's listener for one webhook, which arrived at `now`."""

    def __init__(self, services: Services, channel: Channel, now: float) -> None:
        self._services = services
        self._answers = services.answers(channel, now)
        self._now = now

    def on_message(self, message: InboundMessage) -> Handled:
        """Offer a message to the asks, then to the agents. Chatter that is for neither leaves no trace."""
        if agent := message.picked_agent:
            return (
                self._as_turn(message.but(text=f"/use {agent}", mentions_bot=True, unreadable=False))
                or Handled()
            )
        result = self._as_pairing(message) or self._answers.receive(message)
        if result is None or (isinstance(result, Refused) and result.may_be_for_agent):
            result = self._as_turn(message) or result
        elif result == Handled() and message.may_be_continuation and self._services.config.get().agents:
            rest = self._services.chat_messages.receive_rest(message, self._now)
            return rest or self.on_message(message.but(may_be_continuation=False))
        return self._explained(message, result)

    def on_edit(self, message: InboundMessage) -> Handled:
        return self._explained(message, self._answers.receive_edit(message))

    def on_delivery(self, ref: str, chat: Chat, post: Posted) -> None:
        self._services.statuses.posted(ref, chat, post, self._now)

    def on_arrival(self, ref: str, chat: Chat, message: str) -> None:
        self._services.statuses.arrived(ref, chat, message)

    def on_failure(self, ref: str | None, chat: Chat, message: str, failure: Failure) -> None:
        if ref:
            self._services.statuses.failed(ref, chat, failure, self._now, message=message)
        else:
            self._services.statuses.message_failed(chat, message, failure, self._now)

    def _explained(self, message: InboundMessage, result: Handled | Refused | None) -> Handled:
        if isinstance(result, Refused):
            return self._services.hints.explain(message, result, self._now)
        return result or Handled()

    def _as_pairing(self, message: InboundMessage) -> Handled | None:
        """Make this chat the home chat, if someone has opened a pairing link or sent the bot its code."""
        addressed = message.source == "own" and (message.chat.direct or message.mentions_bot)
        if not (message.command or addressed) or (code := code_in(message.text)) is None:
            return None
        paired = Homes(self._services.table).pair(code, message.chat.target)
        if not paired and not message.command:
            return None
        if not self._services.chats.first_time(message.key):
            return Handled()
        return Handled(hint=_PAIRED if paired else _NOT_PAIRED.format(platform=message.chat.platform))

    def _as_turn(self, message: InboundMessage) -> Handled | None:
        replies_to_bot = message.quoted is not None and message.quotes_bot and not message.in_thread
        addressed = message.chat.direct or message.mentions_bot or replies_to_bot
        from_a_person = message.sender.kind == "person" and message.source != "app"
        quoted = self._quoted_post(message, addressed=addressed) if from_a_person else None
        may_be_for_bot = addressed or quoted or message.in_thread
        if not may_be_for_bot or not from_a_person or not self._services.config.get().agents:
            return None
        if not (addressed or quoted or self._services.chat_messages.is_follow_up(message)):
            return None
        sender = message.sender.called(self._answers.name_of(message))
        return self._services.chat_messages.receive(message.but(sender=sender), self._now, quoted)

    def _quoted_post(self, message: InboundMessage, *, addressed: bool) -> Quoted | None:
        """Return the registered agent's message that this replies to, if the config names that very agent."""
        if not (message.quoted and message.quotes_bot) or message.pressed or message.command:
            return None
        agents = self._services.config.get().agents
        if not agents or (post := self._services.mail.post_at(message.chat, message.quoted)) is None:
            return None
        name = post.author.name.lower()
        is_named = name in agents and agents[name].fingerprint == post.author.registration
        return Quoted(agent=name, message=post.id, addressed=addressed) if is_named else None
