"""A small HTTP server on loopback, with a thread for each connection."""

from __future__ import annotations

import contextlib
import json
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.parser import Parser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from askwire._rules.content.files import File

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    verb: str
    path: str
    query: str
    headers: Mapping[str, str]  # names in lower case
    body: bytes

    def params(self) -> Json:
        """The query's and the body's fields. Raises ValueError for a body that cannot be read."""
        params: Json = dict(parse_qsl(self.query, keep_blank_values=True))
        if not self.body:
            return params
        if self.headers.get("content-type", "").startswith("multipart/form-data"):
            return params | self._form_data()
        if "json" not in self.headers.get("content-type", ""):
            return params | dict(parse_qsl(self.body.decode(), keep_blank_values=True))
        body = json.loads(self.body)
        return params | (body if isinstance(body, dict) else {"items": body})

    def _form_data(self) -> Json:
        """Return the fields of a multipart body. A file is a `File`."""
        read_headers = Parser(policy=HTTP).parsestr
        boundary = read_headers(f"Content-Type: {self.headers['content-type']}").get_boundary("")
        fields: Json = {}
        for part in (b"\r\n" + self.body).split(f"\r\n--{boundary}".encode())[1:-1]:
            head, _, content = part.partition(b"\r\n\r\n")
            headers = read_headers(head.decode().strip())
            name, filename = headers.get_param("name", header="content-disposition"), headers.get_filename()
            fields[str(name)] = (
                File(filename, content, headers.get_content_type()) if filename else content.decode()
            )
        return fields


@dataclass(frozen=True)
class Response:
    status: int
    body: Any = None  # JSON, or a string or bytes that are sent as they are
    headers: Mapping[str, str] = field(default_factory=dict)


class Server(ThreadingHTTPServer):
    """Serves `answer`, which returns None to drop the connection."""

    request_queue_size = 256

    def __init__(self, answer: Callable[[Request], Response | None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.connections: set[socket.socket] = set()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), name="chats", daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A caller that gave up waiting is not an error.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # head and body leave in one packet
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def respond(self) -> None:
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length") or 0))
        response = self.server.answer(Request(self.command, unquote(url.path), url.query, headers, body))
        if response is None:
            self.close_connection = True
            return
        if isinstance(response.body, bytes):
            kind, content = "application/octet-stream", response.body
        elif isinstance(response.body, str | None):
            kind, content = "text/html", (response.body or "").encode()
        else:
            kind, content = "application/json", json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {"Content-Type": kind, **response.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because Telegram's URLs hold the token."""
