"""Serves the page's files and its API on loopback, to the page alone."""

import json
import re
import sys
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote

from askwire import AskwireError, File
from askwire._rules.content.files import UNKNOWN_TYPE, safe_name

Json = dict[str, Any]
Operation = Callable[[Json], Json]

# Room for a file, in base64, that is a little over the stack's limit for one in a reply.
MAX_BODY_BYTES = 32 * 1024 * 1024
# A message's key, and the index of one of its files.
FILE_PATH = re.compile(r"/files/([0-9]{1,15})/([0-9]{1,3})")
STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Any port, so that a forwarded one works. Another name would be some site's, rebound to loopback.
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class PageServer(ThreadingHTTPServer):
    """Binds its port at once, and handles requests after `serve` is called."""

    request_queue_size = 64
    find_file: Callable[[int, int], File]

    def __init__(self, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            message = f"The chat page cannot have port {port}: {error.strerror}. Choose another port."
            raise AskwireError(message) from None
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.files = {f"/{file.name}": file for file in STATIC.iterdir() if file.suffix in TYPES}
        self.files["/"] = self.files["/index.html"]
        self.operations: dict[str, Operation] = {}

    def serve(self, operations: Mapping[str, Operation], find_file: Callable[[int, int], File]) -> None:
        self.find_file = find_file
        self.operations = {f"/api/{name}": operation for name, operation in operations.items()}
        threading.Thread(target=self.serve_forever, args=(0.05,), name="page", daemon=True).start()

    def stop(self) -> None:
        if self.operations:
            self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A closed tab is not an error.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Refused(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 30

    def respond(self) -> None:
        try:
            self._check_caller()
            path = self.path.partition("?")[0]
            if self.command == "GET" and (file := self.server.files.get(path)):
                self._send(HTTPStatus.OK, f"{TYPES[file.suffix]}; charset=utf-8", file.read_bytes())
            elif self.command == "GET" and (wanted := FILE_PATH.fullmatch(path)):
                self._send_file(int(wanted[1]), int(wanted[2]))
            elif self.command == "POST" and (operation := self.server.operations.get(path)):
                self._send_json(HTTPStatus.OK, _perform(operation, self._body()))
            else:
                raise _Refused(HTTPStatus.NOT_FOUND, "There is nothing here. The page is at /.")
        except _Refused as refusal:
            self._send_json(refusal.status, {"error": str(refusal)})

    do_GET = do_POST = respond

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because the command uses the terminal."""

    def _check_caller(self) -> None:
        host = self.headers.get("Host", "")
        if not LOCAL_HOST.fullmatch(host) or self.headers.get("Origin") not in (None, f"http://{host}"):
            raise _Refused(HTTPStatus.FORBIDDEN, f"The sandbox answers only its own page, {self.server.url}.")

    def _body(self) -> Json:
        # No other site can send this type without a preflight, which is never granted.
        if self.headers.get_content_type() != "application/json":
            raise _Refused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send application/json.")
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch(r"[0-9]{1,15}", length):
            raise _Refused(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(length) > MAX_BODY_BYTES:
            raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"Send at most {MAX_BODY_BYTES} bytes.")
        try:
            body = json.loads(self.rfile.read(int(length)))
        except (RecursionError, ValueError):
            body = None
        if not isinstance(body, dict):
            raise _Refused(HTTPStatus.BAD_REQUEST, "Send a JSON object.")
        return body

    def _send_json(self, status: HTTPStatus, body: Json) -> None:
        self._send(status, "application/json; charset=utf-8", json.dumps(body).encode())

    def _send_file(self, message: int, index: int) -> None:
        """Send a chat's file as a download. Without its own type, no browser runs it as a page."""
        try:
            file = self.server.find_file(message, index)
        except LookupError:
            raise _Refused(HTTPStatus.NOT_FOUND, "The sandbox no longer has this file.") from None
        disposition = f"attachment; filename*=UTF-8''{quote(safe_name(file.name), safe='')}"
        self._send(HTTPStatus.OK, UNKNOWN_TYPE, file.content, {"Content-Disposition": disposition})

    def _send(
        self, status: HTTPStatus, kind: str, content: bytes, headers: Mapping[str, str] | None = None
    ) -> None:
        self.send_response(status)
        for name, value in {**HEADERS, **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def _perform(operation: Operation, body: Json) -> Json:
    try:
        return operation(body)
    except (AskwireError, LookupError, ValueError) as mistake:
        raise _Refused(HTTPStatus.BAD_REQUEST, str(mistake)) from None
    except Exception as error:
        # Usually the stack, stopping under a request. The page shows it, and the terminal stays clean.
        message = f"The sandbox failed: {type(error).__name__}: {error}"
        raise _Refused(HTTPStatus.INTERNAL_SERVER_ERROR, message) from None
