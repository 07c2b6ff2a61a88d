"""Posting one copy of a question, at most once."""

import random
from collections.abc import Callable

from askwire._channels.errors import Ambiguous, ChannelError, Moved, RateLimited, Transient
from askwire._rules.asks import cards, deliver
from askwire._rules.asks.ask import Ask
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._service import targets
from askwire._service.asks import changes
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import best_effort, log_failure, logger
from askwire._store.asks import expires_at

# Timers have whole seconds, so queued posts need some slack to stay apart.
_QUEUE_SLACK_S = 0.25
_TIMER_STEP_S = 1


def post_next_part(services: Services, ask: Ask, index: int) -> Ask:
    chat = ask.deliveries[index].chat
    if chat is None:
        return _route(services, ask, index)
    # Whatever can fail harmlessly comes before the claim, after which a crash means "unconfirmed".
    try:
        channel = services.channels.get(chat.platform)
    except ChannelError as error:
        return _after_failure(services, ask, index, chat, error)
    ask, written = services.asks.update(
        ask, lambda ask: deliver.claim(ask, index, services.clock(), repost_window_s=channel.repost_window_s)
    )
    if not written or ask.deliveries[index].state != "posting":
        return ask
    # The claim may have met a newer version than the one that was read.
    chat = ask.deliveries[index].chat or chat
    number = len(ask.deliveries[index].messages)
    parts = channel.parts(cards.question(ask, index))
    part = parts[number]._replace(nonce=f"{ask.ref}-{index}{number}")
    try:
        post = services.channels.use(chat.platform, lambda channel: channel.post(chat, part))
    except ChannelError as error:
        return _after_failure(services, ask, index, chat, error)
    return _after_post(services, ask, index, chat, post, last_part=number == len(parts) - 1)


def recover(services: Services, ask: Ask, index: int, failure: Failure | None = None) -> Ask:
    """Deal with a post whose result is unknown: its call was cut off, or its function died."""
    delivery, now = ask.deliveries[index], services.clock()
    window_s = 0.0
    with best_effort("learn whether the post can be repeated"):
        window_s = services.channels.get(delivery.chat.platform).repost_window_s if delivery.chat else 0
    retry_at = now + deliver.backoff_s(delivery.attempts)
    if retry_at < min(delivery.first_claimed_at + window_s, ask.deadline):
        return _record(services, ask, lambda ask: deliver.reposting(ask, index, until=retry_at))
    return _record(services, ask, lambda ask: deliver.unconfirmed(ask, index, now, failure))


def last_part(services: Services, ask: Ask, index: int, chat: Chat) -> Card:
    return services.channels.get(chat.platform).parts(cards.question(ask, index))[-1]


def _route(services: Services, ask: Ask, index: int) -> Ask:
    try:
        found = targets.route(services, ask.deliveries[index].route, ask.policies)
    except Transient as error:
        wait_s = error.retry_after_s if isinstance(error, RateLimited) else 0
        # Many asks may have met the same limit, so they spread out.
        wait_s += deliver.backoff_s(ask.deliveries[index].attempts + 1) * random.uniform(1, 2)
        return _postpone(services, ask, index, error.failure, services.clock() + wait_s)
    return _place(services, ask, index, found)


def _place(services: Services, ask: Ask, index: int, found: Chat | Failure) -> Ask:
    if isinstance(found, Failure):
        return _fail(services, ask, index, found)
    if full := targets.take_place(services, ask, index, found):
        return _fail(services, ask, index, full)
    settings = services.config.get().settings_for(found)
    return _record(services, ask, lambda ask: deliver.routed(ask, index, found, settings))


def _after_post(
    services: Services, ask: Ask, index: int, chat: Chat, post: Posted, *, last_part: bool
) -> Ask:
    if last_part:
        # Only a short cut: without it, a reply is matched through the chat's open asks.
        with best_effort("index the post"):
            services.chats.remember_post(chat.address, post.message, ask.ref, expires_at=expires_at(ask))
    before = ask.deliveries[index]
    ask = _record(
        services, ask, lambda ask: deliver.posted(ask, index, post, services.clock(), last_part=last_part)
    )
    changes.list_under_new_ids(services, before, ask, index)
    logger.info("posted", platform=chat.platform)
    return ask


def _after_failure(services: Services, ask: Ask, index: int, chat: Chat, error: ChannelError) -> Ask:
    logger.warning("not posted", platform=chat.platform, cause=str(error))
    now = services.clock()
    if isinstance(error, Ambiguous):
        return recover(services, ask, index, error.failure)
    if ask.deliveries[index].in_doubt:
        # That this try did not post says nothing about the one before.
        return _record(services, ask, lambda ask: deliver.unconfirmed(ask, index, now))
    if isinstance(error, RateLimited):
        until = _queue(services, ask, chat, earliest=now + error.retry_after_s)
        return _postpone(services, ask, index, error.failure, until)
    if isinstance(error, Transient):
        return _postpone(
            services, ask, index, error.failure, now + deliver.backoff_s(ask.deliveries[index].attempts)
        )
    if isinstance(error, Moved) and error.to not in (chat.id, *chat.names):
        ask = _postpone(services, ask, index, error.failure, now)
        found = targets.check(
            services.config.get(), chat.moved_to(error.to), ask.deliveries[index].target, ask.policies
        )
        return _place(services, ask, index, found)
    return _fail(services, ask, index, error.failure)


def _queue(services: Services, ask: Ask, chat: Chat, *, earliest: float) -> float:
    """Give each ask that was turned away its own moment, so that they don't all come back at once."""
    slot: float | None = earliest
    latest = ask.deadline - _TIMER_STEP_S
    if earliest < latest:
        with best_effort("take a place in the chat's queue"):
            gap_s = services.channels.get(chat.platform).post_interval_s(chat) + _QUEUE_SLACK_S
            slot = services.chats.take_slot(chat.address, earliest=earliest, latest=latest, gap_s=gap_s)
    # A place after the deadline is no use, so such an ask tries its luck in what time it has.
    return random.uniform(earliest, latest) if slot is None else slot


def _postpone(services: Services, ask: Ask, index: int, failure: Failure, until: float) -> Ask:
    return _record(
        services, ask, lambda ask: deliver.postponed(ask, index, failure, services.clock(), until=until)
    )


def _fail(services: Services, ask: Ask, index: int, failure: Failure) -> Ask:
    return _record(services, ask, lambda ask: deliver.failed(ask, index, failure, services.clock()))


def _record(services: Services, ask: Ask, rule: Callable[[Ask], Ask]) -> Ask:
    """Only this invocation knows what the platform said, so a failed write gets a second try."""
    try:
        return services.asks.update(ask, rule).ask
    except Exception as error:
        log_failure("could not record a delivery; trying again", error)
        return services.asks.update(ask, rule).ask
