"""Each ask's place in its chats' lists of open asks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from askwire._rules.asks import deliver
from askwire._rules.asks.ask import Ask, Delivery, Quota
from askwire._rules.asks.open_asks import ClosedAsk, OpenAsk, OpenAsks, agent_of, asker_of, share_of
from askwire._rules.chats.chat import Chat, Failure
from askwire._store.asks import Asks, expires_at
from askwire._store.chats import Chats
from askwire._store.table import Clock

if TYPE_CHECKING:
    from askwire._rules.config.config import Config

# An ask is listed just before it is stored. After this long, the call that listed it is over.
_STORED_WITHIN_S = 30
# Reading every ask of a longer list would make each refusal costly.
_SHORT_LIST = 10


class Places:
    def __init__(self, asks: Asks, chats: Chats, config: Callable[[], "Config"], clock: Clock) -> None:
        self._asks = asks
        self._chats = chats
        self._config = config
        self._clock = clock

    def take(self, ask: Ask, index: int, chat: Chat) -> Failure | None:
        """List a delivery as open in its chat. This comes before the post, so no answer is too early."""
        # A grant awaits no answer. Listed, it would take or confuse the chat's other messages.
        if ask.grant:
            return None
        if failure := self._take_from_quota(ask):
            return failure
        config = self._config()
        delivery = deliver.routed(ask, index, chat, config.settings_for(chat)).deliveries[index]
        entry, cap = OpenAsk.of(ask, delivery), config.limits.open_per_chat
        found = self._enter(chat.address, entry, cap, ask, asker_of)
        if found == "entered":
            return None
        cause = f"{cap} asks are already open in '{delivery.target}'."
        if found == "share_used":
            cause = (
                f"{asker_of(ask)} already has {share_of(cap)} asks open in '{delivery.target}', "
                f"and the rest of its {cap} places are kept for others."
            )
        return _too_many(cause, "open_per_chat under [limits]")

    def take_under_new_ids(self, before: Delivery, ask: Ask, index: int) -> None:
        """List a delivery under ids that the platform turned out to use for its chat."""
        delivery, known = ask.deliveries[index], before.chat.addresses if before.chat else ()
        for address in delivery.chat.addresses if delivery.chat and not (ask.ended or ask.grant) else ():
            if address not in known:
                self._chats.enter(address, OpenAsk.of(ask, delivery), cap=None)

    def index_new_posts(self, before: Ask, ask: Ask) -> None:
        """Index the messages that a change has recorded, so that replies find the ask after it has ended."""
        for was, delivery in zip(before.deliveries, ask.deliveries, strict=True):
            for message in delivery.messages:
                if delivery.chat and message not in was.messages:
                    self._chats.remember_post(
                        delivery.chat.address, message, ask.ref, expires_at=expires_at(ask)
                    )

    def free(self, ask: Ask) -> None:
        """Unlist an ask that has ended."""
        for index, delivery in enumerate(ask.deliveries if ask.ended and not ask.grant else ()):
            for address in delivery.chat.addresses if delivery.chat else ():
                self._chats.leave(address, OpenAsk.of(ask, delivery), ClosedAsk.of(ask, index))
        if ask.ended and ask.quota:
            self._chats.leave(*_quota_place(ask, ask.quota), None)

    def _take_from_quota(self, ask: Ask) -> Failure | None:
        """Count the ask among its caller's open asks, which are listed as a chat's are."""
        if (quota := ask.quota) is None:
            return None
        address, entry = _quota_place(ask, quota)
        # Several agents can share one named caller, as they do behind `askwire mcp --http`.
        found = self._enter(address, entry, quota.max_open, ask, agent_of if ask.caller else lambda _: None)
        if found == "entered":
            return None
        cause = f"{quota.holder} already has {quota.max_open} open asks."
        if found == "share_used":
            cause = (
                f"{agent_of(ask)} already has {share_of(quota.max_open)} open asks, "
                f"and the rest of the {quota.max_open} of {quota.holder} are kept for others."
            )
        setting = f"max_open under [callers.{ask.caller}]" if ask.caller else "open_per_agent under [limits]"
        return _too_many(cause, setting)

    def _enter(
        self, address: str, entry: OpenAsk, cap: int, ask: Ask, owner_of: Callable[[Ask], str | None]
    ) -> Literal["entered", "full", "share_used"]:
        """Take one of a list's `cap` places. An ask that has an owner must also fit in that owner's share."""
        owner = owner_of(ask)
        limit = cap if owner is None else share_of(cap)
        if self._chats.enter(address, entry, cap=limit):
            return "entered"
        here = self._chats.open_asks(address)
        may_have_room = (
            len(here.entries) < limit or self._drop_abandoned(address, here) or self._free_ended(here)
        )
        if limit < cap:
            # The list does not say whose its asks are, so they are read, but only once it is nearly full.
            # One that is not stored yet counts as this owner's, so that a burst cannot pass the share.
            listed = self._asks.get_many(each.ref for each in self._chats.open_asks(address).entries)
            others = sum(owner_of(each) != owner for each in listed)
            limit, may_have_room = min(limit + others, cap), True
        if may_have_room and self._chats.enter(address, entry, cap=limit):
            return "entered"
        return "full" if limit == cap else "share_used"

    def _free_ended(self, here: OpenAsks) -> bool:
        """Unlist the ended asks of a short list, since a caller learns of an outcome first. True if any."""
        listed = here.entries if len(here.entries) <= _SHORT_LIST else ()
        ended = [ask for ask in self._asks.get_many(entry.ref for entry in listed) if ask.ended]
        for ask in ended:
            self.free(ask)
        return bool(ended)

    def _drop_abandoned(self, address: str, here: OpenAsks) -> bool:
        """Unlist what a crash left behind: overdue asks, and asks that were never stored. True if any."""
        now = self._clock()
        unposted = [
            entry
            for entry in here.entries
            if entry.name not in here.indexed and entry.created_at < now - _STORED_WITHIN_S
        ]
        stored = {ask.ref for ask in self._asks.get_many(entry.ref for entry in unposted)}
        abandoned = [entry for entry in unposted if entry.ref not in stored]
        abandoned += [entry for entry in here.entries if entry.deadline <= now]
        if abandoned:
            self._chats.drop(address, abandoned)
        return bool(abandoned)


def _too_many(cause: str, setting: str) -> Failure:
    detail = f"{cause} Wait for some to end, or raise {setting} in askwire.toml."
    return Failure(reason="too_many_open", detail=detail)


def _quota_place(ask: Ask, quota: Quota) -> tuple[str, OpenAsk]:
    return f"quota:{quota.holder}", OpenAsk(ask.ref, ask.deadline, None, False, round(ask.created_at))
