"""Warnings about a request that is valid, but will not do what its caller probably expects."""

import re
from collections.abc import Iterator

from askwire._rules.asks import create
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.requests import Start
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.inbound import Sender
from askwire._rules.chats.people import Audience, platform_of
from askwire._rules.config.config import Config


def about(request: Start, ask: Ask, *, config: Config, cap_s: float) -> list[str]:
    platforms = create.platforms_of(config, (delivery.route for delivery in ask.deliveries))
    return [
        *_limits(request, config, cap_s),
        *_escalations(request, config, cap_s),
        *_no_grant(request, ask),
        *_nobody(ask, platforms),
        *_identities(request, ask, platforms),
    ]


def _limits(request: Start, config: Config, cap_s: float) -> Iterator[str]:
    if request.timeout_warning:
        yield request.timeout_warning
    if request.timeout_s > cap_s:
        yield (
            f"timeout_s is above this stack's cap, so it means {cap_s:.0f}. "
            "To raise the cap, deploy with the template parameter MaxTimeoutSeconds (up to 30 days)."
        )
    if request.remind_every_s and request.remind_every_s < (floor_s := config.limits.min_remind_every_s):
        yield (
            f"remind_every_s is below this stack's floor, so it means {floor_s}. "
            "To lower the floor, set min_remind_every_s under [limits] in askwire.toml."
        )


def _escalations(request: Start, config: Config, cap_s: float) -> Iterator[str]:
    timeout_s = min(request.timeout_s, cap_s)
    for number, (after_s, target) in enumerate(request.escalate):
        if not create.platforms_of(config, [request.in_full(target)]):
            yield f"escalate[{number}] names no chat, so nobody will be asked there. Check its target."
        elif after_s >= timeout_s:
            yield (
                f"escalate[{number}] comes after the timeout of {timeout_s:g} s, so its chat is asked only "
                "if the one before cannot be reached. Raise timeout_s to escalate on time."
            )


def _no_grant(request: Start, ask: Ask) -> Iterator[str]:
    if ask.gate and request.tool and request.tool.run and not (ask.tool and ask.tool.scope):
        yield f"No grant is offered. To permit grants, set grants = true under [gates.{ask.gate.name}]."


def _nobody(ask: Ask, platforms: set[str]) -> Iterator[str]:
    fix = "Check responders and exclude, or link each person's accounts under [people] in askwire.toml."
    if platforms and ask.audience.headcount(platforms) == 0:
        yield f"No responder has an account where this is asked, so nobody can answer. {fix}"
    elif all(delivery.chat and bars_its_owner(ask.audience, delivery.chat) for delivery in ask.deliveries):
        yield f"The one person in this chat may not answer, so nobody can. {fix}"


def bars_its_owner(audience: Audience, chat: Chat) -> bool:
    """Whether it is the direct chat of someone who may not answer."""
    if not chat.direct or chat.platform not in targets.CHAT_PLATFORMS:
        return False
    ids = (id.removeprefix(f"{chat.platform}:") for id in audience.responders or ())
    may_be_named = chat.may_also_be and any(re.fullmatch(chat.may_also_be, id) for id in ids)
    return not (may_be_named or audience.admits(Sender(id=chat.address, also=chat.spellings)))


def _identities(request: Start, ask: Ask, platforms: set[str]) -> Iterator[str]:
    """Warn where askwire cannot tell that two accounts are one person's."""
    for handle in ask.audience.stale:
        yield (
            f"{handle!r} under [people] is no active account, so its owner cannot answer from their other "
            "accounts. Correct it in askwire.toml."
        )
    if not platforms or ask.audience.responders is not None:
        return
    fix = "Name the responders, or link each person's accounts under [people] in askwire.toml."
    unguarded = platforms - set(map(platform_of, ask.audience.excluded))
    if request.exclude and unguarded:
        yield f"exclude bars nobody on {' or '.join(sorted(unguarded))}, where this is asked. {fix}"
    elif unlinked := ask.audience.unlinked:
        yield f"exclude cannot bar {unlinked[0]!r} on a platform where they have no known account. {fix}"
    if ask.quorum > 1 and len(platforms) > 1 and not ask.audience.owners:
        yield f"quorum counts a person once on each platform that this is asked on. {fix}"
