"""Storing what is too large for a conversation's record: a person's files, and an agent's answer."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from askwire._channels.errors import Ambiguous, ChannelError, Transient
from askwire._rules import limits
from askwire._rules.content.files import File
from askwire._rules.content.folder import Folder
from askwire._rules.conversations.requests import FinishTurn
from askwire._rules.conversations.turn import Output, Turn
from askwire._service.files import Files
from askwire._store.table import Clock


@dataclass(kw_only=True)
class TurnFiles:
    files: Files
    retention_s: Callable[[], int]
    clock: Clock

    def fetch_next(self, turn: Turn) -> Turn:
        """Copy one of the person's files into the bucket. The agent runs only if it can have them all."""
        file, platform = turn.queued.unfetched[0], (turn.principal.origin or "").partition(":")[0]
        try:
            return turn.fetched(self.files.fetch(platform, file, self._folder(secrets.token_hex(16))))
        except (Transient, Ambiguous) as error:
            return turn.retried_or_failed(f"a file could not be fetched: {error}", self.clock())
        except ChannelError as error:
            text = f"{file.name} could not be fetched, so your message was not passed on. {error}"
            return turn.finished(Output(status="refused", text=text), f"a file could not be fetched: {error}")

    def keep(self, request: FinishTurn) -> Output:
        """Return an agent's answer, with its files and any long text stored. Safe to repeat."""
        files = self.files.keep([file.to_file() for file in request.files], self._folder(request.turn))
        output = self.answer(request.text, secret=request.turn)
        return output.but(files=files, to_be_continued=request.to_be_continued)

    def answer(self, text: str | None, *, secret: str | None = None) -> Output:
        """Return an answer with this text, which is stored if it is long. A `secret` fixes the file's id."""
        if text is None or len(text) <= limits.MAX_TEXT_CHARS:
            return Output(status="answered", text=text)
        (whole,) = self.files.keep([File("answer.txt", text)], self._folder(secret or secrets.token_hex(16)))
        return Output(status="answered", text=limits.clipped(text, limits.MAX_TEXT_CHARS), whole_text=whole)

    def text_of(self, output: Output) -> str | None:
        """Return the whole of an answer's text. Raises a `ChannelError` if it cannot be read."""
        return self.files.read(output.whole_text.id).decode() if output.whole_text else output.text

    def _folder(self, secret: str) -> Folder:
        return Folder(secret, self.clock() + self.retention_s())
