"""Slack's Socket Mode: events go out over a WebSocket, and an acknowledgement is their response."""

from __future__ import annotations

import contextlib
import json
import secrets
import socket
import socketserver
import threading
import uuid

import httpx
from wsproto import ConnectionType, WSConnection, events
from wsproto.utilities import ProtocolError

from ..server import Json
from ..webhooks import TIMEOUT_S


class SocketMode(socketserver.ThreadingTCPServer):
    """The WebSocket server on loopback. Each address that it hands out works once."""

    daemon_threads = True

    def __init__(self, app_id: str) -> None:
        super().__init__(("127.0.0.1", 0), Link)
        self.app_id = app_id
        self.url = f"ws://127.0.0.1:{self.server_address[1]}"
        self.ack_timeout_s: float = TIMEOUT_S
        self.changed = threading.Condition()
        self.links: list[Link] = []
        self.paths: set[str] = set()
        # By envelope id.
        self.acks: dict[str, Json] = {}
        threading.Thread(target=self.serve_forever, args=(0.05,), name="socket-mode", daemon=True).start()

    def new_address(self) -> str:
        self.paths.add(path := f"/link/?ticket={secrets.token_hex(16)}")
        return self.url + path

    def deliver(self, payload: Json, retry: int) -> httpx.Response:
        """Send an envelope on the newest connection, and return its acknowledgement as a response."""
        is_event, envelope_id = payload.get("type") == "event_callback", str(uuid.uuid4())
        envelope = {
            "envelope_id": envelope_id,
            "type": "events_api" if is_event else "interactive",
            "payload": payload,
            "accepts_response_payload": payload.get("type") in ("view_submission", "block_suggestion"),
            **({"retry_attempt": retry, "retry_reason": "timeout" if retry else ""} if is_event else {}),
        }
        with self.changed:
            if not self.links:
                raise httpx.ConnectError("No socket is open.")
            link = self.links[-1]
            link.send_json(envelope)
            self.changed.wait_for(lambda: envelope_id in self.acks or not self.links, self.ack_timeout_s)
            if (ack := self.acks.pop(envelope_id, None)) is None:
                raise httpx.ReadTimeout("The envelope was not acknowledged.")
        return httpx.Response(200, json=ack.get("payload") if envelope["accepts_response_payload"] else None)

    def refresh(self) -> None:
        """Ask every client to open a new connection, as Slack does every few hours."""
        with self.changed:
            for link in self.links:
                link.send_json({"type": "disconnect", "reason": "refresh_requested"})

    def cut(self) -> None:
        """Drop every connection with no closing handshake, as a network fault does."""
        with self.changed:
            while self.links:
                with contextlib.suppress(OSError):
                    self.links.pop().request.shutdown(socket.SHUT_RDWR)
            self.changed.notify_all()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        self.cut()


class Link(socketserver.BaseRequestHandler):
    """One client's connection. Its protocol state changes only under the server's lock."""

    server: SocketMode

    def handle(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._protocol, self._text = WSConnection(ConnectionType.SERVER), ""
        with contextlib.suppress(OSError, ProtocolError):
            while data := self.request.recv(65_536):
                with self.server.changed:
                    self._protocol.receive_data(data)
                    for event in self._protocol.events():
                        self._receive(event)
                    self.server.changed.notify_all()

    def finish(self) -> None:
        with self.server.changed:
            self.server.links = [link for link in self.server.links if link is not self]
            self.server.changed.notify_all()

    def send_json(self, message: Json) -> None:
        with contextlib.suppress(OSError):
            self._send(events.TextMessage(json.dumps(message)))

    def _send(self, event: events.Event) -> None:
        self.request.sendall(self._protocol.send(event))

    def _receive(self, event: events.Event) -> None:
        match event:
            case events.Request(target=path) if path in self.server.paths:
                self.server.paths.remove(path)
                # slack-sdk reads the status only from a line that has a reason phrase.
                accepted = self._protocol.send(events.AcceptConnection()).partition(b"\r\n")[2]
                self.request.sendall(b"HTTP/1.1 101 Switching Protocols\r\n" + accepted)
                self.server.links.append(self)
                count, app = len(self.server.links), {"app_id": self.server.app_id}
                self.send_json({"type": "hello", "num_connections": count, "connection_info": app})
            case events.Request():
                self._send(events.RejectConnection(401))
            case events.Ping() | events.CloseConnection():
                self._send(event.response())
            case events.TextMessage():
                self._text += event.data
                if event.message_finished:
                    ack, self._text = json.loads(self._text), ""
                    self.server.acks[ack["envelope_id"]] = ack
