"""How a delivery moves from queued to posted, or fails."""

from typing import TYPE_CHECKING

from askwire._rules import limits
from askwire._rules.asks import accept, expire, retract
from askwire._rules.asks.ask import Answer, Ask
from askwire._rules.asks.judge import judge
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.chat import Chat, Failure, Posted

if TYPE_CHECKING:
    from askwire._rules.config.config import ChatSettings

MAX_HELD_ANSWERS = 20
_MAX_SHARE_PAUSE_S = 30


def routed(ask: Ask, index: int, chat: Chat, settings: "ChatSettings") -> Ask:
    """Record the chat that a delivery's target names."""
    any_message = ask.deliveries[index].any_message or settings.any_message
    return ask.with_delivery(index, chat=chat, any_message=any_message, bots=settings.bots)


def claim(ask: Ask, index: int, now: float, *, parts: int, repost_window_s: float) -> Ask:
    """Take the right to post the delivery's next part. Whoever's write makes it `posting` holds it."""
    delivery = ask.deliveries[index]
    if ask.decided or now >= ask.deadline or delivery.state != "queued":
        return ask
    # A timer can fire so late that the platform has forgotten the first attempt's nonce.
    if delivery.in_doubt and now >= delivery.first_claimed_at + repost_window_s:
        return unconfirmed(ask, index, now)
    # The post shows the votes so far. If another comes meanwhile, `shown` falls behind.
    return ask.with_delivery(
        index,
        state="posting",
        parts=parts,
        attempts=delivery.attempts + 1,
        claimed_at=now,
        first_claimed_at=delivery.first_claimed_at if delivery.in_doubt else now,
        shown=delivery.shown if delivery.in_doubt else ask.stage,
    )


def posted(ask: Ask, index: int, post: Posted, now: float, *, last_part: bool = True) -> Ask:
    """Record a post, and judge the answers that were held for it."""
    delivery = ask.deliveries[index]
    if delivery.state == "failed" or delivery.chat is None or delivery.chat.has_given_up_on(post):
        return ask
    if post.message in delivery.outdated:
        return ask
    chat = delivery.chat.after(post)
    if awaited := tuple(message for message in post.awaited if message not in delivery.awaited):
        ask = ask.with_delivery(index, awaited=(*delivery.awaited, *awaited))
    if delivery.state == "posted" or post.message in delivery.messages:
        order = post.order if delivery.order is None and delivery.state == "posted" else delivery.order
        unchanged = (chat, order) == (delivery.chat, delivery.order)
        return ask if unchanged else ask.with_delivery(index, chat=chat, order=order)
    messages = (*delivery.messages, post.message)
    ask = ask.with_delivery(
        index, chat=chat, messages=messages, failure=None, held=(), in_doubt=False, check_at=None
    )
    if not last_part:
        return ask.with_delivery(index, state="queued", due_at=now, attempts=0)
    ask = ask.with_delivery(index, state="posted", order=post.order).noting(
        f"posted in {delivery.target}", now
    )
    if ask.remind_every_s and ask.remind_at is None:
        ask = ask.but(remind_at=now + ask.remind_every_s)
    for answer in sorted(delivery.held, key=lambda answer: answer.message.order):
        ask = _judge_held(ask, answer.but(delivery=index), post)
    return ask


def confirmed_by(ask: Ask, answer: Answer) -> Ask:
    """Record a question as posted because someone has pressed or quoted its last part."""
    delivery, quoted = ask.deliveries[answer.delivery], answer.message.quoted
    if answer.bare or quoted is None or quoted in delivery.messages:
        return ask
    if delivery.is_unidentified and delivery.is_on_last_part:
        return posted(ask, answer.delivery, Posted(message=quoted), answer.at)
    return ask


def hold(ask: Ask, answer: Answer) -> Ask | None:
    """Keep an answer until the post in flight returns. None if there is no room for it."""
    delivery = ask.deliveries[answer.delivery]
    if delivery.state == "posted":
        return _judge_held(ask, answer, Posted(message=delivery.messages[-1], order=delivery.order))
    if ask.decided or not delivery.is_unidentified:
        return ask
    if any(each.message.key == answer.message.key for each in delivery.held):
        return ask
    everywhere = [each for other in ask.deliveries for each in other.held]
    size = sum(len(each.model_dump_json().encode()) for each in (*everywhere, answer))
    if len(delivery.held) >= MAX_HELD_ANSWERS or size > limits.MAX_REPLY_BYTES:
        return None
    return ask.with_delivery(answer.delivery, held=(*delivery.held, answer))


def refused_when_released(before: Ask, after: Ask) -> list[tuple[Answer, Refusal]]:
    """The answers that were held for a post, and did not count when its call returned."""
    released = [
        answer
        for was, delivery in zip(before.deliveries, after.deliveries, strict=True)
        if delivery.state == "posted"
        for answer in was.held
        if answer.bare or answer.message.quoted in delivery.messages
    ]
    verdicts = ((answer, judge(after, answer)) for answer in released)
    return [(answer, verdict) for answer, verdict in verdicts if isinstance(verdict, Refusal)]


