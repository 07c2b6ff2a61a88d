"""The fields of Slack's webhooks that say who sent what where. `content` reads what a message says."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from askwire._channels.payloads import Id, Payload

Ts = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,12}(\.[0-9]{1,9})?$")]


class HasId(Payload):
    id: Id | None = None


class Authorization(Payload):
    user_id: str | None = None
    team_id: str | None = None
    enterprise_id: str | None = None


class Envelope(Payload):
    team_id: str | None = None
    enterprise_id: str | None = None
    authorizations: tuple[Authorization, ...] = ()
    is_ext_shared_channel: bool | None = None


class Event(Payload):
    channel: Id
    ts: Ts
    # Set on edits and deletions.
    message: dict[str, Any] = Field(default_factory=dict)
    previous_message: dict[str, Any] | None = None


class BotProfile(Payload):
    name: str | None = None
    user_id: str | None = None
    team_id: str | None = None


class UserProfile(Payload):
    display_name: str | None = None
    real_name: str | None = None
    team: str | None = None


class Message(Payload):
    ts: Ts
    subtype: str | None = None
    text: str | None = None
    thread_ts: Ts | None = None
    parent_user_id: Id | None = None
    user: Id | None = None
    username: str | None = None
    user_profile: UserProfile = Field(default_factory=UserProfile)
    user_team: str | None = None
    team: str | None = None
    bot_id: Id | None = None
    app_id: str | None = None
    bot_profile: BotProfile | None = None


class SharedFile(Payload):
    id: Id
    name: str | None = None
    mimetype: str | None = None
    size: int | None = None
    # Other modes are links to other services, canvases, lists, and files that Slack has hidden.
    mode: Literal["hosted", "snippet", "file_access"] = "hosted"


class Presser(Payload):
    id: Id
    team_id: str | None = None
    enterprise_user: HasId | None = None


class Container(Payload):
    channel_id: Id
    message_ts: Ts
    thread_ts: Ts | None = None


class Action(Payload):
    action_ts: Ts
    value: str = ""


class PressedMessage(Payload):
    bot_profile: BotProfile | None = None


class Press(Payload):
    user: Presser
    container: Container
    actions: list[Action] = Field(min_length=1)
    message: PressedMessage | None = None
    # Where the app is installed.
    team: HasId | None = None
    enterprise: HasId | None = None
