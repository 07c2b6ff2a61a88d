"""Creating and revoking the HTTPS API's tokens. Each change is audited, and is in force on return."""

import secrets
import time
from collections.abc import Collection
from typing import TYPE_CHECKING

from askwire._rules.conversations.traces import AuditEntry
from askwire._rules.errors import RequestError
from askwire._rules.model import did_you_mean
from askwire._rules.tokens import MAX_TOKENS, PREFIX, Token, digest_of
from askwire._store.journal import Journal
from askwire._store.tokens import CACHED_FOR_S, Tokens

if TYPE_CHECKING:
    from askwire._operator.stack import Stack


def new_secret() -> str:
    return PREFIX + secrets.token_hex(32)


def create(stack: "Stack", caller: str, secret: str, *, expires_in_s: float | None = None) -> Token:
    """Make `secret`, which comes from `new_secret`, a token of this caller."""
    caller, known = caller.strip().lower(), stack.read_config().callers
    if caller not in known:
        raise RequestError(
            f"There is no caller {caller[:80]!r} in the live config.{did_you_mean(caller[:80], known)} "
            "Add it under [callers] in askwire.toml, and run `askwire config apply`."
        )
    store, now = Tokens(stack.table), time.time()
    store.remove([token for token in store.read() if token.is_expired(now)])
    if len(store.read()) >= MAX_TOKENS:
        raise RequestError(f"The stack has {MAX_TOKENS} tokens, which is the limit. Revoke some first.")
    expires_at = None if expires_in_s is None else now + expires_in_s
    token = Token(digest=digest_of(secret), caller=caller, created_at=now, expires_at=expires_at)
    _audit(stack, "token_create", [token])
    store.add(token)
    time.sleep(CACHED_FOR_S)
    return token


def revoke(stack: "Stack", caller: str, *, id: str | None = None) -> list[Token]:
    """Revoke one of the caller's tokens, or all of them. The caller need not be in the config any more."""
    caller, store = caller.strip().lower(), Tokens(stack.table)
    stored = store.read()
    chosen = [token for token in stored if token.caller == caller and id in (None, token.id)]
    if not chosen:
        # The arguments are not repeated, since someone may have pasted the token itself.
        near = did_you_mean(caller[:80], {token.caller for token in stored} - {caller})
        which = "token" if id is None else "token with that id"
        raise RequestError(
            f"That caller has no {which}, so nothing was revoked.{near} See `askwire token list`."
        )
    _audit(stack, "token_revoke", chosen)
    store.remove(chosen)
    time.sleep(CACHED_FOR_S)
    return chosen


def of_removed_callers(stack: "Stack", callers: Collection[str]) -> list[Token]:
    """Return the tokens that belong to none of these callers."""
    return [token for token in Tokens(stack.table).read() if token.caller not in callers]


def revoke_removed_callers(stack: "Stack", callers: Collection[str]) -> None:
    """Revoke the tokens of all but these callers, so that a name's next owner inherits none."""
    orphans = of_removed_callers(stack, callers)
    for caller in sorted({token.caller for token in orphans}):
        _audit(stack, "token_revoke", [token for token in orphans if token.caller == caller])
    Tokens(stack.table).remove(orphans)


def _audit(stack: "Stack", action: str, tokens: list[Token]) -> None:
    detail = f"caller {tokens[0].caller}: {', '.join(token.id for token in tokens)}"
    operator = stack.client("sts").get_caller_identity()["Arn"]
    Journal(stack.table).audit(AuditEntry(at=time.time(), action=action, detail=detail, by=operator))
