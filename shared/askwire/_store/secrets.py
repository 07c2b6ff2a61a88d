"""Credentials: one SecureString parameter of JSON for each platform."""

import json
from collections.abc import Mapping
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from askwire import _names
from askwire._cache import Cache

CACHED_FOR_S = 30.0
# How often a bad signature or a refused token may cause another read. Parameter Store allows an
# account only 40 reads a second, and anyone can send a bad signature.
RECHECK_AFTER_S = 2.0


class SecretsUnavailable(Exception):
    """Parameter Store failed, and there is no earlier value to fall back on."""


class Secrets:
    def __init__(self, ssm: Any, stack: str) -> None:
        self._ssm = ssm
        self._stack = stack
        self._cache: Cache[str | SecretsUnavailable | None] = Cache(CACHED_FOR_S)
        self._last_known: dict[str, str | None] = {}

    def get(self, name: str, *, max_age_s: float = CACHED_FOR_S) -> str | None:
        """Return the parameter's JSON, or None if there is none."""
        if self._last_known.get(name) is None:
            max_age_s = min(max_age_s, RECHECK_AFTER_S)
        found = self._cache.get(name, lambda: self._read_or_last_known(name), max_age_s=max_age_s)
        if isinstance(found, SecretsUnavailable):
            raise SecretsUnavailable(*found.args)
        return found

    def read(self, name: str) -> str | None:
        try:
            response = self._ssm.get_parameter(
                Name=_names.secret_parameter(self._stack, name), WithDecryption=True
            )
        except ClientError as error:
            if error.response["Error"]["Code"] == "ParameterNotFound":
                return None
            raise
        return str(response["Parameter"]["Value"])

    def put(self, name: str, value: Mapping[str, Any]) -> None:
        parameter = _names.secret_parameter(self._stack, name)
        self._ssm.put_parameter(Name=parameter, Value=json.dumps(value), Type="SecureString", Overwrite=True)

    def _read_or_last_known(self, name: str) -> str | SecretsUnavailable | None:
        try:
            self._last_known[name] = self.read(name)
        except (BotoCoreError, ClientError) as error:
            if name not in self._last_known:
                # Returned and not raised, so that it is cached and a throttled store gets no more calls.
                return SecretsUnavailable(f"Parameter Store could not be read: {error}")
        return self._last_known[name]
