"""The tools over streamable HTTP, for many agents at once. An agent's key is its bearer token."""

import asyncio
import math
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anyio
import uvicorn
from mcp.server import ServerRequestContext
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from askwire import AsyncClient
from askwire._client.embedding import unread_check
from askwire._client.http_transport import is_loopback
from askwire._client.mail import mail_pace_s
from askwire._mcp import server
from askwire._mcp.session import Busy, HeldCalls, Session
from askwire._rules import durations, tokens
from askwire._rules.errors import AskwireError, RequestError, Unavailable

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
# How long connections get to close.
_SHUTDOWN_S = 5
_STOPPING = "The server is stopping."
_NO_KEY = "Send an agent's key as `Authorization: Bearer`. `askwire agents register NAME` prints one."


def address_of(listener: socket.socket) -> str:
    """Return the host and port as a URL spells them."""
    host, port, *_ = listener.getsockname()
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


async def serve(client: AsyncClient, listener: socket.socket, *, hold_s: float, max_held: int) -> None:
    server.reserve_threads(max_held)
    app = App(client, listener, hold_s=hold_s, max_held=max_held)
    web = WebServer(app)
    # uvicorn raises the signal again when it has stopped. By default that would end the process
    # before the threads that withdraw open questions have finished.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, web.handle_exit)
    async with app.mcp.run():
        await web.serve([listener])


class WebServer(uvicorn.Server):
    def __init__(self, app: "App") -> None:
        settings = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            timeout_graceful_shutdown=_SHUTDOWN_S,
        )
        super().__init__(settings)
        self._app = app

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # First, or uvicorn would wait for the held calls.
        self._app.stop()
        await super().shutdown(sockets)


class App:
    """The ASGI application. It checks `Origin` and the key, then serves `/mcp` or `/wait`."""

    def __init__(self, client: AsyncClient, listener: socket.socket, *, hold_s: float, max_held: int) -> None:
        self._client = client
        self._hold_s = hold_s
        self._security = TransportSecurityMiddleware(_security_settings(listener))
        self._sessions: dict[str, Session] = {}
        self._in_flight: set[anyio.CancelScope] = set()
        self._stopping = False
        self.held = HeldCalls(max_held)
        self.mcp = StreamableHTTPSessionManager(server.build_for(_state_of, " You are already registered."))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            response = await self._security.validate_request(request) or await self._route(request, send)
        except Busy as error:
            response = _error(429, str(error), {"retry-after": "1"})
        except AskwireError as error:
            # The key is checked on every request, and again while one waits.
            if isinstance(error, RequestError) and str(error).startswith("agent_key:"):
                self._sessions.pop(_key_of(request) or "", None)
                response = _unauthorized()
            else:
                response = _error(503, str(error))
        if response is not None:
            await response(scope, receive, send)

    def stop(self) -> None:
        """Cancel every call, which withdraws the question that it asked, and refuse new ones."""
        self._stopping = True
        for scope in self._in_flight:
            scope.cancel()

    @contextmanager
    def _request_scope(self) -> Iterator[anyio.CancelScope]:
        """Yield a scope for a request's work. It is cancelled when the request ends or the server stops."""
        if self._stopping:
            raise Unavailable(_STOPPING)
        self._in_flight.add(scope := anyio.CancelScope())
        try:
            yield scope
        finally:
            self._in_flight.remove(scope)
            scope.cancel()

    async def _route(self, request: Request, send: Send) -> Response | None:
        """Return the response, or None if the MCP transport has sent it."""
        if (key := _key_of(request)) is None:
            return _unauthorized()
        session = await self._session_for(key)
        path = request.scope["path"].rstrip("/")
        if path == "/mcp":
            await self._serve_mcp(request, session, send)
            return None
        if path != "/wait":
            return _error(404, "The routes are /mcp and /wait.")
        if request.method != "GET":
            return _error(405, "Use GET.", {"allow": "GET"})
        return await self._wait(request, session)

    async def _session_for(self, key: str) -> Session:
        """Check the key with the stack, and return the state that all of its agent's requests share."""
        agent = await self._client.mailbox(key)
        session = self._sessions.get(key)
        if session is None or session.agent is None:
            session = Session(self._client, agent_key=agent.key, hold_s=self._hold_s, held=self.held)
            self._sessions[key] = session
        return session

    async def _serve_mcp(self, request: Request, session: Session, send: Send) -> None:
        # The SDK lets only the user who opened an MCP session use it, and compares `client_id`.
        user = AccessToken(token="", client_id=tokens.digest_of(_key_of(request) or ""), scopes=[])
        # Streams cannot be resumed, so a call that outlived its request would take mail and lose it.
        with self._request_scope() as scope:
            state = {"user": AuthenticatedUser(user), "askwire": (session, scope)}
            await self.mcp.handle_request({**request.scope, **state}, request.receive, send)

    async def _wait(self, request: Request, session: Session) -> Response:
        """Answer 200 once the agent has unread mail, or 204 at the timeout. The mail stays unread."""
        try:
            timeout_s = _timeout_s(request)
        except ValueError as error:
            return _error(400, str(error))
        with self.held.one(), self._request_scope() as scope, scope:
            # Not in a task group, which would wrap the wait's errors in an ExceptionGroup.
            watching = asyncio.create_task(_cancel_on_disconnect(request, scope))
            try:
                unread = await _wait_for_unread(session, timeout_s)
            finally:
                watching.cancel()
            return JSONResponse({"unread": True}) if unread else Response(status_code=204)
        raise Unavailable(_STOPPING)


def _state_of(context: ServerRequestContext[Any]) -> tuple[Session, anyio.CancelScope]:
    assert context.request is not None
    state: tuple[Session, anyio.CancelScope] = context.request.scope["askwire"]
    return state


async def _wait_for_unread(session: Session, timeout_s: float) -> bool:
    has_unread, began_at = unread_check(session.me), anyio.current_time()
    while not (session.unclaimed or await has_unread()):
        waited_s = anyio.current_time() - began_at
        if waited_s >= timeout_s:
            return False
        await anyio.sleep(min(mail_pace_s(waited_s), timeout_s - waited_s))
    return True


async def _cancel_on_disconnect(request: Request, scope: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


def _timeout_s(request: Request) -> float:
    if request.query_params.keys() - {"timeout_s"}:
        raise ValueError("The only parameter is timeout_s.")
    try:
        seconds = durations.to_seconds(request.query_params.get("timeout_s", math.inf))
    except ValueError as error:
        raise ValueError(f"timeout_s: {error}") from None
    if not seconds >= 0:
        raise ValueError("timeout_s: must be zero or more. Leave it out to wait without a limit.")
    return seconds


def _security_settings(listener: socket.socket) -> TransportSecuritySettings:
    """Refuse web pages of other origins and, on loopback, host names that only DNS rebinding can give."""
    hosts = [*(f"{name}:{listener.getsockname()[1]}" for name in _LOOPBACK_NAMES), address_of(listener)]
    return TransportSecuritySettings(
        validate_host=is_loopback(listener.getsockname()[0]),
        # Any port, because an SSH tunnel or a container may publish another one.
        allowed_hosts=[*hosts, *_LOOPBACK_NAMES, *(f"{name}:*" for name in _LOOPBACK_NAMES)],
        allowed_origins=[f"http://{host}" for host in hosts],
    )


def _key_of(request: Request) -> str | None:
    return tokens.bearer(request.headers.get("authorization"))


def _unauthorized() -> Response:
    return _error(401, _NO_KEY, {"www-authenticate": "Bearer"})


def _error(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": message}, status, headers)
