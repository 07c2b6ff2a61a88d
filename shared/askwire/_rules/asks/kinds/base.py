"""What every kind of question provides."""

from abc import ABC, abstractmethod

from askwire._rules.asks.ask import Answer, Ask, Delivery
from askwire._rules.asks.outcomes import Reply
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.card import Button, Ending, Instruction
from askwire._rules.chats.inbound import InboundMessage


class Kind(ABC):
    """An ask, seen as one kind of question."""

    def __init__(self, ask: Ask) -> None:
        self.ask = ask

    @abstractmethod
    def apply(self, answer: Answer) -> Ask | Refusal:
        """Apply an answer that came in time from someone who may answer."""

    @abstractmethod
    def instruction(self, delivery: Delivery) -> Instruction: ...

    def rejects(self, message: InboundMessage) -> bool:
        return False

    def text(self) -> str:
        """The question as a chat shows it."""
        return self.ask.text

    def buttons(self) -> tuple[Button, ...]:
        return ()

    def progress(self) -> str | None:
        """A line on how far an open ask has come, for kinds that need several answers."""
        return None

    def unanswered(self) -> tuple[Ending, str] | None:
        """How the question shows a timeout or a cancellation, for kinds that have their own words."""
        return None

    def result(self, reply: Reply, *, here: bool) -> tuple[Ending, str]:
        """How the closed question shows its reply. Typed words are repeated only where they were said."""
        typed = " ".join((reply.text, *(f"📎 {file.name}" for file in reply.files))).strip()
        said = reply.choice or (typed if here else None)
        return Ending.ACCEPTED, f"Answered by {reply.by.name}" + (f": {said}" if said else " in another chat")
