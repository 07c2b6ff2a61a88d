"""Reading Discord's interactions: presses, submitted forms and the slash command."""

from typing import Any

from askwire._channels.base import Unreadable
from askwire._channels.discord.layout import REASON, REPLY
from askwire._channels.payloads import Id, Payload
from askwire._rules.chats.buttons import read_button_data
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.inbound import InboundMessage, Sender

PING, COMMAND, PRESS, SUBMIT = 1, 2, 3, 5
# As `askwire connect discord` registers it.
ASK_COMMAND: dict[str, Any] = {
    "name": "ask",
    "description": "Say something to the agents",
    "options": [{"type": 3, "name": "text", "description": "Your message", "required": True}],
}

_DM = 1
_THREADS = (10, 11, 12)


class _User(Payload):
    id: Id
    username: str = ""
    global_name: str | None = None
    bot: bool = False


class _Member(Payload):
    user: _User


class Place(Payload):
    """A channel, a thread or a direct chat."""

    id: Id
    type: int = 0
    name: str | None = None
    parent_id: Id | None = None
    recipients: tuple[_User, ...] = ()

    @property
    def parent(self) -> str | None:
        # A channel has a `parent_id` too, which is only its category.
        return self.parent_id if self.type in _THREADS else None

    @property
    def chat(self) -> Chat:
        """A thread is a chat of its own, which goes by its parent's id too so that the policy covers it."""
        names = [user.id for user in self.recipients]
        if self.parent:
            names += [self.parent, f"{self.parent}:{self.id}"]
        elif self.name:
            names.append(f"#{self.name}")
        return Chat(platform="discord", id=self.id, direct=self.type == _DM, names=tuple(names))


class _Field(Payload):
    value: str = ""


class _Wrapper(Payload):
    """A label holds one field. The older action row holds a list."""

    component: _Field | None = None
    components: tuple[_Field, ...] = ()


class _Data(Payload):
    custom_id: str = ""
    components: tuple[_Wrapper, ...] = ()
    name: str = ""
    options: tuple[_Field, ...] = ()


class _Message(Payload):
    id: Id


class Interaction(Payload):
    type: int
    id: Id
    channel_id: Id
    channel: Place | None = None
    member: _Member | None = None
    user: _User | None = None
    message: _Message | None = None
    data: _Data

    @property
    def opens_form(self) -> bool:
        ours = self._button[0] is not None
        return self.type == PRESS and ours and self.data.custom_id.endswith((REPLY, REASON))

    def answer(self) -> InboundMessage:
        """A press, or the form that a press opened."""
        ref, choice = self._button
        fields = (field for part in self.data.components for field in (part.component, *part.components))
        text = next((field.value for field in fields if field), "")
        return self._said(text if text.strip() else "").but(
            quoted=self.message.id if self.message else None,
            ref=ref,
            choice=None if self.data.custom_id.endswith(REPLY) else choice,
            pressed=True,
        )

    def command(self) -> InboundMessage | None:
        text = self.data.options[0].value if self.data.options else ""
        if self.data.name != ASK_COMMAND["name"] or not text.strip():
            return None
        return self._said(text).but(command=True, mentions_bot=True)

    @property
    def _button(self) -> tuple[str, int] | tuple[None, None]:
        return read_button_data(self.data.custom_id.removesuffix(REPLY).removesuffix(REASON))

    def _said(self, text: str) -> InboundMessage:
        user = self.member.user if self.member else self.user
        if user is None:
            raise Unreadable
        # Not the server nickname, which a moderator can set to anything.
        name = user.global_name or user.username
        sender = Sender(id=f"discord:{user.id}", name=name, kind="bot" if user.bot else "person")
        place = (self.channel or Place(id=self.channel_id)).but(id=self.channel_id)
        return InboundMessage(id=self.id, chat=place.chat, sender=sender, text=text)
