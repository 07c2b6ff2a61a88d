"""Waiting at a terminal: a countdown, and withdrawing the question when the wait is interrupted."""

import math
import signal
import threading
import time
from datetime import UTC, datetime
from typing import Any, Self

from rich.live import Live
from rich.spinner import Spinner

from askwire import Outcome, Pending
from askwire._cli import output
from askwire._client.asking import Asking

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Interrupts:
    """Defers signals. One raises `KeyboardInterrupt` only if `at_once` is set, or if it is the second."""

    def __init__(self) -> None:
        self.came = False
        self.at_once = False
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            # An ignored signal stays ignored, as `nohup` means it to.
            handled = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
            self._before = {number: signal.signal(number, self._note) for number in handled}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _note(self, *_: object) -> None:
        raise_now, self.came = self.came or self.at_once, True
        if raise_now:
            raise KeyboardInterrupt


def ask_and_wait(client: Asking, target: str, text: str, options: dict[str, Any]) -> Outcome | Pending:
    # A signal during the start call is deferred until the id is known, so that the outcome can be printed.
    with Interrupts() as interrupts:
        return wait_for(client, client.start(target, text, **options), interrupts)


def wait_for(
    client: Asking,
    state: Outcome | Pending,
    interrupts: Interrupts,
    *,
    until: float | None = None,
    keep: bool = False,
) -> Outcome | Pending:
    if not isinstance(state, Pending):
        return state
    try:
        interrupts.at_once = True
        if not interrupts.came:
            with _countdown(state):
                return client.wait(state.id, None if until is None else max(until - time.monotonic(), 0))
    except (KeyboardInterrupt, OSError):
        # Wiping the countdown off a terminal that has hung up is an OSError.
        if not interrupts.came:
            raise
    # A CI runner follows SIGINT with SIGTERM, which must not cut the withdrawal short.
    interrupts.came = interrupts.at_once = False
    outcome = client.get(state.id) if keep else client.cancel(state.id)
    if outcome.approved:
        # It was approved at the last moment, but whoever interrupted does not want the next step run.
        output.warn(f"Interrupted, though it had just been approved. See: askwire get {outcome.id}")
        raise KeyboardInterrupt
    return outcome


def _countdown(pending: Pending) -> Live:
    spinner = Spinner("dots", style="cyan")

    def draw() -> Spinner:
        left_s = math.ceil((pending.deadline - datetime.now(UTC)).total_seconds())
        spinner.update(
            text=output.styled("Waiting for an answer: ", (f"{output.duration(left_s)} left", "bold"))
        )
        return spinner

    # Anywhere but on a terminal, a transient display draws nothing.
    console = output.console(stderr=True)
    return Live(
        console=console,
        get_renderable=draw,
        transient=True,
        auto_refresh=console.is_terminal,
        refresh_per_second=8,
        redirect_stdout=False,
    )
