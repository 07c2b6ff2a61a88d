"""Applying a message or a press to an ask: read the facts, match, judge, and store the result."""

from collections.abc import Callable
from dataclasses import dataclass

from askwire._channels.base import Channel, Handled
from askwire._channels.errors import ChannelError, Rejected
from askwire._rules.asks import accept, deliver, judge, match, retract
from askwire._rules.asks.ask import Answer, Ask, StoredVote
from askwire._rules.asks.match import Decision, Facts, InFlight, Match, Refused
from askwire._rules.asks.open_asks import OpenAsks
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.chat import Posted
from askwire._rules.chats.inbound import InboundMessage
from askwire._service.asks.changes import Changes
from askwire._service.asks.hints import Hints
from askwire._service.telemetry import best_effort, logger
from askwire._store.asks import Asks
from askwire._store.chats import Chats, SplitMessage
from askwire._store.drafts import Drafts

_REST_LEFT_OUT = "Your rejection counted. Only its text was passed on."

# None means that the message has nothing to do with any ask.
Result = Handled | Refused | None


class RetryWebhook(Exception):
    """The message cannot be decided just now, so the platform should deliver it again."""


@dataclass(kw_only=True)
class Answers:
    """Handles what came in through one channel at the moment `now`."""

    asks: Asks
    chats: Chats
    drafts: Drafts
    changes: Changes
    hints: Hints
    channel: Channel
    now: float

    def receive(self, message: InboundMessage) -> Result:
        """Apply a new message or press to the ask that it is meant for."""
        if split := self._beginning_of(message):
            return self._continue(split, message)
        facts = self._facts(message)
        if message.form or any(ask and ask.form for ask in (facts.named, *facts.nearby)):
            return self._receive_near_form(message, facts)
        return self._decide(message, facts)

    def receive_edit(self, message: InboundMessage) -> Result:
        """Apply an edit or a deletion to the ask that its message replied to."""
        # A deletion may name only the message, so a typed vote is bound to its ask.
        may_have_voted = message.quoted is None and message.chat.direct
        ref = self.chats.meant_for(message.key) if may_have_voted else None
        if ask := self.asks.get(ref) if ref else self._named(message):
            return self._retract(ask, message)
        if not may_have_voted:
            return self._retract_unindexed(message)
        # It may have overtaken the vote that it takes back, so every open approval here has to know.
        nearby = self.asks.get_many([entry.ref for entry in self.chats.open_in(message.chat).entries])
        results = [self._retract(ask, message) for ask in nearby if ask.approval]
        return next(filter(None, results), None)

    def name_of(self, message: InboundMessage) -> str:
        """The sender's name, which some platforms have to be asked for. Empty if it cannot be had."""
        name = message.sender.name
        if name is None:
            with best_effort("look up a name"):
                name = self.channel.name_of(message.sender)
        return name or ""

    def _receive_near_form(self, message: InboundMessage, facts: Facts) -> Result:
        # Imported here, so that an ask without a form never pays for it.
        from askwire._service.asks.forms import Forms

        forms = Forms(drafts=self.drafts, chats=self.chats, channel=self.channel, now=self.now)
        answer = forms.receive(message, facts)
        if not isinstance(answer, InboundMessage):
            return answer
        result = self._decide(answer, facts)
        return forms.acknowledged(message, result) if isinstance(result, Handled) else result

    def _decide(self, message: InboundMessage, facts: Facts) -> Result:
        decision = self._bound(message, facts, match.match(message, facts, self.now))
        if message.may_continue and decision is not None:
            self._expect_more(message, decision)
        if isinstance(decision, Match):
            return self._apply(decision, message)
        if isinstance(decision, InFlight):
            held = [self._hold(found, message) for found in decision.candidates]
            return next(filter(None, held), None) or match.quotes_something_else(
                message, facts.here, self.now
            )
        return decision if decision is None or isinstance(decision, Refused) else Handled()

    def _retract(self, ask: Ask, message: InboundMessage) -> Result:
        ask, refusal = self._change(ask, lambda ask: retract.edited(ask, message, self.now))
        return refusal and Refused(refusal, ask)

    def _facts(self, message: InboundMessage) -> Facts:
        named = self._named(message)
        here = self.chats.open_in(message.chat) if match.needs_the_list(message, named) else OpenAsks()
        nearby = self.asks.get_many(match.refs_to_read(message, here, named))
        if match.is_bare(message, here):
            bound_to = self.chats.meant_for(message.key) if nearby or message.chat.direct else None
            return Facts(named, here, nearby, bound_to=bound_to)
        unknown = match.find(nearby, message) is None and match.unidentified(nearby, message.chat)
        return Facts(named, here, nearby, shown_ref=self._shown_ref(message) if unknown else None)

    def _named(self, message: InboundMessage) -> Ask | None:
        if message.quoted is None or not message.quotes_bot or (message.pressed and message.ref is None):
            return None
        ref = message.ref or self.chats.question_at(message.chat, message.quoted)
        return self.asks.get(ref) if ref else None

    def _retract_unindexed(self, message: InboundMessage) -> Result:
        """Apply an edit to the open question that it quotes, if the index does not know that post."""
        if message.quoted is None or not message.quotes_bot:
            return None
        here = self.chats.open_in(message.chat)
        refs = [entry.ref for entry in here.entries if entry.name not in here.indexed]
        asks = self.asks.get_many(refs)
        if found := match.find(asks, message):
            return self._retract(found.ask, message)
        # It may quote a post whose id is not known yet. That is only a guess, so nobody is told.
        for unknown in match.unidentified(asks, message.chat):
            self._retract(unknown.ask, message)
        return None

    def _shown_ref(self, message: InboundMessage) -> str | None:
        try:
            return self.channel.ref_shown_in(message.chat, message.quoted or "")
        except Rejected:
            return None
        except ChannelError:
            raise RetryWebhook from None

    def _earlier_in_thread(self, ask: Ask, answer: Answer) -> list[InboundMessage]:
        """Read what stands before a typed yes. If that fails, the webhooks that have come decide alone."""
        if retract.needs_its_thread(ask, answer):
            with best_effort("read the thread"):
                return self.channel.earlier_in_thread(answer.message)
        return []

    def _bound(self, message: InboundMessage, facts: Facts, decision: Decision) -> Decision:
        """Store what a bare message was matched with, so that a redelivery is matched with nothing else."""
        ref = match.binding(decision) if match.is_bare(message, facts.here) and not facts.bound_to else None
        if ref is None or (bound_to := self.chats.bind(message.key, ref)) == ref:
            return decision
        return match.match(message, facts._replace(bound_to=bound_to), self.now)

    def _apply(self, found: Match, message: InboundMessage) -> Result:
        logger.set_correlation_id(found.ask.ref)
        answer = Answer(message=message, at=self.now, bare=found.bare, delivery=found.delivery)
        if found.ask.quorum > 1 and message.chat.direct and not message.pressed:
            self.chats.bind(message.key, found.ask.ref)

        earlier = self._earlier_in_thread(found.ask, answer)
        overtaken: list[StoredVote] = []

        def rule(ask: Ask) -> tuple[Ask, Refusal | None]:
            confirmed = deliver.confirmed_by(ask, answer)
            ask = retract.after_reading_thread(retract.after_talk(confirmed, answer), answer, earlier)
            overtaken[:] = retract.withdrawn(confirmed, ask)
            verdict = accept.offer(ask, answer)
            if isinstance(verdict, Refusal):
                return retract.after_refusal(ask, answer, verdict)
            return verdict, None

        ask, refusal = self._change(found.ask, rule, then_name=message)
        for vote in overtaken:
            typed = message.but(id=vote.answer.rpartition(":")[2], sender=vote.sender, text=vote.text or "")
            self.hints.send(typed, Refused(Refusal.THREAD_HAS_TALK, ask), self.now)
        if refusal:
            return Refused(refusal, ask, may_be_for_agent=match.may_be_for_agent(message, ask, refusal))
        logger.info("answered", status=ask.state.status)
        left_out = message.unreadable and ask.approval and self.chats.first_time(message.key)
        return Handled(counted=judge.has_counted(ask, message), hint=_REST_LEFT_OUT if left_out else None)

    def _hold(self, found: Match, message: InboundMessage) -> Result:
        """Store an answer with a post in flight. When its call returns, the same write judges the answer."""
        index = found.delivery
        answer = Answer(message=message, at=self.now, bare=found.bare, delivery=index)
        last_part = found.ask.deliveries[index].is_on_last_part
        once_posted = deliver.posted(
            found.ask, index, Posted(message=message.quoted or ""), self.now, last_part=last_part
        )
        verdict = judge.judge(once_posted, answer)
        # Talk is held too, since it keeps a later "yes" in the thread from approving.
        is_talk = retract.after_talk(once_posted, answer) is not once_posted
        if isinstance(verdict, Refusal) and not is_talk:
            return Refused(verdict, found.ask) if found.bare or verdict is Refusal.NOT_ALL_POSTED else None
        earlier = self._earlier_in_thread(found.ask, answer)

        def rule(ask: Ask) -> tuple[Ask, None]:
            held = deliver.hold(retract.after_reading_thread(ask, answer, earlier), answer)
            # An unconfirmed post may never make room, and a platform disables a webhook that keeps failing.
            if held is None and ask.deliveries[index].state == "posting":
                raise RetryWebhook
            return held or ask, None

        # If the post returned meanwhile, `hold` has judged the answer instead.
        ask, _ = self._change(found.ask, rule, then_name=message)
        return None if is_talk else Handled(counted=judge.has_counted(ask, message))

    def _change(
        self,
        ask: Ask,
        rule: Callable[[Ask], tuple[Ask, Refusal | None]],
        *,
        then_name: InboundMessage | None = None,
    ) -> tuple[Ask, Refusal | None]:
        """Store what a rule decides. A name is looked up after that, so a slow call loses nothing."""
        refusal = None

        def decide(ask: Ask) -> Ask:
            nonlocal refusal
            ask, refusal = rule(ask)
            return ask

        ask, written = self.changes.store(ask, decide)
        if then_name and then_name.sender.name is None and not refusal and not ask.ended:
            name = self.name_of(then_name)
            ask, named = self.asks.update(ask, lambda ask: accept.named(ask, then_name.key, name))
            written = written or named
        if written:
            self.changes.pass_on(ask)
        return ask, refusal

    def _beginning_of(self, message: InboundMessage) -> SplitMessage | None:
        """The message that this one continues, if its sender's app has just split one."""
        split = (
            self.chats.split_message(message.chat.address, message.sender.id)
            if message.may_be_continuation
            else None
        )
        if split is None or split.key == message.key:
            return None
        # A message from well before it is an old one that has been delivered late, or again.
        if not 0 <= split.until - (message.sent_at or self.now) <= 2 * accept.CONTINUES_WITHIN_S:
            return None
        # A reply to something else, or a text after an album, is a new message however soon it follows.
        return split if message.quoted in (None, split.quoted) and message.album == split.album else None

    def _expect_more(self, message: InboundMessage, decision: Decision) -> None:
        found = decision.candidates[0] if isinstance(decision, InFlight) else decision
        ref = found.ask.ref if isinstance(found, Match) else None
        self._remember(SplitMessage(message.key, ref, 0, message.quoted, message.album), message)

    def _continue(self, split: SplitMessage, message: InboundMessage) -> Result:
        """Join a message to its beginning. If the beginning was refused, its sender has been told."""
        ask = self.asks.get(split.ref) if split.ref else None
        if message.may_continue:
            self._remember(split, message)
        if ask is None:
            return Handled()
        ask, refusal = self._change(ask, lambda ask: accept.continued(ask, split.key, message, self.now))
        return Refused(refusal, ask) if refusal else Handled(counted=ask.accepted is not None)

    def _remember(self, split: SplitMessage, latest: InboundMessage) -> None:
        until = (latest.sent_at or self.now) + accept.CONTINUES_WITHIN_S - 1
        self.chats.remember_split_message(latest.chat.address, latest.sender.id, split._replace(until=until))
