"""How people are named, and the record of who may answer an ask."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from askwire._rules import limits
from askwire._rules.chats import targets
from askwire._rules.chats.inbound import Sender
from askwire._rules.fields import one_or_many
from askwire._rules.model import Model, unless_empty


def parse_person(text: str) -> tuple[str, str]:
    """Split an entry into a kind (`group`, `person` or a platform) and a name."""
    if len(text) <= limits.MAX_TARGET_CHARS:
        kind, _, name = (part.strip() for part in targets.spelling(text).partition(":"))
        if name and kind in ("group", "person"):
            return kind, name
        target = targets.parse(text)
        if target and target.chat and not target.thread and not target.chat.startswith(("@", "#")):
            return target.platform, target.chat
        if targets.is_list(text):
            raise ValueError("names several people in one text. Give a list, with one entry for each.")
    raise ValueError(
        "must name people by id, as in 'slack:U123', 'slack:ana@example.com', 'telegram:1001', "
        "'person:ana' or 'group:oncall'. Display names and @names identify nobody."
    )


def platform_of(account: str) -> str:
    return account.partition(":")[0]


def is_user_group(entry: str) -> bool:
    return re.fullmatch(r"slack:S[A-Z0-9]+", entry) is not None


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
    # For a warning: the first few inactive accounts whose owners were added to `excluded`.
    stale: tuple[str, ...] = unless_empty(())
    # The other accounts of those owners. They cannot approve, but their rejection counts.
    may_only_reject: tuple[str, ...] = unless_empty(())
    # For a warning: the first few excluded people who have no known account on some platform asked.
    unlinked: tuple[str, ...] = unless_empty(())
    # The platforms that `excluded` and `owners` cover, or None for all. If the config later moves an
    # escalation to another platform, nobody there can be recognised, so nobody there may answer.
    platforms: tuple[str, ...] | None = None

    def names(self, sender: Sender) -> bool:
        """Return whether the sender is one of the named responders."""
        return not sender.ids.isdisjoint(self.responders or ())

    def admits(self, sender: Sender) -> bool:
        """Return whether the sender may answer. Someone from another organisation has to be named."""
        if not sender.ids.isdisjoint(self.excluded):
            return False
        if self.platforms is not None and platform_of(sender.id) not in self.platforms:
            return False
        return self.names(sender) or (self.responders is None and not sender.external)

    def voters(self, ids: Iterable[str]) -> frozenset[str]:
        """Return the different people behind these accounts."""
        return frozenset(self.owners.get(id, id) for id in ids)

    def headcount(self, platforms: Iterable[str]) -> int | None:
        """Return how many different people can answer on these platforms, or None for any number."""
        if self.responders is None:
            return None
        prefixes = tuple(f"{platform}:" for platform in platforms)
        return len(
            self.voters(id for id in self.responders if id.startswith(prefixes) and id not in self.excluded)
        )
