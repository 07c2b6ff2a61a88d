"""Turns of registered agents. A turn reaches one as mail, and its reply to that mail is the answer."""

from dataclasses import dataclass

from askwire._rules.agents import mail as ids
from askwire._rules.agents.mail import StoredMessage
from askwire._rules.asks.outcomes import Receipt
from askwire._rules.asks.receipts import receipt_for
from askwire._rules.asks.requests import Send
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Failure
from askwire._rules.config.agents import AgentSettings
from askwire._rules.content.folder import Folder
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.errors import RequestError
from askwire._rules.parties import CALLER, ROUTER, Party
from askwire._rules.times import moment
from askwire._service.agents.identity import Identities
from askwire._service.agents.inbox import Inboxes
from askwire._service.conversations.queue import TurnQueue
from askwire._service.conversations.turn_files import TurnFiles
from askwire._service.files import Files
from askwire._store.controls import Controls
from askwire._store.conversations import Conversations
from askwire._store.journal import Journal
from askwire._store.mail import Mail
from askwire._store.table import Clock

_TOO_LATE = "Its deadline has passed."
_ANSWERED = "It has been answered already."
_ENDED = "Its turn has ended, or the operator has switched this agent off."


@dataclass(kw_only=True)
class RegisteredTurns:
    conversations: Conversations
    controls: Controls
    journal: Journal
    mail: Mail
    identities: Identities
    inboxes: Inboxes
    queue: TurnQueue
    files: Files
    turn_files: TurnFiles
    clock: Clock

    def give(self, conversation: Conversation, turn: Turn, settings: AgentSettings) -> Turn:
        """Mail an admitted turn to its agent. Safe to repeat."""
        agent, queued = self.identities.find(turn.agent or ""), turn.queued
        if agent is None or agent.registration != settings.fingerprint:
            return turn.failed("no agent is registered with its fingerprint")
        # The router's model writes a delegated task, so that does not come from the person.
        sender = Party(name=ROUTER if queued.how == "delegated" else CALLER)
        deadline = None if queued.quoted else moment(self.clock() + settings.timeout_s)
        stored = self.inboxes.write(
            sender,
            agent,
            id=ids.turn_message_id(turn.id),
            conversation=None if queued.quoted else conversation.id,
            text=turn.text,
            files=queued.files,
            person=turn.principal.person,
            origin=turn.principal.origin,
            in_reply_to=queued.quoted and queued.quoted.message,
            deadline=deadline,
        )
        if stored.message.deadline is None:
            return turn.finished(Output(status="answered"))
        return turn.mailed(stored.message.deadline.timestamp())

    def overdue(self, turn: Turn) -> Turn:
        """End a turn whose time is up. An answer counts if it was stored, although its call then died."""
        answer = self.mail.get(ids.answer_id(ids.turn_message_id(turn.id)))
        return self._answered(turn, self._output(answer)) if answer else turn.timed_out()

    def replied_to(self, request: Send) -> StoredMessage | None:
        """Return the mail from a turn that a message replies to, if it goes back to where that came from."""
        if not request.agent_key or not ids.turn_in(request.in_reply_to or ""):
            return None
        me, original = self.identities.registered(request.agent_key), self.mail.get(request.in_reply_to or "")
        if original is None or original.to != me:
            return None
        ways_back = (original.sender.name, original.sender.id, original.message.origin)
        goes_back = targets.spelling(request.target) in {targets.spelling(way) for way in ways_back if way}
        return original if goes_back else None

    def answer(self, request: Send, question: StoredMessage) -> Receipt:
        """Finish a turn with its agent's reply. The first counts, and the same reply again is a retry."""
        if request.fields or request.code or request.links or request.notify:
            raise RequestError(
                "in_reply_to: the answer to a turn is text and files. Send the rest to the message's origin."
            )
        asked, answer_id = question.message, ids.answer_id(question.message.id)
        folder = Folder(f"{request.agent_key} {answer_id}", keep_until=self.clock() + self.inboxes.keep_s())
        files = self.files.keep([file.to_file() for file in request.files], folder)
        if asked.deadline and self.clock() < asked.deadline.timestamp():
            answer = self.inboxes.write(
                question.to,
                question.sender,
                id=answer_id,
                text=request.text,
                files=files,
                in_reply_to=asked.id,
            )
        elif (earlier := self.mail.get(answer_id)) is None:
            return _not_counted(_TOO_LATE)
        else:
            answer = earlier
        turn_id, output = ids.turn_in(asked.id) or "", self._output(answer)
        counted = self._finish(question.conversation or "", turn_id, output, markdown=request.markdown)
        if (answer.message.text, answer.message.files) != (request.text, files):
            return _not_counted(_ANSWERED)
        return Receipt(status="sent", id=answer_id) if counted else _not_counted(_ENDED)

    def _finish(self, conversation_id: str, turn_id: str, output: Output, *, markdown: bool) -> bool:
        """Give an answer to its turn if that still waits. Return whether the turn has ended as answered."""

        def finish(stored: Conversation) -> Conversation:
            turn = stored.turn
            if turn is None or turn.id != turn_id or not turn.awaits_mail:
                return stored
            return stored.but(turn=self._answered(turn.but(markdown=turn.markdown or markdown), output))

        turn = self.queue.change(self.conversations.get(conversation_id), finish).turn
        # A turn's trace is written before the turn leaves its conversation.
        trace = turn.trace if turn and turn.id == turn_id else self.journal.trace(turn_id)
        return trace is not None and trace.status == "answered"

    def _output(self, answer: StoredMessage) -> Output:
        return self.turn_files.answer(answer.message.text).but(files=answer.message.files)

    def _answered(self, turn: Turn, output: Output) -> Turn:
        return turn.returned(output, cost_usd=0, killed=turn.agent in self.controls.switches().killed)


def _not_counted(why: str) -> Receipt:
    return receipt_for(Failure(reason="rejected", detail=f"That did not count as the answer. {why}"))
