"""Looking up the accounts that a request names, and the members of a user group."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import Any

from askwire._cache import Cache
from askwire._channels.errors import Rejected
from askwire._channels.slack.api import Api, SlackRejected
from askwire._channels.slack.directory import Directory, ids_of

# A changed address or a deactivated account is noticed within this time.
_FRESH_FOR_S = 60
# Slack allows about 50 look-ups by address a minute. For more people than this, one listing is cheaper.
_LIST_ABOVE = 20
# Slack allows about 20 pages a minute.
_MAX_PAGES = 15


class People:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api = api
        self._directory = directory
        self._listing: Cache[dict[str, tuple[str, ...]]] = Cache(_FRESH_FOR_S)

    def accounts(self, handles: Collection[str]) -> dict[str, tuple[str, ...]]:
        listed = self._listing.get("users", self._list) if len(handles) > _LIST_ABOVE else {}
        # The listing leaves out people from other workspaces, so a handle that it lacks is looked up.
        return {handle: listed[handle] if handle in listed else self._find(handle) for handle in handles}

    def members(self, user_group: str) -> tuple[str, ...]:
        try:
            return tuple(self._api.read("usergroups.users.list", usergroup=user_group).get("users", ()))
        except SlackRejected as error:
            if error.code == "no_such_subteam":
                return ()
            if error.code == "missing_scope":
                raise Rejected(
                    "To read a user group, the Slack app needs the scope usergroups:read. "
                    "Add it under OAuth & Permissions, and reinstall the app."
                ) from None
            raise

    def _find(self, handle: str) -> tuple[str, ...]:
        if "@" not in handle and not re.fullmatch(r"[UW][A-Z0-9]+", handle):
            # A bot's B… id is not a user's id, and is taken as it is.
            return (handle,) if re.fullmatch(r"B[A-Z0-9]+", handle) else ()
        user = self._directory.active_user(handle, max_age_s=_FRESH_FOR_S)
        return tuple(dict.fromkeys((*_handles(user), handle))) if user else ()

    def _list(self) -> dict[str, tuple[str, ...]]:
        accounts: dict[str, tuple[str, ...]] = {}
        # A token for a whole organisation is refused here. Each person is then looked up alone.
        with suppress(SlackRejected):
            for page, _ in islice(self._api.pages("users.list", limit=999), _MAX_PAGES):
                for user in page["members"]:
                    # An active account wins over a deactivated one that had the same address.
                    for handle in (handles := _handles(user)):
                        accounts[handle] = accounts.get(handle, ()) if user.get("deleted") else handles
        return accounts


def _handles(user: dict[str, Any]) -> tuple[str, ...]:
    email = (user.get("profile") or {}).get("email")
    return (*ids_of(user), email.lower()) if email else ids_of(user)
