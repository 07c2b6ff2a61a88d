"""Copying the files of an answer into the bucket, and handing them to callers."""

from dataclasses import dataclass

from askwire._channels.errors import Ambiguous, ChannelError, FileTooLarge, RateLimited, Transient
from askwire._rules.asks import accept
from askwire._rules.asks.ask import Ask
from askwire._rules.asks.download import PIECE_BYTES, Download, Piece
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.card import Card
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.content import folder, wire
from askwire._rules.content.files import InboundFile
from askwire._rules.errors import RequestError, Unavailable
from askwire._service.files import Files
from askwire._service.post import Poster
from askwire._service.telemetry import best_effort, logger
from askwire._store.asks import Asks, expires_at
from askwire._store.bucket import Bucket
from askwire._store.table import Clock

_NO_SUCH_FILE = "file: no file has this id. It may be from another stack, or past its retention."


@dataclass(kw_only=True)
class ReplyFiles:
    asks: Asks
    bucket: Bucket
    files: Files
    poster: Poster
    clock: Clock

    def store(self, ask: Ask, message: InboundMessage, file: InboundFile) -> Ask:
        """Fetch one file of the accepted answer. If it cannot be had, drop the answer and say why."""
        try:
            size = self.files.fetch(message.chat.platform, file, ask.folder).size
        except (Transient, Ambiguous) as error:
            logger.warning("a file was not fetched yet", cause=str(error))
            wait_s = error.retry_after_s if isinstance(error, RateLimited) else 0
            return self.asks.update(ask, lambda ask: accept.fetch_later(ask, self.clock(), wait_s)).ask
        except FileTooLarge as error:
            return self._drop(ask, message, Refusal.FILE_TOO_LARGE, error.size)
        except ChannelError as error:
            logger.warning("a file cannot be fetched", cause=str(error))
            return self._drop(ask, message, Refusal.FILE_NOT_FETCHED)
        return self.asks.update(ask, lambda ask: accept.file_stored(ask, message.key, file, size)).ask

    def download(self, request: Download) -> Piece:
        ref = folder.ref_in(request.file)
        ask = self.asks.get(ref) if ref else None
        if ref and (ask is None or expires_at(ask) <= self.clock()):
            raise RequestError(_NO_SUCH_FILE)
        stored = self.bucket.get(request.file, offset=request.offset, length=PIECE_BYTES)
        if stored is None and ask and self._fetch_late(ask, request.file):
            stored = self.bucket.get(request.file, offset=request.offset, length=PIECE_BYTES)
        if stored is None:
            raise RequestError(_NO_SUCH_FILE)
        if request.offset and not stored.data:
            raise RequestError("offset: is past the end of the file.")
        end = request.offset + len(stored.data)
        return Piece(
            base64=wire.to_base64(stored.data),
            size=stored.size,
            next_offset=end if end < stored.size else None,
        )

    def _fetch_late(self, ask: Ask, file_id: str) -> bool:
        """Fetch a file that the deadline or a cancel left no time for. False if the reply lacks it."""
        file = next((each for each in ask.unfetched if ask.folder.describe_inbound(each).id == file_id), None)
        if file is None or (chat := ask.deliveries[ask.settled_in or 0].chat) is None:
            return False
        try:
            self.files.fetch(chat.platform, file, ask.folder)
        except (Transient, Ambiguous) as error:
            raise Unavailable(f"{error} Call again.") from None
        except ChannelError as error:
            raise RequestError(f"file: cannot be downloaded. {error}") from None
        return True

    def _drop(self, ask: Ask, message: InboundMessage, refusal: Refusal, file_bytes: int = 0) -> Ask:
        ask, written = self.asks.update(
            ask, lambda ask: accept.dropped(ask, message.key, refusal, self.clock())
        )
        if written:
            with best_effort("say why an answer did not count"):
                reply_to = message.quoted if message.pressed or message.in_thread else message.id
                self.poster.post(message.chat, Card(refusal.hint(file_bytes), reply_to=reply_to))
        return ask
