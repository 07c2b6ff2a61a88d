"""A message to `agent:all`, of which each registered agent gets its own copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from askwire._rules.agents.mail import MAX_RECIPIENTS, copy_id
from askwire._rules.asks.outcomes import Receipt
from askwire._rules.asks.receipts import receipt_for
from askwire._rules.asks.requests import Send
from askwire._rules.chats import policy, targets
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.chats.policy import Policy
from askwire._rules.parties import EVERYONE, Party
from askwire._service.agents.channel import chat_of
from askwire._service.agents.identity import Identities
from askwire._service.agents.inbox import Inboxes
from askwire._service.agents.mail import AgentMail
from askwire._service.targets import Targets
from askwire._store.config import ConfigStore

_ALL = Party(name=EVERYONE)
_NOBODY = Failure(reason="no_route", detail="No other registered agent may be written to.")
_TOO_MANY = Failure(
    reason="rejected",
    detail=f"It would reach over {MAX_RECIPIENTS} agents, so none got it. Narrow it with a send policy.",
)


@dataclass(kw_only=True)
class Broadcasts:
    config: ConfigStore
    targets: Targets
    identities: Identities
    inboxes: Inboxes
    mail: AgentMail

    def is_meant(self, target: str) -> bool:
        name = targets.spelling(target)
        return self.config.get().aliases.get(name, name).lower() == _ALL.id

    def send(self, request: Send, sender: Party, narrowing: Sequence[Policy]) -> Receipt:
        """Write to each agent that the policies permit. A retry with the same key adds missing copies."""
        config = self.config.get()
        if any(config.names.forbids(each, chat_of(_ALL)) for each in (config.policy, *narrowing)):
            return receipt_for(Failure(reason="policy", detail=policy.denial(request.target)))
        permitted = (
            agent
            for agent in self.identities.all_registered()
            if agent != sender
            and isinstance(self.targets.permitted(chat_of(agent), agent.id, narrowing), Chat)
        )
        recipients = list(islice(permitted, MAX_RECIPIENTS + 1))
        if not 0 < len(recipients) <= MAX_RECIPIENTS:
            return receipt_for(_TOO_MANY if recipients else _NOBODY)
        # The original is in no inbox. It holds the key, and the files that the copies share.
        original = self.mail.write(request, sender, _ALL).message
        content = {name: value for name, value in original if name not in ("id", "sender", "to", "at")}
        for agent in recipients:
            self.inboxes.write(sender, agent, id=copy_id(original.id, agent), **content)
        return Receipt(status="sent", id=original.id, detail=f"Agents reached: {len(recipients)}.")
