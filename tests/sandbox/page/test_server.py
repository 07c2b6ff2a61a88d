"""The page's server: whom it answers, what it refuses, and what it keeps to itself."""

import json
import socket

import httpx
import pytest

from askwire import AskwireError, RequestError
from askwire._rules.asks.ask import ref_of
from askwire._store.asks import Asks
from askwire.sandbox import Sandbox
from tests.support import eventually


@pytest.fixture
def http(box):
    with httpx.Client(base_url=box.url, trust_env=False, timeout=60) as client:
        yield client


def test_only_the_page_itself_is_answered(box, http):
    hello = {"user": "ana", "chat": "slack:#ops", "text": "hello"}
    strangers = [
        {"Host": "example.com"},
        {"Host": "127.0.0.1.example.com"},
        {"Host": "example.com", "Origin": "http://example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]

    for headers in strangers:
        assert http.get("/", headers=headers).status_code == 403, headers
        assert http.post("/api/write", json=hello, headers=headers).status_code == 403, headers
    assert http.post("/api/write", content=json.dumps(hello)).status_code == 415
    assert box.chat("slack:#ops").messages == []

    assert http.post("/api/write", json=hello, headers={"Origin": box.url}).status_code == 200
    assert "default-src 'none'" in http.get("/").headers["Content-Security-Policy"]
    assert http.get("/%2e%2e/api.py").status_code == 404


def test_bad_input_is_refused_with_its_cause(box, http):
    write = {"user": "ana", "chat": "slack:#ops", "text": "hello"}
    cases = [
        ("write", write | {"text": "  "}, "text: is empty"),
        ("write", write | {"user": 7}, "user"),
        ("write", write | {"chat": "slack:#gone"}, "no chat 'slack:#gone'"),
        ("write", write | {"reply_to": 0}, "no message"),
        ("write", [], "JSON object"),
        ("submit", {"form": "old", "text": "hi"}, "expired"),
        ("start", {"target": "slack", "text": "Go?", "quorum": 2}, "quorum: applies only to approvals"),
        ("start", {"target": "slack", "text": "Go?", "people": []}, "responders: is empty"),
        ("cancel", {"ref": "0" * 20}, "no longer has"),
    ]

    for operation, body, cause in cases:
        response = http.post(f"/api/{operation}", json=body)
        assert (response.status_code, cause in response.json()["error"]) == (400, True), response.text
    assert box.chat("slack:#ops").messages == []


def test_the_page_gets_no_token_context_or_ask_id(box, http, client):
    waiting = client.start(
        "slack:#ops", "Open?", task_token="callers-token", context={"a": "private-context"}
    )
    ended = client.start("slack:#exec", "Ended?")
    own_token = eventually(lambda: Asks(box._stack.table).get(ref_of(waiting.id)).token)

    def both_asks():
        response = http.post("/api/watch", json={})
        return len(response.json()["world"]["asks"]) == 2 and response.text

    shown = eventually(both_asks)
    for secret in (waiting.id, ended.id, own_token, "callers-token", "private-context"):
        assert secret not in shown


def test_a_taken_port_or_a_bad_config_is_refused_by_name():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(AskwireError, match=f"port {port}"), Sandbox(port=port):
            pass
    with pytest.raises(RequestError, match="polcy"), Sandbox({"polcy": {}}):
        pass
