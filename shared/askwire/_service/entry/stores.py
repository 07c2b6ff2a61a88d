"""Builds the stack's stores. Each is built on first use, and the rarely used ones are imported then too."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from askwire import _names
from askwire._store.asks import Asks
from askwire._store.bucket import Bucket
from askwire._store.chats import Chats
from askwire._store.outcomes import Outcomes
from askwire._store.secrets import Secrets
from askwire._store.table import Clock, Table

if TYPE_CHECKING:
    from askwire._store.config import ConfigStore
    from askwire._store.controls import Controls
    from askwire._store.conversations import Conversations
    from askwire._store.directory import Directory
    from askwire._store.journal import Journal
    from askwire._store.mail import Mail
    from askwire._store.sends import Sends
    from askwire._store.tokens import Tokens


class Stores:
    def __init__(self, *, stack: str, bucket: str, aws: Callable[[str], Any], clock: Clock) -> None:
        self.stack = stack
        self.clock = clock
        self.aws = cache(aws)
        self.bucket = Bucket(self.aws, bucket, clock)

    def retention_s(self) -> int:
        return self.config.get().limits.retention_days * 86_400

    @cached_property
    def table(self) -> Table:
        return Table(self.aws("dynamodb"), _names.state_table(self.stack), self.clock)

    @cached_property
    def asks(self) -> Asks:
        return Asks(self.table)

    @cached_property
    def chats(self) -> Chats:
        return Chats(self.table)

    @cached_property
    def sends(self) -> "Sends":
        from askwire._store.sends import Sends

        return Sends(self.table)

    @cached_property
    def config(self) -> "ConfigStore":
        from askwire._store.config import ConfigStore

        return ConfigStore(self.table)

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.aws("dynamodb"), _names.outcome_table(self.stack))

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.aws("ssm"), self.stack)

    @cached_property
    def directory(self) -> "Directory":
        from askwire._store.directory import Directory

        return Directory(self.table)

    @cached_property
    def mail(self) -> "Mail":
        from askwire._store.mail import Mail

        return Mail(self.table)

    @cached_property
    def conversations(self) -> "Conversations":
        from askwire._store.conversations import Conversations

        return Conversations(self.table, self.retention_s)

    @cached_property
    def controls(self) -> "Controls":
        from askwire._store.controls import Controls

        return Controls(self.table)

    @cached_property
    def journal(self) -> "Journal":
        from askwire._store.journal import Journal

        return Journal(self.table)

    @cached_property
    def tokens(self) -> "Tokens":
        from askwire._store.tokens import Tokens

        return Tokens(self.table)
