"""The one way to post: questions, reminders, sends and agents' answers all go through here."""

import random
from functools import partial
from typing import NamedTuple

from askwire._channels.errors import Ambiguous, ChannelError, Moved, RateLimited, Transient
from askwire._channels.registry import Channels
from askwire._channels.styled import or_plain
from askwire._rules.chats import backoff
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._service.telemetry import best_effort, logger
from askwire._store.chats import Chats
from askwire._store.table import Clock

# Timers have whole seconds, so queued posts need some slack to stay apart.
_QUEUE_SLACK_S = 0.25
_TIMER_STEP_S = 1


class Retry(NamedTuple):
    """Nothing was posted, and another attempt may succeed at this time."""

    failure: Failure
    at: float


class Unconfirmed(NamedTuple):
    """It may have been posted."""

    failure: Failure


class Redirect(NamedTuple):
    """Nothing was posted, because the chat has a new id. The send policy has yet to judge that."""

    failure: Failure
    chat: Chat


class GiveUp(NamedTuple):
    """Nothing was posted, and another attempt would fail too."""

    failure: Failure


NotPosted = Retry | Unconfirmed | Redirect | GiveUp


class Poster:
    """Makes one attempt and never sleeps. Whoever calls it keeps the time of the next."""

    def __init__(self, channels: Channels, chats: Chats, clock: Clock) -> None:
        self._channels = channels
        self._chats = chats
        self._clock = clock

    def post(
        self, chat: Chat, part: Card, *, attempts: int = 1, retry_until: float = 0
    ) -> Posted | NotPosted:
        """Post one of the parts that the channel has split a card into. `attempts` includes this one."""
        try:
            post = self._channels.use(
                chat.platform, lambda channel: or_plain(partial(channel.post, chat), part)
            )
        except ChannelError as error:
            return self.after(error, chat, attempts=attempts, retry_until=retry_until)
        logger.info("posted", platform=chat.platform)
        return post

    def after(
        self, error: ChannelError, chat: Chat, *, attempts: int = 1, retry_until: float = 0
    ) -> NotPosted:
        """Decide what follows a failed attempt."""
        logger.warning("not posted", platform=chat.platform, cause=str(error))
        now = self._clock()
        if isinstance(error, Ambiguous):
            return Unconfirmed(error.failure)
        if isinstance(error, RateLimited):
            return Retry(
                error.failure, self._queue(chat, now + error.retry_after_s, retry_until - _TIMER_STEP_S)
            )
        if isinstance(error, Transient):
            return Retry(error.failure, backoff.retry_at(attempts, now, retry_until))
        if isinstance(error, Moved) and error.to not in (chat.id, *chat.names):
            return Redirect(error.failure, chat.moved_to(error.to))
        return GiveUp(error.failure)

    def _queue(self, chat: Chat, earliest: float, latest: float) -> float:
        """Give each rate-limited post its own moment, so that they don't all come back at once."""
        slot: float | None = earliest
        if earliest < latest:
            with best_effort("take a place in the chat's queue"):
                gap_s = self._channels.get(chat.platform).post_interval_s(chat) + _QUEUE_SLACK_S
                slot = self._chats.take_slot(chat.address, earliest=earliest, latest=latest, gap_s=gap_s)
        # If the queue reaches past the deadline, any moment before that is as good as another.
        return random.uniform(earliest, latest) if slot is None else slot
