"""The operator's config, as `askwire.toml` gives it."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    field_serializer,
    field_validator,
)

from askwire._rules import limits
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.people import People, PersonId, is_user_group, parse_person
from askwire._rules.chats.policy import Names, Policy, matches
from askwire._rules.config import formats, gates, input_schema
from askwire._rules.config.agents import (
    ANYONE,
    AgentName,
    AgentSettings,
    Dollars,
    ModelSettings,
    RouterSettings,
)
from askwire._rules.config.gates import CallerSettings, GateSettings, ShortName
from askwire._rules.errors import RequestError
from askwire._rules.fields import Many
from askwire._rules.model import Input, describe, did_you_mean, too_many
from askwire._rules.parties import RESERVED_NAMES, ROUTER

MAX_AGENTS = 10_000
_MAX_MISTAKES_SHOWN = 50


def _name(text: str) -> str:
    name = text.strip().lower()
    if not re.fullmatch(r"[\w][\w .-]{0,63}", name):
        raise ValueError("a name has 1 to 64 letters, digits, spaces, dots, dashes or underscores.")
    return name


def _target(text: str) -> str:
    target = targets.parse(text)
    if target is None and "/" in text:
        raise ValueError(targets.why_not(text[: limits.MAX_TARGET_CHARS]))
    if target is None and targets.is_list(text):
        raise ValueError("names several chats. Name one.")
    if target is None or len(text) > limits.MAX_TARGET_CHARS:
        near = did_you_mean(text.partition(":")[0].strip(), targets.PLATFORMS)
        raise ValueError(f"must be a target such as 'slack:#ops' or 'telegram:-1002000:7'.{near}")
    return str(target)


def _distinct_keys(section: Any) -> Any:
    """Refuse keys that differ only in case or spaces, since one would replace the other."""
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
    any_message: bool = Field(
        default=False,
        description="While one question is open here, any message answers it. It never decides an approval.",
    )
    bots: Ids = Field(default=(), description="Other bots whose answers count.")
    repeat_unconfirmed: bool = Field(
        default=False,
        description="If a question is unconfirmed and askwire cannot look in the chat, post it once more, "
        "marked as a repeat. People may then see it twice.",
    )


class Limits(Input):
    open_per_chat: int = Field(
        default=100,
        ge=1,
        le=5_000,
        description="Open asks in one chat. A fifth of them, rounded down, is kept from any one agent or "
        "named caller.",
    )
    open_per_agent: int | None = Field(
        default=None,
        ge=1,
        le=5_000,
        description="One agent's open asks in all chats. An agent behind a named caller has that caller's "
        "`max_open` instead.",
    )
    named_callers_only: bool = Field(
        default=False, description="Refuse asks and sends from callers that have no name."
    )
    retention_days: int = Field(
        default=7, ge=1, le=3_650, description="How long an ask is kept after its outcome."
    )
    min_remind_every_s: int = Field(
        default=10,
        ge=1,
        le=86_400,
        description="The shortest time between reminders. A shorter one is raised to this, with a warning.",
    )
    max_reminders: int = Field(default=5, ge=0, le=50, description="The most reminders for one ask.")
    daily_turns_per_person: int = Field(
        default=200,
        ge=0,
        le=5_000,
        description="Turns that one person can start in a day, from all of their linked accounts.",
    )
    daily_budget_usd: Dollars = Field(
        default=10.0, description="What all agents and the router may spend in a day."
    )


class Config(Input):
    home: Annotated[dict[str, str], Distinct] = Field(default_factory=dict)
    aliases: Annotated[dict[Name, TargetText], Distinct] = Field(default_factory=dict)
    policy: Policy = Field(default_factory=Policy)
    people: Annotated[dict[Name, Ids], Distinct] = Field(default_factory=dict)
    groups: Annotated[dict[Name, People], Distinct] = Field(default_factory=dict)
    chats: Annotated[dict[Annotated[str, AfterValidator(targets.spelling)], ChatSettings], Distinct] = Field(
        default_factory=dict
    )
    callers: Annotated[dict[ShortName, CallerSettings], Distinct] = Field(default_factory=dict)
    gates: Annotated[dict[ShortName, GateSettings], Distinct] = Field(default_factory=dict)
    # A large stored config reads its agents on demand, so on an ask's path look one up, and never iterate.
    agents: Annotated[Mapping[AgentName, AgentSettings], Distinct] = Field(
        default_factory=dict, exclude_if=lambda agents: not agents
    )
    models: Annotated[dict[AgentName, ModelSettings], Distinct] = Field(default_factory=dict)
    router: RouterSettings = Field(default_factory=RouterSettings)
    limits: Limits = Field(default_factory=Limits)

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        """Check a config strictly. Raises RequestError with a line for each mistake."""
        try:
            config = cls.model_validate(data)
        except ValidationError as error:
            raise RequestError("\n".join(describe(error, cls))) from None
        # These checks are not validators, so that a stored config still loads when they get stricter.
        if len(config.agents) > MAX_AGENTS:
            raise RequestError(f"agents: {too_many(len(config.agents), MAX_AGENTS)}")
        mistakes = [
            *config._target_mistakes(),
            *config._pattern_mistakes(),
            *config._account_mistakes(),
            *config._people_mistakes(),
            *config._agent_mistakes(),
            *gates.mistakes(config),
        ]
        if mistakes:
            raise RequestError("\n".join(mistakes[:_MAX_MISTAKES_SHOWN]))
        return config

    @property
    def names(self) -> Names:
        return Names(aliases=self.aliases, home=self.home, people=self.people)

    @property
    def access_digest(self) -> str:
        """A hash of the settings that decide who may start which agent. It reads no agent from storage."""
        agents = getattr(self.agents, "digest", "")
        sections = {"people", "groups", "limits"} if agents else {"people", "groups", "limits", "agents"}
        return hashlib.sha256((agents + self.model_dump_json(include=sections)).encode()).hexdigest()

    def expand(self, target: str) -> targets.Target:
        return targets.expand(target, aliases=self.aliases, home=self.home, people=self.people)

    def settings_for(self, chat: Chat) -> ChatSettings:
        found = [settings for pattern, settings in self.chats.items() if self.names.covers(pattern, chat)]
        return ChatSettings(
            any_message=any(settings.any_message for settings in found),
            bots=tuple(bot for settings in found for bot in settings.bots),
            repeat_unconfirmed=any(settings.repeat_unconfirmed for settings in found),
        )

    @field_serializer("agents", mode="wrap")
    def _all_agents(self, agents: Mapping[str, AgentSettings], dump: SerializerFunctionWrapHandler) -> Any:
        return dump(dict(agents))

    @field_validator("home", mode="before")
    @classmethod
    def _homes_in_full(cls, home: Any) -> Any:
        if not isinstance(home, Mapping):
            return home
        return dict(_home(str(platform), chat) for platform, chat in _distinct_keys(home).items())

    def _target_mistakes(self) -> Iterator[str]:
        for name, text in self.aliases.items():
            if name in (*targets.PLATFORMS, targets.ORIGIN):
                yield f"aliases.{name}: that name is reserved. Choose another."
            if text == "agent":
                yield f"aliases.{name}: name the agent, as in 'agent:research'."
        for section, entries in (("home", self.home), ("aliases", self.aliases)):
            for name, text in entries.items():
                if (target := targets.parse(text)) and (mistake := formats.chat_mistake(target)):
                    yield f"{section}.{name}: {text!r} {mistake}"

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
        for name, caller in self.callers.items():
            if caller.policy:
                places[f"callers.{name}.policy.allow"] = caller.policy.allow
                places[f"callers.{name}.policy.deny"] = caller.policy.deny
        return [
            f"{place}: {mistake}"
            for place, patterns in places.items()
            for pattern in patterns
            if (mistake := self.pattern_mistake(pattern))
        ]

    def pattern_mistake(self, pattern: str) -> str | None:
        """Return why a pattern can match nothing, or None. Under deny, such a typo would deny nothing."""
        name = targets.spelling(pattern)
        head, _, rest = name.partition(":")
        if name in self.aliases:
            return None
        if targets.is_list(name):
            return f"{pattern!r} {formats.ONE_AT_A_TIME}"
        if target := targets.parse(name):
            mistake = formats.chat_mistake(target, wildcards=True)
            return mistake and f"{pattern!r} {mistake}"
        if head == "gate":
            if any(matches(rest, gate) for gate in self.gates):
                return None
            return f"{pattern!r} is not under [gates].{did_you_mean(rest, self.gates)}"
        if head == "person":
            if rest.strip() in self.people:
                return None
            return f"{pattern!r} is not under [people].{did_you_mean(rest, self.people)}"
        if "/" in name:
            return f"{pattern!r}: {targets.why_not(pattern)}"
        known = (*targets.PLATFORMS, *self.aliases)
        if "*" in head and any(each.startswith(head.partition("*")[0]) for each in known):
            return None
        return f"{pattern!r} is not an alias or a target such as 'slack:#ops'.{did_you_mean(head, known)}"

    def _account_mistakes(self) -> Iterator[str]:
        single = {f"people.{name}": ids for name, ids in self.people.items()}
        bots = {f'chats."{pattern}".bots': chat.bots for pattern, chat in self.chats.items()}
        several = {f"groups.{name}": members for name, members in self.groups.items()}
        several |= {f"agents.{name}.start": agent.start for name, agent in self.agents.items()}
        for place, entries in (single | bots | several).items():
            for entry in entries:
                if is_user_group(entry):
                    if place not in several:
                        yield f"{place}: {entry!r} is a Slack user group. Put it under [groups]."
                elif place in bots and "@" in entry:
                    yield f"{place}: {entry!r} is an address. Name a bot by its id, as in 'slack:B012AB3CD'."
                elif entry.partition(":")[0] in targets.PLATFORMS and (
                    mistake := formats.account_mistake(entry)
                ):
                    yield f"{place}: {entry!r} {mistake}"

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
        mistakes: list[str] = []
        for name, agent in self.agents.items():
            if len(mistakes) >= _MAX_MISTAKES_SHOWN:
                break
            if mistake := input_schema.schema_mistake(agent.input):
                mistakes.append(f"agents.{name}.input: {mistake}")
            if name in RESERVED_NAMES:
                mistakes.append(f"agents.{name}: that name is reserved. Choose another.")
            for other in agent.continue_from:
                if other not in ("*", ROUTER) and other not in self.agents:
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
    """Return a home chat's platform and target. It may be written without its platform, or as a number."""
    platform = key.strip().lower()
    if platform not in targets.CHAT_PLATFORMS:
        raise ValueError(f"{key!r} is not a platform.{did_you_mean(platform, targets.CHAT_PLATFORMS)}")
    if isinstance(chat, str | int) and not isinstance(chat, bool):
        target = targets.parse(str(chat)) or targets.parse(f"{platform}:{chat}")
        if target and target.platform == platform and target.chat:
            return platform, str(target)
        if target is None and "/" in str(chat):
            raise ValueError(f"{platform}: {targets.why_not(str(chat)[: limits.MAX_TARGET_CHARS])}")
    raise ValueError(f"{platform} must be a chat on {platform}: its id, or on Slack a name such as '#ops'.")
