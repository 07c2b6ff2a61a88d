"""A question that is approved when enough different people agree, and rejected when one does not."""

from askwire._rules import limits
from askwire._rules.asks import grants, vote_words
from askwire._rules.asks.ask import ALLOW, APPROVE, REJECT, Answer, Ask, Delivery, StoredVote
from askwire._rules.asks.kinds.base import Kind
from askwire._rules.asks.outcomes import Reply
from askwire._rules.asks.refusals import Refusal
from askwire._rules.asks.vote_words import Verdict
from askwire._rules.chats.buttons import button_data
from askwire._rules.chats.card import Button, Ending, Instruction
from askwire._rules.chats.inbound import InboundMessage, Sender


class Approval(Kind):
    def apply(self, answer: Answer) -> Ask | Refusal:
        # A bare "yes" may have been typed for an earlier question.
        if answer.bare:
            return Refusal.BARE_APPROVAL
        if (verdict := self._verdict(answer.message)) is None:
            return Refusal.NOT_A_VOTE if self.may_be_talk(answer) else Refusal.NOT_YES_OR_NO
        if not verdict.approved:
            # The reply's text keeps the whole reason, and an outcome has no room for it twice.
            reason = verdict.reason and limits.clipped(verdict.reason, limits.MAX_TEXT_CHARS)
            return self._with_vote(answer, approved=False).replied(answer, choice=REJECT, reason=reason)
        if refusal := self._cannot_approve(answer):
            return refusal
        ask = self._with_vote(answer, approved=True)
        if len(ask.votes) < ask.quorum:
            return ask.noting(
                f"approved by {answer.message.sender.id}: {len(ask.votes)} of {ask.quorum}", answer.at
            )
        return ask.replied(answer, choice=APPROVE, approved=True)

    def rejects(self, message: InboundMessage) -> bool:
        if message.choice is not None:
            return self.ask.choices[message.choice : message.choice + 1] == (REJECT,)
        verdict = vote_words.read(message.text)
        return verdict is not None and not verdict.approved

    def instruction(self, delivery: Delivery) -> Instruction:
        return Instruction.APPROVE

    def text(self) -> str:
        offer = f"\n{grants.OFFER}" if grants.is_offered(self.ask) else ""
        return super().text() + offer

    def buttons(self) -> tuple[Button, ...]:
        ref = self.ask.ref
        return (
            Button(APPROVE, button_data(ref, 0), "approve"),
            Button(REJECT, button_data(ref, 1), "reject"),
            *([Button(ALLOW, button_data(ref, 2))] if grants.is_offered(self.ask) else ()),
        )

    def progress(self) -> str | None:
        ask = self.ask
        names = f": {self._approvers()}" if ask.votes else ""
        return f"{len(ask.votes)} of {ask.quorum} approvals{names}" if ask.quorum > 1 else None

    def result(self, reply: Reply, *, here: bool) -> tuple[Ending, str]:
        if reply.approved:
            later = ", and allowed for this run" if grants.was_given(self.ask) else ""
            return Ending.ACCEPTED, f"Approved by {self._approvers()}{later}"
        reason = f": {reply.reason}" if here and reply.reason else ""
        return Ending.REJECTED, f"Rejected by {reply.by.name}{reason}"

    def has_voted(self, sender: Sender) -> bool:
        """Whether this person has voted, from any of their accounts."""
        voters = self.ask.audience.voters
        return any(voters(sender.ids) & voters(vote.sender.ids) for vote in self.ask.votes)

    def may_be_talk(self, answer: Answer) -> bool:
        """Whether a typed "yes" may be said to someone else in the question's thread."""
        message = answer.message
        return not message.pressed and message.in_thread and self.ask.deliveries[answer.delivery].discussed

    def _cannot_approve(self, answer: Answer) -> Refusal | None:
        if self.has_voted(answer.message.sender):
            return Refusal.ALREADY_VOTED
        if self.ask.gate and not answer.message.pressed:
            return Refusal.BARE_APPROVAL
        if self._allows_later_calls(answer.message) and not grants.is_offered(self.ask):
            return Refusal.UNKNOWN_BUTTON
        if answer.message.unreadable:
            return Refusal.NOT_ALL_TEXT
        if not self._has_all_arrived(answer):
            return Refusal.NOT_ALL_ARRIVED
        return Refusal.THREAD_HAS_TALK if self.may_be_talk(answer) else None

    def _has_all_arrived(self, answer: Answer) -> bool:
        """Whether no part of the question can still fail. The one that is pressed or quoted has arrived."""
        delivery = self.ask.deliveries[answer.delivery]
        return {*delivery.arrived, answer.message.quoted}.issuperset(delivery.awaited)

    def _allows_later_calls(self, message: InboundMessage) -> bool:
        return message.choice is not None and self.ask.choices[message.choice] == ALLOW

    def _verdict(self, message: InboundMessage) -> Verdict | None:
        if message.choice is None:
            return vote_words.read(message.text)
        approved = self.ask.choices[message.choice] in (APPROVE, ALLOW)
        return Verdict(approved, None if approved else message.text.strip() or None)

    def _with_vote(self, answer: Answer, *, approved: bool) -> Ask:
        message = answer.message
        vote = StoredVote(
            answer=message.key,
            sender=message.sender,
            approved=approved,
            grants=self._allows_later_calls(message),
            at=answer.at,
            text=message.text if approved and not message.pressed else None,
            place_in_thread=(answer.delivery, message.order)
            if message.in_thread and not message.pressed
            else None,
        )
        return self.ask.but(votes=(*self.ask.votes, vote))

    def _approvers(self) -> str:
        return ", ".join(vote.sender.person.name for vote in self.ask.votes)
