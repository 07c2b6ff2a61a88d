"""The chats that a stack can ask in, each checked as an ask would find it."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from pydantic import ValidationError

from askwire._channels.errors import ChannelError
from askwire._operator import platforms
from askwire._operator.stack import Stack
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Chat
from askwire._rules.config.config import Config
from askwire._store.directory import Directory


class Destination(NamedTuple):
    # The name that a caller writes, and the target that the config expands it to.
    target: str
    kind: Literal["home", "alias", "chat"]
    means: str
    status: Literal["ok", "denied", "unreachable"]
    detail: str | None = None


def named(stack: Stack, config: Config, connected: Mapping[str, str]) -> Iterator[Destination]:
    """Check every home chat and alias."""
    for name, means in config.home.items():
        yield look_up(stack, config, connected, Destination(name, "home", means, "ok"))
    for name, means in config.aliases.items():
        yield look_up(stack, config, connected, Destination(name, "alias", means, "ok"))


def joined(config: Config, platform: str, stored: str) -> Iterator[Destination]:
    for chat in platforms.load(platform).chats(stored):
        target = f"{platform}:{chat.names[0]}" if chat.names else chat.address
        yield _judged(config, chat, Destination(target, "chat", chat.address, "ok"))


def look_up(stack: Stack, config: Config, connected: Mapping[str, str], entry: Destination) -> Destination:
    try:
        target = config.expand(entry.means)
        if target.platform not in targets.CHAT_PLATFORMS:
            return _agent(stack, config, target.chat or "", entry)
        chat = stack.channels.get(target.platform).resolve(target)
        entry = _judged(config, chat, entry)
        if entry.status != "ok" or target.platform not in connected:
            return entry
        obstacle = platforms.load(target.platform).obstacle(connected[target.platform], chat)
    except (targets.BadTarget, ChannelError) as error:
        obstacle = str(error)
    except ValidationError:
        obstacle = "The platform's stored credentials are damaged. Connect it again."
    return entry._replace(status="unreachable", detail=obstacle) if obstacle else entry


def _agent(stack: Stack, config: Config, name: str, entry: Destination) -> Destination:
    if name not in config.agents and Directory(stack.table).get(name) is None:
        return entry._replace(status="unreachable", detail=f"No agent is called {name!r}.")
    return _judged(config, Chat(platform="agent", id=name), entry)


def _judged(config: Config, chat: Chat, entry: Destination) -> Destination:
    if config.names.permits(config.policy, chat):
        return entry
    return entry._replace(status="denied", detail="The send policy denies it.")
