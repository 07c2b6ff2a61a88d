"""Delivering a finished turn's answer: to a chat, to the router, or as mail."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from askwire._cache import Cache
from askwire._channels.errors import ChannelError, Transient
from askwire._channels.registry import Channels
from askwire._rules.chats import backoff
from askwire._rules.chats.buttons import pick_data
from askwire._rules.chats.card import Button, Card
from askwire._rules.chats.chat import Chat, Failure, Posted
from askwire._rules.chats.markdown import formatted
from askwire._rules.chats.visible import visible
from askwire._rules.conversations.turn import Output, Turn
from askwire._rules.parties import Party
from askwire._rules.queued_turn import ToChat, ToMail, ToRouter
from askwire._service.agents.mail import AgentMail
from askwire._service.asks.threads import Threads
from askwire._service.conversations.queue import TurnQueue
from askwire._service.conversations.turn_files import TurnFiles
from askwire._service.files import Files
from askwire._service.post import GiveUp, NotPosted, Poster, Redirect, Retry, Unconfirmed
from askwire._service.targets import Targets
from askwire._store.table import Clock

_A_REPEAT = "(Sent again, in case it did not reach you.)\n"


class Progress(NamedTuple):
    turn: Turn
    # True if nothing is left to deliver, or if delivery has been given up.
    done: bool


@dataclass(kw_only=True)
class Outputs:
    channels: Channels
    targets: Targets
    threads: Threads
    poster: Poster
    queue: TurnQueue
    mail: AgentMail
    files: Files
    turn_files: TurnFiles
    clock: Clock
    # A long answer is read and split once, and not again for each part.
    _recent_parts: Cache[list[Card]] = field(default_factory=lambda: Cache(60, size=2))

    def deliver(self, turn: Turn, claim: Callable[[Turn], bool]) -> Progress:
        """Deliver the answer or its next part. `claim` stores a turn, or returns False after a race."""
        to, output = turn.queued.answer_to, turn.output or Output(status="failed")
        if output.text is None and not output.files and output.to_be_continued:
            return Progress(turn, done=True)
        try:
            if isinstance(to, ToChat) and (output.in_full or output.files):
                return self._post_next_part(turn, to, output, claim)
            # A terminal needs no delivery, since it reads the conversation.
            if isinstance(to, ToRouter):
                self.queue.report(to, output)
            elif isinstance(to, ToMail):
                agent, text = Party(name=turn.agent or ""), self.turn_files.text_of(output)
                self.mail.answer_as_function(agent, to, turn.id, text, _failure(output), output.files)
        except Transient as error:
            return self._retry(turn, error.failure)
        except ChannelError as error:
            return self._give_up(turn, error.failure)
        return Progress(turn, done=True)

    def _parts(self, turn: Turn, to: ToChat, output: Output, chat: Chat) -> list[Card]:
        """Return the messages and uploads of an answer. The text is first, so that no file holds it up."""
        text = self.turn_files.text_of(output)
        card = Card(
            visible(output.but(text=text).in_full or ""),
            buttons=tuple(Button(name, pick_data(name)) for name in output.offered),
        )
        if text and turn.markdown and output.status == "answered":
            card = formatted(card, text, after=f"\n\n{output.postscript}" if output.postscript else "")
        messages = self.channels.get(chat.platform).all_parts(chat, card) if card.text else []
        uploads = [Card("", upload=file) for file in output.files]
        # On Slack a reply goes in a thread, so every part has to be one.
        return [part._replace(reply_to=to.reply_to) for part in (*messages, *uploads)]

    def _post_next_part(
        self, turn: Turn, to: ToChat, output: Output, claim: Callable[[Turn], bool]
    ) -> Progress:
        """Post the next part. A `ChannelError` is raised only before the post is claimed."""
        chat = self.targets.resolve(turn.principal.origin or "")
        if isinstance(chat, Failure):
            return self._give_up(turn, chat)
        parts = self._recent_parts.get(
            f"{turn.id} {hash(output)}", lambda: self._parts(turn, to, output, chat)
        )
        is_last = turn.part + 1 >= len(parts)
        if not turn.may_post_part:
            return Progress(turn.part_unconfirmed(), done=is_last)
        part = self.files.loaded(parts[turn.part])._replace(nonce=f"{turn.id}-{turn.part}")
        cards = [part._replace(text=_A_REPEAT + part.text) if turn.posts else part]
        if turn.posts and (part.spans or len(self.channels.get(chat.platform).parts(cards[0])) > 1):
            # A full or styled part has no room for the mark, which then goes before it as a message.
            cards = [Card(_A_REPEAT.strip(), reply_to=part.reply_to, nonce=f"{part.nonce}-mark"), part]

        self.threads.before_posting(chat)
        if not claim(claimed := turn.posting()):
            return Progress(turn, done=False)
        for number, each in enumerate(cards):
            result = self._post(turn, chat, each)
            if isinstance(result, Posted):
                continue
            if isinstance(result, Unconfirmed) or number:
                return self._retry(claimed, result.failure)
            if isinstance(result, Retry):
                return self._retry(turn, result.failure, result.at)
            if each.upload:
                notice = f"The file {each.upload.name} could not be sent. {result.failure.detail}"
                self._post(turn, chat, Card(visible(notice), reply_to=each.reply_to))
                return Progress(claimed.file_not_posted(result.failure.reason), done=is_last)
            return self._give_up(turn, result.failure)
        return Progress(claimed.part_posted(), done=is_last)

    def _post(self, turn: Turn, chat: Chat, card: Card) -> Posted | NotPosted:
        """Post a card, and follow the chat if it has a new id."""
        until = turn.post_deadline(self.clock())
        result = self.poster.post(chat, card, attempts=turn.attempts + 1, retry_until=until)
        if not isinstance(result, Redirect):
            return result
        moved = self.targets.permitted(result.chat, chat.target)
        return GiveUp(moved) if isinstance(moved, Failure) else self._post(turn, moved, card)

    def _retry(self, turn: Turn, failure: Failure, at: float | None = None) -> Progress:
        now = self.clock()
        until = turn.post_deadline(now)
        at = at or backoff.retry_at(turn.attempts + 1, now, until)
        return (
            Progress(turn.posting_again(at, now), done=False) if at < until else self._give_up(turn, failure)
        )

    def _give_up(self, turn: Turn, failure: Failure) -> Progress:
        return Progress(turn.not_posted(failure.reason), done=True)


def _failure(output: Output) -> Failure | None:
    """Return the reason that an output cannot answer an ask, or None if it can."""
    if output.status == "answered":
        return (
            None
            if output.text or output.files
            else Failure(reason="rejected", detail="The agent finished without an answer.")
        )
    if output.refused_by == "input_contract":
        return Failure(reason="invalid", detail=output.text or "")
    return Failure(
        reason="policy" if output.refused_by == "permission" else "rejected", detail=output.text or ""
    )
