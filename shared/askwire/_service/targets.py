"""From a target to a chat that may be written to."""

import difflib
from collections.abc import Sequence

from askwire._channels.errors import Ambiguous, ChannelError, NoSuchChat, Rejected, Transient
from askwire._rules.asks import deliver
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.match import OpenAsk
from askwire._rules.chats import policy, targets
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.chats.policy import Policy
from askwire._rules.config.config import Config
from askwire._service.entry.wiring import Services


def route(services: Services, target: str, narrowing: Sequence[Policy] = ()) -> Chat | Failure:
    """Raises `Transient` if the platform cannot say just now. Nothing is sent on a guess."""
    config = services.config.get()
    try:
        return _route(services, config, target, narrowing)
    except targets.BadTarget as error:
        others = [*config.aliases, *config.home, *config.home.values(), *_with_a_platform(target)]
        return Failure(
            reason="no_route", detail=f"{error}{_near(services, config, target, others, narrowing)}"
        )
    except NoSuchChat as error:
        near = _near(services, config, target, error.others, narrowing)
        return Failure(reason="no_route", detail=f"{error}{near}")
    except Rejected as error:
        return error.failure
    except Ambiguous as error:
        raise Transient(str(error)) from None


def check(config: Config, chat: Chat, target: str, narrowing: Sequence[Policy]) -> Chat | Failure:
    permitted = all(config.names.permits(each, chat) for each in (config.policy, *narrowing))
    return chat if permitted else Failure(reason="policy", detail=policy.denial(target))


def take_place(services: Services, ask: Ask, index: int, chat: Chat) -> Failure | None:
    """List a copy as open in its chat, before it is posted, so that no answer can come too early."""
    config = services.config.get()
    delivery = deliver.routed(ask, index, chat, config.settings_for(chat)).deliveries[index]
    cap = config.limits.open_per_chat
    if services.chats.enter(chat.address, OpenAsk.of(ask, delivery), cap=cap):
        return None
    detail = (
        f"{cap} asks are already open in '{delivery.target}'. "
        "Wait for some to end, or raise open_per_chat under [limits] in askwire.toml."
    )
    return Failure(reason="too_many_open", detail=detail)


def _route(services: Services, config: Config, text: str, narrowing: Sequence[Policy]) -> Chat | Failure:
    target = config.expand(text)
    # Judged as spelled first, so that a denied name gets the same answer whether or not it exists.
    spelled = Chat(platform=target.platform, id=target.chat or "", thread=target.thread)
    if any(config.names.forbids(each, spelled) for each in (config.policy, *narrowing)):
        return Failure(reason="policy", detail=policy.denial(text))
    chat = services.channels.use(target.platform, lambda channel: channel.resolve(target))
    return check(config, chat, text, narrowing)


def _near(
    services: Services, config: Config, target: str, others: Sequence[str], narrowing: Sequence[Policy]
) -> str:
    # Compared without the platform, which would make any two of its chats look alike.
    by_name = {_last_name(other): other for other in reversed(others)}
    close = difflib.get_close_matches(_last_name(target), by_name, n=3)
    allowed = [by_name[name] for name in close if _is_allowed(services, config, by_name[name], narrowing)]
    return f" Did you mean {' or '.join(map(repr, allowed))}?" if allowed else ""


def _is_allowed(services: Services, config: Config, target: str, narrowing: Sequence[Policy]) -> bool:
    try:
        return isinstance(_route(services, config, target, narrowing), Chat)
    except (targets.BadTarget, ChannelError):
        return False


def _last_name(target: str) -> str:
    return target.strip().lower().split(":", 1)[-1].lstrip("#@")


def _with_a_platform(target: str) -> list[str]:
    """What a target may have meant if its platform is misspelled or left out."""
    head, colon, rest = target.strip().partition(":")
    if colon:
        return [
            f"{platform}:{rest}"
            for platform in difflib.get_close_matches(head.lower(), targets.PLATFORMS, n=1)
        ]
    return [f"slack:{head}"] if head.startswith("#") or "@" in head else []
