"""Asking the person at this process's terminal, within a bounded time."""

import sys
import threading
import time
from collections.abc import Sequence

from askwire._rules.asks.requests import Start
from askwire._rules.chats import targets
from askwire._rules.plain import plain
from askwire.integrations import _wording
from askwire.integrations._wording import Report

# One question is on screen at a time, so that a line cannot answer the wrong one.
_one_at_a_time = threading.Lock()


def ask(question: str, timeout_s: float, choices: Sequence[str] = ()) -> Report:
    # The same limits hold as in a chat.
    request = Start.parse({"op": "ask", "target": targets.ORIGIN, "text": question, "choices": choices})
    # A pipe may carry data, or a protocol, and is never a person.
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        return _wording.no_route("This conversation came from no chat, and there is no terminal.")
    deadline = time.monotonic() + timeout_s
    if _one_at_a_time.acquire(timeout=timeout_s):
        try:
            if answer := _prompt(question, request.choices, deadline):
                return {"status": "reply", "from": "terminal", "text": answer}
        finally:
            _one_at_a_time.release()
    return {"status": "timeout", "from": "terminal", "detail": _wording.NOBODY_ANSWERED}


def _prompt(question: str, choices: Sequence[str], deadline: float) -> str | None:
    # What was typed before the question appeared was meant for something else.
    _discard_input()
    # A model wrote this, and escape sequences could redraw the screen.
    question = "\n".join((question, *(f"{number}. {choice}" for number, choice in enumerate(choices, 1))))
    shown = "".join(char if char.isprintable() or char in "\n\t" else " " for char in question)
    print(f"\n{shown}", file=sys.stderr)
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        if not (_wait_for_input(deadline) and (line := sys.stdin.readline())):
            print("(no answer)", file=sys.stderr)
            return None
        if line.strip() and not choices:
            return line.strip()
        picked = [
            each
            for number, each in enumerate(choices, 1)
            if plain(line) in map(plain, (each, f"{number}", f"{number}. {each}"))
        ]
        if len(picked) == 1:
            return picked[0]
        if len(picked) > 1:
            print("That is one choice's number and another's label. Type both, as listed.", file=sys.stderr)


if sys.platform == "win32":
    import msvcrt

    def _discard_input() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

    def _wait_for_input(deadline: float) -> bool:
        while not msvcrt.kbhit() and time.monotonic() < deadline:
            time.sleep(0.05)
        return msvcrt.kbhit()

else:
    import select
    import termios

    def _discard_input() -> None:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def _wait_for_input(deadline: float) -> bool:
        return bool(select.select([sys.stdin], [], [], max(deadline - time.monotonic(), 0))[0])
