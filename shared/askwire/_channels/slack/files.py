"""Uploading files to Slack, and downloading the files that people share."""

from typing import Any
from urllib.parse import urlsplit

from askwire._channels import http
from askwire._channels.errors import CannotUpload, FileTooLarge, Rejected, Transient, nothing_shown
from askwire._channels.slack.api import Api, SlackRejected
from askwire._rules import limits
from askwire._rules.chats.chat import Chat
from askwire._rules.content.files import InboundFile

SCOPES = ("files:read", "files:write")
HOW_TO_ALLOW = (
    "The Slack app needs the scopes files:read and files:write, and the workspace must allow uploads. "
    "Run `askwire doctor`."
)
_NOT_ALLOWED = {
    *("missing_scope", "file_uploads_disabled", "file_uploads_except_images_disabled"),
    *("slack_connect_file_upload_sharing_blocked", "storage_limit_reached"),
}


class Files:
    def __init__(self, api: Api, token: str, api_url: str) -> None:
        self._api = api
        self._authorization = {"Authorization": f"Bearer {token}"}
        self._api_url = urlsplit(api_url)

    def upload(self, chat: Chat, name: str, data: bytes, *, caption: str, thread: str | None) -> str:
        """Upload a file and return its id. Slack shares it in the chat some time after this returns."""
        try:
            with nothing_shown():
                file_id = self._store(name, data)
            self._api.write(
                "files.completeUploadExternal",
                files=[{"id": file_id, "title": name}],
                channel_id=chat.id,
                thread_ts=thread,
                initial_comment=caption or None,
            )
        except SlackRejected as error:
            if error.code in _NOT_ALLOWED:
                raise CannotUpload(f"Slack refused the file: {error.code}. {HOW_TO_ALLOW}") from None
            raise
        return file_id

    def is_shared(self, chat: Chat, file_id: str) -> bool:
        shares = self._info(file_id).get("shares") or {}
        return any(chat.id in (shares.get(kind) or {}) for kind in ("public", "private"))

    def download(self, file: InboundFile) -> bytes:
        info = self._info(file.handle)
        if info.get("size", 0) > limits.MAX_INBOUND_FILE_BYTES:
            raise FileTooLarge(info["size"])
        url = str(info.get("url_private_download") or info.get("url_private") or "")
        # A linked file's address can be anywhere, and the request carries the bot's token.
        if not self._is_slacks(url):
            raise Rejected("The file is not stored in Slack.")
        data = http.download("Slack", url, headers=self._authorization)
        # Slack may answer with its sign-in page and HTTP 200.
        if len(data) != info.get("size", len(data)):
            raise Rejected("Slack did not return the file.")
        return data

    def _store(self, name: str, data: bytes) -> str:
        ticket = self._api.call(
            "files.getUploadURLExternal", http.LOOKUP_TIMEOUT_S, data={"filename": name, "length": len(data)}
        )
        # Without files:read, the bot could never learn that the file has reached the chat.
        if "files:read" not in ticket.headers.get("x-oauth-scopes", "files:read"):
            raise SlackRejected("missing_scope")
        url = ticket.body["upload_url"]
        if (
            status := http.call("Slack", "POST", url, timeout_s=http.POST_TIMEOUT_S, content=data).status
        ) != 200:
            raise Transient(f"Slack did not take the file (HTTP {status}).")
        return str(ticket.body["file_id"])

    def _info(self, file_id: str) -> dict[str, Any]:
        return self._api.read("files.info", file=file_id).get("file") or {}

    def _is_slacks(self, url: str) -> bool:
        parts, api = urlsplit(url), self._api_url
        return parts.scheme == api.scheme and f".{parts.hostname}".endswith(f".{api.hostname}")


def uploaded_in(message: dict[str, Any], caption: str) -> str | None:
    """Return the id of the file that a message shares under this caption, if it does."""
    files = message.get("files") or ()
    return files[0].get("id") if files and caption and message.get("text") == caption else None
