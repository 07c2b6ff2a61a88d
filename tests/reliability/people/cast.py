"""Who is who, and a config that describes them as an operator would: sometimes out of date.

Two things that no product could detect are never generated: a second account that the config does
not link to its owner, and a stale id on a platform that cannot look ids up.
"""

from tests.reliability.stories import PLATFORMS, USERS


class Cast:
    """`stale` lists the users whose Slack address has changed since the config was written."""

    def __init__(self, chats, random, *, stale=(), users=USERS):
        self._random, self._users, self.stale = random, users, stale
        self._has_two_accounts = random.choice(users)
        self._entries = {user: self._list_accounts(chats, user) for user in users}
        self._groups = {name: tuple(random.sample(users, 2)) for name in ("oncall", "authors")}

    @property
    def config(self):
        groups = {
            "oncall": [f"person:{user}" for user in self._groups["oncall"]],
            "authors": [self._entries[user][0] for user in self._groups["authors"]],
        }
        return {"people": self._entries, "groups": groups}

    def pick_person(self, platform, random):
        """Return a person, and the name of the account that they use this time."""
        # Each platform has one person who is not in the config.
        user = random.choice([*self._users, *self._users, f"{platform}_guest"])
        return user, random.choice(self._logins(user, platform))

    def pick_entries(self, most):
        """Return up to `most` people, and one of the ways to name them in `responders` or `exclude`."""
        way = self._random.choice(["group", "person", "account"])
        if way == "group":
            group = self._random.choice(list(self._groups))
            return self._groups[group], [f"group:{group}"]
        users = tuple(self._random.sample(self._users, most))
        if way == "person":
            return users, [f"person:{user}" for user in users]
        return users, [self._random.choice(self._entries[user]) for user in users]

    def _logins(self, user, platform):
        has_two = user == self._has_two_accounts and platform != "whatsapp"
        return [user, f"{user}2"] if has_two else [user]

    def _list_accounts(self, chats, user):
        """Return a person's entry under [people]. Their first Slack account comes first."""
        accounts = [chats.person(login, each) for each in PLATFORMS for login in self._logins(user, each)]
        if user in self.stale:
            accounts[0] = f"slack:{user}.oldname@example.com"
        elif self._random.random() < 0.5:
            accounts[0] = f"slack:{user}@example.com"
        return accounts
