"""The terminal's side of a demo: showing the chat, and playing the person who answers."""

import select
import sys
import termios
from collections.abc import Callable
from contextlib import suppress

from askwire._cli import output
from askwire._cli.output import say
from askwire.sandbox import Message, Sandbox

POLL_S = 0.1
_GUTTER = ("  │ ", "dim")
_STYLES = {"bold": "bold", "italic": "italic", "strike": "strike", "code": "cyan", "pre": "cyan"}


class Stage:
    """The base of the demos. `answer` is the scripted reply. With None, the user types one."""

    def __init__(self, box: Sandbox, answer: str | None, *, program: str) -> None:
        self._box, self._answer, self._program = box, answer, program

    def _answer_question(self, question: Message, person: str, *, until: Callable[[], bool]) -> bool:
        """Answer with the scripted or typed text. Return False if `until` became true first."""
        text = self._answer
        if text is not None:
            show_words(person, text)
        else:
            say(_GUTTER)
            say(
                _GUTTER,
                ("Type an answer here, or reply on the page: ", "yellow"),
                (self._box.url, "underline"),
            )
        while not text:
            output.console().print(output.styled(_GUTTER, (f"{person:<8}", "bold green")), end="")
            if (text := _read_line(until)) is None:
                sys.stdout.write("\r\x1b[K")
                return False
        question.reply(text, person)
        return True

    def _pause(self, prompt: str) -> None:
        if self._answer is None:
            say()
            output.console().print(output.styled((f"{prompt} ", "yellow")), end="", soft_wrap=True)
            _read_line(until=lambda: False)

    def _show_next_steps(self, suggestion: str) -> None:
        say("Next: ", (f"{self._program} sandbox", "cyan"), " keeps a stack running for your own code.")
        with suppress(KeyboardInterrupt):
            self._pause(f"{suggestion} at {self._box.url}, or press Enter to stop.")


def heading(number: int, title: str) -> None:
    say()
    say((f"{number} ", "bold magenta"), (title, "bold"))


def show_words(person: str, text: str, remark: str = "") -> None:
    say(_GUTTER, (f"{person:<8}", "bold green"), text, (remark, "dim"))


def show_post(place: str, post: Message) -> None:
    first, *rest = filter(None, post.text.splitlines())
    say(_GUTTER, (place, "dim"))
    say(_GUTTER, ("askwire ", "bold magenta"), first)
    for line in rest:
        say(_GUTTER, " " * 8, (line, "dim"))


def show_buttons(post: Message) -> None:
    say(_GUTTER, " " * 8, (" ".join(f"[ {label} ]" for label in post.buttons), "cyan"))


def show_formatted(place: str, post: Message) -> None:
    """Show a post in the styles that the chat shows it in."""
    lines: list[list[tuple[str, str]]] = [[]]
    for run in post.runs:
        style = " ".join(_STYLES[each] for each in run.styles if each in _STYLES)
        first, *rest = run.text.split("\n")
        lines[-1].append((first, style))
        lines += [[(text, style)] for text in rest]
    say(_GUTTER, (place, "dim"))
    for number, line in enumerate(lines):
        say(_GUTTER, " " * 8 if number else ("askwire ", "bold magenta"), *line)


def _read_line(until: Callable[[], bool]) -> str | None:
    """Read a line, or return None once `until` is true. Ctrl-D exits, as Ctrl-C does."""
    while not until():
        if select.select([sys.stdin], [], [], POLL_S)[0]:
            if not (line := sys.stdin.buffer.readline()):
                raise KeyboardInterrupt
            return line.decode(sys.stdin.encoding, "replace").strip()
    # Otherwise a half-typed line would go to the next prompt.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    return None
