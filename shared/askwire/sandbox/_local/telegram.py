"""Relaying a Telegram bot's updates, by long polling."""

import json
import math
import threading
import time
from collections import deque
from typing import Any

from askwire._channels.errors import ChannelError, RateLimited, Unauthorized
from askwire._channels.telegram.api import Api, Credentials, TelegramRejected
from askwire._channels.telegram.updates import KINDS
from askwire._operator.errors import SetupError
from askwire._operator.platforms import telegram as setup

from .relay import Relay, backoff

# After a sleep the connection is dead, and nothing shows that until the poll is overdue.
POLL_S = 25
_OVERDUE_S = POLL_S + 10
# One conflict may be a check, such as `askwire connect` makes. Polling again lets that check find us.
_CONFLICTS = 3
_CONFLICTS_WITHIN_S = 120


class TelegramRelay(Relay):
    platform = "telegram"
    credentials: Credentials

    def __init__(self, token: str, *, api_url: str, force: bool) -> None:
        self.credentials = setup.new_credentials(token, api_url)
        super().__init__()
        self.id, self.name = self.credentials.bot_id, f"@{self.credentials.username}"
        self._api, self._force = Api(token, api_url), force
        self._network_problem: str | None = None
        self._conflicts_at: deque[float] = deque([-math.inf] * _CONFLICTS, maxlen=_CONFLICTS)

    def refuse_if_taken(self) -> None:
        setup.refuse_if_taken(self.credentials)

    def start(self, webhook_url: str) -> None:
        if self._force:
            self._api.call("deleteWebhook")
        threading.Thread(target=self._run, args=(webhook_url,), name="telegram", daemon=True).start()

    def how_to_pair(self, code: str) -> dict[str, str]:
        _, link, group_link = setup.pairing(self.name, code)
        instruction = f"Open this link and press Start:\n\n  {link}\n\nFor a group: {group_link}"
        return {"instruction": instruction, "link": link, "group_link": group_link}

    @property
    def problem(self) -> str | None:
        return self._network_problem or super().problem

    def _run(self, webhook_url: str) -> None:
        headers = {
            "content-type": "application/json",
            "x-telegram-bot-api-secret-token": self.credentials.webhook_secret,
        }
        offset = None
        try:
            while not self._stopping.is_set():
                # An offset is sent once. After a quiet week, Telegram may number updates from lower down.
                updates, offset = self._poll(offset), None
                for update in updates:
                    if not self._post(
                        webhook_url, json.dumps(update).encode(), headers.copy, patience_s=math.inf
                    ):
                        return
                    offset = update["update_id"] + 1
        except SetupError as error:
            self.failure = error
        except Exception as error:
            self.failure = SetupError(f"The relay for {self.name} failed ({type(error).__name__}).")

    def _poll(self, offset: int | None) -> list[dict[str, Any]]:
        """Acknowledge the updates before `offset`, and wait for more. This retries through outages."""
        pauses = backoff()
        while not self._stopping.is_set():
            # A short poll shows at once that the connection is back.
            wait_s = 0 if self._network_problem else POLL_S
            try:
                updates = self._api.call(
                    "getUpdates", timeout_s=_OVERDUE_S, timeout=wait_s, offset=offset, allowed_updates=KINDS
                )
            except ChannelError as error:
                self._raise_if_final(error)
                self._network_problem = str(error)
                self._stopping.wait(error.retry_after_s if isinstance(error, RateLimited) else next(pauses))
            else:
                self._network_problem = None
                return list(updates)
        return []

    def _raise_if_final(self, error: ChannelError) -> None:
        if isinstance(error, Unauthorized):
            raise SetupError(f"Telegram now refuses the token of {self.name}. Run this again with a new one.")
        description = error.description if isinstance(error, TelegramRejected) else ""
        if "webhook is active" in description:
            raise SetupError(f"{self.name} now has a webhook, which gets its updates. Use another bot here.")
        if "other getUpdates request" in description:
            self._conflicts_at.append(now := time.monotonic())
            if now - self._conflicts_at[0] < _CONFLICTS_WITHIN_S:
                raise SetupError(
                    f"Another program keeps polling {self.name}, and would take some of the answers. "
                    "Stop it, or use another bot."
                )
