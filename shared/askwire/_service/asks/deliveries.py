"""Posting one delivery of a question, at most once."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from askwire._channels.errors import Ambiguous, ChannelError, RateLimited, Transient, nothing_shown
from askwire._channels.registry import Channels
from askwire._rules.asks import cards, create, deliver, form_edits
from askwire._rules.asks.ask import Ask, ref_of
from askwire._rules.asks.open_asks import OpenAsk
from askwire._rules.chats import backoff
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._service.asks.changes import Changes
from askwire._service.asks.places import Places
from askwire._service.asks.threads import Threads
from askwire._service.files import Files
from askwire._service.post import GiveUp, NotPosted, Poster, Redirect, Retry, Unconfirmed
from askwire._service.targets import Targets
from askwire._service.telemetry import best_effort, log_failure
from askwire._store.asks import Asks, expires_at
from askwire._store.chats import Chats
from askwire._store.config import ConfigStore
from askwire._store.table import Clock

# How long a post may still take to appear after its call has failed, and after its claim if the function
# that made it is not known to be dead.
_APPEARS_WITHIN_S, _CALL_ENDS_WITHIN_S = 3, 15


@dataclass(kw_only=True)
class Deliveries:
    asks: Asks
    chats: Chats
    changes: Changes
    config: ConfigStore
    channels: Channels
    targets: Targets
    places: Places
    threads: Threads
    poster: Poster
    files: Files
    clock: Clock

    def post_next_part(self, ask: Ask, index: int) -> Ask:
        """Claim the next part of a queued delivery, post it, and record what came of that."""
        delivery = ask.deliveries[index]
        if (chat := delivery.chat) is None:
            return self._resolve(ask, index)
        # Whatever can fail harmlessly comes before the claim, after which a crash means "unconfirmed".
        if isinstance(denied := self.targets.permitted(chat, delivery.target, ask.policies), Failure):
            return self._not_posted(ask, index, GiveUp(denied))
        try:
            channel = self.channels.get(chat.platform)
            if ask.content and not self._is_ready_for_next_part(ask, index, chat):
                return self._record(ask, lambda ask: deliver.awaiting_share(ask, index, self.clock()))
        except ChannelError as error:
            failed = self.poster.after(error, chat, attempts=delivery.attempts + 1, retry_until=ask.deadline)
            return self._not_posted(ask, index, failed)
        self.threads.before_posting(chat)
        if chat.fallback:
            self.chats.enter(chat.address, OpenAsk.of(ask, delivery), cap=None)

        def claim(ask: Ask) -> Ask:
            # Another execution may have posted a part, and the next has not been checked.
            if ask.content and ask.deliveries[index].messages != delivery.messages:
                return ask
            parts = len(self.parts(ask, index))
            return deliver.claim(
                ask, index, self.clock(), parts=parts, repost_window_s=channel.repost_window_s
            )

        ask, written = self.asks.update(ask, claim)
        if not written or (delivery := ask.deliveries[index]).state != "posting":
            return ask
        # The claim may have met a newer version than the one that was read.
        chat = delivery.chat or chat
        part = self.files.loaded(self._current_part(ask, index))
        result = self.poster.post(chat, part, attempts=delivery.attempts, retry_until=ask.deadline)
        if isinstance(result, Posted):
            return self._posted(ask, index, chat, result)
        return self._not_posted(ask, index, result)

    def recover(self, ask: Ask, index: int, failure: Failure | None = None) -> Ask:
        """Deal with a post whose result is unknown: its call failed with `failure`, or its function died."""
        delivery, now = ask.deliveries[index], self.clock()
        window_s, can_check = 0.0, False
        with best_effort("learn whether the post can be repeated"):
            if chat := delivery.chat:
                channel = self.channels.get(chat.platform)
                window_s, can_check = (
                    channel.repost_window_s,
                    channel.can_find_posts or self._may_repeat(ask, index, chat),
                )
        retry_at = now + backoff.backoff_s(delivery.attempts)
        if retry_at < min(delivery.first_claimed_at + window_s, ask.deadline):
            return self._record(ask, lambda ask: deliver.reposting(ask, index, until=retry_at))
        settled_at = now + _APPEARS_WITHIN_S if failure else delivery.claimed_at + _CALL_ENDS_WITHIN_S
        check_at = max(settled_at, retry_at) if can_check else None
        return self._record(ask, lambda ask: deliver.unconfirmed(ask, index, now, failure, check_at=check_at))

    def check(self, ask: Ask, index: int) -> Ask:
        """Look for an unconfirmed post. Post it again if it is surely absent, or if the operator allows."""
        before, now = ask.deliveries[index], self.clock()

        def record(rule: Callable[[Ask], Ask]) -> Ask:
            # Meanwhile an answer, or another execution, may have settled the question.
            return self._record(
                ask, lambda ask: rule(ask) if ask.deliveries[index].check_at == before.check_at else ask
            )

        chat = before.chat
        try:
            if chat and self.channels.get(chat.platform).can_find_posts:
                part = self._current_part(ask, index)
                post = self.channels.use(
                    chat.platform, lambda channel: channel.find(chat, part, since=before.claimed_at)
                )
                return (
                    self._posted(ask, index, chat, post)
                    if post
                    else record(lambda ask: deliver.absent(ask, index, now))
                )
        except (Transient, Ambiguous) as error:
            check_at = max(
                now + _retry_after_s(error), backoff.retry_at(before.attempts + 1, now, ask.deadline)
            )
            return record(
                lambda ask: ask.with_delivery(index, check_at=check_at, attempts=before.attempts + 1)
            )
        except ChannelError as error:
            log_failure("could not look for a post", error)
        if chat and self._may_repeat(ask, index, chat):
            return record(lambda ask: deliver.repeated(ask, index, now))
        return record(lambda ask: ask.with_delivery(index, check_at=None))

    def remind(self, ask: Ask, index: int) -> Ask:
        """Post a reminder, unless the send policy has since denied the chat. It is tried once."""
        delivery = ask.deliveries[index]
        chat = delivery.chat and self.targets.permitted(delivery.chat, delivery.target, ask.policies)
        if not isinstance(chat, Chat):
            return ask
        post = self.poster.post(chat, cards.reminder(ask, index, self.clock()))
        if not isinstance(post, Posted):
            return ask
        with best_effort("index a reminder"):
            self.chats.remember_post(chat.address, post.message, ask.ref, expires_at=expires_at(ask))
        return self.asks.update(ask, lambda ask: deliver.reminder_posted(ask, index, post)).ask

    def parts(self, ask: Ask, index: int, *, as_posted: bool = False) -> list[Card]:
        """The question as the messages that it takes in a delivery's chat."""
        if (chat := ask.deliveries[index].chat) is None:
            return []
        card = cards.question(ask, index, as_posted=as_posted)
        if ask.content:
            content = self.files.content(ask.content)
            card = content.for_agent(card) if chat.platform == "agent" else content.on(card)
        return self.channels.get(chat.platform).all_parts(chat, card)

    def _is_ready_for_next_part(self, ask: Ask, index: int, chat: Chat) -> bool:
        """Load what the next part needs. The last is ready only once every upload is in the chat."""
        parts, posted = self.parts(ask, index), ask.deliveries[index].messages
        self.files.loaded(parts[len(posted)])
        if len(posted) + 1 < len(parts):
            return True
        uploads = [message for part, message in zip(parts, posted, strict=False) if part.upload]
        with nothing_shown():
            return self.channels.use(
                chat.platform, lambda channel: all(channel.is_shared(chat, upload) for upload in uploads)
            )

    def last_part(self, ask: Ask, index: int) -> Card:
        """What the delivery's last message should show now. It is the only one that is ever edited."""
        return self.parts(ask, index, as_posted=self._keeps_older_values(ask, index))[-1]

    def show_approved_values(self, ask: Ask, index: int) -> float | None:
        """Reply with the approved values if the question cannot show them. Return when to try again."""
        delivery = ask.deliveries[index]
        if not (
            delivery.chat
            and form_edits.was_approved_with_other_values(ask, index)
            and self._keeps_older_values(ask, index)
            and isinstance(chat := self.targets.permitted(delivery.chat, delivery.target, ask.policies), Chat)
        ):
            return None
        parts = self.channels.get(chat.platform).parts(cards.approved_values(ask, index))
        for done, part in enumerate(parts[delivery.restated :], delivery.restated):
            claim = partial(form_edits.restated, index=index, was=done, now=done + 1)
            ask, claimed = self.asks.update(ask, claim)
            if not claimed:
                break
            result = self.poster.post(chat, part._replace(reply_to=delivery.messages[-1]))
            if isinstance(result, Retry):
                self.asks.update(ask, partial(form_edits.restated, index=index, was=done + 1, now=done))
                return result.at
        return None

    def _keeps_older_values(self, ask: Ask, index: int) -> bool:
        """Whether an edit of the last message cannot make a closed question show the last values."""
        delivery = ask.deliveries[index]
        if not ask.ended or delivery.version == ask.version or delivery.chat is None:
            return False
        if not self.channels.get(delivery.chat.platform).can_edit:
            return True
        return self.parts(ask, index)[:-1] != self.parts(ask, index, as_posted=True)[:-1]

    def _current_part(self, ask: Ask, index: int) -> Card:
        delivery = ask.deliveries[index]
        number = len(delivery.messages)
        nonce = f"{ask.ref}{'r' if delivery.repeated else '-'}{index}{number}"
        if delivery.version:
            nonce = ref_of(f"{nonce} {delivery.version}")
        return self.parts(ask, index)[number]._replace(nonce=nonce)

    def _may_repeat(self, ask: Ask, index: int, chat: Chat) -> bool:
        return self.config.get().settings_for(chat).repeat_unconfirmed and not ask.deliveries[index].repeated

    def _resolve(self, ask: Ask, index: int) -> Ask:
        delivery = ask.deliveries[index]
        try:
            found = self.targets.resolve(delivery.route, ask.policies, delivery.search_progress)
        except Transient as error:
            if progress := error.progress:
                ask = self._record(ask, lambda ask: ask.with_delivery(index, search_progress=progress))
            now = self.clock()
            # Many asks may have met the same limit, so they spread out.
            pause_s = backoff.retry_at(ask.deliveries[index].attempts + 1, now, ask.deadline) - now
            at = now + _retry_after_s(error) + pause_s * random.uniform(1, 1.5)
            return self._not_posted(ask, index, Retry(error.failure, at))
        return self._take_place(ask, index, found)

    def _take_place(self, ask: Ask, index: int, found: Chat | Failure) -> Ask:
        if isinstance(found, Failure):
            return self._not_posted(ask, index, GiveUp(found))
        if failure := create.unanswerable_in(ask, found) or self.places.take(ask, index, found):
            return self._not_posted(ask, index, GiveUp(failure))
        settings = self.config.get().settings_for(found)
        return self._record(ask, lambda ask: deliver.routed(ask, index, found, settings))

    def _posted(self, ask: Ask, index: int, chat: Chat, post: Posted) -> Ask:
        before, indexed = ask.deliveries[index], False
        # If this fails, a reply is still matched through the chat's open asks.
        with best_effort("index the post"):
            self.chats.remember_post(chat.address, post.message, ask.ref, expires_at=expires_at(ask))
            indexed = True
        last_part = before.is_on_last_part
        ask = self._record(
            ask, lambda ask: deliver.posted(ask, index, post, self.clock(), last_part=last_part)
        )
        self.places.take_under_new_ids(before, ask, index)
        if indexed and last_part and not before.repeated and not ask.ended:
            with best_effort("mark the ask as indexed"):
                self.chats.mark_indexed(chat.address, OpenAsk.of(ask, before))
        return ask

    def _not_posted(self, ask: Ask, index: int, result: NotPosted) -> Ask:
        now, failure = self.clock(), result.failure
        if isinstance(result, Unconfirmed):
            return self.recover(ask, index, failure)
        if ask.deliveries[index].in_doubt:
            # That this attempt did not post says nothing about the one before.
            return self._record(ask, lambda ask: deliver.unconfirmed(ask, index, now))
        if isinstance(result, GiveUp):
            return self._record(ask, lambda ask: deliver.failed(ask, index, failure, now))
        until = result.at if isinstance(result, Retry) else now
        ask = self._record(ask, lambda ask: deliver.postponed(ask, index, failure, now, until=until))
        if isinstance(result, Redirect):
            found = self.targets.permitted(result.chat, ask.deliveries[index].target, ask.policies)
            return self._take_place(ask, index, found)
        return ask

    def _record(self, ask: Ask, rule: Callable[[Ask], Ask]) -> Ask:
        """Store what the platform said. Only this invocation knows it, so a failed write is tried again."""
        try:
            return self.changes.store(ask, rule, indexed=True).ask
        except Exception as error:
            log_failure("could not record a delivery; trying again", error)
            return self.changes.store(ask, rule, indexed=True).ask


def _retry_after_s(error: ChannelError) -> float:
    return error.retry_after_s if isinstance(error, RateLimited) else 0
