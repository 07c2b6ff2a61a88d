"""`askwire mcp --http`, driven by the Python and the TypeScript SDK's clients."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from askwire import AsyncClient
from askwire._mcp import http
from askwire._operator import tokens
from tests.agents.post import texts, to
from tests.agents.test_mcp import Model, elsewhere
from tests.cli.conftest import spawn  # noqa: F401
from tests.support import PATIENT_S, WAIT_S, eventually

pytestmark = pytest.mark.anyio

TYPESCRIPT_SDK = Path(__file__).parents[2] / ".venv" / "typescript"
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}


class Served:
    def __init__(self, url, app):
        self.url, self.app = url, app

    def web(self, agent=None):
        """A plain HTTP client that holds this agent's key."""
        headers = {"accept": "application/json, text/event-stream"}
        headers |= {"authorization": f"Bearer {agent.key}"} if agent else {}
        # There is no TLS here, and loading the certificates would be most of the cost.
        return httpx2.AsyncClient(
            base_url=self.url, headers=headers, timeout=WAIT_S, trust_env=False, verify=False
        )

    @asynccontextmanager
    async def model(self, agent, mode="auto"):
        async with self.web(agent) as web:
            transport = streamable_http_client(f"{self.url}/mcp", http_client=web)
            async with mcp.Client(transport, mode=mode) as client:
                yield Model(client)

    async def holds(self, count):
        await elsewhere(eventually, lambda: self.app.held.count == count)


