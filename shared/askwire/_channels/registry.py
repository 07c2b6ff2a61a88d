"""The connected channels, built from their stored credentials."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Protocol, TypeVar

from askwire._channels.base import Channel
from askwire._channels.errors import NoSuchChat, Unauthorized

T = TypeVar("T")


class Credentials(Protocol):
    def get(self, name: str, *, max_age_s: float = ...) -> str | None: ...


class NotConnected(NoSuchChat):
    def __init__(self, platform: str) -> None:
        super().__init__(f"{platform} is not connected to this stack. Run `askwire connect {platform}`.")


def connect(platform: str, credentials: str) -> Channel:
    """Build a platform's channel. Its package is imported only now, to keep cold starts fast."""
    channel: Channel = import_module(f"askwire._channels.{platform}").connect(credentials)
    return channel


class Channels:
    def __init__(self, credentials: Credentials, *, built_in: Mapping[str, Callable[[], Channel]]) -> None:
        """`built_in` makes the channels that need no credentials."""
        self._built_in = built_in
        self._credentials = credentials
        self._built: dict[str, tuple[str, Channel]] = {}

    def get(self, platform: str, *, max_age_s: float | None = None) -> Channel:
        if platform in self._built_in:
            return self._built_in[platform]()
        age = {} if max_age_s is None else {"max_age_s": max_age_s}
        if (credentials := self._credentials.get(platform, **age)) is None:
            raise NotConnected(platform)
        if platform not in self._built or self._built[platform][0] != credentials:
            self._built[platform] = (credentials, connect(platform, credentials))
        return self._built[platform][1]

    def use(self, platform: str, action: Callable[[Channel], T]) -> T:
        """Run `action` on a channel, and retry once if the token was refused and has since been rotated."""
        channel = self.get(platform)
        try:
            return action(channel)
        except Unauthorized:
            if (rotated := self.get(platform, max_age_s=0)) is channel:
                raise
            return action(rotated)
