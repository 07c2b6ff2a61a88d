"""Reading Discord's interactions: presses, submitted forms and the slash command."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from askwire._channels.base import Unreadable
from askwire._channels.content import Part
from askwire._channels.discord.layout import FILES_REPLY, REASON, REPLY
from askwire._channels.payloads import Id, Payload
from askwire._rules.chats.buttons import read_button_data, read_pick_data
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.form_actions import read_press
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.content.files import InboundFile

PING, COMMAND, PRESS, SUBMIT = 1, 2, 3, 5
_STRING_OPTION, _FILE_OPTION, _TEXT_INPUT = 3, 11, 4
# The command that `askwire connect discord` registers.
ASK_COMMAND: dict[str, Any] = {
    "name": "ask",
    "description": "Say something to the agents",
    "options": [
        {"type": _STRING_OPTION, "name": "text", "description": "Your message", "required": True},
        {"type": _FILE_OPTION, "name": "file", "description": "A file for the agent"},
    ],
    # Installed in a server, and used there or in a direct chat with the bot. It can post nowhere else.
    "integration_types": [0],
    "contexts": [0, 1],
}
# What each type of component is in a submitted form. Typed messages never arrive over HTTP.
COMPONENTS = {
    _TEXT_INPUT: Part.WORDS,
    # File upload.
    19: Part.FILE,
    # Select menus, radio groups and checkboxes, which only the modal of a `form` has.
    **dict.fromkeys((3, 5, 6, 7, 8, 21, 22, 23), Part.UNREADABLE),
    # Layout, buttons, and content that the bot itself has put there.
    **dict.fromkeys((1, 2, 9, 10, 11, 12, 13, 14, 17, 18), Part.METADATA),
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
        """The place as a chat. A thread also has its parent's id as a name, so the policy covers it."""
        names = [user.id for user in self.recipients]
        if self.parent:
            names += [self.parent, f"{self.parent}:{self.id}"]
        elif self.name:
            names.append(f"#{self.name}")
        return Chat(platform="discord", id=self.id, direct=self.type == _DM, names=tuple(names))


class _Component(Payload):
    """A part of a submitted form. A label holds one `component`, and the older action row holds a list."""

    type: int | None = None
    custom_id: str = ""
    value: Any = None
    values: Any = None
    component: "_Component | None" = None
    components: "tuple[_Component, ...]" = ()

    def inputs(self) -> Iterator["_Component"]:
        children = (self.component,) if self.component else self.components
        for child in children:
            yield from child.inputs()
        if not children and COMPONENTS.get(self.type or _TEXT_INPUT) is not Part.METADATA:
            yield self

    @property
    def is_text(self) -> bool:
        return COMPONENTS.get(self.type or _TEXT_INPUT) is Part.WORDS and isinstance(self.value, str | None)

    @property
    def typed(self) -> str | tuple[str, ...]:
        """A text input's text, or the values that were picked from a menu."""
        if isinstance(self.values, list):
            return tuple(map(str, self.values))
        return self.value if isinstance(self.value, str) else ""

    @property
    def is_upload(self) -> bool:
        return COMPONENTS.get(self.type or _TEXT_INPUT) is Part.FILE and isinstance(self.values, list | None)


class _Option(Payload):
    type: int = _STRING_OPTION
    value: Any = None


class _Attachment(Payload):
    url: str
    filename: str | None = None
    content_type: str | None = None
    size: int | None = None


class _Resolved(Payload):
    attachments: dict[str, Any] = Field(default_factory=dict)

    def file(self, id: object) -> InboundFile | None:
        found = _Attachment.try_read(self.attachments.get(str(id)))
        return InboundFile.of(found.url, found.filename, found.content_type, found.size) if found else None


class _Data(Payload):
    resolved: _Resolved = Field(default_factory=_Resolved)
    custom_id: str = ""
    components: tuple[_Component, ...] = ()
    name: str = ""
    options: tuple[_Option, ...] = ()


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

    def form_action(self) -> InboundMessage | None:
        """Read a press of a form's button, or a saved page of the form. Returns None for anything else."""
        press = read_press(self.data.custom_id)
        if "form" not in press:
            return None
        inputs = [each for component in self.data.components for each in component.inputs()]
        press["form"] = press["form"].but(typed={each.custom_id: each.typed for each in inputs} or None)
        return self._message("").but(quoted=self.message.id if self.message else None, pressed=True, **press)

    def answer(self) -> InboundMessage:
        """Read a press, or the submitted form that a press opened."""
        ref, choice = self._button
        inputs = [each for component in self.data.components for each in component.inputs()]
        text = "\n".join(each.value for each in inputs if each.is_text and each.value)
        files = [self.data.resolved.file(id) for each in inputs if each.is_upload for id in each.values or ()]
        understood = all(each.is_text or each.is_upload for each in inputs) and all(files)
        return self._message(text if text.strip() else "").but(
            unreadable=bool(files) or not understood,
            files=tuple(files) if understood else (),
            quoted=self.message.id if self.message else None,
            ref=ref,
            picked_agent=read_pick_data(self.data.custom_id),
            choice=None if self.data.custom_id.endswith(REPLY) else choice,
            pressed=True,
        )

    def command(self) -> InboundMessage | None:
        """Read a use of /ask. Returns None for any other command, and for one with no text."""
        texts = [str(each.value or "") for each in self.data.options if each.type == _STRING_OPTION]
        if self.data.name != ASK_COMMAND["name"] or not "".join(texts).strip():
            return None
        others = [each for each in self.data.options if each.type != _STRING_OPTION]
        files = [
            self.data.resolved.file(each.value) if each.type == _FILE_OPTION else None for each in others
        ]
        return self._message("\n".join(texts)).but(
            unreadable=bool(others), files=tuple(files) if all(files) else (), command=True, mentions_bot=True
        )

    @property
    def _button(self) -> tuple[str, int] | tuple[None, None]:
        return read_button_data(
            self.data.custom_id.removesuffix(FILES_REPLY).removesuffix(REPLY).removesuffix(REASON)
        )

    def _message(self, text: str) -> InboundMessage:
        user = self.member.user if self.member else self.user
        if user is None:
            raise Unreadable
        # Not the server nickname, which a moderator can set to anything.
        name = user.global_name or user.username
        sender = Sender(id=f"discord:{user.id}", name=name, kind="bot" if user.bot else "person")
        place = (self.channel or Place(id=self.channel_id)).but(id=self.channel_id)
        return InboundMessage(id=self.id, chat=place.chat, sender=sender, text=text, awaits_response=True)
