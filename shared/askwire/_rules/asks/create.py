"""Making an ask out of a request."""

from collections.abc import Iterable

from pydantic import ValidationError

from askwire._rules import limits
from askwire._rules.asks import schedule
from askwire._rules.asks.ask import APPROVE, REJECT, Ask, Delivery, Waiter
from askwire._rules.asks.callers import Caller
from askwire._rules.asks.kinds import kind_of
from askwire._rules.asks.outcomes import NoRoute, Undelivered
from askwire._rules.asks.requests import Start
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.chats.people import Audience
from askwire._rules.config.config import Config
from askwire._rules.errors import RequestError
from askwire._rules.forms.schema import form_of
from askwire._rules.queued_turn import derived_id

# Of DynamoDB's 400 KB, this leaves room for the longest reply, a full timeline, votes and waiters.
_MAX_NEW_RECORD_BYTES = 110 * 1024
# Each is one more write when the ask ends.
_MAX_SIGNALS = 8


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
    retention_s = config.limits.retention_days * 86_400
    return Ask(
        id=id,
        created_at=now,
        deadline=round(now + min(request.timeout_s, request.max_timeout_s or cap_s, cap_s), 3),
        retention_s=retention_s,
        asked_by=caller.party.id if caller.party else request.asked_by,
        caller=caller.name,
        caller_label=caller.settings(config).label,
        quota=caller.quota(config),
        asker=caller.party,
        principal=caller.principal,
        then=caller.then,
        blocking=request.op != "start",
        text=request.text,
        markdown=request.markdown,
        choices=(APPROVE, REJECT) if request.is_approval else request.choices,
        form=request.form and form_of(request.form),
        links=request.links,
        mentions=mentions,
        accept_files=request.accept_files,
        approval=request.is_approval,
        quorum=request.quorum,
        subject=request.subject,
        valid_for_s=retention_s if request.is_approval else None,
        audience=audience,
        policies=caller.narrowing(request, config),
        context=request.context,
        deliveries=tuple(delivery.but(any_message=request.any_message) for delivery in deliveries),
        remind_every_s=every_s,
        reminders_left=config.limits.max_reminders if every_s else 0,
        waiters=waiters_of(request),
        started_for=started_for(request, caller),
    )


def check_chat(ask: Ask, chat: Chat) -> None:
    """Refuse a chat in which the ask could never be answered."""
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


def with_signal(ask: Ask, signal: str | None) -> Ask:
    """Add a signal to an open ask. Past the limit the oldest is dropped, and its process notices late."""
    if signal is None or ask.ended or signal in ask.signals:
        return ask
    return ask.but(signals=(*ask.signals, signal)[-_MAX_SIGNALS:])


def started_for(request: Start, caller: Caller) -> str | None:
    turn = caller.then and caller.then.model_dump_json()
    waiter = request.task_token or request.callback_id or turn
    return derived_id(waiter) if waiter else None


def can_be_joined(ask: Ask, request: Start, caller: Caller, now: float) -> bool:
    """Whether a request under the ask's key gets this ask, and not a new one.

    A key lapses with time, so that an old approval cannot be replayed. It lapses at once if the ask surely
    posted nothing, so that a retry can succeed once the cause is gone. A task or turn that has been
    given that outcome can take no other, so its own retry still joins.
    """
    is_same_waiter = ask.started_for is not None and ask.started_for == started_for(request, caller)
    never_asked = isinstance(ask.outcome, Undelivered | NoRoute) and not any(
        delivery.may_be_visible for delivery in ask.deliveries
    )
    return (is_same_waiter or not never_asked) and now < schedule.key_lapses_at(ask)


def check_size(ask: Ask) -> None:
    """Refuse an ask whose record could not be read back, or would leave no room for the longest reply."""
    stored = ask.model_dump_json(exclude_none=True)
    if (size := len(stored.encode())) > _MAX_NEW_RECORD_BYTES:
        raise RequestError(
            f"The ask takes {size // 1024} KB to store, and the limit is {_MAX_NEW_RECORD_BYTES // 1024} KB. "
            "Name fewer people, or shorten the client's policy."
        )
    try:
        Ask.model_validate_json(stored)
    except ValidationError:
        raise RequestError(
            "context: holds a value that cannot be stored, such as a huge number. Pass it as text."
        ) from None


def platforms_of(config: Config, routes: Iterable[str]) -> set[str]:
    found = set()
    for route in routes:
        try:
            found.add(config.expand(route).platform)
        except targets.BadTarget:
            continue
    return found


def unanswerable_in(ask: Ask, chat: Chat) -> Failure | None:
    if chat.buttons_only and ask.form:
        detail = "Nobody can fill in a form in that chat. Ask in a group or a direct chat."
        return Failure(reason="rejected", detail=detail)
    if chat.buttons_only and not kind_of(ask).buttons():
        detail = "Nobody can type an answer in that chat. Give choices, or ask in a group or a direct chat."
        return Failure(reason="rejected", detail=detail)
    return None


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
