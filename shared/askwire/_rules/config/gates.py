"""The config's `[callers]` and `[gates]`."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, StringConstraints

from askwire._rules import durations, limits
from askwire._rules.chats import targets
from askwire._rules.chats.people import People, is_user_group, parse_person, platform_of
from askwire._rules.chats.policy import Policy, matches
from askwire._rules.config import formats
from askwire._rules.fields import Many, Tidy
from askwire._rules.model import Input, did_you_mean

if TYPE_CHECKING:
    from askwire._rules.config.config import Config

# A caller's name is also a Lambda alias, which cannot be a number.
NAME_PATTERN = "[a-z][a-z0-9_-]{0,31}"
_DIRECT_CHATS = {"slack": r"[DUW][A-Z0-9]+|[^#]+@.+", "telegram": r"[0-9]+"}


def _name(text: str) -> str:
    if not re.fullmatch(NAME_PATTERN, text):
        raise ValueError("a name starts with a letter, and has up to 32 of a-z, 0-9, _ and -.")
    return text


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line, with no invisible characters.")
    return text


def _not_empty(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise ValueError("is empty, so nobody could use this gate. Name at least one.")
    return names


ShortName = Annotated[str, Tidy, AfterValidator(_name)]
_Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60), AfterValidator(_one_line)
]
_Target = Annotated[
    str, StringConstraints(max_length=limits.MAX_TARGET_CHARS), AfterValidator(targets.spelling)
]
_Seconds = Annotated[float, Field(gt=0, le=limits.LONGEST_TIMEOUT_S), BeforeValidator(durations.to_seconds)]


class CallerSettings(Input):
    label: _Label | None = Field(default=None, description="Shown beside the name on its questions.")
    policy: Policy | None = Field(
        default=None,
        description="A send policy on top of the stack's. It can also name gates, as in `gate:prod` or "
        "`gate:*`.",
    )
    max_open: int = Field(
        default=50,
        ge=1,
        le=5_000,
        description="Its open asks in all chats. One agent behind it can have four fifths of them.",
    )


class GateSettings(Input):
    target: _Target = Field(description="The chat, or its alias.")
    responders: Annotated[People, AfterValidator(_not_empty)] = Field(description="Who may answer.")
    exclude: People = Field(default=(), description="Who may not answer.")
    quorum: StrictInt = Field(
        default=1, ge=1, le=limits.MAX_QUORUM, description="How many different people must approve."
    )
    callers: Annotated[tuple[ShortName, ...], Many, AfterValidator(_not_empty)] | None = Field(
        default=None,
        description="The named callers that may ask here. Without it, any caller may, named or not.",
    )
    notify: People = Field(default=(), description="People to mention.")
    remind_every_s: _Seconds | None = Field(default=None, description="The interval between reminders.")
    escalate: tuple[tuple[_Seconds, _Target], ...] = Field(
        default=(), max_length=limits.MAX_ESCALATIONS, description="Pairs of a delay and a further chat."
    )
    timeout_s: _Seconds | None = Field(
        default=None,
        description="The default timeout, and the longest. Without it, the caller's timeout applies.",
    )
    valid_for_s: _Seconds = Field(default=3_600, description="How long an approval can be redeemed.")
    grants: StrictBool = Field(
        default=False, description="Whether an approver may allow a tool for the rest of a run."
    )
    retention_days: int = Field(
        default=400, ge=1, le=3_650, description="How long the gate's records are kept."
    )

    @property
    def routes(self) -> tuple[str, ...]:
        return self.target, *(target for _, target in self.escalate)


def mistakes(config: "Config") -> Iterator[str]:
    """Yield a line for each gate that names something unknown, or that nobody could satisfy."""
    for name, gate in config.gates.items():
        found = [*_unknown_names(config, gate), *_wrong_targets(config, gate)]
        for mistake in found or (*_too_few_responders(config, gate), *_denied(config, name, gate)):
            yield f"gates.{name}.{mistake}"
        if gate.valid_for_s > gate.retention_days * 86_400:
            yield f"gates.{name}.valid_for_s: is longer than retention_days, so a use could go unrecorded."


def _unknown_names(config: "Config", gate: GateSettings) -> Iterator[str]:
    for caller in gate.callers or ():
        if caller not in config.callers:
            yield f"callers: {caller!r} is not under [callers].{did_you_mean(caller, config.callers)}"
    for field in ("responders", "exclude", "notify"):
        for entry in getattr(gate, field):
            kind, name = parse_person(entry)
            section = {"group": config.groups, "person": config.people}.get(kind)
            if section is not None and name not in section:
                yield f"{field}: there is no {kind} {name!r}.{did_you_mean(name, section)}"
            elif section is None and not is_user_group(entry) and (mistake := formats.account_mistake(entry)):
                yield f"{field}: {entry!r} {mistake}"


def _wrong_targets(config: "Config", gate: GateSettings) -> Iterator[str]:
    for number, route in enumerate(gate.routes):
        field = f"escalate[{number - 1}]" if number else "target"
        try:
            target = _expand(config, route)
        except targets.BadTarget as error:
            yield f"{field}: {error}"
            continue
        if target.platform not in targets.CHAT_PLATFORMS:
            yield f"{field}: a gate is approved with a button, which an agent cannot press. Name a chat."
        elif mistake := formats.chat_mistake(target):
            yield f"{field}: {route!r} {mistake}"


def _too_few_responders(config: "Config", gate: GateSettings) -> Iterator[str]:
    chats = [_expand(config, route) for route in gate.routes]
    platforms = {chat.platform for chat in chats}
    excluded = _accounts(config, gate.exclude)
    persons = [
        accounts
        for accounts in _persons(config, _accounts(config, gate.responders))
        if accounts.isdisjoint(excluded) and not platforms.isdisjoint(map(platform_of, accounts))
    ]
    # Only Slack knows how many people a user group has.
    if len(persons) < gate.quorum and not any(is_user_group(min(accounts)) for accounts in persons):
        yield (
            f"quorum: is {gate.quorum}, but only {len(persons)} of the responders can answer on "
            f"{' or '.join(sorted(platforms))}. Lower it, or add responders."
        )
    elif all(map(_is_direct, chats)):
        if gate.quorum > len({*chats}):
            yield f"quorum: is {gate.quorum}, but a direct chat has one person. Ask in a group."
        elif platforms == {"telegram"} and gate.quorum > _count_owners(persons, chats):
            yield "target: is the direct chat of someone who may not answer. Check responders and exclude."


def _is_direct(chat: targets.Target) -> bool:
    """Return whether the target's form shows that it is one person's chat."""
    pattern = _DIRECT_CHATS.get(chat.platform)
    return chat.platform == "whatsapp" or bool(pattern and re.fullmatch(pattern, chat.chat or ""))


def _count_owners(persons: list[frozenset[str]], chats: list[targets.Target]) -> int:
    """Count the persons whose Telegram chat is asked. Only there does an account have just one name."""
    owners = {f"{chat.platform}:{chat.chat}" for chat in chats}
    return sum(not accounts.isdisjoint(owners) for accounts in persons)


def _denied(config: "Config", name: str, gate: GateSettings) -> Iterator[str]:
    # Only a pattern that matches the name as it is written is certain. `doctor` looks the chats up.
    patterns = [targets.spelling(pattern) for pattern in config.policy.deny]

    def is_denied(*forms: str) -> bool:
        return any(matches(pattern, form) for pattern in patterns for form in forms)

    chats = ((route, _expand(config, route)) for route in gate.routes)
    is_unreachable = all(is_denied(route, str(chat), chat.platform) for route, chat in chats)
    if is_unreachable and not is_denied(f"gate:{name}"):
        yield f"target: [policy] denies that chat. To close the gate on purpose, deny 'gate:{name}' too."


def _expand(config: "Config", route: str) -> targets.Target:
    # A bare platform passes, since `askwire connect` may have chosen its home chat.
    return targets.parse(route) or config.expand(route)


def _accounts(config: "Config", entries: tuple[str, ...]) -> set[str]:
    accounts: set[str] = set()
    for entry in entries:
        kind, name = parse_person(entry)
        members = {"group": config.groups, "person": config.people}.get(kind)
        # A group inside a group is reported as a mistake of its own.
        inner = tuple(each for each in (members or {}).get(name, ()) if not each.startswith("group:"))
        accounts |= {entry} if members is None else _accounts(config, inner)
    return accounts


def _persons(config: "Config", accounts: set[str]) -> set[frozenset[str]]:
    """Return each owner of these accounts, as the set of all their accounts."""
    linked = {account: frozenset(ids) for ids in config.people.values() for account in ids}
    return {linked.get(account, frozenset([account])) for account in accounts}
