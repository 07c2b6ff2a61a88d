"""What `askwire demo` shows. Every outcome in it is what the example Lambda returned."""

import json
import textwrap
from concurrent.futures import Future
from contextlib import suppress

from askwire import AskwireError, Outcome, Pending, Reply
from askwire._cli import output
from askwire._cli.output import Part, say
from askwire._cli.stage import POLL_S, Stage, heading, show_post, show_words
from askwire.sandbox import Message, Sandbox
from askwire.sandbox._demo import ExampleLambda

OPS, QUESTION, PERSON = "slack:#ops", "Is staging green?", "ana"
TIME_TO_ANSWER_S = 300
# A busy machine may not even post within the first, and an ask that nobody saw is no timeout.
TIMES_TO_IGNORE_S = (3, 15)
_MARKS = {"reply": ("✓", "green"), "timeout": ("◷", "yellow")}


class Tour(Stage):
    def __init__(self, box: Sandbox, answer: str | None, *, program: str) -> None:
        super().__init__(box, answer, program=program)
        self._function = ExampleLambda(box)
        self._chat = box.chat(OPS)

    def run(self) -> None:
        self._answered()
        self._pause("Press Enter to see the other ways in which an ask can end.")
        self._ignored()
        self._refused(3, "The send policy forbids the chat", "slack:#exec", "undelivered")
        self._refused(4, "The target has a typo", "slack:#opps", "no_route")
        say()
        say(("Four asks, and exactly one outcome for each.", "bold"))
        self._show_next_steps("Try an approval")

    def _answered(self) -> None:
        returned = self._ask(1, "A Lambda asks, and someone answers", OPS, TIME_TO_ANSWER_S)
        question = self._question(returned)
        answered_here = self._answer_question(question, PERSON, until=returned.done)
        if not answered_here and isinstance(outcome := returned.result(), Reply):
            show_words(outcome.by.name, outcome.text, "  (on the page)")
        # Someone at the terminal may just as well let it time out, or cancel it on the page.
        _show(returned.result(), expected=None if self._answer is None else "reply", in_full=True)

    def _ignored(self) -> None:
        for timeout_s in TIMES_TO_IGNORE_S:
            returned = self._ask(2, "Nobody answers", OPS, timeout_s, "Is anyone there?")
            with output.console().status(f"Waiting {timeout_s} s"):
                outcome = returned.result()
            if outcome.status != "undelivered":
                break
            say(("  This machine was too busy to post it in time. Once more, with longer.", "dim"))
        _show(outcome, expected=None if self._answer is None else "timeout")

    def _refused(self, number: int, title: str, target: str, expected: str) -> None:
        _show(self._ask(number, title, target, TIME_TO_ANSWER_S).result(), expected=expected)

    def _ask(
        self, number: int, title: str, target: str, timeout_s: int, text: str = QUESTION
    ) -> Future[Outcome | Pending]:
        heading(number, title)
        say(("  client.ask(", "dim"), (f'"{target}", "{text}"', "cyan"), (f", timeout_s={timeout_s})", "dim"))
        return self._function.ask(target, text, timeout_s)

    def _question(self, returned: Future[Outcome | Pending]) -> Message:
        """Wait for the post, and show it."""
        while not returned.done():
            with suppress(TimeoutError):
                # The page may have started asks of its own meanwhile.
                if (post := self._chat.next_message(POLL_S)).text.startswith(QUESTION):
                    say()
                    show_post("Slack #ops", post)
                    return post
        raise AskwireError(f"The question was never posted: {returned.result().to_json()}")


def _show(outcome: Outcome | Pending, *, expected: str | None, in_full: bool = False) -> None:
    if expected not in (None, outcome.status):
        raise AskwireError(f"The demo expected {expected}, but the Lambda got {outcome.to_json()}")
    mark, colour = _MARKS.get(outcome.status, ("✗", "red"))
    headline: Part = (f"{mark} {type(outcome).__name__}", f"bold {colour}")
    if not in_full:
        gist = outcome.text if isinstance(outcome, Reply) else outcome.detail or "No answer came in time."
        say("  ", headline)
        for line in textwrap.wrap(gist, max(output.console().width - 5, 20)):
            say("    ", line)
        return
    say()
    say("  ", headline, "  The Lambda returned:")
    for name, value in outcome.to_dict().items():
        style = "" if name in ("status", "from", "text", "by") else "dim"
        say((f"    {name:<9}", "dim"), (json.dumps(value, ensure_ascii=False), style))
