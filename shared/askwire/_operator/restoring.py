"""Copying a restored backup into the stack's own state table.

DynamoDB restores only into a new table, which has no stream and no TTL, and the stack's table has a
fixed name. So the items go back to the stack's table, and the restored one can then be deleted.
"""

import time
from contextlib import suppress
from typing import NamedTuple

from askwire import _names
from askwire._operator.errors import SetupError
from askwire._operator.stack import Stack
from askwire._rules.asks import expire
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.outcomes import Pending
from askwire._store import asks as ask_store
from askwire._store import config as config_store
from askwire._store.asks import Asks
from askwire._store.table import ConditionFailed, Table

# Items that give access. They may have been revoked since the backup.
_NOT_RESTORED = ("tokens",)


class Restored(NamedTuple):
    copied: int
    # Items that the stack's table already had.
    kept: int
    # Asks that were open in the backup.
    ended: int


def restore(stack: Stack, table_name: str) -> Restored:
    """Copy each item that the stack's table lacks. Nothing is overwritten, so it is safe to repeat."""
    backup, asks = _open(stack, table_name), Asks(stack.table)
    copied = kept = ended = 0
    for item in backup.scan():
        if item["pk"].startswith(("ask#", *_NOT_RESTORED)):
            continue
        try:
            stack.table.put(item, "attribute_not_exists(#pk)")
            copied += 1
        except ConditionFailed:
            kept += 1
    # Asks come last, since closing one needs the config and its chat's items.
    for saved in Asks(backup).scan():
        ask = asks.get(saved.ref)
        if ask is None:
            ask = _unredeemable(_ended(stack, saved))
            asks.create(ask, key=None, fingerprint="", replacing=None)
            copied, ended = copied + 1, ended + (not saved.ended)
        else:
            kept += 1
        _pass_on(stack, ask)
    time.sleep(config_store.CACHED_FOR_S)
    return Restored(copied, kept, ended)


def _open(stack: Stack, name: str) -> Table:
    if name == _names.state_table(stack.name):
        raise SetupError(f"{name} is the stack's own table. Name the table that the backup was restored to.")
    dynamodb, described = stack.client("dynamodb"), None
    with suppress(dynamodb.exceptions.ResourceNotFoundException):
        described = dynamodb.describe_table(TableName=name)["Table"]
    if described is None:
        raise SetupError(f"There is no table {name!r} in this account and region.")
    if described["TableStatus"] != "ACTIVE":
        raise SetupError(f"{name} is {described['TableStatus']}. Try again when it is ACTIVE.")
    if {key["AttributeName"] for key in described["KeySchema"]} != {"pk", "sk"}:
        raise SetupError(f"{name} is not a backup of a state table, whose keys are pk and sk.")
    return Table(dynamodb, name, time.time)


def _ended(stack: Stack, ask: Ask) -> Ask:
    """End an ask that was open in the backup. It may have been rejected since, so it must not reopen."""
    if ask.ended:
        return ask
    known = stack.outcomes.read(ask.id)
    if known is None or isinstance(known, Pending):
        return expire.cancel(ask, time.time())
    return ask.settled(known, time.time())


def _unredeemable(ask: Ask) -> Ask:
    """Prevent redeeming an approval that is unused in the backup, since it may have been used later."""
    return ask if ask.redemption else ask.but(valid_for_s=None)


def _pass_on(stack: Stack, ask: Ask) -> None:
    """Rebuild the outcome table, and have an execution tell the ask's waiters and edit its question."""
    if ask.outcome is not None:
        stack.outcomes.publish(ask.outcome, expires_at=ask_store.expires_at(ask))
        if not ask.told:
            stack.scheduler("ask").start(ask.ref, "restored")
