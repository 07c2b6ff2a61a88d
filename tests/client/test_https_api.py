"""The HTTPS API and its tokens, through the sandbox's Function URL."""

import asyncio
import json
import math
import random
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import jsonschema
import pytest

from askwire import AsyncClient, Client, File, NotApproved, RequestError, Unavailable
from askwire._operator import tokens
from askwire._rules import limits
from askwire._rules.tokens import Token, digest_of
from askwire._store.tokens import CACHED_FOR_S, Tokens
from askwire.integrations import tools
from tests.agents.post import whole_table
from tests.cli.conftest import askwire, offline  # noqa: F401
from tests.local.process import ASKWIRE, without_aws
from tests.support import PATIENT_S, WAIT_S, eventually

OPENAPI = Path(__file__).parents[2] / "schemas" / "openapi.json"
CONFIG = {
    "callers": {
        "ci": {"label": "The build"},
        "cron": {},
        "narrow": {"policy": {"default": "deny"}},
    }
}
# By name: the caller, and when the token expires.
STORED = {"ci": ("ci", None), "narrow": ("narrow", None), "expired": ("ci", 1), "orphan": ("gone", None)}
SECRETS = {name: tokens.new_secret() for name in STORED}
ASK = {"op": "start", "target": "slack", "text": "Ship v42?"}


@pytest.fixture(scope="module")
def box(sandbox):
    sandbox.reset()
    sandbox.configure(CONFIG)
    for name, (caller, expires_at) in STORED.items():
        token = Token(digest=digest_of(SECRETS[name]), caller=caller, created_at=0, expires_at=expires_at)
        Tokens(sandbox._stack.table).add(token)
    sandbox._emulator.retire_workers("askwire-http")
    return sandbox


@pytest.fixture(scope="module")
def url(box):
    return box.outputs["HttpApiUrl"]


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False, timeout=WAIT_S) as http:
        yield http


@pytest.fixture
def client(url):
    return Client(url=url, token=SECRETS["ci"])


@pytest.fixture
def chat(box, chats):
    return box.chat(chats.add_chat("slack"))


@pytest.fixture
def variables(url, monkeypatch):
    """The two variables. AWS's own lead to a closed port."""
    monkeypatch.setenv("ASKWIRE_URL", url)
    monkeypatch.setenv("ASKWIRE_TOKEN", SECRETS["ci"])


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


def while_answering(chat, answer, call):
    with ThreadPoolExecutor() as threads:
        result = threads.submit(call)
        answer(chat.next_message())
        return result.result(WAIT_S)


def test_a_token_asks_as_its_caller_and_redeems_once(client, chat):
    outcome = while_answering(
        chat,
        lambda question: question.press("Approve", user="ana"),
        lambda: client.approve(chat.target, "Ship v42?", subject="v42", timeout_s=PATIENT_S),
    )

    assert (outcome.approved, outcome.caller) == (True, "ci")
    assert client.redeem(outcome.id, subject="v42").approved
    with pytest.raises(NotApproved) as refused:
        client.redeem(outcome.id, subject="v42")
    assert refused.value.reason == "used"


def test_a_token_is_its_caller_and_nothing_more(url, http, chat):
    narrow = Client(url=url, token=SECRETS["narrow"])

    posing = http.post(url, json={**ASK, "caller": "ci"}, headers=bearer(SECRETS["narrow"]))

    assert narrow.ask(chat.target, "Ship v42?").reason == "policy"
    assert posing.status_code == 400
    assert chat.messages == []


def test_the_two_variables_serve_both_clients_the_command_line_and_the_tools(variables, offline, chat):  # noqa: F811
    pending = asyncio.run(AsyncClient().start(chat.target, "Which?", timeout_s=PATIENT_S))
    chat.next_message().reply("Blue", user="ana")

    assert Client().wait(pending.id).text == "Blue"
    assert offline("wait", pending.id)[:2] == (0, "Blue\n")
    assert json.loads(tools.send_message(chat.target, "Thanks."))["status"] == "sent"


