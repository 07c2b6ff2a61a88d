"""Agents' inboxes as a channel, so that asking an agent is the same ask as any other."""

import secrets
from dataclasses import dataclass
from itertools import islice

from askwire._aws.errors import AWS_ERRORS
from askwire._channels.base import Channel, Listener, Unreadable, WebhookRequest, WebhookResponse
from askwire._channels.errors import Ambiguous, NoSuchChat, Rejected
from askwire._rules import limits
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Posted
from askwire._rules.chats.content import mail_fields
from askwire._rules.chats.targets import Target
from askwire._rules.content.files import InboundFile
from askwire._rules.forms.schema import to_schema
from askwire._rules.parties import CALLER, EVERYONE, Party, is_name
from askwire._rules.times import moment
from askwire._service.agents.identity import Identities
from askwire._service.agents.inbox import Inboxes
from askwire._service.files import Files
from askwire._store.asks import Asks
from askwire._store.config import ConfigStore
from askwire._store.directory import Directory
from askwire._store.mail import Mail


@dataclass(kw_only=True, eq=False)
class AgentChannel(Channel):
    # A message's id is its card's nonce, and an id can be stored only once.
    repost_window_s = limits.LONGEST_TIMEOUT_S

    identities: Identities
    inboxes: Inboxes
    mail: Mail
    asks: Asks
    directory: Directory
    config: ConfigStore
    files: Files

    def resolve(self, target: Target) -> Chat:
        name = target.chat or ""
        if name.lower() == EVERYONE:
            raise NoSuchChat("A question goes to one agent. Only `send` takes agent:all.")
        party = None if target.thread else self.identities.find(name)
        if party is None:
            raise NoSuchChat(
                f"No agent is called {str(target).partition(':')[2]!r}.", others=self._near(name)
            )
        return chat_of(party)

    def account(self, handle: str) -> str | None:
        return handle if is_name(handle) else None

    def all_parts(self, chat: Chat, card: Card) -> list[Card]:
        """One message holds everything, since it only names its files."""
        return [card]

    def download(self, file: InboundFile) -> bytes:
        return self.files.read(file.handle)

    def post(self, chat: Chat, card: Card) -> Posted:
        try:
            return self._post(chat, card)
        except AWS_ERRORS:
            raise Ambiguous("The inbox could not be written.") from None

    def edit(self, chat: Chat, message: str, card: Card) -> None:
        """Do nothing, since mail stays as it was sent. A question carries its own deadline."""

    def verify(self, request: WebhookRequest, now: float) -> bool:
        """Refuse every webhook, since agents answer through the API function."""
        return False

    def receive(self, request: WebhookRequest, listener: Listener) -> WebhookResponse:
        raise Unreadable

    def _post(self, chat: Chat, card: Card) -> Posted:
        to = self.identities.find(chat.names[0])
        if to is None or to.chat_id != chat.id:
            raise NoSuchChat(f"The agent {chat.names[0]!r} was removed before it answered.")
        question = self.mail.get(card.reply_to) if card.reply_to else None
        ask = self.asks.get(card.ref or (question and question.asks) or "")
        if ask is None:
            raise Rejected("Only a question, or a reminder of one, can be posted to an agent.")
        id = card.nonce or secrets.token_hex(12)
        stored = self.inboxes.write(
            ask.asker or Party(name=CALLER),
            to,
            id=id,
            asks=ask.ref,
            text=f"{card.text}\nSubject: {ask.subject}" if ask.subject and card.ref else card.text,
            in_reply_to=card.reply_to,
            deadline=moment(ask.deadline),
            choices=ask.choices or None,
            form=ask.form and to_schema(ask.form, ask.values_at(ask.version)),
            links=card.links or None,
            **mail_fields(card),
        )
        if to.registration is None and card.ref:
            self.inboxes.start_turn(stored, ask.principal)
        return Posted(message=id)

    def _near(self, name: str) -> list[str]:
        """Return names with the same first character, to suggest one without reading the whole directory."""
        first = name[:1] if is_name(name[:1]) else ""
        nearby = islice(self.directory.all(after=first, page=200), 200)
        return [f"agent:{each}" for each in (*self.config.get().agents, *(agent.name for agent in nearby))]


def chat_of(party: Party) -> Chat:
    return Chat(platform="agent", id=party.chat_id, direct=True, names=(party.name.lower(),))
