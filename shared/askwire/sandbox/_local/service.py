"""One run of `askwire local`: starting the stack and the relays, watching them, and shutting down."""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from askwire._operator.connecting import Dialog
from askwire._rules.config.config import Config
from askwire._store import config as config_store
from askwire._store.homes import CODE_LASTS_S

from . import bots, gateway
from .relay import Relay
from .stack import CALLER, LocalStack
from .state import StateFile

DEFAULT_CONFIG: Mapping[str, Any] = {"callers": {CALLER: {}}}

_WATCH_EVERY_S = 0.5
_CHECK_EMULATOR_EVERY_S = 5
# A waiting client polls at least every 2 s, and should hear that its ask was cancelled.
_LAST_POLLS_S = 2.5


@dataclass
class Pairing:
    code: str
    expires_at: float
    # The relay's count of updates when the code was last looked up.
    checked_at: int = 0


class Service:
    def __init__(
        self, file: StateFile, dialog: Dialog, stack: LocalStack, relays: Sequence[Relay], url: str
    ) -> None:
        self.relays = relays
        self.env = {"ASKWIRE_URL": url, "ASKWIRE_TOKEN": file.state.token}
        self.homes: dict[str, str] = {}
        self.pairings: dict[str, Pairing] = {}
        self._file, self._dialog, self._stack = file, dialog, stack
        self._problems: dict[str, str | None] = {}

    def configure(self, config: Mapping[str, Any], *, pair: bool) -> None:
        """Apply the config. A home chat that it names wins over a paired one, and with neither, pair."""
        saved = {relay.platform: self._file.state.bots[relay.platform].home for relay in self.relays}
        paired = {platform: home for platform, home in saved.items() if home and not pair}
        named = Config.parse(config).home
        self.homes = {**paired, **named}
        self._stack.configure({**config, "home": self.homes}, self.relays)
        for platform in saved.keys() - self.homes.keys():
            self.pairings[platform] = Pairing(
                self._stack.new_pairing_code(platform), time.time() + CODE_LASTS_S
            )

    def watch(self) -> None:
        """Report what happens, until interrupted. Raises if a relay or the emulator has failed."""
        while True:
            for _ in range(int(_CHECK_EMULATOR_EVERY_S / _WATCH_EVERY_S)):
                time.sleep(_WATCH_EVERY_S)
                for relay in self.relays:
                    if relay.failure:
                        raise relay.failure
                    self._report_problem(relay)
                    self._follow_pairing(relay)
            self._stack.check_alive()

    def shut_down(self, door: gateway.Gateway) -> None:
        for relay in self.relays:
            relay.stop()
            self._save_pairing(relay.platform)
        if cancelled := self._stack.cancel_open_asks():
            time.sleep(_LAST_POLLS_S)
        door.stop()
        cancelled += self._stack.cancel_open_asks()
        self._dialog.tell(f"Stopped. Open asks that were cancelled: {cancelled}.")
        if left := self._stack.questions_left_open():
            self._dialog.tell(f"Questions that could not be closed: {left}. An answer to one does nothing.")

    def _report_problem(self, relay: Relay) -> None:
        if (problem := relay.problem) != self._problems.get(relay.platform):
            self._problems[relay.platform] = problem
            self._dialog.tell(f"{problem} Trying again." if problem else f"{relay.name} is connected again.")

    def _follow_pairing(self, relay: Relay) -> None:
        if (pairing := self.pairings.get(relay.platform)) is None:
            return
        if relay.delivered > pairing.checked_at:
            pairing.checked_at = relay.delivered
            if home := self._save_pairing(relay.platform):
                time.sleep(config_store.CACHED_FOR_S)
                self._dialog.tell(f"✓ Paired: the target `{relay.platform}` now means {home}.")
        elif time.time() > pairing.expires_at:
            del self.pairings[relay.platform]
            self._dialog.tell(f"The code that pairs {relay.name} has expired. Restart for a new one.")

    def _save_pairing(self, platform: str) -> str | None:
        pairing = self.pairings.get(platform)
        if home := pairing and self._stack.paired_by(platform, pairing.code):
            self._file.save_bot(platform, self._file.state.bots[platform].but(home=home))
            del self.pairings[platform]
        return home or None


@contextmanager
def running(
    file: StateFile,
    dialog: Dialog,
    platforms: Sequence[str],
    config: Mapping[str, Any],
    *,
    port: int | None,
    pair: bool,
    force: bool,
) -> Iterator[Service]:
    """Run the stack and the relays for as long as the block lasts."""
    names = bots.chosen(platforms, file.state)
    with ExitStack() as cleanup:
        door = gateway.bind(port or file.state.port)
        cleanup.callback(door.stop)
        # The emulator boots while the user finds a token.
        stack = LocalStack(file.state.token)
        cleanup.callback(stack.stop)
        signed_in = [bots.sign_in(name, file, dialog, force=force) for name in names]
        relays = [relay for relay, _ in signed_in]
        dialog.tell("Starting the stack on a local AWS emulator.")
        # Finding another poller takes seconds, so it is done meanwhile.
        with ThreadPoolExecutor() as threads:
            checks = [threads.submit(relay.refuse_if_taken) for relay in relays if not force]
            stack.deploy()
            for check in checks:
                check.result()
        file.save(port=door.port, bots=file.state.bots | {relay.platform: bot for relay, bot in signed_in})

        service = Service(file, dialog, stack, relays, door.url)
        service.configure({**config, "callers": {CALLER: {}, **config.get("callers", {})}}, pair=pair)
        for relay in relays:
            cleanup.callback(relay.close)
            relay.start(stack.webhook_url(relay.platform))
        door.serve(stack.api_url)
        cleanup.callback(service.shut_down, door)
        yield service
