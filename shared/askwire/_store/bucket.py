"""The stack's private bucket. Objects are written once and never changed."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from botocore.exceptions import ClientError

from askwire._store.table import Clock

# S3 can expire objects only by rule, so each is tagged with the shortest of the template's rules that lasts
# long enough. `get` refuses it from the moment that it expires.
KEEP_DAYS = (2, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 3700)


class Stored(NamedTuple):
    data: bytes
    # Of the whole object.
    size: int


class Bucket:
    def __init__(self, aws: Callable[[str], Any], name: str, clock: Clock) -> None:
        # The client is made on first use, so that an ask with no content never pays for one.
        self._aws = aws
        self._name = name
        self._clock = clock

    def put(self, id: str, data: bytes, *, keep_until: float) -> None:
        needed_days = (keep_until - self._clock()) / 86_400
        days = next((days for days in KEEP_DAYS if days >= needed_days), KEEP_DAYS[-1])
        self._aws("s3").put_object(
            Bucket=self._name,
            Key=_key(id),
            Body=data,
            Metadata={"expires-at": str(int(keep_until))},
            Tagging=f"keep-days={days}",
        )

    def get(self, id: str, *, offset: int = 0, length: int | None = None) -> Stored | None:
        """Return an object, or `length` bytes of it. None if there is none, or it has expired."""
        part = {"Range": f"bytes={offset}-{offset + length - 1}"} if length else {}
        try:
            found = self._aws("s3").get_object(Bucket=self._name, Key=_key(id), **part)
        except ClientError as error:
            if error.response["Error"]["Code"] == "NoSuchKey":
                return None
            if error.response["Error"]["Code"] == "InvalidRange":
                return Stored(b"", offset)
            raise
        data = found["Body"].read()
        if int(found["Metadata"]["expires-at"]) <= self._clock():
            return None
        return Stored(data, int(found.get("ContentRange", "").rpartition("/")[2] or len(data)))


def _key(id: str) -> str:
    """Hash the id, because listings and access logs show keys."""
    return hashlib.sha256(id.encode()).hexdigest()
