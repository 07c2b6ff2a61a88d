"""Loading a stored config, which an older or a newer command line may have written.

`Config.parse` is strict, and runs when a file is applied. Loading must not stop the stack, so it
skips what it cannot read. Where skipping would lift a restriction, it refuses more instead.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from askwire._rules.chats import targets
from askwire._rules.chats.policy import Policy, matches
from askwire._rules.config.config import Config

_DENY_ALL = {"default": "deny"}


class Loaded(NamedTuple):
    config: Config
    # A line for each setting that this version cannot read, with what applies in its place.
    warnings: list[str]


def load(text: str) -> Loaded:
    data = json.loads(text)
    aliases = dict(data.get("aliases", {}))
    # These are kept as stored. Without an entry that it cannot read, an exclusion would bar fewer people.
    lists = {
        section: {name: tuple(map(str, entries)) for name, entries in data.pop(section).items()}
        for section in ("people", "groups")
        if section in data
    }
    warnings: list[str] = []
    while True:
        try:
            config = Config.model_validate(data)
            break
        except ValidationError as error:
            first = error.errors(include_url=False, include_input=False)[0]
            warnings.append(_replace(data, first["loc"], unknown_key=first["type"] == "extra_forbidden"))

    def widened(policy: Policy) -> Policy:
        unread = {each: wider for each in policy.deny if (wider := _wider(each, aliases, config))}
        warnings.extend(
            f"deny {each!r} cannot be read, so {wider!r} is denied." for each, wider in unread.items()
        )
        return policy.but(deny=(*policy.deny, *unread.values())) if unread else policy

    agents = {name: agent.but(policy=widened(agent.policy)) for name, agent in config.agents.items()}
    callers = {
        name: caller.but(policy=caller.policy and widened(caller.policy))
        for name, caller in config.callers.items()
    }
    return Loaded(
        config.but(**lists, policy=widened(config.policy), agents=agents, callers=callers), warnings
    )


def _replace(data: dict[str, Any], location: Sequence[int | str], *, unknown_key: bool) -> str:
    """Remove or replace one setting that cannot be read, and return what was done."""
    path = [str(step) for step in location if step != "[key]"]
    value: Any = None
    if path[0] == "policy" or (path[0] == "agents" and path[2:3] == ["policy"]):
        path, value = path[: 1 if path[0] == "policy" else 3], _DENY_ALL
    elif path[:2] == ["router", "tools"] and len(path) == 3 and not unknown_key:
        value = "refuse"
    elif path == ["home"] and (unread := _unread_home(data["home"])):
        path = ["home", unread]
    elif not unknown_key or path[0] in ("callers", "gates"):
        # The whole entry goes, so that none works with a looser default.
        path = path[:2]
    table = data
    for step in path[:-1]:
        table = table[step]
    if value is None:
        del table[path[-1]]
        return f"{'.'.join(path)} cannot be read, and is left out."
    table[path[-1]] = value
    return f"{'.'.join(path)} cannot be read, so it refuses everything."


def _unread_home(home: Any) -> str | None:
    for platform, chat in home.items() if isinstance(home, Mapping) else ():
        try:
            Config.model_validate({"home": {platform: chat}})
        except ValidationError:
            return str(platform)
    return None


def _wider(pattern: str, aliases: Mapping[str, Any], config: Config) -> str | None:
    """Return a pattern that covers all that an unreadable deny pattern could mean, or None if it is read."""
    name = targets.spelling(pattern)
    lost = [str(aliases[alias]) for alias in aliases.keys() - config.aliases.keys() if matches(name, alias)]
    unread = lost if targets.parse(name) or name.startswith("person:") else [*lost, name]
    # Any other first word is a platform that this version cannot send to.
    heads = {text.partition(":")[0] for text in unread if ":" in text}
    if heads & {"person", "group", "http", "https"} or len(platforms := heads & {*targets.PLATFORMS}) > 1:
        return "*"
    return min(platforms, default=None)
