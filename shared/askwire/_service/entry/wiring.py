"""Builds the use cases and what they depend on. Only this module knows every feature.

Each part is built on first use, and those that a webhook never needs are imported then too.
"""

import os
import time
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from askwire import _names
from askwire._aws import clients
from askwire._aws.callbacks import Callbacks
from askwire._aws.events import OutcomeBus
from askwire._aws.scheduler import Scheduler
from askwire._channels.base import Channel
from askwire._channels.registry import Channels
from askwire._rules.asks.ask import Ask
from askwire._service.asks.answers import Answers
from askwire._service.asks.changes import Changes
from askwire._service.asks.hints import Hints
from askwire._service.asks.places import Places
from askwire._service.asks.recovery import AskRecovery
from askwire._service.asks.statuses import Statuses
from askwire._service.asks.threads import Threads
from askwire._service.people import People
from askwire._service.post import Poster
from askwire._service.targets import Targets
from askwire._store.asks import Asks
from askwire._store.chats import Chats
from askwire._store.config import ConfigStore
from askwire._store.outcomes import Outcomes
from askwire._store.secrets import Secrets
from askwire._store.sends import Sends
from askwire._store.table import Clock, Table

if TYPE_CHECKING:
    from askwire._service.asks.calls import AskCalls
    from askwire._service.asks.lifecycle import Lifecycle
    from askwire._service.asks.send import ChatSends
    from askwire._store.controls import Controls
    from askwire._store.conversations import Conversations
    from askwire._store.directory import Directory
    from askwire._store.journal import Journal
    from askwire._store.mail import Mail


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
        self.bus = OutcomeBus(self.aws, bus)
        self.callbacks = Callbacks(self.aws)
        self.ask_scheduler = Scheduler(self.aws, machine_arn)
        # The template names the conversations' machine like the asks'.
        self.conversation_scheduler = Scheduler(self.aws, f"{machine_arn.removesuffix('-ask')}-conversation")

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

    # --- Asks

    @cached_property
    def targets(self) -> Targets:
        return Targets(self.config, self.channels)

    @cached_property
    def poster(self) -> Poster:
        return Poster(self.channels, self.chats, self.clock)

    @cached_property
    def places(self) -> Places:
        return Places(self.asks, self.chats, self.config, self.clock)

    @cached_property
    def threads(self) -> Threads:
        return Threads(self.asks, self.chats, self.clock)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.asks, self.outcomes, self.ask_scheduler, self.places)

    @cached_property
    def hints(self) -> Hints:
        return Hints(self.asks, self.chats)

    @cached_property
    def statuses(self) -> Statuses:
        return Statuses(self.asks, self.chats, self.changes, self.places)

    @cached_property
    def ask_recovery(self) -> AskRecovery:
        return AskRecovery(self.asks, self.changes, self.ask_scheduler)

    def answers(self, channel: Channel, now: float) -> Answers:
        return Answers(asks=self.asks, chats=self.chats, changes=self.changes, channel=channel, now=now)

    @cached_property
    def ask_calls(self) -> "AskCalls":
        from askwire._service.asks.calls import AskCalls

        return AskCalls(
            asks=self.asks,
            config=self.config,
            people=self.people,
            targets=self.targets,
            places=self.places,
            changes=self.changes,
            scheduler=self.ask_scheduler,
            callbacks=self.callbacks,
            clock=self.clock,
            timeout_cap_s=self.timeout_cap_s,
            on_new=self._note_agents_ask,
        )

    @cached_property
    def chat_sends(self) -> "ChatSends":
        from askwire._service.asks.send import ChatSends

        return ChatSends(
            sends=self.sends,
            channels=self.channels,
            people=self.people,
            targets=self.targets,
            threads=self.threads,
            poster=self.poster,
        )

    @cached_property
    def lifecycle(self) -> "Lifecycle":
        from askwire._service.asks.deliveries import Deliveries
        from askwire._service.asks.lifecycle import Lifecycle

        deliveries = Deliveries(
            asks=self.asks,
            chats=self.chats,
            config=self.config,
            channels=self.channels,
            targets=self.targets,
            places=self.places,
            threads=self.threads,
            poster=self.poster,
            clock=self.clock,
        )
        return Lifecycle(
            scheduler=self.ask_scheduler,
            clock=self.clock,
            asks=self.asks,
            channels=self.channels,
            deliveries=deliveries,
            changes=self.changes,
            places=self.places,
            callbacks=self.callbacks,
            bus=self.bus,
            follow_up=self._follow_up,
        )

    # --- Hooks, through which asks reach agents and conversations

    def _note_agents_ask(self, ask: Ask) -> None:
        if ask.asker and ask.asker.registration:
            self.mail.note_ask(ask.asker.registration, ask.ref, until=ask.deadline)

    def _follow_up(self, ask: Ask) -> None:
        if ask.then is not None:
            from askwire._service.conversations import queue

            queue.follow_up(self, ask)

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
        aws=clients.new_client,
    )