def postponed(ask: Ask, index: int, failure: Failure, now: float, *, until: float) -> Ask:
    """Queue another attempt after one that surely did not post."""
    delivery = ask.deliveries[index]
    if delivery.state in ("posted", "failed"):
        return ask
    if delivery.in_doubt:
        # An earlier attempt may have posted, and the platform remembers its nonce only for so long.
        return unconfirmed(ask, index, now)
    if until >= ask.deadline:
        return failed(ask, index, failure, now)
    attempts = delivery.attempts + (delivery.state == "queued")
    ask = ask.with_delivery(index, state="queued", due_at=until, attempts=attempts, failure=failure, held=())
    ask = ask.noting(f"will retry {delivery.target}: {failure.detail}", now)
    # Escalate early only after a second failure that is not a rate limit.
    return _escalate_now(ask, index, now) if attempts > 1 and failure.reason != "rate_limited" else ask


def awaiting_share(ask: Ask, index: int, now: float) -> Ask:
    """Put off the last part, because the platform has yet to show a file in the chat."""
    delivery = ask.deliveries[index]
    if delivery.state != "queued":
        return ask
    failure = Failure(reason="rejected", detail="The platform took a file, but never showed it in the chat.")
    pause_s = min(max((now - delivery.claimed_at) / 4, 1), _MAX_SHARE_PAUSE_S)
    return ask.with_delivery(index, due_at=now + pause_s, failure=failure)


def reposting(ask: Ask, index: int, *, until: float) -> Ask:
    """Queue another attempt on a platform that drops a second post with the same nonce."""
    if ask.deliveries[index].state != "posting":
        return ask
    return ask.with_delivery(index, state="queued", due_at=until, failure=expire.UNCONFIRMED, in_doubt=True)


def unconfirmed(
    ask: Ask, index: int, now: float, failure: Failure | None = None, *, check_at: float | None = None
) -> Ask:
    """Record that the platform may have posted. The ask stays open, since an answer would prove it."""
    delivery = ask.deliveries[index]
    if delivery.state == "unconfirmed" or not delivery.is_unidentified:
        return ask
    ask = ask.with_delivery(
        index, state="unconfirmed", failure=failure or expire.UNCONFIRMED, check_at=check_at
    )
    return _escalate_now(ask.noting(f"unconfirmed in {delivery.target}", now), index, now)


def absent(ask: Ask, index: int, now: float) -> Ask:
    """Queue an unconfirmed post again, since the chat surely does not have it."""
    failure = Failure(reason="rejected", detail="The platform failed to post the question.")
    ask = ask.with_delivery(
        index, state="queued", due_at=now, failure=failure, held=(), in_doubt=False, check_at=None
    )
    return ask.noting(f"not found in {ask.deliveries[index].target}, so it will be posted again", now)


def repeated(ask: Ask, index: int, now: float) -> Ask:
    """Queue an unconfirmed question once more from its first part, marked as a repeat."""
    ask = ask.with_delivery(index, messages=(), awaited=(), held=(), in_doubt=False, check_at=None)
    ask = ask.with_delivery(index, state="queued", due_at=now, repeated=True)
    return ask.noting(f"will repeat the question in {ask.deliveries[index].target}", now)


def arrived(ask: Ask, index: int, message: str) -> Ask:
    """Record that a part of the question has reached the person's device."""
    known = ask.deliveries[index].arrived
    return ask if ask.decided or message in known else ask.with_delivery(index, arrived=(*known, message))


def failed(ask: Ask, index: int, failure: Failure, now: float) -> Ask:
    """Give up on a delivery, and on the ask if no other is left."""
    delivery = ask.deliveries[index]
    if ask.decided or delivery.state == "failed":
        return ask
    # The other way has no buttons, and a gate is approved only with one.
    if failure.fallback and delivery.chat and not ask.gate:
        return _fall_back(ask, index, delivery.chat, failure, now)
    # The first attempt of a repeated question may be in the chat, whatever became of the repeat.
    failure = expire.UNCONFIRMED if delivery.repeated else failure
    ask = ask.with_delivery(index, state="failed", failure=failure, held=())
    ask = ask.noting(f"not delivered to {delivery.target}: {failure.detail}", now)
    return expire.give_up(_escalate_now(ask, index, now), now)


def reminder_posted(ask: Ask, index: int, post: Posted) -> Ask:
    """Record a reminder, since people reply to one as they would to the question."""
    return ask.with_delivery(index, reminders=(*ask.deliveries[index].reminders, post.message))


def _fall_back(ask: Ask, index: int, chat: Chat, failure: Failure, now: float) -> Ask:
    """Start the question again in the channel's other way. Each part may report this, so it happens once."""
    if chat.fallback:
        return ask
    return ask.with_delivery(
        index,
        chat=chat.but(fallback=True, handles=()),
        state="queued",
        due_at=now,
        attempts=0,
        messages=(),
        awaited=(),
        order=None,
        held=(),
        in_doubt=False,
        failure=failure,
    ).noting(f"will try {ask.deliveries[index].target} in another way", now)


def _escalate_now(ask: Ask, index: int, now: float) -> Ask:
    if index + 1 == len(ask.deliveries):
        return ask
    following = ask.deliveries[index + 1]
    if following.state != "queued" or following.attempts:
        return ask
    return ask.with_delivery(index + 1, due_at=min(following.due_at, now))


def _judge_held(ask: Ask, answer: Answer, post: Posted) -> Ask:
    if answer.bare:
        meant = post.order is not None and post.order < answer.message.order
    else:
        meant = answer.message.quoted == post.message
    if not meant:
        return ask
    ask = retract.after_talk(ask, answer)
    judged = accept.offer(ask, answer)
    return judged if isinstance(judged, Ask) else ask
