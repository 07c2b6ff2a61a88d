"""Starting, reading and cancelling asks."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from askwire._channels.errors import Transient
from askwire._rules.asks import create, deliver, expire
from askwire._rules.asks import warnings as cautions
from askwire._rules.asks.ask import Ask, ref_of
from askwire._rules.asks.requests import Lookup, Start
from askwire._rules.callers import Caller
from askwire._rules.chats.chat import Chat
from askwire._rules.errors import RequestError, Unavailable
from askwire._service import targets
from askwire._service.agents import identity, mail
from askwire._service.asks import changes
from askwire._service.entry.wiring import Services
from askwire._service.telemetry import best_effort, logger
from askwire._store.asks import KeyUse

_MAX_KEY_RACES = 8


def start(services: Services, request: Start) -> dict[str, Any]:
    caller = identity.of(services, request, continues=request.op == "start")
    return start_as(services, caller.own(request), caller)


def start_as(services: Services, request: Start, caller: Caller) -> dict[str, Any]:
    for _ in range(_MAX_KEY_RACES):
        use = services.asks.under_key(request.key) if request.key else None
        ask = (use and _join(services, request, use)) or _open(services, request, caller, replacing=use)
        if ask:
            break
    else:
        raise Unavailable("Too many calls are racing for this key. Call again.")
    if caller.then and ask.then != caller.then:
        raise RequestError(
            "key: an earlier turn started this ask, so its outcome can begin no turn after this one. "
            "Use `ask` to wait for it, or a new key."
        )
    warnings = cautions.about(request, ask, config=services.config.get(), cap_s=services.timeout_cap_s)
    for warning in warnings:
        logger.warning(warning)
    return _response(services, ask) | ({"warnings": warnings} if warnings else {})


def get(services: Services, request: Lookup) -> dict[str, Any]:
    return _look_up(services, request, expire.expire)


def cancel(services: Services, request: Lookup) -> dict[str, Any]:
    return _look_up(services, request, expire.cancel)


def _look_up(services: Services, request: Lookup, rule: Callable[[Ask, float], Ask]) -> dict[str, Any]:
    party = identity.registered(services, request.agent_key) if request.agent_key else None
    ask = services.asks.get(ref_of(request.id))
    if ask is None or not secrets.compare_digest(ask.id, request.id):
        raise RequestError("id: no ask has this id. It may be from another stack, or past its retention.")
    logger.set_correlation_id(ask.ref)
    ask = changes.change(services, ask, lambda ask: rule(ask, services.clock())).ask
    # Only reading an outcome hands its answer over. Whoever cancels has stopped listening.
    answer = mail.hand_over_answer(services, ask, party) if party and request.op != "cancel" else None
    return _response(services, ask) | ({"message": answer.to_dict()} if answer else {})


def _join(services: Services, request: Start, use: KeyUse) -> Ask | None:
    ask = services.asks.get(use.ref)
    if ask is None or not create.can_be_joined(ask, services.clock()):
        return None
    if use.fingerprint != request.fingerprint():
        raise RequestError("key: was used with another request. Use a new key for a new question.")
    logger.set_correlation_id(ask.ref)
    waiters = create.waiters_of(request)
    ask = changes.change(
        services, ask, lambda ask: create.join(expire.expire(ask, services.clock()), waiters)
    ).ask
    if ask.outcome is not None:
        for waiter in waiters:
            services.workflows.tell(waiter, ask.outcome, approval=ask.approval)
    logger.info("joined")
    return ask


def _open(services: Services, request: Start, caller: Caller, *, replacing: KeyUse | None) -> Ask | None:
    """None if another call took the key first."""
    now = services.clock()
    platforms = create.platforms_asked(request, services.config.get())
    ask = create.new_ask(
        request,
        caller,
        id=secrets.token_hex(16),
        now=now,
        config=services.config.get(),
        audience=services.people.audience(
            request.responders, request.exclude, quorum=request.quorum, platforms=platforms
        ),
        mentions=services.people.mentions(request.notify, platforms=platforms),
        cap_s=services.timeout_cap_s,
    ).noting("asked", now)
    logger.set_correlation_id(ask.ref)
    if caller.party and caller.party.registration:
        services.mail.note_ask(caller.party.registration, ask.ref, until=ask.deadline)
    # If the platform cannot say just now, the execution routes it, with retries.
    with suppress(Transient):
        ask = _route_first(services, ask)
    key = request.key if create.uses_up_its_key(ask) else None
    if not services.asks.create(ask, key=key, fingerprint=request.fingerprint(), replacing=replacing):
        changes.unlist(services, expire.cancel(ask, now))
        return None
    with best_effort("start the execution, which recovery will"):
        services.workflows.start(ask.ref)
    logger.info("started", status=ask.state.status)
    return ask


def _route_first(services: Services, ask: Ask) -> Ask:
    """Route now what is due now, so that a wrong or denied target is an outcome at once."""
    for index in range(len(ask.deliveries)):
        found = targets.route(services, ask.deliveries[index].route, ask.policies)
        if isinstance(found, Chat):
            create.check_chat(ask, found)
            if (full := targets.take_place(services, ask, index, found)) is None:
                return deliver.routed(ask, index, found, services.config.get().settings_for(found))
            found = full
        ask = deliver.failed(ask, index, found, services.clock())
    return ask


def _response(services: Services, ask: Ask) -> dict[str, Any]:
    # A caller's clock may be wrong, so it is told how long is left as well as until when.
    left = {} if ask.ended else {"remaining_s": round(max(ask.deadline - services.clock(), 0), 3)}
    return ask.state.to_dict() | left
