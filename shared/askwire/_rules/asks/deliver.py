"""How a copy of the question moves from queued to posted, or fails."""

from askwire._rules import limits
from askwire._rules.asks import expire, judge, match
from askwire._rules.asks.ask import Ask, HeldAnswer
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.config.config import ChatSettings

MAX_BACKOFF_S = 300
MAX_HELD_ANSWERS = 20


def routed(ask: Ask, index: int, chat: Chat, settings: ChatSettings) -> Ask:
    any_message = ask.deliveries[index].any_message or settings.any_message
    return ask.with_delivery(index, chat=chat, any_message=any_message, bots=settings.bots)


def claim(ask: Ask, index: int, now: float, *, repost_window_s: float) -> Ask:
    """Take the right to post the copy's next part. Whoever's write makes it `posting` holds it."""
    delivery = ask.deliveries[index]
    if ask.ended or now >= ask.deadline or delivery.state != "queued":
        return ask
    # A timer can fire so late that the platform has forgotten the first try's nonce.
    if delivery.in_doubt and now >= delivery.first_claimed_at + repost_window_s:
        return unconfirmed(ask, index, now)
    # What is posted shows the votes so far. If another comes meanwhile, `shown` falls behind.
    return ask.with_delivery(
        index,
        state="posting",
        attempts=delivery.attempts + 1,
        claimed_at=now,
        first_claimed_at=delivery.first_claimed_at if delivery.in_doubt else now,
        shown=delivery.shown if delivery.in_doubt else ask.stage,
    )


def posted(ask: Ask, index: int, post: Posted, now: float, *, last_part: bool = True) -> Ask:
    """Record a post, whether its call returned or something that came back showed it."""
    delivery = ask.deliveries[index]
    if delivery.state == "failed" or delivery.chat is None or delivery.chat.has_given_up_on(post):
        return ask
    chat = delivery.chat.after(post)
    if delivery.state == "posted" or post.message in delivery.messages:
        order = post.order if delivery.order is None else delivery.order
        return (
            ask
            if (chat, order) == (delivery.chat, delivery.order)
            else ask.with_delivery(index, chat=chat, order=order)
        )
    ask = ask.with_delivery(
        index, chat=chat, messages=(*delivery.messages, post.message), failure=None, held=(), in_doubt=False
    )
    if not last_part:
        return ask.with_delivery(index, state="queued", due_at=now, attempts=0)
    ask = ask.with_delivery(index, state="posted", order=post.order).noting(
        f"posted in {delivery.target}", now
    )
    if ask.remind_every_s and ask.remind_at is None:
        ask = ask.but(remind_at=now + ask.remind_every_s)
    for held in delivery.held:
        ask = _judge_held(ask, index, held, post)
    return ask


def hold(ask: Ask, index: int, answer: InboundMessage, *, bare: bool, now: float) -> Ask | None:
    """Keep an answer until the post in flight returns. None if there is no room for it."""
    delivery, held = ask.deliveries[index], HeldAnswer(answer=answer, at=now, bare=bare)
    if delivery.state == "posted":
        return _judge_held(ask, index, held, Posted(message=delivery.messages[-1], order=delivery.order))
    if ask.ended or not match.is_unidentified(delivery):
        return ask
    kept = delivery.held
    if any(each.answer.key == answer.key for each in kept):
        return ask
    everywhere = [each.answer for other in ask.deliveries for each in other.held]
    size = sum(len(each.model_dump_json().encode()) for each in (*everywhere, answer))
    if len(kept) >= MAX_HELD_ANSWERS or size > limits.MAX_REPLY_BYTES:
        return None
    return ask.with_delivery(index, held=(*kept, held))


def postponed(ask: Ask, index: int, failure: Failure, now: float, *, until: float) -> Ask:
    """The platform surely did not post, so trying again is safe."""
    delivery = ask.deliveries[index]
    if delivery.state in ("posted", "failed"):
        return ask
    if delivery.in_doubt:
        # An earlier try may have posted, and the platform remembers its nonce only for so long.
        return unconfirmed(ask, index, now)
    if until >= ask.deadline:
        return failed(ask, index, failure, now)
    attempts = delivery.attempts + (delivery.state == "queued")
    ask = ask.with_delivery(index, state="queued", due_at=until, attempts=attempts, failure=failure, held=())
    ask = ask.noting(f"will retry {delivery.target}: {failure.detail}", now)
    # One hiccup, or a queue, is no reason to trouble the next chat.
    return _escalate_now(ask, index, now) if attempts > 1 and failure.reason != "rate_limited" else ask


def reposting(ask: Ask, index: int, *, until: float) -> Ask:
    """The platform may have posted, but it knows the card's nonce and will not post it twice."""
    if ask.deliveries[index].state != "posting":
        return ask
    return ask.with_delivery(index, state="queued", due_at=until, failure=expire.UNCONFIRMED, in_doubt=True)


def unconfirmed(ask: Ask, index: int, now: float, failure: Failure | None = None) -> Ask:
    """The platform may have posted. The ask stays open, since an answer would show that it did."""
    delivery = ask.deliveries[index]
    if delivery.state == "unconfirmed" or not match.is_unidentified(delivery):
        return ask
    ask = ask.with_delivery(index, state="unconfirmed", failure=failure or expire.UNCONFIRMED)
    return _escalate_now(ask.noting(f"unconfirmed in {delivery.target}", now), index, now)


def failed(ask: Ask, index: int, failure: Failure, now: float) -> Ask:
    delivery = ask.deliveries[index]
    if ask.ended or delivery.state == "failed":
        return ask
    if failure.fallback and delivery.chat:
        return _fall_back(ask, index, delivery.chat, failure, now)
    ask = ask.with_delivery(index, state="failed", failure=failure, held=())
    ask = ask.noting(f"not delivered to {delivery.target}: {failure.detail}", now)
    return expire.give_up(_escalate_now(ask, index, now), now)


def reminder_posted(ask: Ask, index: int, post: Posted) -> Ask:
    """People reply to a reminder as they would to the question."""
    return ask.with_delivery(index, reminders=(*ask.deliveries[index].reminders, post.message))


def backoff_s(attempts: int) -> float:
    return float(min(2 ** min(max(attempts - 1, 0), 10), MAX_BACKOFF_S))


def _fall_back(ask: Ask, index: int, chat: Chat, failure: Failure, now: float) -> Ask:
    """Start the question again in the channel's other way. Only once: each part may bring this news."""
    if chat.fallback:
        return ask
    return ask.with_delivery(
        index,
        chat=chat.but(fallback=True, handles=()),
        state="queued",
        due_at=now,
        attempts=0,
        messages=(),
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


def _judge_held(ask: Ask, index: int, held: HeldAnswer, post: Posted) -> Ask:
    if held.bare:
        meant = post.order is not None and post.order < held.answer.order
    else:
        meant = held.answer.quoted == post.message
    judged = judge.judge(ask, index, held.answer, bare=held.bare, now=held.at) if meant else ask
    return judged if isinstance(judged, Ask) else ask
