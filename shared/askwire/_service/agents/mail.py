"""Sending and reading mail. A reply to a question is stored as mail, then applied to its ask."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from askwire._channels.base import Handled
from askwire._rules import limits
from askwire._rules.agents.mail import Message, MessageStatus, StoredMessage
from askwire._rules.agents.requests import GetMessageStatus, ListOpenQuestions, ReadConversation, ReadInbox
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.callers import Caller
from askwire._rules.asks.match import Refused
from askwire._rules.asks.outcomes import Receipt
from askwire._rules.asks.receipts import receipt_for
from askwire._rules.asks.requests import Send
from askwire._rules.chats import targets
from askwire._rules.chats.card import Card
from askwire._rules.chats.chat import Chat, Failure
from askwire._rules.chats.content import mail_fields
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.content.files import Attachment, InboundFile
from askwire._rules.content.folder import Folder
from askwire._rules.errors import RequestError
from askwire._rules.parties import CALLER, EVERYONE, RESERVED_NAMES, Party, is_name
from askwire._rules.queued_turn import ToMail
from askwire._service.agents.channel import chat_of
from askwire._service.agents.identity import Identities
from askwire._service.agents.inbox import Inboxes
from askwire._service.agents.questions import Questions
from askwire._service.asks.answers import Answers
from askwire._service.asks.hints import Hints
from askwire._service.asks.statuses import Statuses
from askwire._service.files import Files
from askwire._store.asks import Asks
from askwire._store.config import ConfigStore
from askwire._store.mail import Mail
from askwire._store.table import Clock


@dataclass(kw_only=True)
class AgentMail:
    config: ConfigStore
    mail: Mail
    asks: Asks
    identities: Identities
    inboxes: Inboxes
    questions: Questions
    files: Files
    answers_at: Callable[[float], Answers]
    hints: Hints
    statuses: Statuses
    clock: Clock

    def send(self, request: Send, caller: Caller, chat: Chat) -> Receipt:
        """Send mail to the agent that has the chat's name now."""
        to = self.identities.find(chat.names[0])
        if to is None or to.chat_id != chat.id:
            return _gone(chat.names[0])
        sender = caller.party or Party(name=CALLER)
        stored = self.write(request, sender, to)
        if to.registration is None:
            self.inboxes.start_turn(stored, caller.principal)
        return Receipt(status="sent", id=stored.message.id)

    def addressed(self, request: Send, caller: Caller) -> Send:
        """Add `agent:` to a reply's target, so that `message.sender` can be used as it is."""
        if request.in_reply_to is None or caller.party is None or not is_name(request.target):
            return request
        sender = self._own_message(caller.party, request.in_reply_to, field="in_reply_to").sender
        return request.but(target=sender.id) if request.target.lower() == sender.name.lower() else request

    def reply(self, request: Send, caller: Caller) -> Receipt | None:
        """Answer the question that `in_reply_to` names. None if this is not such an answer.

        The send policy does not apply to it, just as it does not to a person's answer.
        """
        me = caller.party
        if request.in_reply_to is None or me is None:
            return None
        original = self._own_message(me, request.in_reply_to, field="in_reply_to")
        asker = original.sender
        if original.to.registration != me.registration or not self._names(request.target, asker):
            return None
        if asker.registration and self.identities.find(asker.name) != asker:
            return _gone(asker.name)
        if original.asks is None:
            return None
        stored = self.write(request, me, asker, hidden_for_s=self._hide_for_s(original.asks))
        handled = self._apply_answer(stored, original.asks)
        if handled.counted:
            return Receipt(status="sent", id=stored.message.id)
        why = handled.hint or "That didn't count as the answer."
        if asker.registration is None:
            return receipt_for(Failure(reason="rejected", detail=f"{why} The asker has no inbox."))
        return Receipt(
            status="sent", id=stored.message.id, detail=f"{why} It was delivered as ordinary mail."
        )

    def answer_as_function(
        self,
        me: Party,
        to: ToMail,
        turn: str,
        text: str | None,
        failure: Failure | None,
        files: tuple[Attachment, ...] = (),
    ) -> None:
        """Reply with the output of a function's turn. If that answers nothing, fail the ask at once."""
        if (text or files) and (to.ask is None or failure is None):
            hide_s = self._hide_for_s(to.ask)
            stored = self.inboxes.write(
                me,
                to.to,
                id=turn,
                hidden_for_s=hide_s,
                text=text or "",
                files=files,
                in_reply_to=to.in_reply_to,
            )
            if to.ask is None or self._apply_answer(stored, to.ask).counted:
                return
        if to.ask:
            failure = failure or Failure(
                reason="rejected", detail="The agent's answer was not one that this ask takes."
            )
            self.statuses.failed(to.ask, chat_of(me), failure, self.clock())

    def take_answer(self, ask: Ask, party: Party) -> Message | None:
        """Return the mail that answered this agent's ask, and mark it read."""
        platform, *_, id = (ask.settled_by or "none:").split(":")
        stored = self.mail.get(id) if platform == "agent" and ask.asker == party else None
        if stored:
            self.mail.mark_read(stored)
        return stored.message if stored else None

    def read_inbox(self, request: ReadInbox) -> dict[str, Any]:
        me = self.identities.registered(request.agent_key)
        if request.peek:
            return self._messages(self.mail.peek_unread(me.chat_id, limit=request.limit))
        key = request.key or secrets.token_hex(16)
        return self._messages(self.mail.take_unread(me.chat_id, limit=request.limit, key=key))

    def open_questions(self, request: ListOpenQuestions) -> dict[str, Any]:
        found = self.questions.unanswered(self.identities.registered(request.agent_key), limit=request.limit)
        return {"messages": [message.to_dict() for message in found]}

    def read_conversation(self, request: ReadConversation) -> dict[str, Any]:
        me = self.identities.registered(request.agent_key)
        name = request.name.lower()
        other = Party(name=name) if name in RESERVED_NAMES else self.identities.find(name)
        if other is None:
            raise RequestError(f"name: no agent is called {request.name!r}. Look for it with search_agents.")
        before = self._own_message(me, request.before, field="before") if request.before else None
        return self._messages(self.mail.between(me, other, limit=request.limit, before=before))

    def message_status(self, request: GetMessageStatus) -> dict[str, Any]:
        stored = self._own_message(self.identities.registered(request.agent_key), request.id, field="id")
        if stored.to == Party(name=EVERYONE):
            raise RequestError("id: a message to all agents has no one status, since each has its own copy.")
        return MessageStatus(id=request.id, read=self.mail.is_read(stored)).to_dict()

    def _messages(self, found: list[StoredMessage]) -> dict[str, Any]:
        return {"messages": [message.to_dict() for message in self.questions.marked(found)]}

    def _hide_for_s(self, ref: str | None) -> float:
        ask = self.asks.get(ref) if ref else None
        return limits.HIDE_ANSWER_S if ask and ask.blocking and not ask.ended else 0

    def _apply_answer(self, stored: StoredMessage, ref: str) -> Handled:
        """Apply a reply to its ask at the time that it was stored, so that a late retry still counts."""
        message, sender = stored.message, stored.sender
        files = tuple(
            InboundFile(handle=file.id, name=file.name, media_type=file.media_type, size=file.size)
            for file in message.files
        )
        # A reply has no place for fields or code.
        has_more = bool(message.fields or message.code)
        answer = InboundMessage(
            id=message.id,
            chat=chat_of(sender),
            sender=Sender(id=sender.id, name=sender.name),
            text=message.text,
            unreadable=has_more or bool(files),
            files=() if has_more else files,
            quoted=message.in_reply_to,
            ref=ref,
        )
        now = message.at.timestamp()
        result = self.answers_at(now).receive(answer)
        if isinstance(result, Refused):
            return self.hints.explain(answer.but(awaits_response=True), result, now)
        return result or Handled()

    def write(self, request: Send, sender: Party, to: Party, *, hidden_for_s: float = 0) -> StoredMessage:
        """Store a request as mail, once for its key."""
        # The id comes from the key, so that a retry finds its own first try.
        id = hashlib.sha256(f"{sender.chat_id}:{request.key or secrets.token_hex(16)}".encode()).hexdigest()[
            :24
        ]
        folder = Folder(id, keep_until=self.clock() + self.inboxes.keep_s())
        content = {
            "text": request.text,
            "in_reply_to": request.in_reply_to,
            "links": request.links or None,
            **mail_fields(self.files.keep_content(request, folder).for_agent(Card(request.text))),
        }
        stored = self.inboxes.write(sender, to, id=id, asks=None, hidden_for_s=hidden_for_s, **content)
        if stored.to != to or {name: getattr(stored.message, name) for name in content} != content:
            raise RequestError("key: was used with another request. Use a new key for a new message.")
        return stored

    def _own_message(self, me: Party, id: str, *, field: str) -> StoredMessage:
        stored = self.mail.get(id)
        if stored is None or not stored.involves(me.registration):
            raise RequestError(f"{field}: this agent has sent or received no message with that id.")
        return stored

    def _names(self, target: str, party: Party) -> bool:
        """Whether a target means this party."""
        name = targets.spelling(target)
        return self.config.get().aliases.get(name, name) == party.id


def _gone(name: str) -> Receipt:
    return receipt_for(Failure(reason="no_route", detail=f"The agent {name!r} has been removed."))
