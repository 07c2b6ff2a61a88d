"""Chats, and what happens in them, in terms that fit every platform."""

from typing import Literal

from askwire._rules.model import Model, unless_empty


class Chat(Model):
    """A target, resolved."""

    platform: str
    id: str
    thread: str | None = None
    direct: bool = False
    # True if nothing that is typed here reaches the bot, as in a Telegram broadcast channel.
    buttons_only: bool = unless_empty(False)
    # Its other spellings, without the platform: "#ops", a user's id, an e-mail address, a thread's parent.
    names: tuple[str, ...] = ()
    # True if it may have an e-mail address or an @name that the platform would not tell.
    unnamed: bool = False
    # Further ids under which its messages arrive.
    also: tuple[str, ...] = ()
    # A regular expression for ids of another kind, any of which may be this chat's without it being known.
    may_also_be: str | None = None
    # True once the platform's usual way to post here has failed, and its channel has offered another.
    fallback: bool = False
    # `Posted.handle` for each message of the question that has one.
    handles: tuple[tuple[str, str], ...] = ()

    @property
    def address(self) -> str:
        return f"{self.platform}:{self.id}"

    @property
    def target(self) -> str:
        return f"{self.address}:{self.thread}" if self.thread else self.address

    @property
    def addresses(self) -> tuple[str, ...]:
        return tuple(f"{self.platform}:{id}" for id in dict.fromkeys((self.id, *self.also)))

    @property
    def spellings(self) -> tuple[str, ...]:
        plain = (*self.addresses, *(f"{self.platform}:{name}" for name in self.names))
        return (*plain, *(f"{name}:{self.thread}" for name in plain if self.thread))

    def moved_to(self, id: str) -> "Chat":
        """The same chat under a new id. The old one stays a name, for the policy's sake."""
        return self.but(id=id, names=(*self.names, self.id))

    def after(self, post: "Posted") -> "Chat":
        """The chat with what a post has shown about it."""
        handles = dict(self.handles)
        if post.handle:
            handles.setdefault(post.message, post.handle)
        return self.but(also=tuple(dict.fromkeys((*self.also, *post.also))), handles=tuple(handles.items()))

    def has_given_up_on(self, post: "Posted") -> bool:
        """Whether the post went the usual way, which has since turned out not to reach this chat."""
        return self.fallback and post.fallback is False


class Posted(Model):
    """A message of the bot's that the platform has taken."""

    message: str
    # Its place in the chat, comparable with `Answer.order`. None if the platform did not say.
    order: float | None = None
    # Ids that the platform turned out to use for this chat.
    also: tuple[str, ...] = ()
    # What the platform's API calls the message, where replies name it in another way.
    handle: str | None = None
    # `Chat.fallback` as it stood for this post, on platforms that have a fallback.
    fallback: bool | None = None
    # The messages of this post that the platform has only accepted. A status says whether each arrives.
    awaited: tuple[str, ...] = ()


class Failure(Model):
    """Why a chat was not reached."""

    reason: Literal[
        "no_route", "policy", "rejected", "rate_limited", "unconfirmed", "too_many_open", "invalid"
    ]
    detail: str
    # True if nothing was shown, and the channel can try in another way when given `Chat.fallback`.
    fallback: bool = False
