"""AWS errors, and ignoring those that mean that there is nothing left to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore.exceptions import BotoCoreError, ClientError

# Everything that a failed call to AWS can raise.
AWS_ERRORS = (BotoCoreError, ClientError)

# Whoever held the token has stopped waiting, or never did. Trying again would change nothing.
NOBODY_WAITS = {
    "TaskTimedOut",
    "TaskDoesNotExist",
    "InvalidToken",
    "ValidationException",
    "CallbackTimeoutException",
    "ResourceNotFoundException",
    "InvalidParameterValueException",
}


@contextmanager
def ignoring(codes: set[str]) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if error.response["Error"]["Code"] not in codes:
            raise
