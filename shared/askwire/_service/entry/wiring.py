"""Builds the use cases and what they depend on. Only this module knows every feature.

Each part is built on first use, and those that a webhook never needs are imported then too.
"""

import os
import time
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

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
from askwire._service.entry.stores import Stores
from askwire._store.approvals import Approvals
from askwire._store.drafts import Drafts
from askwire._store.table import Clock

if TYPE_CHECKING:
    from askwire._rules.queued_turn import QueuedTurn
    from askwire._service.agents.broadcast import Broadcasts
    from askwire._service.agents.directory import AgentDirectory
    from askwire._service.agents.identity import Identities
    from askwire._service.agents.inbox import Inboxes
    from askwire._service.agents.mail import AgentMail
    from askwire._service.asks.calls import AskCalls
    from askwire._service.asks.lifecycle import Lifecycle
    from askwire._service.asks.reply_files import ReplyFiles
    from askwire._service.asks.send import ChatSends
    from askwire._service.conversations.agent_calls import AgentCalls
    from askwire._service.conversations.execution import ConversationExecution
    from askwire._service.conversations.messages import ChatMessages
    from askwire._service.conversations.queue import TurnQueue
    from askwire._service.conversations.recovery import ConversationRecovery
    from askwire._service.conversations.registered import RegisteredTurns
    from askwire._service.conversations.traces import Traces
    from askwire._service.conversations.turn_files import TurnFiles
    from askwire._service.files import Files
    from askwire._service.people import People
    from askwire._service.post import Poster
    from askwire._service.targets import Targets


