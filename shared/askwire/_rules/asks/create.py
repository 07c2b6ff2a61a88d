"""Making an ask out of a request."""

from collections.abc import Iterable

from askwire._rules import limits
from askwire._rules.asks.ask import APPROVE, REJECT, Ask, Delivery, Waiter
from askwire._rules.asks.outcomes import Undelivered
from askwire._rules.asks.requests import Start
from askwire._rules.callers import Caller
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.people import Audience
from askwire._rules.config.config import Config
from askwire._rules.errors import RequestError


def new_ask(
    request: Start,
    caller: Caller,
    *,
    id: str,
    now: float,
    config: Config,
    audience: Audience,
    mentions: tuple[str, ...],
    cap_s: float,
) -> Ask:
    steps = ((0.0, request.target), *sorted(request.escalate, key=lambda step: step[0]))
    deliveries = tuple(
        Delivery(target=to, route=request.in_full(to), due_at=now + after_s) for after_s, to in steps
    )
    _check_reachable(request, audience, platforms_of(config, (delivery.route for delivery in deliveries)))
    every_s = request.remind_every_s and max(request.remind_every_s, config.limits.min_remind_every_s)
    return Ask(
        id=id,
        created_at=now,
        deadline=round(now + min(request.timeout_s, cap_s), 3),
        retention_s=config.limits.retention_days * 86_400,
        asked_by=caller.party.id if caller.party else request.asked_by,
        asker=caller.party,
        principal=caller.principal,
        then=caller.then,
        blocking=request.op != "start",
        text=request.text,
        choices=(APPROVE, REJECT) if request.is_approval else request.choices,
        links=request.links,
        mentions=mentions,
        approval=request.is_approval,
        quorum=request.quorum,
        audience=audience,
        policies=caller.narrowing(request, config),
        context=request.context,
        deliveries=tuple(delivery.but(any_message=request.any_message) for delivery in deliveries),
        remind_every_s=every_s,
        reminders_left=config.limits.max_reminders if every_s else 0,
        waiters=waiters_of(request),
    )


def check_chat(ask: Ask, chat: Chat) -> None:
    if ask.asker and chat.address == f"agent:{ask.asker.chat_id}":
        raise RequestError("target: an agent cannot ask itself. Name another agent.")
    if ask.quorum > 1 and chat.direct and len(ask.deliveries) == 1:
        raise RequestError(
            f"quorum: needs {ask.quorum} people, but the target is one person's chat. Ask in a group."
        )


def platforms_asked(request: Start, config: Config) -> set[str]:
    targets = (request.target, *(target for _, target in request.escalate))
    return platforms_of(config, map(request.in_full, targets))


def waiters_of(request: Start) -> tuple[Waiter, ...]:
    return (
        *([Waiter(kind="task_token", token=request.task_token)] if request.task_token else ()),
        *([Waiter(kind="callback_id", token=request.callback_id)] if request.callback_id else ()),
    )


def join(ask: Ask, waiters: tuple[Waiter, ...]) -> Ask:
    """Add waiters to an open ask. One that has ended may already have told its own, so it takes no more."""
    new = tuple(waiter for waiter in waiters if waiter not in ask.waiters)
    if ask.ended or not new:
        return ask
    if len(ask.waiters) + len(new) > limits.MAX_WAITERS:
        raise RequestError(
            f"key: {limits.MAX_WAITERS} workflows already wait on this ask. Use its outcome event."
        )
    return ask.but(waiters=(*ask.waiters, *new))


def uses_up_its_key(ask: Ask) -> bool:
    """Keys are stack-wide, so one caller's narrower policy must not deny the question to the rest."""
    return not (ask.policies and isinstance(ask.outcome, Undelivered) and ask.outcome.reason == "policy")


def can_be_joined(ask: Ask, now: float) -> bool:
    """Keys lapse, so that an old approval cannot be replayed."""
    return now < ask.ends_at + limits.KEY_JOINS_FOR_S


def platforms_of(config: Config, routes: Iterable[str]) -> set[str]:
    found = set()
    for route in routes:
        try:
            found.add(config.expand(route).platform)
        except targets.BadTarget:
            continue
    return found


def _check_reachable(request: Start, audience: Audience, platforms: set[str]) -> None:
    # With no platform known the ask ends as no_route, which says more than a headcount would.
    where = platforms if platforms and request.is_approval else targets.PLATFORMS
    headcount = audience.headcount(where)
    if headcount == 0:
        raise RequestError(
            "responders: none of them can answer: each is excluded, or on a platform that is not asked."
        )
    if headcount is not None and headcount < request.quorum:
        raise RequestError(
            f"quorum: needs {request.quorum} different people, but only {headcount} of the responders can "
            "answer where this is asked. Lower it, or add responders."
        )
