"""Turning the names in a request into accounts.

The rules come in pairs. One says which look-ups are still needed, and the other decides from their
results. A look-up can show that another is needed, so the caller repeats until none is left.

A *handle* is an account as someone wrote it: `slack:U123` or `slack:ana@example.com`. A *person* is
the set of handles that `[people]` and the look-ups link together. A handle is *stale* if its platform
has no active account for it.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from askwire._rules import limits
from askwire._rules.chats.people import Audience, is_user_group, platform_of
from askwire._rules.chats.targets import PLATFORMS
from askwire._rules.config.config import Config
from askwire._rules.errors import RequestError
from askwire._rules.model import did_you_mean

# For an account, all of its handles with its id first. For a user group, its members. Empty for nobody.
LookupResults = Mapping[str, tuple[str, ...]]
Handles = frozenset[str]

_SLACK_ID = re.compile(r"slack:[UWBS][A-Z0-9]+")
_MAX_WARNINGS = 3


class Lookups(NamedTuple):
    required: Collection[str] = ()
    # These can only admit more responders, so the ask may start without them.
    optional: Collection[str] = ()


class Roster:
    """The config's people and groups, as they concern a message on `platforms`."""

    def __init__(self, config: Config, platforms: Collection[str], results: LookupResults) -> None:
        self._config = config
        self._platforms = platforms
        accounts = [names for handle, names in results.items() if not is_user_group(handle)]
        self._results = {name: names for names in accounts for name in names} | dict(results)
        self._listed = {handle: name for name, handles in config.people.items() for handle in handles}
        self._links: dict[str, list[Sequence[str]]] = defaultdict(list)
        found = ((handle, *names) for handle, names in results.items() if not is_user_group(handle))
        for handles in (*config.people.values(), *found):
            for handle in handles:
                self._links[handle].append(handles)
        # The Slack handles under [people] whose owner has another account on the platforms asked.
        self._slack_links = {
            handle
            for handles in config.people.values()
            for handle in handles
            if platform_of(handle) == "slack" and self._asked(handles) - {handle}
        }
        self._slack_link_is_address = {"@" in handle for handle in self._slack_links}

    # Who may answer

    def audience_lookups(
        self, responders: Sequence[str] | None, exclude: Sequence[str], *, quorum: int
    ) -> Lookups:
        """Return the look-ups that `audience` still needs."""
        named, barred = self._expand("responders", responders or ()), self._expand("exclude", exclude)
        slack_matters = "slack" in self._platforms or self._slack_links
        if slack_matters and (user_groups := self._pending(filter(is_user_group, (*named, *barred)))):
            return Lookups(user_groups)

        linking = set(filter(self._may_be_listed, named))
        required = self._pending(
            {
                *self._asked(linking),
                *filter(self._may_be_listed, barred),
                *(handle for person in self._persons(barred) for handle in self._asked(person)),
                *(handle for person in self._persons(named) for handle in self._without_id(person)),
            }
        )
        if not required:
            voters = self._voters(None if responders is None else named, barred, quorum)
            required = self._pending(handle for handles in voters.values() for handle in handles)
        return Lookups(required, self._pending(linking - required))

    def audience(self, responders: Sequence[str] | None, exclude: Sequence[str], *, quorum: int) -> Audience:
        """Decide who may answer. Raises RequestError if a restriction could not be enforced."""
        named, barred = self._expand("responders", responders or ()), self._expand("exclude", exclude)
        self._check_exclusions(exclude)
        self._check_entries("responders", responders or ())
        voters = self._voters(None if responders is None else named, barred, quorum)
        # The real account behind a stale handle looks like a stranger's. It may be excluded, or vote
        # as well, so its owner cannot use their other accounts.
        stale = {person: found for person, handles in voters.items() if (found := self._stale(handles))}
        counted = voters if quorum > 1 else ()
        audience = Audience(
            responders=None if responders is None else self._stored(self._persons(named)),
            excluded=self._stored({*self._persons(barred), *stale}),
            owners={
                id: self._owner(person)
                for person in counted
                if len(ids := self._ids(person)) > 1
                for id in ids
            },
            stale=tuple(sorted(handles[0] for handles in stale.values())[:_MAX_WARNINGS]),
            may_only_reject=self._stored(stale.keys() - self._persons(barred)),
            unlinked=self._unlinked(barred) if responders is None else (),
            platforms=self._enforceable() if exclude or quorum > 1 else None,
        )
        headcount = audience.headcount(self._platforms)
        too_few = headcount is not None and headcount < quorum
        for handles in sorted(stale.values()):
            if too_few or (quorum > 1 and len(handles) > 1):
                raise RequestError(
                    f"{'quorum' if quorum > 1 else 'exclude'}: {handles[0]!r} under [people] is no active "
                    "account, so askwire cannot tell whose answers are theirs. Correct it in askwire.toml."
                )
        return audience

    def _voters(
        self, named: Sequence[str] | None, barred: Sequence[str], quorum: int
    ) -> dict[Handles, Handles]:
        """Return the people who may answer, each with the handles that have to be active for that."""
        unlisted = [person for person in self._persons(barred) if person.isdisjoint(self._listed)]
        excluded_on = {platform_of(handle) for person in unlisted for handle in person}
        if quorum == 1 and not excluded_on:
            return {}
        persons = self._persons(self._listed if named is None else named) - self._persons(barred)
        # The platforms on which someone can vote from an account that is not under [people].
        open_on = set(self._platforms)
        if named is not None:
            open_on = {platform_of(min(person)) for person in persons if person.isdisjoint(self._listed)}

        def to_check(person: Handles) -> Iterable[str]:
            accounts = self._asked(person) & self._listed.keys()
            for handle in person & self._listed.keys():
                platform, asked = platform_of(handle), handle in accounts
                may_be_excluded = platform in excluded_on and (asked or "@" in handle)
                may_vote_twice = quorum > 1 and asked and platform in open_on
                if len(accounts) > asked and (may_be_excluded or may_vote_twice):
                    yield handle

        return {person: frozenset(to_check(person)) for person in persons}

    def _unlinked(self, barred: Sequence[str]) -> tuple[str, ...]:
        """Return the first few excluded people who have no known account on one of the platforms asked."""
        asked = set(self._platforms)
        names = (self._owner(each) for each in self._persons(barred) if asked - set(map(platform_of, each)))
        return tuple(sorted(names)[:_MAX_WARNINGS])

    def _enforceable(self) -> tuple[str, ...]:
        """Return the platforms asked, except an unconnected one that gave no id for an address."""
        unconnected = (handle for handle, names in self._results.items() if names and "@" in names[0])
        return tuple(sorted({*self._platforms} - set(map(platform_of, unconnected))))

    def _check_exclusions(self, exclude: Sequence[str]) -> None:
        self._check_entries("exclude", exclude)
        for entry in exclude:
            handles = self._expand("exclude", [entry])
            unknown = [handle for handle in handles if platform_of(handle) not in PLATFORMS]
            stale = self._stale(handle for person in self._persons(handles) for handle in person)
            if faulty := stale or (unknown if entry.startswith("group:") else ()):
                raise RequestError(
                    f"exclude: {entry!r} includes {faulty[0]!r}, which names nobody now, so that person "
                    "could answer from another account. Correct it in askwire.toml, or remove it there."
                )

    # Whom to mention

    def mention_lookups(self, notify: Sequence[str]) -> Lookups:
        """Return the look-ups that `mentions` still needs."""
        return Lookups(self._pending(self._without_id(self._expand("notify", notify))))

    def mentions(self, notify: Sequence[str]) -> tuple[str, ...]:
        """Return the ids to mention on the platforms asked. A user group is mentioned as a whole."""
        self._check_entries("notify", notify)
        ids = dict.fromkeys(
            id
            for handle in self._expand("notify", notify)
            if platform_of(handle) in self._platforms
            for id in self._results.get(handle, (handle,))[:1]
        )
        for platform in self._platforms:
            if sum(platform_of(id) == platform for id in ids) > limits.MAX_MENTIONS:
                raise RequestError(
                    f"notify: names over {limits.MAX_MENTIONS} people on {platform}. Name fewer."
                )
        return tuple(ids)

    # Who a sender is

    def linked_accounts(self, accounts: Sequence[str]) -> tuple[str, ...]:
        """Return these accounts and their owner's others, after `audience_lookups` for them."""
        return tuple(sorted({*accounts, *self._stored(self._persons(accounts))}))

    def membership_lookups(self, entry: str, accounts: Collection[str]) -> Lookups:
        """Return the look-ups that `includes` still needs."""
        handles = self._asked(self._expand("start", [entry]))
        if not handles.isdisjoint(accounts):
            return Lookups()
        # One look-up gives the sender's address, however many addresses the entry holds.
        by_address = any("@" in handle for handle in handles)
        own = [account for account in accounts if by_address and platform_of(account) == "slack"]
        return Lookups(self._pending({*own, *filter(is_user_group, handles)}))

    def includes(self, entry: str, accounts: Collection[str]) -> bool:
        """Return whether a config entry, such as `group:oncall`, names any of these accounts."""
        own = {name for account in accounts for name in (account, *self._results.get(account, ()))}
        return not own.isdisjoint(self._expand("start", [entry]))

    # Entries, handles and people

    def _expand(self, field: str, entries: Iterable[str]) -> list[str]:
        """Return the handles in these entries. A user group that has not been read stays as it is."""
        handles: list[str] = []
        for entry in dict.fromkeys(entries):
            members = self._section(field, entry, "groups") if entry.startswith("group:") else (entry,)
            for member in members:
                if member.startswith("person:"):
                    handles += self._section(field, member, "people")
                elif is_user_group(member) and self._results.get(member) == ():
                    raise RequestError(
                        f"{field}: the Slack user group {member!r} is empty, disabled or unknown. "
                        "Check its id and its members in Slack."
                    )
                else:
                    handles += self._results.get(member, (member,)) if is_user_group(member) else (member,)
        return list(dict.fromkeys(handles))

    def _section(self, field: str, entry: str, heading: str) -> Sequence[str]:
        section = self._config.groups if heading == "groups" else self._config.people
        if (name := entry.partition(":")[2]) not in section:
            near = did_you_mean(name, section)
            raise RequestError(f"{field}: {entry!r} is not under [{heading}] in askwire.toml.{near}")
        return section[name]

    def _check_entries(self, field: str, entries: Sequence[str]) -> None:
        """Refuse an entry that names nobody, so that an empty list never comes to mean anyone."""
        for entry in entries:
            handles = self._expand(field, [entry])
            if len(self._stale(handles)) == len(handles):
                fix = "Check the id or address, and that the account is active."
                if platform_of(entry) not in PLATFORMS:
                    fix = f"Correct {handles[0]!r}" if handles else "Add its people"
                    fix += " in askwire.toml."
                raise RequestError(f"{field}: {entry!r} names nobody. {fix}")

    def _persons(self, handles: Iterable[str]) -> set[Handles]:
        persons, seen = set(), set[str]()
        for first in handles:
            person, queue = set(), [first]
            while queue:
                if (handle := queue.pop()) not in seen:
                    seen.add(handle)
                    person.add(handle)
                    queue += (other for linked in self._links.get(handle, ()) for other in linked)
            if person:
                persons.add(frozenset(person))
        return persons

    def _may_be_listed(self, handle: str) -> bool:
        """Return whether [people] may list this Slack id by its address, or this address by its id."""
        return (
            platform_of(handle) == "slack"
            and not is_user_group(handle)
            and handle not in self._slack_links
            and ("@" not in handle) in self._slack_link_is_address
        )

    def _owner(self, person: Handles) -> str:
        return min(
            (f"person:{self._listed[each]}" for each in person & self._listed.keys()), default=min(person)
        )

    def _ids(self, person: Handles) -> set[str]:
        names = (name for handle in self._asked(person) for name in self._results.get(handle, (handle,)))
        return {name for name in names if "@" not in name}

    def _stored(self, persons: Iterable[Handles]) -> tuple[str, ...]:
        """Return the ids on the platforms asked. Someone with none keeps one handle, for the warnings."""
        ids: set[str] = set()
        for person in persons:
            ids.update(self._ids(person) or sorted(person.difference(self._stale(person)))[:1])
        return tuple(sorted(ids))

    def _asked(self, handles: Iterable[str]) -> set[str]:
        return {handle for handle in handles if platform_of(handle) in self._platforms}

    def _without_id(self, handles: Iterable[str]) -> set[str]:
        """Return the handles on the platforms asked, except Slack ids, whose look-up would cost a call."""
        return {handle for handle in self._asked(handles) if not _SLACK_ID.fullmatch(handle)}

    def _pending(self, handles: Iterable[str]) -> set[str]:
        return {handle for handle in handles if handle not in self._results}

    def _stale(self, handles: Iterable[str]) -> list[str]:
        return sorted({handle for handle in handles if self._results.get(handle) == ()})
