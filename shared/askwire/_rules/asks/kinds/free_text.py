"""A question that any text answers."""

from askwire._rules.asks.ask import Answer, Ask, Delivery
from askwire._rules.asks.kinds.base import Kind
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.card import Instruction


class FreeText(Kind):
    def apply(self, answer: Answer) -> Ask | Refusal:
        return Refusal.NOT_ALL_TEXT if answer.message.unreadable else self.ask.replied(answer)

    def instruction(self, delivery: Delivery) -> Instruction:
        # In a Telegram group, privacy mode may keep everything but replies from the bot.
        chat = delivery.chat
        needs_reply = chat is not None and chat.platform == "telegram" and not chat.direct
        return (
            Instruction.WRITE_HERE if delivery.takes_bare_messages and not needs_reply else Instruction.REPLY
        )
