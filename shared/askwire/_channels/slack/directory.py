"""Finding Slack's chats and people."""

import re
from typing import Any

from askwire._cache import Cache
from askwire._channels import http
from askwire._channels.errors import NoSuchChat
from askwire._channels.slack.api import Api, SlackRejected
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.targets import Target

# Slack allows 20 channel listings a minute. A rename reaches the send policy within this time.
_CACHED_FOR_S = 60
_NOT_FOUND = {"channel_not_found", "user_not_found", "users_not_found", "invalid_arguments"}
_MAX_PAGES = 100


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._chats: Cache[Chat] = Cache(_CACHED_FOR_S)
        self._roots: Cache[str] = Cache(_CACHED_FOR_S * 10)
        self._users: Cache[dict[str, Any]] = Cache(_CACHED_FOR_S * 10)

    def resolve(self, target: Target) -> Chat:
        if target.thread and not re.fullmatch(r"[0-9]{1,12}\.[0-9]{1,6}", target.thread):
            raise NoSuchChat(
                "A Slack thread is named by its first message's ts, as in 'slack:#ops:1766458026.240809'."
            )
        name = target.chat or ""
        try:
            chat = self._chats.get(name, lambda: self._find(name))
            return self._in_thread(chat, target.thread) if target.thread else chat
        except SlackRejected as error:
            if error.code in _NOT_FOUND:
                raise NoSuchChat(f"Slack has no chat {name!r} that the bot can see.") from None
            raise

    def account(self, handle: str) -> str | None:
        if "@" not in handle:
            # U and W are people, B is a bot, and S is a user group, which `notify` can mention.
            return handle.upper() if re.fullmatch(r"[UWBS][A-Z0-9]+", handle) else None
        return self._user_id(handle)

    def knows(self, account: str) -> bool:
        return account[0] not in "UW" or self._user_id(account) is not None

    def _user_id(self, handle: str) -> str | None:
        try:
            return str(self._user(handle)["id"])
        except SlackRejected as error:
            if error.code in _NOT_FOUND:
                return None
            raise

    def name_of(self, user_id: str) -> str | None:
        user = self._user(user_id, timeout_s=http.QUICK_TIMEOUT_S)
        profile = user.get("profile", {})
        name: str | None = profile.get("display_name") or profile.get("real_name") or user.get("name")
        return name

    def _find(self, name: str) -> Chat:
        if name.startswith("#"):
            return self._by_name(name[1:])
        if "@" in name[1:] or re.fullmatch(r"[UW][A-Z0-9]+", name):
            user = self._user(name)
            # Posting would take the user's id, but edits and events know only the D… id.
            return _direct(self._api.write("conversations.open", users=user["id"])["channel"]["id"], user)
        if re.fullmatch(r"[CGD][A-Z0-9]+", name):
            found = self._api.read("conversations.info", channel=name)["channel"]
            return _direct(found["id"], self._user(found["user"])) if found.get("is_im") else _channel(found)
        raise NoSuchChat(
            f"{name!r} is not a #channel, an id or an e-mail address. Display names identify nobody.",
            others=[f"slack:#{name.removeprefix('@')}"],
        )

    def _in_thread(self, chat: Chat, ts: str) -> Chat:
        """Slack takes a reply's ts for its thread's, but events and the policy know only the root's."""

        def look_up() -> str:
            try:
                thread = self._api.read("conversations.replies", channel=chat.id, ts=ts, limit=1)
            except SlackRejected as error:
                if error.code == "thread_not_found":
                    return ts
                raise
            return str((thread.get("messages") or [{}])[0].get("thread_ts", ts))

        return chat.but(thread=self._roots.get((chat.id, ts), look_up))

    def _by_name(self, name: str) -> Chat:
        others, cursor = [], ""
        for _ in range(_MAX_PAGES):
            page = self._api.read(
                "conversations.list",
                types="public_channel,private_channel",
                exclude_archived="true",
                limit=999,
                cursor=cursor,
            )
            for found in page["channels"]:
                if found["name"].lower() == name:
                    return _channel(found)
                others.append(f"slack:#{found['name']}")
            # A short page is not the end. Only an empty cursor is.
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                break
        raise NoSuchChat(
            f"Slack has no channel #{name} that the bot can see. If it is private, invite the bot.",
            others=others,
        )

    def _user(self, handle: str, timeout_s: float = http.LOOKUP_TIMEOUT_S) -> dict[str, Any]:
        method, field = ("users.lookupByEmail", "email") if "@" in handle else ("users.info", "user")
        return self._users.get(
            handle, lambda: self._api.read(method, timeout_s=timeout_s, **{field: handle})["user"]
        )


def _channel(found: dict[str, Any]) -> Chat:
    return Chat(platform="slack", id=found["id"], names=(f"#{found['name']}",))


def _direct(chat_id: str, user: dict[str, Any]) -> Chat:
    email = user.get("profile", {}).get("email")
    names = (user["id"], email.lower()) if email else (user["id"],)
    return Chat(platform="slack", id=chat_id, direct=True, names=names, unnamed=not email)
