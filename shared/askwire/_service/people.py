"""Looking up the people that a request names."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from askwire._channels.base import Channel
from askwire._channels.errors import ChannelError, NoSuchChat, Rejected
from askwire._channels.registry import Channels
from askwire._rules import limits
from askwire._rules.chats import targets
from askwire._rules.chats.people import Audience, Roster, parse_person
from askwire._rules.errors import RequestError, Unavailable
from askwire._store.config import ConfigStore

T = TypeVar("T")
U = TypeVar("U")


class People:
    def __init__(self, config: ConfigStore, channels: Channels) -> None:
        self._config = config
        self._channels = channels

    def audience(
        self,
        responders: Sequence[str] | None,
        exclude: Sequence[str],
        *,
        quorum: int,
        platforms: Collection[str],
    ) -> Audience:
        """Work out who may answer an ask that is posted on these platforms."""
        audience = self._roster().audience(responders, exclude, quorum=quorum)
        for kind, handle in map(parse_person, exclude):
            if kind in targets.CHAT_PLATFORMS and "@" not in handle and not self._knows(kind, handle):
                raise RequestError(f"exclude: '{kind}:{handle}' names nobody. Check the id.")
        return audience

    def mentions(self, notify: Sequence[str], *, platforms: Collection[str]) -> tuple[str, ...]:
        """The accounts to mention in a message that is posted on these platforms."""
        ids = self._roster().accounts("notify", notify)
        for platform in targets.PLATFORMS:
            if sum(id.startswith(f"{platform}:") for id in ids) > limits.MAX_MENTIONS:
                raise RequestError(
                    f"notify: names over {limits.MAX_MENTIONS} people on {platform}. Name fewer."
                )
        return ids

    def linked_accounts(self, accounts: Sequence[str]) -> tuple[str, ...]:
        """These accounts, and the others that the config gives to the same person."""
        return (self._roster().audience(accounts, (), quorum=1).responders or ()) if accounts else ()

    def includes(self, entry: str, accounts: Collection[str]) -> bool:
        """Whether a config entry, such as `group:oncall`, names any of these accounts."""
        try:
            return not set(accounts).isdisjoint(self._roster().accounts("start", [entry]))
        except RequestError:
            # Someone who has left must not lock out the rest of the list.
            return False

    def _knows(self, platform: str, account: str) -> bool:
        return self._ask(platform, account, lambda channel: channel.knows(account), unconnected=True)

    def _roster(self) -> Roster:
        def look_up(platform: str, handle: str) -> str | None:
            return self._ask(platform, handle, lambda channel: channel.account(handle), unconnected=handle)

        config = self._config.get()
        return Roster(config.people, config.groups, look_up)

    def _ask(self, platform: str, handle: str, question: Callable[[Channel], T], *, unconnected: U) -> T | U:
        """Ask a platform about a person. Nobody can answer from an unconnected one, so any name passes."""
        try:
            return self._channels.use(platform, question)
        except NoSuchChat:
            return unconnected
        except Rejected as error:
            raise RequestError(f"'{platform}:{handle}' could not be looked up. {error}") from None
        except ChannelError as error:
            raise Unavailable(f"'{platform}:{handle}' could not be looked up. {error}") from None
