"""Finding Slack's chats and people."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from askwire._cache import Cache
from askwire._channels.errors import ChannelError, NoSuchChat, Transient
from askwire._channels.slack.api import Api, SlackRejected
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.targets import Target

# Slack allows 20 channel listings a minute. A rename reaches the send policy within this time.
_CACHED_FOR_S = 60
_NOT_FOUND = {"channel_not_found", "user_not_found", "users_not_found", "invalid_arguments"}
_CHANNELS = {"types": "public_channel,private_channel", "exclude_archived": "true", "limit": 999}


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._chats: Cache[Chat] = Cache(_CACHED_FOR_S)
        self._roots: Cache[str] = Cache(_CACHED_FOR_S * 10)
        self._users: Cache[dict[str, Any]] = Cache(_CACHED_FOR_S * 10)
        self._bot_users: Cache[str | None] = Cache(_CACHED_FOR_S * 10)

    def resolve(self, target: Target, progress: str = "{}") -> Chat:
        if target.thread and not re.fullmatch(r"[0-9]{1,12}\.[0-9]{1,6}", target.thread):
            raise NoSuchChat(
                "A Slack thread is named by its first message's ts, as in 'slack:#ops:1766458026.240809'."
            )
        name = target.chat or ""
        try:
            chat = self._chats.get(name, lambda: self._find(name, progress))
            return self._in_thread(chat, target.thread) if target.thread else chat
        except SlackRejected as error:
            if error.code in _NOT_FOUND:
                raise NoSuchChat(f"Slack has no chat {name!r} that the bot can see.") from None
            raise

    def account(self, handle: str) -> str | None:
        if "@" not in handle:
            # U and W are people, B is a bot, and S is a user group.
            return handle.upper() if re.fullmatch(r"[UWBS][A-Z0-9]+", handle) else None
        user = self.active_user(handle)
        return str(user["id"]) if user else None

    def mentionable(self, account: str) -> str | None:
        """Return the id by which to mention an account. A B… id cannot be mentioned, but its bot user can."""
        if not account.startswith("B"):
            return account
        with suppress(ChannelError):
            return self._bot_users.get(
                account, lambda: self._api.read("bots.info", bot=account).get("bot", {}).get("user_id")
            )
        return None

    def user(self, handle: str, *, max_age_s: float | None = None) -> dict[str, Any]:
        """Look up a user by id or e-mail address."""
        method, field = ("users.lookupByEmail", "email") if "@" in handle else ("users.info", "user")
        return self._users.get(
            handle, lambda: self._api.read(method, **{field: handle})["user"], max_age_s=max_age_s
        )

    def cached_user(self, user_id: str) -> dict[str, Any]:
        """Return the user if a recent look-up found them, and else an empty dict. It makes no call."""
        return self._users.peek(user_id) or {}

    def joined_channels(self) -> Iterator[Chat]:
        return self._channels("users.conversations", {})

    def active_user(self, handle: str, *, max_age_s: float | None = None) -> dict[str, Any] | None:
        """Return the user, or None if there is none or the account is deactivated."""
        try:
            user = self.user(handle, max_age_s=max_age_s)
            return None if user.get("deleted") else user
        except SlackRejected as error:
            if error.code in _NOT_FOUND:
                return None
            raise

    def _find(self, name: str, progress: str) -> Chat:
        if name.startswith("#"):
            return self._by_name(name[1:], json.loads(progress))
        if "@" in name[1:] or re.fullmatch(r"[UW][A-Z0-9]+", name):
            user = self.user(name)
            if user.get("deleted"):
                raise NoSuchChat(f"The Slack account {name!r} is deactivated.")
            # Posting would take the user's id, but edits and events know only the D… id.
            return _direct(self._api.write("conversations.open", users=user["id"])["channel"]["id"], user)
        if re.fullmatch(r"[CGD][A-Z0-9]+", name):
            found = self._api.read("conversations.info", channel=name)["channel"]
            return _direct(found["id"], self.user(found["user"])) if found.get("is_im") else _channel(found)
        raise NoSuchChat(
            f"{name!r} is not a #channel, an id or an e-mail address. Display names identify nobody.",
            others=[f"slack:#{name.removeprefix('@')}"],
        )

    def _in_thread(self, chat: Chat, ts: str) -> Chat:
        """Return the thread that holds this message. Events and the policy name a thread by its root."""

        def look_up() -> str:
            try:
                thread = self._api.read("conversations.replies", channel=chat.id, ts=ts, limit=1)
            except SlackRejected as error:
                if error.code == "thread_not_found":
                    return ts
                raise
            return str((thread.get("messages") or [{}])[0].get("thread_ts", ts))

        return chat.but(thread=self._roots.get((chat.id, ts), look_up))

    def _by_name(self, name: str, cursors: dict[str, str]) -> Chat:
        """Search the bot's own channels first, since a large workspace takes minutes to list."""
        others = {}
        try:
            for method in ("users.conversations", "conversations.list"):
                for chat in self._channels(method, cursors):
                    if chat.names[0].lower() == f"#{name}":
                        return chat
                    others[chat.id] = f"slack:{chat.names[0]}"
        except Transient as error:
            error.progress = json.dumps({listing: cursor for listing, cursor in cursors.items() if cursor})
            raise
        raise NoSuchChat(
            f"Slack has no channel #{name} that the bot can see. If it is private, invite the bot.",
            others=list(others.values()),
        )

    def _channels(self, method: str, cursors: dict[str, str]) -> Iterator[Chat]:
        try:
            yield from self._listing(method, cursors)
        except SlackRejected as error:
            if error.code != "missing_argument":
                raise
            # A token for a whole organisation lists one workspace at a time.
            for page, _ in self._api.pages("auth.teams.list"):
                for team in page["teams"]:
                    yield from self._listing(method, cursors, team_id=team["id"])

    def _listing(self, method: str, cursors: dict[str, str], **team: str) -> Iterator[Chat]:
        """Yield channels, keeping the place in `cursors` so that a try after a rate limit resumes there."""
        key = f"{method}{team}"
        try:
            for page, cursor in self._api.pages(method, cursors.get(key, ""), **_CHANNELS, **team):
                yield from map(_channel, page["channels"])
                cursors[key] = cursor
        except SlackRejected as error:
            if error.code != "invalid_cursor" or not cursors.pop(key, None):
                raise
            raise Transient("Slack's list of channels expired while it was being read.") from None


def ids_of(user: dict[str, Any]) -> tuple[str, ...]:
    """Return a user's ids. On Enterprise Grid there can be one for the workspace and one for the whole."""
    ids = (user.get("id"), (user.get("enterprise_user") or {}).get("id"))
    return tuple(dict.fromkeys(filter(None, ids)))


def name_of(user: dict[str, Any]) -> str | None:
    profile = user.get("profile", {})
    name: str | None = profile.get("display_name") or profile.get("real_name") or user.get("name")
    return name


def _channel(found: dict[str, Any]) -> Chat:
    return Chat(platform="slack", id=found["id"], names=(f"#{found['name']}",))


def _direct(chat_id: str, user: dict[str, Any]) -> Chat:
    email = user.get("profile", {}).get("email")
    names = (user["id"], email.lower()) if email else (user["id"],)
    return Chat(platform="slack", id=chat_id, direct=True, names=names, unnamed=not email)
