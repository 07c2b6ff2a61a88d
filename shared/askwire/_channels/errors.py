"""Errors from calls to a platform, classified by whether the call can have taken effect.

ChannelError
├── NoSuchChat      the target does not exist
├── Rejected        no effect, and a retry would fail too
│   ├── Unauthorized
│   ├── CannotUpload
│   ├── FileTooLarge
│   └── Moved
├── Transient       no effect, and a retry may work
│   └── RateLimited
└── Ambiguous       the call may have taken effect

Messages are shown to callers and logged, so they never hold a URL, a token or anyone's text.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from askwire._rules.chats.chat import Failure


class ChannelError(Exception):
    @property
    def failure(self) -> Failure:
        return Failure(reason="rejected", detail=str(self))


class NoSuchChat(ChannelError):
    def __init__(self, message: str, *, others: Sequence[str] = ()) -> None:
        super().__init__(message)
        # Targets that do exist, from which to suggest near matches.
        self.others = others

    @property
    def failure(self) -> Failure:
        return Failure(reason="no_route", detail=str(self))


class Rejected(ChannelError):
    pass


class Unauthorized(Rejected):
    """The token was refused. It may have been rotated since it was cached."""


class CannotUpload(Rejected):
    """The bot may not post files here. Given `Chat.fallback`, the channel shows code in messages instead."""

    @property
    def failure(self) -> Failure:
        return super().failure.but(fallback=True)


class FileTooLarge(Rejected):
    def __init__(self, size: int = 0) -> None:
        super().__init__("The file is too large to download.")
        # 0 if the platform has not said.
        self.size = size


class Moved(Rejected):
    def __init__(self, message: str, *, to: str) -> None:
        super().__init__(message)
        self.to = to


class Transient(ChannelError):
    # Set if a long search for a chat was interrupted. `Channel.resume` takes it.
    progress: str | None = None


class RateLimited(Transient):
    def __init__(self, platform: str, retry_after: object) -> None:
        try:
            seconds = float(str(retry_after))
        except ValueError:
            seconds = 1.0
        self.retry_after_s = min(seconds, 86_400.0) if seconds > 0 else 1.0
        super().__init__(f"{platform} is limiting the rate, and asked to wait {self.retry_after_s:g} s.")

    @property
    def failure(self) -> Failure:
        return Failure(reason="rate_limited", detail=str(self))


class Ambiguous(ChannelError):
    @property
    def failure(self) -> Failure:
        return Failure(
            reason="unconfirmed", detail=f"{self} It may have been posted, so it was not posted again."
        )


@contextmanager
def nothing_shown() -> Iterator[None]:
    """Turn `Ambiguous` into `Transient`, for calls that show nothing in a chat and are safe to repeat."""
    try:
        yield
    except Ambiguous as error:
        raise Transient(str(error)) from None
