"""A question that is answered by picking one of its choices."""

from askwire._rules import limits
from askwire._rules.asks.ask import Answer, Ask, Delivery
from askwire._rules.asks.kinds.base import Kind
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.buttons import button_data
from askwire._rules.chats.card import Button, Instruction
from askwire._rules.plain import plain

# The most of a label that every platform shows, and the most that it shows after a number or before "…".
_SHOWN_WHOLE_CHARS, _SHOWN_WHEN_CUT_CHARS = 24, 20


class Choice(Kind):
    def apply(self, answer: Answer) -> Ask | Refusal:
        message = answer.message
        picked = self._typed(message.text) if message.choice is None else {self.ask.choices[message.choice]}
        if len(picked) != 1:
            return Refusal.NOT_A_CHOICE
        return Refusal.NOT_ALL_TEXT if message.unreadable else self.ask.replied(answer, choice=picked.pop())

    def instruction(self, delivery: Delivery) -> Instruction:
        return Instruction.PICK

    def text(self) -> str:
        """The question, and a numbered list of the choices if a platform might cut one short."""
        return "\n".join((self.ask.text, "", *self._numbered())) if self._is_listed() else self.ask.text

    def buttons(self) -> tuple[Button, ...]:
        """One for each choice. They are numbered if two would look the same when cut short."""
        labels = self.ask.choices
        if self._is_listed() and len({plain(label[:_SHOWN_WHEN_CUT_CHARS]) for label in labels}) < len(
            labels
        ):
            labels = tuple(limits.clipped(label, limits.MAX_LABEL_CHARS) for label in self._numbered())
        return tuple(Button(label, button_data(self.ask.ref, index)) for index, label in enumerate(labels))

    def _typed(self, text: str) -> set[str]:
        """The choices that the text may mean. A number can be one choice's label and another's place."""
        typed, picked = plain(text), set()
        for number, choice in enumerate(self.ask.choices, 1):
            by_number = (f"{number}", f"{number}.", f"{number}. {choice}") if self._is_listed() else ()
            if typed in map(plain, (choice, *by_number)):
                picked.add(choice)
        return picked

    def _is_listed(self) -> bool:
        return any(len(choice) > _SHOWN_WHOLE_CHARS for choice in self.ask.choices)

    def _numbered(self) -> list[str]:
        return [f"{number}. {choice}" for number, choice in enumerate(self.ask.choices, 1)]
