"""Storing and reading files: those that callers send, and those that people send."""

from collections.abc import Iterable, Mapping

from askwire._aws.errors import AWS_ERRORS
from askwire._cache import Cache
from askwire._channels.errors import Rejected, Transient
from askwire._channels.registry import Channels
from askwire._rules.asks.requests import Outgoing
from askwire._rules.chats import content
from askwire._rules.chats.card import Card
from askwire._rules.chats.content import Content
from askwire._rules.content.files import Attachment, File, InboundFile
from askwire._rules.content.folder import Folder
from askwire._service.telemetry import log_failure
from askwire._store.bucket import Bucket


class Files:
    def __init__(self, bucket: Bucket, channels: Channels) -> None:
        self._bucket = bucket
        self._channels = channels
        self._contents: Cache[Content] = Cache(3600, size=100)
        self._recent: Cache[bytes] = Cache(60, size=2)

    def keep(self, files: Iterable[File], folder: Folder) -> tuple[Attachment, ...]:
        """Store files. A card can then post them, and whoever is given one can download it."""
        described = [(folder.describe(file), file) for file in files]
        self._put({attachment.id: file.content for attachment, file in described}, folder)
        return tuple(attachment for attachment, _ in described)

    def keep_content(self, request: Outgoing, folder: Folder) -> Content:
        """Store a request's code and files, and return what describes them."""
        described, data = content.prepare(request.fields, request.code, request.files, folder)
        self._put(data, folder)
        return described

    def keep_description(self, described: Content, folder: Folder) -> Attachment:
        return self.keep([File("content.json", described.model_dump_json())], folder)[0]

    def content(self, description: Attachment) -> Content:
        """Read what `keep_description` stored. Raises a `ChannelError`, as a post would."""
        return self._contents.get(
            description.id, lambda: Content.model_validate_json(self.read(description.id))
        )

    def fetch(self, platform: str, file: InboundFile, folder: Folder) -> Attachment:
        """Copy a person's file from the platform into the bucket. Raises a `ChannelError` if it cannot."""
        data = self._channels.use(platform, lambda channel: channel.download(file))
        attachment = folder.describe_inbound(file).but(size=len(data))
        try:
            self._put({attachment.id: data}, folder)
        except AWS_ERRORS as error:
            raise _unavailable(error) from None
        return attachment

    def loaded(self, part: Card) -> Card:
        """Return a part with the bytes of its upload, if it has one. Raises a `ChannelError`."""
        if (upload := part.upload) is None:
            return part
        return part._replace(data=self._recent.get(upload.id, lambda: self.read(upload.id)))

    def read(self, file_id: str) -> bytes:
        try:
            stored = self._bucket.get(file_id)
        except AWS_ERRORS as error:
            raise _unavailable(error) from None
        if stored is None:
            raise Rejected("A file is no longer in the stack's bucket.")
        return stored.data

    def _put(self, data: Mapping[str, bytes], folder: Folder) -> None:
        for id, each in data.items():
            self._bucket.put(id, each, keep_until=folder.keep_until)


def _unavailable(error: Exception) -> Transient:
    log_failure("could not use the bucket", error)
    return Transient("The stack's bucket could not be reached.")