@pytest.mark.slow
@pytest.mark.slow
def test_the_hook_needs_only_the_two_variables_and_denies_on_a_wrong_token(url, chat):
    event = {"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": "make"}}

    def decide(token):
        ran = subprocess.run(
            [*ASKWIRE, "hook", "claude-code", "--target", chat.target],
            input=json.dumps(event),
            env=without_aws(ASKWIRE_URL=url, ASKWIRE_TOKEN=token, AWS_EC2_METADATA_DISABLED="true"),
            capture_output=True,
            text=True,
            check=True,
        )
        assert token not in ran.stdout + ran.stderr
        return json.loads(ran.stdout)["hookSpecificOutput"]["decision"]["behavior"]

    assert (decide(SECRETS["expired"]), chat.messages) == ("deny", [])
    with ThreadPoolExecutor() as threads:
        decision = threads.submit(decide, SECRETS["ci"])
        question = chat.next_message(WAIT_S)
        question.press("Approve", user="ana")
    assert decision.result() == "allow"
    assert "Asked by caller ci" in question.text


@pytest.mark.slow
def test_forked_processes_that_share_a_client_each_get_their_own_responses(url, client, chat):
    ids = [client.start(chat.target, f"Ship v{number}?", PATIENT_S).id for number in range(3)]
    script = """
        import os, sys
        from askwire import Client

        client, (own, *others) = Client(), sys.argv[1:]
        client.get(own)  # Opens the connection that the children inherit.
        child = next((id for id in others if os.fork() == 0), None)
        # The transport is called directly, since the client's retries would hide a mix-up.
        request = {"op": "get", "id": child or own}
        seen = {client._calls.connection._transport.call(request, timeout_s=30)["id"] for _ in range(10)}
        os.write(1, f"{seen == {request['id']}} ".encode())
    """

    ran = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), *ids],
        env=without_aws(ASKWIRE_URL=url, ASKWIRE_TOKEN=SECRETS["ci"], AWS_EC2_METADATA_DISABLED="true"),
        capture_output=True,
        text=True,
        timeout=PATIENT_S,
        check=True,
    )

    assert ran.stdout.split() == ["True"] * 3, ran.stderr


def test_the_largest_content_goes_out_and_a_replys_file_comes_back(client, chat):
    sent = random.Random(1).randbytes(limits.MAX_CONTENT_BYTES)
    # More than one response can hold.
    received = random.Random(2).randbytes(5_000_000)

    pending = client.start(chat.target, "Sign?", PATIENT_S, files=[File("a.bin", sent)], accept_files=True)
    (uploaded,) = eventually(lambda: [file for message in chat.messages for file in message.files])
    (question,) = eventually(lambda: [message for message in chat.messages if "Sign?" in message.text])
    question.reply("here", user="ana", files=[File("b.bin", received)])

    assert uploaded.content == sent
    assert client.download(client.wait(pending.id).files[0]) == received


def test_agents_exchange_mail(client):
    ada, bob = client.register("ada"), client.register("bob")

    ada.send("agent:bob", "Hello")

    assert [message.text for message in bob.wait_for_mail(WAIT_S)] == ["Hello"]


def test_a_mistake_is_a_request_error(client):
    with pytest.raises(RequestError, match="no ask has this id"):
        client.get("0" * 32)


@pytest.mark.parametrize(
    "authorization",
    [
        None,
        "Bearer",
        "Bearer askwire_" + "0" * 64,
        "Bearer {ci}0",
        "Basic {ci}",
        "{ci}",
        "Bearer {expired}",
        "Bearer {orphan}",
        "Bearer {hash}",
    ],
)
def test_without_a_valid_token_the_answer_is_401_and_nothing_changes(box, url, http, authorization):
    filled = (authorization or "").format(**SECRETS, hash=digest_of(SECRETS["ci"]))

    response = http.post(
        url, json={**ASK, "text": "Let me in?"}, headers={"authorization": filled} if filled else {}
    )

    assert (response.status_code, response.json()["errorType"]) == (401, "Unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"
    assert "Let me in?" not in whole_table(box)


def test_many_wrong_tokens_cause_at_most_one_read_a_second(url, http, emulator):
    emulator.retire_workers("askwire-http")
    emulator.warm("askwire-http")
    emulator.reset_faults()
    began_at = time.monotonic()

    statuses = {http.post(url, json=ASK, headers=bearer(tokens.new_secret())).status_code for _ in range(60)}

    calls = [call for call in emulator.aws_calls() if call.function == "askwire-http"]
    assert statuses == {401}
    assert 1 <= len(calls) <= math.ceil((time.monotonic() - began_at) / CACHED_FOR_S)


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "", b"", 405),
        ("POST", "ask", b"{}", 404),
        ("POST", "", b"", 400),
        ("POST", "", b"\xff{", 400),
        ("POST", "", b"[]", 400),
        ("POST", "", b"[" * 100_000, 400),
        ("POST", "", b'{"op": "aks"}', 400),
        ("POST", "", b" " * (limits.MAX_HTTP_BODY_BYTES + 1), 413),
    ],
    ids=lambda value: str(value[:12]) if isinstance(value, bytes) else None,
)
def test_an_error_is_json_with_the_fitting_status(url, http, method, path, body, status):
    response = http.request(method, url + path, content=body, headers=bearer(SECRETS["ci"]))

    assert (response.status_code, response.json()["errorType"]) == (status, "RequestError")