@pytest.fixture
async def served(box):
    """The server in this process, with room for two waiting calls."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = http.App(AsyncClient(session=box._caller_session), listener, hold_s=WAIT_S, max_held=2)
        server = http.WebServer(app)
        async with app.mcp.run():
            serving = asyncio.create_task(server.serve([listener]))
            yield Served(f"http://{http.address_of(listener)}", app)
            server.should_exit = True
            await serving


@pytest.fixture
def chat(box, chats):
    return box.chat(chats.add_chat("slack"))


async def test_two_agents_share_a_server_each_as_itself(served, pair):
    ada, bob = pair
    async with served.model(ada, "legacy") as asker, served.model(bob) as writer:
        asking = await asker.holding("ask", to=bob.name, body="How many?", timeout_seconds=240)
        (question,) = (await writer("wait_for_mail"))["messages"]
        await writer("send_message", to=question["sender"], body="42", in_reply_to=question["id"])

        reply = (await asking)["reply"]
        assert (question["sender"], reply["sender"], reply["text"]) == (ada.name, bob.name, "42")
        assert f"registered as {bob.name!r}" in await writer.fails("register", name=ada.name, key=ada.key)


@pytest.mark.parametrize(("method", "path"), [("POST", "/mcp"), ("GET", "/wait?timeout_s=0")])
async def test_a_request_needs_a_live_key_and_no_foreign_origin(served, pair, method, path):
    ada, removed = pair
    await elsewhere(removed.unregister)
    refusals = [
        (401, {"authorization": ""}),
        (401, {"authorization": f"Bearer {ada.name}.{'0' * 48}"}),
        (401, {"authorization": f"Bearer {removed.key}"}),
        (403, {"origin": "https://site.example"}),
        (403, {"origin": "http://localhost:1"}),
        (403, {"origin": "null"}),
        (421, {"host": "site.example"}),
    ]

    async with served.web(ada) as web:
        refused = [await web.request(method, path, json=INITIALIZE, headers=each) for _, each in refusals]
        accepted = await web.request(method, path, json=INITIALIZE, headers={"origin": served.url})

    assert [response.status_code for response in refused] == [status for status, _ in refusals]
    assert accepted.is_success


async def test_an_agent_cannot_use_another_agents_mcp_session(served, pair):
    ada, bob = pair
    ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
    async with served.web(ada) as own, served.web(bob) as other:
        session = {"mcp-session-id": (await own.post("/mcp", json=INITIALIZE)).headers["mcp-session-id"]}

        assert (await other.post("/mcp", json=ping, headers=session)).status_code == 404
        assert (await own.post("/mcp", json=ping, headers=session)).status_code == 200


async def test_wait_holds_until_there_is_mail_and_leaves_it_unread(served, pair):
    ada, bob = pair
    async with served.web(bob) as web:
        assert (await web.get("/wait?timeout_s=0")).status_code == 204
        assert (await web.get("/wait?timeout_s=soon")).status_code == 400
        waiting = asyncio.create_task(web.get("/wait"))
        await served.holds(1)

        await elsewhere(ada.send, to(bob), "Wake up")

        assert (await waiting).json() == (await web.get("/wait")).json() == {"unread": True}
    assert texts(await elsewhere(bob.read_inbox)) == ["Wake up"]


async def test_wait_ends_when_its_agent_is_removed(served, pair):
    async with served.web(pair[0]) as web:
        waiting = asyncio.create_task(web.get("/wait"))
        await served.holds(1)

        await elsewhere(pair[0].unregister)

        assert (await waiting).status_code == 401


async def test_all_agents_calls_and_waits_share_one_cap(served, pair, chat):
    ada, bob = pair
    async with served.model(ada) as first, served.model(bob) as second, served.web(bob) as web:
        held = [await first.holding("wait_for_mail"), asyncio.create_task(web.get("/wait"))]
        await served.holds(2)

        assert (await web.get("/wait")).status_code == 429
        assert "Nothing was sent" in await second.fails("request_approval", target=chat.target, text="Ship?")
        assert chat.messages == []

        for task in held:
            task.cancel()
        await served.holds(0)


async def test_a_call_whose_connection_drops_takes_no_mail(served, pair):
    ada, bob = pair
    call = {"name": "wait_for_mail", "arguments": {"timeout_seconds": 240}}
    async with served.web(bob) as web:
        web.headers["mcp-session-id"] = (await web.post("/mcp", json=INITIALIZE)).headers["mcp-session-id"]
        await web.post("/mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"})
        request = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}
        async with web.stream("POST", "/mcp", json=request):
            await served.holds(1)

    await served.holds(0)
    await elsewhere(ada.send, to(bob), "Still there?")

    async with served.model(bob) as model:
        assert [each["text"] for each in (await model("read_inbox"))["messages"]] == ["Still there?"]


@pytest.mark.slow
async def test_sigterm_withdraws_held_questions_and_wakes_nobody(spawn, pair, chat):  # noqa: F811
    process = spawn("mcp", "--http", "--port", "0", "--max-held", "2")
    served = Served((await elsewhere(process.stdout.readline)).strip().removesuffix("/mcp"), None)
    async with served.model(pair[0], "legacy") as model, served.web(pair[0]) as web:
        asking = await model.holding("request_approval", target=chat.target, text="OK?", timeout_s=PATIENT_S)
        question = await elsewhere(chat.next_message, WAIT_S)
        # There is room for one, so once either is refused, the other is held.
        waits = [asyncio.create_task(web.get("/wait")) for _ in range(2)]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)

        process.terminate()

        assert sorted(response.status_code for response in await asyncio.gather(*waits)) == [429, 503]
        with pytest.raises(mcp.MCPError):
            await asking
    assert await elsewhere(process.wait, WAIT_S) == 0
    await elsewhere(eventually, lambda: not question.buttons)


@pytest.mark.slow
def test_the_typescript_client_works_through_the_command_with_only_a_token(box, spawn, pair, chat):  # noqa: F811
    if not (shutil.which("node") and (TYPESCRIPT_SDK / "node_modules").is_dir()):
        pytest.skip("needs Node.js and the TypeScript SDK: run `make typescript`")
    ada, bob = pair
    box.configure({"callers": {"agents": {}}})
    tokens.create(box._stack, "agents", secret := tokens.new_secret())
    https = {"ASKWIRE_URL": box.outputs["HttpApiUrl"], "ASKWIRE_TOKEN": secret}
    server = spawn("mcp", "--http", "--port", "0", env={**https, "AWS_ENDPOINT_URL": "http://127.0.0.1:9"})
    url = server.stdout.readline().strip()
    asked = ada.start(to(bob), "How many?", timeout_s=PATIENT_S)

    script = (Path(__file__).parent / "typescript" / "client.mjs").read_text()
    given = {"MCP_URL": url, "AGENT_KEY": bob.key, "TARGET": chat.target}
    command = ["node", "--input-type=module", "--eval", script]
    with subprocess.Popen(
        command, cwd=TYPESCRIPT_SDK, env=os.environ | given, stdout=subprocess.PIPE
    ) as node:
        try:
            chat.next_message(WAIT_S).press("Approve", user="ana")
            seen = json.loads(node.communicate(timeout=WAIT_S)[0])
        finally:
            node.kill()
    server.send_signal(signal.SIGINT)

    assert url.startswith("http://127.0.0.1:")
    assert "request_approval" in seen["tools"]
    assert (seen["question"]["sender"], ada.wait(asked.id).text) == (ada.name, "42")
    assert seen["approval"]["approved"] is True
    printed = "".join(server.communicate(timeout=WAIT_S))
    assert not any(text in printed for text in (bob.key, secret, "Traceback"))


def test_a_port_that_is_taken_is_named(offline):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]

        ran = offline("mcp", "--http", "--port", str(port))

    assert (ran.code, f"port {port}" in ran.err) == (1, True)