class Services(Stores):
    def __init__(
        self,
        *,
        stack: str,
        machine_arn: str,
        bus: str,
        bucket: str,
        timeout_cap_s: float,
        aws: Callable[[str], Any],
        clock: Clock = time.time,
    ) -> None:
        super().__init__(stack=stack, bucket=bucket, aws=aws, clock=clock)
        self.timeout_cap_s = timeout_cap_s
        self.bus = OutcomeBus(self.aws, bus)
        self.callbacks = Callbacks(self.aws)
        self.ask_scheduler = Scheduler(self.aws, machine_arn)
        # The template names the conversations' machine like the asks'.
        self.conversation_scheduler = Scheduler(self.aws, f"{machine_arn.removesuffix('-ask')}-conversation")

    # --- Shared by every feature

    @cached_property
    def channels(self) -> Channels:
        return Channels(self.secrets, built_in={"agent": self._agent_channel})

    @cached_property
    def people(self) -> "People":
        from askwire._service.people import People

        return People(self.config, self.channels)

    @cached_property
    def files(self) -> "Files":
        from askwire._service.files import Files

        return Files(self.bucket, self.channels)

    # --- Asks

    @cached_property
    def targets(self) -> "Targets":
        from askwire._service.targets import Targets

        return Targets(self.config, self.channels)

    @cached_property
    def poster(self) -> "Poster":
        from askwire._service.post import Poster

        return Poster(self.channels, self.chats, self.clock)

    @cached_property
    def places(self) -> Places:
        return Places(self.asks, self.chats, lambda: self.config.get(), self.clock)

    @cached_property
    def threads(self) -> Threads:
        return Threads(self.asks, self.chats, self.clock)

    @cached_property
    def changes(self) -> Changes:
        return Changes(
            self.asks, self.outcomes, Approvals(self.table), self.ask_scheduler, self.places, self.hints
        )

    @cached_property
    def hints(self) -> Hints:
        return Hints(self.asks, self.chats, self.channels)

    @cached_property
    def statuses(self) -> Statuses:
        return Statuses(self.asks, self.chats, self.changes, self.places)

    @cached_property
    def ask_recovery(self) -> AskRecovery:
        return AskRecovery(self.asks, self.changes, self.ask_scheduler)

    def answers(self, channel: Channel, now: float) -> Answers:
        return Answers(
            asks=self.asks,
            chats=self.chats,
            drafts=Drafts(self.table),
            changes=self.changes,
            hints=self.hints,
            channel=channel,
            now=now,
        )

    @cached_property
    def ask_calls(self) -> "AskCalls":
        from askwire._service.asks.calls import AskCalls
        from askwire._service.asks.grants import Grants

        return AskCalls(
            grants=Grants(
                asks=self.asks,
                targets=self.targets,
                changes=self.changes,
                scheduler=self.ask_scheduler,
                clock=self.clock,
            ),
            asks=self.asks,
            config=self.config,
            people=self.people,
            targets=self.targets,
            places=self.places,
            files=self.files,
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
    def reply_files(self) -> "ReplyFiles":
        from askwire._service.asks.reply_files import ReplyFiles

        return ReplyFiles(
            asks=self.asks, bucket=self.bucket, files=self.files, poster=self.poster, clock=self.clock
        )

    @cached_property
    def lifecycle(self) -> "Lifecycle":
        from askwire._service.asks.deliveries import Deliveries
        from askwire._service.asks.lifecycle import Lifecycle

        deliveries = Deliveries(
            asks=self.asks,
            chats=self.chats,
            changes=self.changes,
            config=self.config,
            channels=self.channels,
            targets=self.targets,
            places=self.places,
            threads=self.threads,
            poster=self.poster,
            files=self.files,
            clock=self.clock,
        )
        return Lifecycle(
            scheduler=self.ask_scheduler,
            clock=self.clock,
            asks=self.asks,
            channels=self.channels,
            deliveries=deliveries,
            reply_files=self.reply_files,
            changes=self.changes,
            places=self.places,
            callbacks=self.callbacks,
            bus=self.bus,
            follow_up=self._follow_up,
        )

    # --- Agents

    @cached_property
    def identities(self) -> "Identities":
        from askwire._service.agents.identity import Identities

        return Identities(config=self.config, directory=self.directory)

    @cached_property
    def inboxes(self) -> "Inboxes":
        from askwire._service.agents.inbox import Inboxes

        return Inboxes(
            mail=self.mail,
            signals=self.outcomes.signals,
            clock=self.clock,
            retention_s=self.retention_s,
            submit_turn=self._submit_turn,
        )

    @cached_property
    def agent_directory(self) -> "AgentDirectory":
        from askwire._service.agents.directory import AgentDirectory

        return AgentDirectory(
            config=self.config,
            directory=self.directory,
            identities=self.identities,
            table=self.table,
            signals=self.outcomes.signals,
            changes=self.changes,
        )

    @cached_property
    def agent_mail(self) -> "AgentMail":
        from askwire._service.agents.mail import AgentMail
        from askwire._service.agents.questions import Questions

        return AgentMail(
            questions=Questions(mail=self.mail, asks=self.asks, chats=self.chats, clock=self.clock),
            config=self.config,
            mail=self.mail,
            asks=self.asks,
            identities=self.identities,
            inboxes=self.inboxes,
            files=self.files,
            hints=self.hints,
            statuses=self.statuses,
            clock=self.clock,
            answers_at=lambda now: self.answers(self._agent_channel(), now),
        )

    @cached_property
    def broadcasts(self) -> "Broadcasts":
        from askwire._service.agents.broadcast import Broadcasts

        return Broadcasts(
            config=self.config,
            targets=self.targets,
            identities=self.identities,
            inboxes=self.inboxes,
            mail=self.agent_mail,
        )

    # --- Conversations

    @cached_property
    def turn_queue(self) -> "TurnQueue":
        from askwire._service.conversations.queue import TurnQueue

        return TurnQueue(self.conversations, self.conversation_scheduler)

    @cached_property
    def traces(self) -> "Traces":
        from askwire._service.conversations.traces import Traces

        return Traces(self.journal, self.retention_s)

    @cached_property
    def chat_messages(self) -> "ChatMessages":
        from askwire._service.conversations.messages import ChatMessages

        return ChatMessages(
            conversations=self.conversations, chats=self.chats, config=self.config, queue=self.turn_queue
        )

    @cached_property
    def turn_files(self) -> "TurnFiles":
        from askwire._service.conversations.turn_files import TurnFiles

        return TurnFiles(files=self.files, retention_s=self.retention_s, clock=self.clock)

    @cached_property
    def agent_calls(self) -> "AgentCalls":
        from askwire._service.conversations.agent_calls import AgentCalls

        return AgentCalls(
            files=self.turn_files,
            conversations=self.conversations,
            asks=self.asks,
            config=self.config,
            controls=self.controls,
            queue=self.turn_queue,
            clock=self.clock,
        )

    @cached_property
    def registered_turns(self) -> "RegisteredTurns":
        from askwire._service.conversations.registered import RegisteredTurns

        return RegisteredTurns(
            files=self.files,
            turn_files=self.turn_files,
            conversations=self.conversations,
            controls=self.controls,
            journal=self.journal,
            mail=self.mail,
            identities=self.identities,
            inboxes=self.inboxes,
            queue=self.turn_queue,
            clock=self.clock,
        )

    @cached_property
    def conversation_recovery(self) -> "ConversationRecovery":
        from askwire._service.conversations.recovery import ConversationRecovery

        return ConversationRecovery(self.conversations, self.turn_queue, self.traces)

    @cached_property
    def conversation_execution(self) -> "ConversationExecution":
        from askwire._aws.agent_functions import AgentFunctions
        from askwire._service.conversations.access import AccessChecks
        from askwire._service.conversations.activity import Activity
        from askwire._service.conversations.execution import ConversationExecution
        from askwire._service.conversations.output import Outputs
        from askwire._service.conversations.router import Router
        from askwire._service.conversations.turns import Turns

        checks = AccessChecks(config=self.config, people=self.people, controls=self.controls)
        router = Router(
            files=self.turn_files,
            conversations=self.conversations,
            controls=self.controls,
            secrets=self.secrets,
            checks=checks,
            queue=self.turn_queue,
            ask_calls=self.ask_calls,
            clock=self.clock,
        )
        activity = Activity(
            conversations=self.conversations,
            channels=self.channels,
            targets=self.targets,
            threads=self.threads,
            poster=self.poster,
            clock=self.clock,
        )
        outputs = Outputs(
            files=self.files,
            turn_files=self.turn_files,
            channels=self.channels,
            targets=self.targets,
            threads=self.threads,
            poster=self.poster,
            queue=self.turn_queue,
            mail=self.agent_mail,
            clock=self.clock,
        )
        turns = Turns(
            conversations=self.conversations,
            config=self.config,
            controls=self.controls,
            targets=self.targets,
            checks=checks,
            traces=self.traces,
            router=router,
            registered=self.registered_turns,
            outputs=outputs,
            activity=activity,
            files=self.turn_files,
            clock=self.clock,
            functions=AgentFunctions(self.aws, self.stack),
        )
        return ConversationExecution(
            scheduler=self.conversation_scheduler,
            clock=self.clock,
            conversations=self.conversations,
            turns=turns,
        )

    # --- Hooks, through which a lower feature reaches a higher one

    def _note_agents_ask(self, ask: Ask) -> None:
        if ask.asker and ask.asker.registration:
            self.mail.note_ask(ask.asker.registration, ask.ref, until=ask.deadline)

    def _follow_up(self, ask: Ask) -> None:
        if ask.then is not None:
            self.turn_queue.follow_up(ask)

    def _submit_turn(self, conversation_id: str, queued: "QueuedTurn") -> None:
        self.turn_queue.submit(conversation_id, queued)

    def _agent_channel(self) -> Channel:
        # Imported on first use, like every channel.
        from askwire._service.agents.channel import AgentChannel

        return AgentChannel(
            identities=self.identities,
            inboxes=self.inboxes,
            mail=self.mail,
            asks=self.asks,
            directory=self.directory,
            config=self.config,
            files=self.files,
        )


@cache
def from_environment() -> Services:
    """Return the services of the stack that this function belongs to."""
    return Services(
        stack=os.environ["ASKWIRE_STACK"],
        machine_arn=os.environ["ASKWIRE_MACHINE_ARN"],
        bus=os.environ["ASKWIRE_BUS"],
        bucket=os.environ["ASKWIRE_BUCKET"],
        timeout_cap_s=float(os.environ["ASKWIRE_MAX_TIMEOUT_S"]),
        aws=clients.new_client,
    )
