"""The local stack's lasting address. The emulator's own port and paths are new on every run."""

import errno
import json
import random
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import httpx

from askwire._operator.errors import SetupError
from askwire._rules.limits import MAX_HTTP_BODY_BYTES

# Below the ports that systems hand to outgoing connections, so that the chosen one stays free.
_PORTS = range(20_000, 30_000)
_TIMEOUT_S = 60
_REQUEST_HEADERS = ("authorization", "content-type")
_RESPONSE_HEADERS = ("allow", "cache-control", "content-type", "www-authenticate")


class Gateway(ThreadingTCPServer):
    """Passes requests on loopback to the stack's HTTP API, and to nothing else in the emulator."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 256

    def __init__(self, port: int) -> None:
        """Take the port. Requests wait until `serve` is called."""
        super().__init__(("127.0.0.1", port), _Handler)
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.target: str | None = None

    def serve(self, target: str) -> None:
        self.http = httpx.Client(trust_env=False, timeout=_TIMEOUT_S)
        self.target = target
        threading.Thread(target=self.serve_forever, name="gateway", daemon=True).start()

    def stop(self) -> None:
        """Refuse further requests, on open connections too."""
        target, self.target = self.target, None
        if target:
            self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A caller that gave up waiting is not an error.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


def bind(port: int | None) -> Gateway:
    """Take this port, or for None any free one."""
    for candidate in [port] if port else random.sample(_PORTS, 20):
        try:
            return Gateway(candidate)
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise
    raise SetupError(
        f"Port {candidate} is in use, or not allowed. Free it, or choose another with --port, "
        "which changes ASKWIRE_URL."
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # head and body leave in one packet
    server: Gateway

    def forward(self) -> None:
        length = self.headers.get("content-length", "0")
        if "transfer-encoding" in self.headers or not (length.isdecimal() and len(length) < 20):
            return self._refuse(411, "RequestError", "Give the body's size in Content-Length.")
        if int(length) > MAX_HTTP_BODY_BYTES:
            return self._refuse(413, "RequestError", f"The body is over {MAX_HTTP_BODY_BYTES:,} bytes.")
        body = self.rfile.read(int(length))
        if self.path.partition("?")[0].strip("/"):
            return self._refuse(404, "RequestError", "The only path is /. Name the operation as `op`.")
        given = filter(self.headers.__contains__, _REQUEST_HEADERS)
        headers = httpx.Headers({name: self.headers[name] for name in given}, encoding="latin-1")
        if target := self.server.target:
            with suppress(httpx.HTTPError):
                response = self.server.http.request(self.command, target, content=body, headers=headers)
                kept = {
                    name: response.headers[name] for name in _RESPONSE_HEADERS if name in response.headers
                }
                return self._respond(response.status_code, kept, response.content)
        return self._refuse(503, "Unavailable", "`askwire local` is not running its stack.")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing. A waiting client polls several times a second."""

    def _refuse(self, status: int, kind: str, message: str) -> None:
        body = json.dumps({"errorType": kind, "errorMessage": message}).encode()
        self._respond(status, {"content-type": "application/json", "connection": "close"}, body)

    def _respond(self, status: int, headers: dict[str, str], body: bytes) -> None:
        self.send_response(status)
        for name, value in {**headers, "content-length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
