"""A question that any text answers, with or without files."""

from askwire._rules import limits
from askwire._rules.asks.ask import Answer, Ask, Delivery
from askwire._rules.asks.kinds.base import Kind
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.card import Instruction


class FreeText(Kind):
    def apply(self, answer: Answer) -> Ask | Refusal:
        ask, files = self.ask, answer.message.files
        if not answer.message.is_whole_with_files:
            return Refusal.NOT_ALL_TEXT
        if len(files) > limits.MAX_INBOUND_FILES:
            return Refusal.TOO_MANY_FILES
        if answer.message.largest_file_bytes > limits.MAX_INBOUND_FILE_BYTES:
            return Refusal.FILE_TOO_LARGE
        unfetched = tuple(file for file in files if not file.stored)
        return ask.but(unfetched=unfetched).replied(
            answer, files=tuple(map(ask.folder.describe_inbound, files))
        )

    def instruction(self, delivery: Delivery) -> Instruction:
        # In a Telegram group, privacy mode may keep everything but replies from the bot.
        chat = delivery.chat
        needs_reply = chat is not None and chat.platform == "telegram" and not chat.direct
        return (
            Instruction.WRITE_HERE if delivery.takes_bare_messages and not needs_reply else Instruction.REPLY
        )
