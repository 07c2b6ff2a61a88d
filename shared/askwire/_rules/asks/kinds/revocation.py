"""The message that shows a grant while it holds. Its one button revokes it."""

from askwire._rules.asks import grants
from askwire._rules.asks.ask import Ask, Delivery, Grant
from askwire._rules.asks.kinds.choice import Choice
from askwire._rules.asks.outcomes import Reply
from askwire._rules.chats.card import Ending, Instruction


class Revocation(Choice):
    def __init__(self, ask: Ask, grant: Grant) -> None:
        super().__init__(ask)
        self._grant = grant

    def instruction(self, delivery: Delivery) -> Instruction:
        return Instruction.REVOKE

    def progress(self) -> str:
        names = ", ".join(vote.sender.person.name for vote in self._grant.votes)
        return f"{self._uses()}, allowed by {names}"

    def result(self, reply: Reply, *, here: bool) -> tuple[Ending, str]:
        return Ending.CANCELLED, f"Revoked by {reply.by.name}: {self._uses()}"

    def unanswered(self) -> tuple[Ending, str]:
        return Ending.TIMED_OUT, f"No longer allowed: {self._uses()}"

    def _uses(self) -> str:
        return f"{len(self._grant.uses)} of {grants.MAX_CALLS} calls used"
