"""What happens to a message or a press: find the ask that it is for, judge it, and explain a refusal once."""

from askwire._channels.base import Channel, Handled
from askwire._channels.errors import ChannelError, Rejected
from askwire._rules.asks import deliver, judge
from askwire._rules.asks import match as matching
from askwire._rules.asks.ask import MAX_NOTES, Ask
from askwire._rules.asks.judge import Refusal
from askwire._rules.asks.match import Match
from askwire._rules.chats.chat import Posted
from askwire._rules.chats.inbound import InboundMessage
from askwire._service.asks import changes
from askwire._service.asks import delivery as posting
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import best_effort, logger
from askwire._store.chats import OpenAsks

# What a bare message is bound to when it could have been for several asks.
_NO_ASK = "none"


class RetryWebhook(Exception):
    """The message cannot be decided just now, so the platform should deliver it again."""


class Answers:
    """Hears what came in through a channel at `now`."""

    def __init__(self, services: Services, channel: Channel, now: float) -> None:
        self._services = services
        self._channel = channel
        self._now = now

    def hear(self, answer: InboundMessage) -> Handled | None:
        """None if the message has nothing to do with any ask."""
        match = self._by_reference(answer)
        if answer.pressed:
            return self._decide(match, answer) if match else self._refuse(answer, Refusal.UNKNOWN_BUTTON)
        # In a thread, "what it quotes" is only the thread's root, and a later question may be meant.
        in_thread = answer.quoted is not None and answer.quoted == answer.chat.thread
        if match and not in_thread:
            return self._decide(match, answer)
        here = self._services.chats.open_in(answer.chat)
        if in_thread and any(entry.thread == answer.quoted for entry in here.entries):
            return self._hear_bare(answer, here, root=match)
        if match:
            return self._decide(match, answer)
        if answer.quoted and answer.quotes_bot and (heard := self._hear_quote(answer, here)):
            return heard
        if answer.command or in_thread:
            return None
        if answer.quoted is None:
            return self._hear_bare(answer, here, root=None)
        if answer.chat.direct and any(self._now < entry.deadline for entry in here.entries):
            return self._refuse(answer, Refusal.NOT_THE_QUESTION)
        return None

    def hear_straggler(self, answer: InboundMessage) -> Handled | None:
        """Someone who types their answer just after a timeout would otherwise think that it had counted."""
        if not answer.chat.direct or answer.quoted or answer.command:
            return None
        here = self._services.chats.open_in(answer.chat)
        missed = matching.missed_deadline(here.entries, here.last_closed, answer, now=self._now)
        if missed is None:
            return None
        return self._refuse(answer, Refusal.TOO_LATE, once_for=f"{answer.chat.address}:{missed}")

    def _by_reference(self, answer: InboundMessage) -> Match | None:
        """The usual case, in a fixed number of reads however many asks are open."""
        if answer.quoted is None or not answer.quotes_bot or (answer.pressed and answer.ref is None):
            return None
        indexed = (
            self._services.chats.question_at(address, answer.quoted) for address in answer.chat.addresses
        )
        ref = answer.ref or next(filter(None, indexed), None)
        ask = self._services.asks.get(ref) if ref else None
        index = matching.quoted_delivery(ask, answer.but(ref=ref)) if ask else None
        return None if ask is None or index is None else Match(ask, index)

    def _hear_quote(self, answer: InboundMessage, here: OpenAsks) -> Handled | None:
        """A reply to a message of the bot's that the index doesn't have: a reminder, or a post in flight."""
        asks = self._services.asks.get_many(entry.ref for entry in here.entries)
        for ask in asks:
            if (index := matching.quoted_delivery(ask, answer)) is not None:
                return self._decide(Match(ask, index), answer)
        if not (unknown := matching.unidentified(asks, answer)):
            return None
        try:
            ref = self._channel.ref_shown_in(answer.chat, answer.quoted or "")
        except Rejected:
            ref = None
        except ChannelError:
            raise RetryWebhook from None
        if match := next((match for match in unknown if match.ask.ref == ref), None):
            return self._decide(match, answer)
        kept = [self._hold(match, answer, bare=False) for match in unknown]
        return next((heard for heard in kept if heard), None)

    def _hear_bare(self, answer: InboundMessage, here: OpenAsks, *, root: Match | None) -> Handled | None:
        """`root` is the question that the message's thread hangs from, if it hangs from one."""
        chats, sent_at = self._services.chats, min(answer.sent_at or self._now, self._now)
        nearby = [entry for entry in here.entries if entry.thread == answer.chat.thread]
        listening = answer.chat.direct or any(entry.takes_bare_messages for entry in nearby)
        if not listening:
            return None
        asks = self._services.asks.get_many(entry.ref for entry in nearby)
        candidates = matching.bare_candidates(asks, answer, sent_at=sent_at)
        if root and not candidates:
            return self._decide(root, answer)
        if not any(ask.deliveries[index].takes_bare_messages for ask, index in candidates):
            return Handled() if answer.chat.direct and chats.meant_for(answer.key) else None
        rivalled = matching.was_rivalled(here.last_closed, answer, sent_at=sent_at)
        several = len(candidates) > 1 or rivalled or (root is not None and sent_at < root.ask.ends_at)
        match = candidates[0]
        bound = chats.bind(answer.key, _NO_ASK if several else match.ask.ref)
        if bound == _NO_ASK:
            return self._refuse(answer, Refusal.SEVERAL_OPEN)
        # A redelivery goes to the ask that its first delivery chose, or nowhere.
        chosen = next((each for each in candidates if each.ask.ref == bound), None)
        if chosen is None:
            return Handled()
        delivery_state = chosen.ask.deliveries[chosen.delivery].state
        if delivery_state == "unconfirmed":
            return self._refuse(answer, Refusal.NOT_THE_QUESTION, chosen.ask)
        if delivery_state == "posting":
            return self._hold(chosen, answer, bare=True) or Handled()
        return self._decide(chosen, answer, bare=True)

    def _hold(self, match: Match, answer: InboundMessage, *, bare: bool) -> Handled | None:
        """Leave an answer with a post in flight. When that returns, it will know if the answer is its own."""
        verdict = judge.judge(match.ask, match.delivery, answer, bare=bare, now=self._now)
        if isinstance(verdict, Refusal):
            return self._refuse(answer, verdict, match.ask) if bare else None
        answer = self.named(answer)

        def rule(ask: Ask) -> Ask:
            kept = deliver.hold(ask, match.delivery, answer, bare=bare, now=self._now)
            # An unconfirmed post may never make room, and a platform disables a webhook that keeps failing.
            if kept is None and ask.deliveries[match.delivery].state == "posting":
                raise RetryWebhook
            return kept or ask

        # If the post returned meanwhile, `hold` judged the answer instead.
        return Handled(counted=judge.has_counted(changes.change(self._services, match.ask, rule).ask, answer))

    def _decide(self, match: Match, answer: InboundMessage, *, bare: bool = False) -> Handled:
        index, refusal = match.delivery, None
        logger.set_correlation_id(match.ask.ref)

        def rule(ask: Ask) -> Ask:
            nonlocal refusal, answer
            if answer.quoted and not bare and matching.is_unidentified(ask.deliveries[index]):
                # Someone is looking at the question, so it was delivered.
                ask = deliver.posted(ask, index, Posted(message=answer.quoted), self._now)
            verdict = judge.judge(ask, index, answer, bare=bare, now=self._now)
            if isinstance(verdict, Ask) and verdict is not ask and answer.sender.name is None:
                answer = self.named(answer)
                verdict = judge.judge(ask, index, answer, bare=bare, now=self._now)
            refusal = verdict if isinstance(verdict, Refusal) else None
            return verdict if isinstance(verdict, Ask) else ask

        ask, written = changes.change(self._services, match.ask, rule)
        if written and ask.told and ask.deliveries[index].shown != ask.stage:
            self._close_found_question(ask, index)
        if refusal:
            return self._refuse(answer, refusal, ask)
        logger.info("heard", status=ask.state.status, repeated=not written)
        return Handled(counted=True)

    def _refuse(
        self, answer: InboundMessage, refusal: Refusal, ask: Ask | None = None, *, once_for: str | None = None
    ) -> Handled:
        """A message is explained once, and so are all the messages that share a `once_for`."""
        # A bot might answer the hint, for ever.
        if answer.sender.kind == "bot":
            return Handled()
        # People go on talking in a finished question's thread. They are told once, not each time.
        if ask and refusal in judge.LATE and not answer.pressed and answer.quoted == answer.chat.thread:
            once_for = f"{ask.ref}:{answer.sender.id}"
        with best_effort("explain a refusal"):
            if not all(map(self._services.chats.first_time, filter(None, (answer.key, once_for)))):
                return Handled()
            logger.info("refused", refusal=refusal.name)
            if ask and len(ask.notes) < MAX_NOTES // 2:
                note = f"refused {answer.sender.id}: {refusal.name.lower().replace('_', ' ')}"
                with best_effort("note a refusal"):
                    self._services.asks.update(ask, lambda ask: ask.noting(note, self._now))
            return Handled(hint=refusal.value)
        return Handled()

    def named(self, answer: InboundMessage) -> InboundMessage:
        """The answer with its sender's name, which some platforms have to be asked for."""
        name = answer.sender.name
        if name is None:
            with best_effort("look up a name"):
                name = self._channel.name_of(answer.sender)
        return answer.but(sender=answer.sender.called(name or ""))

    def _close_found_question(self, ask: Ask, index: int) -> None:
        """A late answer has shown where an unconfirmed question is, after its execution has gone."""
        delivery = ask.deliveries[index]
        if delivery.chat and delivery.state == "posted":
            with best_effort("close a question"):
                self._channel.edit(
                    delivery.chat,
                    delivery.messages[-1],
                    posting.last_part(self._services, ask, index, delivery.chat),
                )
