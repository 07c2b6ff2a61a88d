"""Resolving a target to a chat that may be written to."""

import difflib
from collections.abc import Mapping, Sequence

from askwire._channels.errors import Ambiguous, ChannelError, NoSuchChat, Rejected, Transient
from askwire._channels.registry import Channels
from askwire._rules.chats import policy, targets
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.chats.policy import Policy
from askwire._store.config import ConfigStore


class Targets:
    """`narrowing` is the caller's own send policies, which apply on top of the stack's."""

    def __init__(self, config: ConfigStore, channels: Channels) -> None:
        self._config = config
        self._channels = channels

    def resolve(
        self, target: str, narrowing: Sequence[Policy] = (), progress: str | None = None
    ) -> Chat | Failure:
        """Find the chat, or say why not. Raises `Transient` if the platform cannot say just now."""
        try:
            return self._resolve(target, narrowing, progress)
        except targets.BadTarget as error:
            config = self._config.get()
            others = [*config.aliases, *config.home, *config.home.values(), *_with_a_platform(target)]
            return Failure(reason="no_route", detail=f"{error}{self._suggestion(target, others, narrowing)}")
        except NoSuchChat as error:
            return Failure(
                reason="no_route", detail=f"{error}{self._suggestion(target, error.others, narrowing)}"
            )
        except Rejected as error:
            return error.failure
        except Ambiguous as error:
            raise Transient(str(error)) from None

    def permitted(self, chat: Chat, target: str, narrowing: Sequence[Policy] = ()) -> Chat | Failure:
        """The chat, if the send policies permit it now."""
        config = self._config.get()
        permitted = all(config.names.permits(each, chat) for each in (config.policy, *narrowing))
        return chat if permitted else Failure(reason="policy", detail=policy.denial(target))

    def usable(self, named: Mapping[str, str], narrowing: Sequence[Policy]) -> tuple[list[str], bool]:
        """Return the names whose targets may be written to, and whether every platform could say."""
        found, all_known = [], True
        for name, target in named.items():
            try:
                if isinstance(self.resolve(target, narrowing), Chat):
                    found.append(name)
            except Transient:
                all_known = False
        return found, all_known

    def _resolve(self, text: str, narrowing: Sequence[Policy], progress: str | None = None) -> Chat | Failure:
        config = self._config.get()
        target = config.expand(text)
        # Judged as spelled first, so that a denied name gets the same answer whether or not it exists.
        spelled = Chat(platform=target.platform, id=target.chat or "", thread=target.thread)
        if any(config.names.forbids(each, spelled) for each in (config.policy, *narrowing)):
            return Failure(reason="policy", detail=policy.denial(text))
        chat = self._channels.use(
            target.platform,
            lambda channel: channel.resume(target, progress) if progress else channel.resolve(target),
        )
        return self.permitted(chat, text, narrowing)

    def _suggestion(self, target: str, others: Sequence[str], narrowing: Sequence[Policy]) -> str:
        # Compared without the platform, which would make any two of its chats look alike.
        by_name = {_last_name(other): other for other in reversed(others)}
        close = difflib.get_close_matches(_last_name(target), by_name, n=3)
        allowed = [by_name[name] for name in close if self._is_allowed(by_name[name], narrowing)]
        return f" Did you mean {' or '.join(map(repr, allowed))}?" if allowed else ""

    def _is_allowed(self, target: str, narrowing: Sequence[Policy]) -> bool:
        try:
            return isinstance(self._resolve(target, narrowing), Chat)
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
