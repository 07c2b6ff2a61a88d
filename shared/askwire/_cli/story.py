"""What `askwire demo --story` shows. Every message in it is one that the stack posted."""

import re

from askwire import AskwireError
from askwire._cli import output
from askwire._cli.output import say
from askwire._cli.stage import Stage, heading, show_buttons, show_formatted, show_post, show_words
from askwire._operator.stack import Stack
from askwire._rules.conversations.traces import Trace
from askwire._store.journal import Journal
from askwire.sandbox import Chat, Message

REQUEST = "deploy build 42"
_WAIT_S = 60


class Story(Stage):
    """ana writes on Telegram, and ben, or whoever is at the terminal or on the page, answers in Slack."""

    def run(self) -> None:
        say(("The router's model is a scripted server on this machine. All else is the real code.", "dim"))
        telegram = self._box.chat("telegram")
        heading(1, "ana writes to the Telegram bot")
        show_words("ana", "agents")
        telegram.say("agents", "ana")
        picker = _next(telegram, "Agents that you may start")
        show_post("Telegram", picker)
        show_buttons(picker)
        show_words("ana", REQUEST, "   (in place of picking one)")
        telegram.say(REQUEST, "ana")

        heading(2, "The router finds an agent, and hands the chat to it")
        notice = _next(telegram, "Handing you over")
        show_post("Telegram", notice)
        trace = self._trace(notice)
        listed = ", ".join(name for names in trace.lists for name in names)
        checks = ", ".join(check.action for check in trace.checks if check.refused_by is None)
        say(("  It was shown: ", "dim"), listed, ("   Code checked: ", "dim"), checks)

        heading(3, "The deploy agent, a Lambda, asks #ops")
        show_post("Telegram, until the answer comes", _next(telegram, "⏳"))
        question = _next(self._box.chat("slack:#ops"), "ana wants to deploy build 42")
        show_post("Slack #ops", question)
        # A question is edited when it ends.
        self._answer_question(question, "ben", until=lambda: question.edited)

        heading(4, "It reports back on Telegram")
        show_formatted("Telegram", _next(telegram, "Deploying build 42", "Build 42 stays"))
        say()
        say(("The sample agent deploys nothing. ", "dim"), "Its code: askwire/sandbox/_demo/agents")
        self._show_next_steps("Write to the Telegram bot yourself")

    def _trace(self, notice: Message) -> Trace:
        turn = re.findall(r"turn (\w+)", notice.text)[-1]
        stack = Stack(self._box.env["ASKWIRE_STACK"], self._box.session)
        if (trace := Journal(stack.table).trace(turn)) is None:
            raise AskwireError(f"The router's turn {turn} left no trace.")
        return trace


def _next(chat: Chat, *beginnings: str) -> Message:
    """Wait for the story's next post, skipping any that the chat page caused meanwhile."""
    others = []
    with output.console().status("Waiting for the bot"):
        try:
            while not (post := chat.next_message(_WAIT_S)).text.startswith(beginnings):
                others.append(post.text)
        except TimeoutError:
            raise AskwireError(f"The demo expected {beginnings[0]!r}, but the bot posted {others}") from None
    return post