def test_an_unreadable_table_admits_nobody_and_is_worth_a_retry(url, http, emulator):
    emulator.retire_workers("askwire-http")
    emulator.fail("askwire-http", "GetItem", code="Refused", status=400)

    response = http.post(url, json=ASK, headers=bearer(SECRETS["ci"]))

    assert (response.status_code, response.json()["errorType"]) == (503, "Unavailable")


def test_a_sandbox_prints_its_own_address_with_a_new_token(askwire, url, emulator):  # noqa: F811
    made = askwire("token", "create", "cron", "--json").json

    assert made["url"] == url
    assert made["url"].startswith(f"{emulator.url}/")
    assert Client(url=made["url"], token=made["token"]).get_agent("nobody") is None


@pytest.mark.slow
def test_a_token_is_shown_once_listed_and_revoked(askwire, box, url, emulator):  # noqa: F811
    first = askwire("token", "create", "cron", "--expires-in", "90d", "--json").json
    second = askwire("token", "create", " Cron ").out.strip()
    old, new = Client(url=url, token=first["token"]), Client(url=url, token=second)
    assert old.get_agent("nobody") is new.get_agent("nobody") is None
    listed = askwire("token", "list", "--json").json

    assert askwire("token", "revoke", "cron", "--id", first["id"]).code == 0
    with pytest.raises(Unavailable, match="refused the token"):
        old.get_agent("nobody")
    assert new.get_agent("nobody") is None
    assert askwire("token", "revoke", "cron").code == 0
    with pytest.raises(Unavailable, match="refused the token"):
        new.get_agent("nobody")

    assert [("expires_at" in each) for each in listed if each["caller"] == "cron"] == [True, False]
    audit = askwire("audit").out
    assert (audit.count("token_create"), audit.count("token_revoke")) == (2, 2)
    seen = "\n".join([json.dumps(listed), audit, whole_table(box), *emulator.logs("askwire-http")])
    assert not any(secret in seen for secret in (first["token"], second, *SECRETS.values()))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("create", "corn"), "Did you mean 'cron'?"),
        (("create", "ci", "--expires-in", "0"), "more than 0"),
        (("revoke", "ci", "--id", "12345678"), "nothing was revoked"),
        (("revoke", "ci", "--id", ""), "nothing was revoked"),
        (("revoke", SECRETS["ci"]), "nothing was revoked"),
    ],
    ids=["unknown caller", "no lifetime", "unknown id", "empty id", "a token for a name"],
)
def test_a_wrong_token_command_says_why(askwire, args, message):  # noqa: F811
    ran = askwire("token", *args)

    assert ran.code != 0
    assert message in ran.err
    assert SECRETS["ci"] not in ran.err


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_endpoint_keeps_to_its_openapi_document(url, tmp_path, monkeypatch):
    import hypothesis
    import schemathesis
    from schemathesis.specs.openapi import checks

    monkeypatch.chdir(tmp_path)
    document = json.loads(OPENAPI.read_text())
    operation = schemathesis.openapi.from_dict(document)["/"]["POST"]
    conformance = [
        schemathesis.checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_headers_conformance,
        checks.response_schema_conformance,
    ]
    succeeded = set()

    @hypothesis.settings(
        max_examples=60,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy())
    def check(case):
        response = case.call_and_validate(url, headers=bearer(SECRETS["narrow"]), checks=conformance)
        if response.status_code == 200:
            # The document gives the union of all responses, and names each operation's own.
            own = {"$ref": f"#/components/schemas/{case.body['op']}", "components": document["components"]}
            jsonschema.validate(response.json(), own)
            succeeded.add(case.body["op"])

    check()

    assert len(succeeded) >= 3
