"""Naming people, and working out who may answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from askwire._rules import limits
from askwire._rules.chats import targets
from askwire._rules.chats.inbound import Sender
from askwire._rules.errors import RequestError
from askwire._rules.fields import one_or_many
from askwire._rules.model import Model, did_you_mean


def parse_person(text: str) -> tuple[str, str]:
    """Split into a kind (`group`, `person` or a platform) and a name."""
    kind, _, name = (part.strip() for part in text.partition(":"))
    if len(text) <= limits.MAX_TARGET_CHARS and name:
        if kind.lower() in ("group", "person"):
            return kind.lower(), name.lower()
        target = targets.parse(text)
        if target and target.chat and not target.thread and not target.chat.startswith(("@", "#")):
            return target.platform, target.chat
    raise ValueError(
        "must name people by id, as in 'slack:U123', 'slack:ana@example.com', 'telegram:1001', "
        "'person:ana' or 'group:oncall'. Display names and @names identify nobody."
    )


def _one_account(text: str) -> str:
    kind, name = parse_person(text)
    if kind in ("group", "person"):
        raise ValueError("must be one account, as in 'slack:U123' or 'telegram:1001'.")
    return f"{kind}:{name}"


def _in_order(value: Any) -> Any:
    return sorted(value, key=str) if isinstance(value, set | frozenset) else one_or_many(value)


PersonId = Annotated[str, AfterValidator(_one_account)]
People = Annotated[
    tuple[Annotated[str, AfterValidator(lambda text: ":".join(parse_person(text)))], ...],
    Field(max_length=limits.MAX_PEOPLE),
    BeforeValidator(_in_order),
]


class Audience(Model):
    """Who may answer an ask, fixed when it starts."""

    # None means anyone in the chat.
    responders: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()
    # For a quorum: account id -> the one person behind several accounts.
    owners: dict[str, str] = Field(default_factory=dict)

    def names(self, sender: Sender) -> bool:
        return not sender.ids.isdisjoint(self.responders or ())

    def admits(self, sender: Sender) -> bool:
        return sender.ids.isdisjoint(self.excluded) and (self.responders is None or self.names(sender))

    def voters(self, ids: Iterable[str]) -> frozenset[str]:
        return frozenset(self.owners.get(id, id) for id in ids)

    def headcount(self, platforms: Iterable[str]) -> int | None:
        """How many different people can answer on these platforms, or None for any number."""
        if self.responders is None:
            return None
        prefixes = tuple(f"{platform}:" for platform in platforms)
        return len(
            self.voters(id for id in self.responders if id.startswith(prefixes) and id not in self.excluded)
        )


class Roster:
    """Turns the names in a request into account ids.

    `look_up` gives the id for a platform and a handle (an id or an e-mail address), or None.
    """

    def __init__(
        self,
        people: Mapping[str, Sequence[str]],
        groups: Mapping[str, Sequence[str]],
        look_up: Callable[[str, str], str | None],
    ) -> None:
        self._people = people
        self._groups = groups
        self._look_up = look_up

    def audience(self, responders: Sequence[str] | None, exclude: Sequence[str], *, quorum: int) -> Audience:
        if responders is None and not exclude and quorum == 1:
            return Audience()
        allowed = self.accounts("responders", responders or ())
        excluded = self.accounts("exclude", exclude)
        for field, ids in (("responders", allowed), ("exclude", excluded)):
            # Its members are unknown here, so it would admit nobody, or silently bar nobody.
            if user_group := next((id for id in ids if id.startswith("slack:S")), None):
                raise RequestError(
                    f"{field}: {user_group!r} is a Slack user group, which only notify can take. "
                    "List its people under [groups] in askwire.toml."
                )
        # Someone with one account needs no look-up to be one person.
        several = {name: handles for name, handles in self._people.items() if len(handles) > 1}
        owners = {id: f"person:{name}" for name, handles in several.items() for id in self._ids(handles)}

        def with_their_other_accounts(ids: Sequence[str]) -> tuple[str, ...]:
            named = {owners[id] for id in ids if id in owners}
            return tuple(sorted({*ids, *(id for id, owner in owners.items() if owner in named)}))

        everyone = None if responders is None else with_their_other_accounts(allowed)
        counted = {id: owner for id, owner in owners.items() if everyone is None or id in everyone}
        return Audience(
            responders=everyone,
            excluded=with_their_other_accounts(excluded),
            owners=counted if quorum > 1 else {},
        )

    def accounts(self, field: str, entries: Sequence[str]) -> tuple[str, ...]:
        """Every entry must name somebody: an empty list of responders must never come to mean anyone."""
        found: dict[str, None] = {}
        for entry in entries:
            kind, name = parse_person(entry)
            section = {"group": self._groups, "person": self._people}.get(kind)
            if section is not None and name not in section:
                heading = "groups" if kind == "group" else "people"
                near = did_you_mean(name, section)
                raise RequestError(f"{field}: {entry!r} is not under [{heading}] in askwire.toml.{near}")
            if not (ids := self._ids([entry])):
                fix = "Check the id or address." if section is None else "Add its people in askwire.toml."
                raise RequestError(f"{field}: {entry!r} names nobody. {fix}")
            found.update(dict.fromkeys(ids))
        return tuple(found)

    def _ids(self, entries: Sequence[str]) -> list[str]:
        ids = []
        for kind, name in map(parse_person, entries):
            if kind == "group":
                ids += self._ids(self._groups[name])
            elif kind == "person":
                ids += self._ids(self._people[name])
            elif id := self._look_up(kind, name):
                ids.append(f"{kind}:{id}")
        return ids
