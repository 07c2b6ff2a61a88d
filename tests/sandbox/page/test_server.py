"""The page's server: whom it answers, what it refuses, and what it keeps to itself."""

import json
import socket

import httpx
import pytest

from askwire import AskwireError, File, RequestError
from askwire._rules.asks.ask import ref_of
from askwire._store.asks import Asks
from askwire.sandbox import Sandbox
from tests.support import eventually


@pytest.fixture
def http(box):
    with httpx.Client(base_url=box.url, trust_env=False, timeout=60) as client:
        yield client


def shown_asks(http):
    return http.post("/api/watch", json={}).json()["world"]["asks"]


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
        ("write", write | {"text": "x" * 40_001}, "40000"),
        ("write", [], "JSON object"),
        ("submit", {"modal": "old", "values": {}}, "expired"),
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


def test_a_file_is_only_ever_a_download_and_its_id_stays_off_the_page(box, http, client):
    ask = client.start("slack:#ops", "Receipt?", accept_files=True)
    sent = box.chat("slack:#ops").next_message().reply(files=[File('../"a\r\n.html', "<b>hi", "text/html")])
    (attachment,) = client.wait(ask.id).files

    download = http.get(f"/files/{sent.message.key}/0")

    assert (download.content, download.headers["Content-Type"]) == (b"<b>hi", "application/octet-stream")
    assert download.headers["Content-Disposition"] == "attachment; filename*=UTF-8''_a.html"
    assert http.get(f"/files/{sent.message.key}/1").status_code == 404
    (shown,) = eventually(lambda: [each for each in shown_asks(http) if each["outcome"]])
    assert shown["outcome"]["files"][0]["name"] == "_a.html"
    assert attachment.id not in json.dumps(shown)


def test_ended_asks_are_listed_by_when_they_ended_and_a_rejecter_leaves_the_tally(box, http, client):
    old = client.start("slack:#ops", "Old?", approval=True, quorum=2)
    question = box.chat("slack:#ops").next_message()
    client.wait(client.start("slack:#exec", "New?").id)

    question.press("Approve", user="ben")
    question.press("Reject", user="ben")
    client.wait(old.id)

    def both_ended():
        asks = shown_asks(http)
        return [ask["ended"] is not None for ask in asks] == [True, True] and asks

    assert [(ask["text"], ask["approvers"]) for ask in eventually(both_ended)] == [("Old?", []), ("New?", [])]


def test_a_taken_port_or_a_bad_config_is_refused_by_name():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(AskwireError, match=f"port {port}"), Sandbox(port=port):
            pass
    with pytest.raises(RequestError, match="polcy"), Sandbox({"polcy": {}}):
        pass
