"""Looking up the people that a request names. `Roster` says what to look up, and decides."""

from collections.abc import Callable, Collection, Sequence
from itertools import groupby

from askwire._channels.base import Channel
from askwire._channels.errors import ChannelError, NoSuchChat, Rejected
from askwire._channels.registry import Channels
from askwire._rules.chats import targets
from askwire._rules.chats.people import Audience, is_user_group, platform_of
from askwire._rules.config.roster import LookupResults, Lookups, Roster
from askwire._rules.errors import AskwireError, RequestError, Unavailable
from askwire._store.config import ConfigStore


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
        """Return who may answer an ask that is posted on these platforms."""
        if responders is None and not exclude and quorum == 1:
            return Audience()
        roster, failure = self._roster(
            platforms, lambda roster: roster.audience_lookups(responders, exclude, quorum=quorum)
        )
        audience = roster.audience(responders, exclude, quorum=quorum)
        if failure and (audience.headcount(platforms) or 0) < quorum:
            raise failure
        return audience

    def mentions(self, notify: Sequence[str], *, platforms: Collection[str]) -> tuple[str, ...]:
        """Return the accounts to mention in a message that is posted on these platforms."""
        if not notify:
            return ()
        roster, _ = self._roster(platforms, lambda roster: roster.mention_lookups(notify))
        return roster.mentions(notify)

    def linked_accounts(self, accounts: Sequence[str]) -> tuple[str, ...]:
        """Return these accounts, and the others that the config gives to the same person."""
        roster, _ = self._roster(
            targets.PLATFORMS, lambda roster: roster.audience_lookups(accounts, (), quorum=1)
        )
        return roster.linked_accounts(accounts)

    def includes(self, entry: str, accounts: Collection[str]) -> bool:
        """Return whether a config entry, such as `group:oncall`, names any of these accounts."""
        platforms = set(map(platform_of, accounts))
        try:
            roster, _ = self._roster(platforms, lambda roster: roster.membership_lookups(entry, accounts))
            return roster.includes(entry, accounts)
        except RequestError:
            # One entry that cannot be read must not lock out the rest of the list.
            return False

    def _roster(
        self, platforms: Collection[str], needed: Callable[[Roster], Lookups]
    ) -> tuple[Roster, AskwireError | None]:
        """Look up all that a rule needs. Also return the error of an optional look-up that failed."""
        config, failure = self._config.get(), None
        results: dict[str, tuple[str, ...]] = {}
        while True:
            roster = Roster(config, platforms, results)
            required, optional = needed(roster)
            if required:
                results.update(self._look_up(required))
            elif optional and not failure:
                try:
                    results.update(self._look_up(optional))
                except (RequestError, Unavailable) as error:
                    failure = error
            else:
                return roster, failure

    def _look_up(self, handles: Collection[str]) -> LookupResults:
        results: dict[str, tuple[str, ...]] = {}
        for platform, batch in groupby(sorted(handles), platform_of):
            results.update(self._look_up_on(platform, list(batch)))
        return results

    def _look_up_on(self, platform: str, handles: Sequence[str]) -> LookupResults:
        def read(channel: Channel) -> LookupResults:
            names = {handle: handle.partition(":")[2] for handle in handles}
            found = channel.accounts([name for handle, name in names.items() if not is_user_group(handle)])
            found |= {name: channel.members(name) for name in names.values() if name not in found}
            return {
                handle: tuple(f"{platform}:{each}" for each in found[name]) for handle, name in names.items()
            }

        what = f"{handles[0]!r} could not be looked up."
        try:
            return self._channels.use(platform, read)
        except NoSuchChat as error:
            if any(map(is_user_group, handles)):
                raise RequestError(f"{what} {error}") from None
            # The platform is not connected, so nobody can answer there and any name passes.
            return {handle: (handle,) for handle in handles}
        except Rejected as error:
            raise RequestError(f"{what} {error}") from None
        except ChannelError as error:
            raise Unavailable(f"{what} {error}") from None
