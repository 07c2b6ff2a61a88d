"""A relay fetches a bot's updates and posts each to the stack, as the platform's own webhook would."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar

import httpx

from askwire._operator.errors import SetupError
from askwire._rules.model import Model

FIRST_RETRY_S = 0.25
# Telegram keeps a button press for only 150 s.
SLOWEST_RETRY_S = 8.0
_WEBHOOK_TIMEOUT_S = 60


class Relay(ABC):
    platform: ClassVar[str]
    # What the stack stores for this bot.
    credentials: Model
    name: str
    id: str

    def __init__(self) -> None:
        # Why the relay has stopped for good.
        self.failure: SetupError | None = None
        # How many updates the stack has taken.
        self.delivered = 0
        self._stack_problem: str | None = None
        self._stopping = threading.Event()
        self._http = httpx.Client(trust_env=False, timeout=_WEBHOOK_TIMEOUT_S)

    @abstractmethod
    def refuse_if_taken(self) -> None:
        """Raise if the bot's updates go somewhere else. This changes nothing."""

    @abstractmethod
    def start(self, webhook_url: str) -> None:
        """Begin to relay in the background."""

    @abstractmethod
    def how_to_pair(self, code: str) -> dict[str, str]:
        """Return `instruction`, which tells a person how to use the code, and any links."""

    @property
    def problem(self) -> str | None:
        """Why updates are not getting through just now. The relay keeps trying."""
        return self._stack_problem

    def stop(self) -> None:
        """Take no more updates."""
        self._stopping.set()

    def close(self) -> None:
        self.stop()

    def _post(
        self, url: str, body: bytes, headers: Callable[[], dict[str, str]], *, patience_s: float
    ) -> httpx.Response | None:
        """Post until the stack takes the update. None means that it has not, so it must not be acknowledged.

        The stack counts a repeated update once.
        """
        give_up_at, pauses = time.monotonic() + patience_s, backoff()
        while not self._stopping.is_set() and time.monotonic() < give_up_at:
            try:
                response = self._http.post(url, content=body, headers=headers())
            except httpx.HTTPError as error:
                cause = type(error).__name__
            else:
                if response.is_success:
                    self._stack_problem, self.delivered = None, self.delivered + 1
                    return response
                cause = f"HTTP {response.status_code}"
            self._stack_problem = f"The local stack has not taken an update from {self.name} ({cause})."
            self._stopping.wait(next(pauses))
        return None


def backoff() -> Iterator[float]:
    pause_s = FIRST_RETRY_S
    while True:
        yield pause_s
        pause_s = min(pause_s * 2, SLOWEST_RETRY_S)
