"""The operator's config, as `askwire.toml` gives it."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator

from askwire._rules import limits
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.people import People, PersonId, parse_person
from askwire._rules.chats.policy import Names, Policy
from askwire._rules.config import input_schema
from askwire._rules.config.agents import (
    ANYONE,
    AgentName,
    AgentSettings,
    Dollars,
    ModelSettings,
    RouterSettings,
)
from askwire._rules.errors import RequestError
from askwire._rules.fields import Many
from askwire._rules.model import Input, describe, did_you_mean
from askwire._rules.parties import RESERVED_NAMES, ROUTER


def _name(text: str) -> str:
    name = text.strip().lower()
    if not re.fullmatch(r"[\w][\w .-]{0,63}", name):
        raise ValueError("a name has 1 to 64 letters, digits, spaces, dots, dashes or underscores.")
    return name


def _target(text: str) -> str:
    target = targets.parse(text)
    if target is None or len(text) > limits.MAX_TARGET_CHARS:
        near = did_you_mean(text.partition(":")[0].strip(), targets.PLATFORMS)
        raise ValueError(f"must be a target such as 'slack:#ops' or 'telegram:-1002000:7'.{near}")
    return str(target)


def _distinct_keys(section: Any) -> Any:
    """Keys that differ only in case or spaces would silently replace each other."""
    seen: set[str] = set()
    for key in section if isinstance(section, Mapping) else ():
        if (name := targets.spelling(str(key))) in seen:
            raise ValueError(f"{key!r} is given twice: case and spaces don't count. Remove one.")
        seen.add(name)
    return section


Name = Annotated[str, AfterValidator(_name)]
TargetText = Annotated[str, AfterValidator(_target)]
Ids = Annotated[tuple[PersonId, ...], Many, Field(max_length=limits.MAX_PEOPLE)]
Distinct = BeforeValidator(_distinct_keys)


class ChatSettings(Input):
    any_message: bool = False
    bots: Ids = ()
    # Where askwire cannot look in the chat, post an unconfirmed question once more, marked as a repeat.
    repeat_unconfirmed: bool = False


class Limits(Input):
    open_per_chat: int = Field(default=100, ge=1, le=5_000)
    retention_days: int = Field(default=7, ge=1, le=3_650)
    min_remind_every_s: int = Field(default=10, ge=1, le=86_400)
    max_reminders: int = Field(default=5, ge=0, le=50)
    daily_turns_per_person: int = Field(default=200, ge=0, le=5_000)
    daily_budget_usd: Dollars = 10.0


class Config(Input):
    home: Annotated[dict[str, str], Distinct] = Field(default_factory=dict)
    aliases: Annotated[dict[Name, TargetText], Distinct] = Field(default_factory=dict)
    policy: Policy = Field(default_factory=Policy)
    people: Annotated[dict[Name, Ids], Distinct] = Field(default_factory=dict)
    groups: Annotated[dict[Name, People], Distinct] = Field(default_factory=dict)
    chats: Annotated[dict[Annotated[str, AfterValidator(targets.spelling)], ChatSettings], Distinct] = Field(
        default_factory=dict
    )
    agents: Annotated[dict[AgentName, AgentSettings], Distinct] = Field(default_factory=dict)
    models: Annotated[dict[AgentName, ModelSettings], Distinct] = Field(default_factory=dict)
    router: RouterSettings = Field(default_factory=RouterSettings)
    limits: Limits = Field(default_factory=Limits)

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        """Raises RequestError with a line for each mistake."""
        try:
            config = cls.model_validate(data)
        except ValidationError as error:
            raise RequestError("\n".join(describe(error, cls))) from None
        # Checked here and not on every load, since it needs a library that is slow to import.
        for name, agent in config.agents.items():
            if mistake := input_schema.schema_mistake(agent.input):
                raise RequestError(f"agents.{name}.input: {mistake}")
        return config

    @property
    def names(self) -> Names:
        return Names(aliases=self.aliases, home=self.home)

    def expand(self, target: str) -> targets.Target:
        return targets.expand(target, aliases=self.aliases, home=self.home)

    def settings_for(self, chat: Chat) -> ChatSettings:
        found = [settings for pattern, settings in self.chats.items() if self.names.covers(pattern, chat)]
        return ChatSettings(
            any_message=any(settings.any_message for settings in found),
            bots=tuple(bot for settings in found for bot in settings.bots),
            repeat_unconfirmed=any(settings.repeat_unconfirmed for settings in found),
        )

    @field_validator("home", mode="before")
    @classmethod
    def _homes_in_full(cls, home: Any) -> Any:
        if not isinstance(home, Mapping):
            return home
        return dict(_home(str(platform), chat) for platform, chat in _distinct_keys(home).items())

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        mistakes = [
            *self._alias_mistakes(),
            *self._pattern_mistakes(),
            *self._people_mistakes(),
            *self._agent_mistakes(),
        ]
        if mistakes:
            raise ValueError("\n".join(mistakes))
        return self

    def _alias_mistakes(self) -> list[str]:
        reserved = (*targets.PLATFORMS, targets.ORIGIN)
        return [
            f"aliases.{name}: that name is reserved. Choose another."
            for name in self.aliases
            if name in reserved
        ]

    def _pattern_mistakes(self) -> list[str]:
        places = {
            "policy.allow": self.policy.allow,
            "policy.deny": self.policy.deny,
            "chats": tuple(self.chats),
        }
        for name, agent in self.agents.items():
            places |= {
                f"agents.{name}.policy.allow": agent.policy.allow,
                f"agents.{name}.policy.deny": agent.policy.deny,
            }
        return [
            f"{place}: {mistake}"
            for place, patterns in places.items()
            for pattern in patterns
            if (mistake := self.pattern_mistake(pattern))
        ]

    def pattern_mistake(self, pattern: str) -> str | None:
        """A pattern that can match nothing is a typo, and in a deny list a dangerous one."""
        name = targets.spelling(pattern)
        head = name.partition(":")[0]
        target = targets.parse(name)
        if target and target.platform == "slack" and re.fullmatch(r"[a-z_-][a-z0-9_-]*", target.chat or ""):
            return f"{pattern!r} names no Slack chat. Did you mean 'slack:#{target.chat}'?"
        if target or name in self.aliases or "*" in head:
            return None
        near = did_you_mean(head, (*targets.PLATFORMS, *self.aliases))
        return f"{pattern!r} is not an alias or a target such as 'slack:#ops'.{near}"

    def _people_mistakes(self) -> list[str]:
        mistakes = []
        owners: dict[str, str] = {}
        for name, ids in self.people.items():
            for id in ids:
                if owners.setdefault(id, name) != name:
                    mistakes.append(f"people.{name}: {id!r} is also under people.{owners[id]}. Remove one.")
        for group, members in self.groups.items():
            for kind, name in map(parse_person, members):
                if kind == "group":
                    mistakes.append(
                        f"groups.{group}: a group cannot hold a group. List the people themselves."
                    )
                elif kind == "person" and name not in self.people:
                    near = did_you_mean(name, self.people)
                    mistakes.append(f"groups.{group}: {name!r} is not under [people].{near}")
        return mistakes

    def _agent_mistakes(self) -> list[str]:
        mistakes = []
        for name, agent in self.agents.items():
            if name in RESERVED_NAMES:
                mistakes.append(f"agents.{name}: that name is reserved. Choose another.")
            for other in agent.continue_from:
                if other not in ("*", ROUTER, *self.agents):
                    near = did_you_mean(other, self.agents)
                    mistakes.append(f"agents.{name}.continue_from: {other!r} is not under [agents].{near}")
            for kind, entry in (parse_person(entry) for entry in agent.start if entry != ANYONE):
                section = {"group": self.groups, "person": self.people}.get(kind)
                if section is not None and entry not in section:
                    near = did_you_mean(entry, section)
                    mistakes.append(f"agents.{name}.start: there is no {kind} {entry!r}.{near}")
        if "model" in self.router.model_fields_set and self.router.model not in ("default", *self.models):
            near = did_you_mean(self.router.model, self.models)
            mistakes.append(f"router.model: {self.router.model!r} is not under [models].{near}")
        return mistakes


def _home(key: str, chat: Any) -> tuple[str, str]:
    """A home chat may be written with or without its platform, and as a number."""
    platform = key.strip().lower()
    if platform not in targets.CHAT_PLATFORMS:
        raise ValueError(f"{key!r} is not a platform.{did_you_mean(platform, targets.CHAT_PLATFORMS)}")
    if isinstance(chat, str | int) and not isinstance(chat, bool):
        target = targets.parse(str(chat)) or targets.parse(f"{platform}:{chat}")
        if target and target.platform == platform and target.chat:
            return platform, str(target)
    raise ValueError(f"{platform} must be a chat on {platform}: its id, or on Slack a name such as '#ops'.")
