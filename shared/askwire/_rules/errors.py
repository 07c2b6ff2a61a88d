"""What a call can raise.

AskwireError
├── RequestError    the call is wrong, and would be wrong again
├── NotApproved     there is no approval to use
└── Unavailable     the stack could not be reached
"""


class AskwireError(Exception):
    """The base of askwire's errors."""


class RequestError(AskwireError, ValueError):
    """A mistake in the call. Nothing was sent."""


class NotApproved(AskwireError):
    """There is no approval to use, so the action must not run.

    `reason` is `not_approved`, `other_gate`, `other_subject`, `expired` or `used`.
    """

    def __init__(self, message: str, reason: str = "not_approved") -> None:
        super().__init__(message)
        self.reason = reason


class Unavailable(AskwireError):
    """The stack could not be reached. If `id` is set, that ask exists and may still be open."""

    def __init__(self, message: str, id: str | None = None) -> None:
        super().__init__(message)
        self.id = id


def not_approved(reason: str, detail: str) -> NotApproved:
    """Return an error whose message starts with its reason, since Lambda passes on only the message."""
    return NotApproved(f"{reason}: {detail}", reason)


def read_not_approved(message: str) -> NotApproved:
    """Rebuild an error from the message that `not_approved` gave it."""
    return NotApproved(message, message.partition(":")[0])
