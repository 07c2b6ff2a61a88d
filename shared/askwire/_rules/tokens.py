"""The bearer tokens of the HTTPS API. A token proves one named caller, and only its hash is stored."""

import hashlib
import re
from collections.abc import Mapping

from askwire._rules.model import Model

# The prefix lets secret scanners, and people, recognise a token.
PREFIX = "askwire_"
# They are stored in one item, which is read whole.
MAX_TOKENS = 200
_ID_CHARS = 8


class Token(Model):
    digest: str
    caller: str
    created_at: float
    expires_at: float | None = None

    @property
    def id(self) -> str:
        """A name for the token that is safe to show."""
        return self.digest[:_ID_CHARS]

    def is_expired(self, now: float) -> bool:
        return self.expires_at is not None and now >= self.expires_at


def digest_of(secret: str) -> str:
    """Return the token's hash. A token has 256 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def fits_a_header(secret: str) -> bool:
    """Whether the text has the syntax of a bearer token (RFC 6750, section 2.1)."""
    return re.fullmatch(r"[A-Za-z0-9._~+/-]{1,512}=*", secret) is not None


def bearer(authorization: str | None) -> str | None:
    """Return the token in an `Authorization` header, or None if it holds none."""
    scheme, _, secret = (authorization or "").strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" and fits_a_header(secret.strip()) else None


def caller_of(secret: str, by_digest: Mapping[str, Token], now: float) -> str | None:
    """Return the caller that the token proves, or None if it is unknown or expired."""
    # The look-up compares hashes, so its timing says nothing about any token.
    token = by_digest.get(digest_of(secret))
    return token.caller if token and not token.is_expired(now) else None
