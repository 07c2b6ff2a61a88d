"""Everything outside that the use cases reach, each part built on first use."""

import os
import time
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import boto3
from botocore.config import Config

from askwire import _names
from askwire._aws.workflows import Workflows
from askwire._channels.base import Channel
from askwire._channels.registry import Channels
from askwire._service.people import People
from askwire._store.asks import Asks
from askwire._store.chats import Chats
from askwire._store.config import ConfigStore
from askwire._store.outcomes import Outcomes
from askwire._store.secrets import Secrets
from askwire._store.sends import Sends
from askwire._store.table import Clock, Table

if TYPE_CHECKING:
    from askwire._store.controls import Controls
    from askwire._store.conversations import Conversations
    from askwire._store.directory import Directory
    from askwire._store.journal import Journal
    from askwire._store.mail import Mail

# botocore's defaults would wait a minute on a dead connection, far past any webhook's patience.
_AWS = Config(connect_timeout=1, read_timeout=5, retries={"mode": "standard", "total_max_attempts": 3})


class Services:
    def __init__(
        self,
        *,
        stack: str,
        machine_arn: str,
        bus: str,
        timeout_cap_s: float,
        aws: Callable[[str], Any],
        clock: Clock = time.time,
    ) -> None:
        self.stack = stack
        self.timeout_cap_s = timeout_cap_s
        self.clock = clock
        self.aws = cache(aws)
        self.workflows = Workflows(self.aws, machine_arn=machine_arn, bus=bus)
        # The template names the conversations' machine like the asks'.
        self.shifts = Workflows(
            self.aws, machine_arn=f"{machine_arn.removesuffix('-ask')}-conversation", bus=bus
        )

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
    def sends(self) -> Sends:
        return Sends(self.table)

    @cached_property
    def config(self) -> ConfigStore:
        return ConfigStore(self.table)

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.aws("dynamodb"), _names.outcome_table(self.stack))

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.aws("ssm"), self.stack)

    @cached_property
    def channels(self) -> Channels:
        return Channels(self.secrets, built_in={"agent": self._agent_channel})

    @cached_property
    def people(self) -> People:
        return People(self.config, self.channels)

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

    def _agent_channel(self) -> Channel:
        # Imported on first use, like every channel.
        from askwire._service.agents.channel import AgentChannel

        return AgentChannel(self)


@cache
def from_environment() -> Services:
    """The services of the stack that this function belongs to."""
    return Services(
        stack=os.environ["ASKWIRE_STACK"],
        machine_arn=os.environ["ASKWIRE_MACHINE_ARN"],
        bus=os.environ["ASKWIRE_BUS"],
        timeout_cap_s=float(os.environ["ASKWIRE_MAX_TIMEOUT_S"]),
        aws=lambda service: boto3.client(service, config=_AWS),
    )
