"""Telling who sent a message or pressed a button: a person, a bot, or someone from another organisation."""

from typing import Any, NamedTuple

from askwire._channels.errors import ChannelError
from askwire._channels.slack.api import Credentials
from askwire._channels.slack.directory import Directory, ids_of, name_of
from askwire._channels.slack.payloads import Envelope, Message, Press
from askwire._rules.chats.inbound import Sender

# Slack's own users, such as USLACK and USLACKBOT, and the author of a message whose key was revoked.
_SYSTEM_USERS = ("USLACK", "UREVOKEDU")


class _Home(NamedTuple):
    """Where the bot is installed."""

    team_id: str | None
    enterprise_id: str | None


class Senders:
    def __init__(self, credentials: Credentials, directory: Directory) -> None:
        self._credentials = credentials
        self._directory = directory
        self.bot_ids = (credentials.bot_user_id, credentials.bot_id)

    def is_bot_itself(self, user: str | None, bot_id: str | None) -> bool:
        return user == self._credentials.bot_user_id or bot_id == self._credentials.bot_id

    def author(self, message: Message) -> Sender | None:
        """Return a message's sender, or None if that is this bot or Slack itself.

        A post that an app makes with a person's token has a `bot_id` too. So `user` is taken for
        a bot only where Slack says that it is one.
        """
        user, bot_id, profile = message.user, message.bot_id, message.bot_profile
        if self.is_bot_itself(user, bot_id) or (user or "").startswith(_SYSTEM_USERS):
            return None
        bot_name = message.username or (profile.name if profile else None)
        if user and bot_id and self._is_bot_user(user, message):
            return Sender(id=f"slack:{user}", also=(f"slack:{bot_id}",), name=bot_name, kind="bot")
        if bot_id and (not user or message.subtype == "bot_message"):
            return Sender(id=f"slack:{bot_id}", name=bot_name, kind="bot")
        if not user:
            return None
        return self._person(user, name=message.user_profile.display_name or message.user_profile.real_name)

    def wrote_from_outside(self, message: Message, envelope: Envelope) -> bool:
        """Whether the person who wrote a message belongs to another organisation."""
        grants = (
            grant for grant in envelope.authorizations if grant.user_id == self._credentials.bot_user_id
        )
        install = next(grants, envelope)
        home = self._home(install.team_id, install.enterprise_id)
        team = message.user_team or message.user_profile.team or message.team
        # Some subtypes name no team, and on Enterprise Grid another team may be a sister workspace.
        # Neither matters in a channel that no other organisation is in.
        if not team and not envelope.is_ext_shared_channel:
            return False
        if home.enterprise_id and envelope.is_ext_shared_channel is False:
            return False
        return self._is_outsider(message.user or "", team, home)

    def presser(self, press: Press) -> Sender | None:
        user = press.user
        if user.id.startswith(_SYSTEM_USERS):
            return None
        bot = press.message.bot_profile if press.message else None
        home = self._home(
            (bot.team_id if bot else None) or (press.team.id if press.team else None),
            press.enterprise.id if press.enterprise else None,
        )
        external = bool(user.team_id) and self._is_outsider(user.id, user.team_id, home)
        # A press carries only the account's handle, which is not the name that people see.
        person = self._person(user.id, other_id=user.enterprise_user.id if user.enterprise_user else None)
        return person.but(external=external)

    def _person(self, user_id: str, *, name: str | None = None, other_id: str | None = None) -> Sender:
        known = self._directory.cached_user(user_id)
        others = dict.fromkeys(id for id in (*ids_of(known), other_id) if id and id != user_id)
        return Sender(
            id=f"slack:{user_id}", name=name or name_of(known), also=tuple(f"slack:{id}" for id in others)
        )

    def _is_bot_user(self, user_id: str, message: Message) -> bool:
        if message.bot_profile and message.bot_profile.user_id == user_id:
            return bool(self._directory.cached_user(user_id).get("is_bot", True))
        return bool(self._look_up(user_id).get("is_bot"))

    def _home(self, team_id: str | None, enterprise_id: str | None) -> _Home:
        """Return the stored workspace, or the one that the webhook names if none was stored."""
        stored = self._credentials
        if stored.team_id and stored.team_id != team_id:
            return _Home(stored.team_id, stored.enterprise_id)
        # The workspace may have joined an organisation since it was stored.
        return _Home(team_id, stored.enterprise_id or enterprise_id)

    def _is_outsider(self, user_id: str, team: str | None, home: _Home) -> bool:
        if team and team in home:
            return False
        if team and not home.enterprise_id:
            return True
        user = self._look_up(user_id)
        organisation = (user.get("enterprise_user") or {}).get("enterprise_id")
        return not any(id and id in home for id in (team or user.get("team_id"), organisation))

    def _look_up(self, user_id: str) -> dict[str, Any]:
        """Ask Slack about a sender whom the webhook alone would get refused. If that fails, they are.

        These are the only calls made before a press is stored.
        """
        try:
            return self._directory.user(user_id)
        except ChannelError:
            return {}
