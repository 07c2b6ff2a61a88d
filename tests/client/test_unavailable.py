"""A stack that cannot be reached. AWS is scripted and time is simulated, so long waits take none."""

import asyncio
import io
import json
import threading
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError, EndpointConnectionError

from askwire import AsyncClient, Client, Unavailable
from askwire._client import asking as blocking
from askwire._client import aws_transport, connection, waiting
from tests.support import WAIT_S, eventually

ID = "a" * 32
DEADLINE_S = 600
STATE = {"id": ID, "deadline": "2026-01-01T00:10:00Z"}
DOWN = EndpointConnectionError(endpoint_url="http://127.0.0.1")


def refusal(code, status):
    return ClientError({"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}, "Invoke")


class Aws:
    """A session, its two clients and the clock. The ask that it holds ends only when a test says so."""

    def __init__(self):
        self.now = 0.0
        self.requests = []
        self.function_fault = self.table_fault = self.outcome = lambda: None

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 2 * DEADLINE_S, "The wait is not bounded."

    def client(self, service, config):
        return self

    def invoke(self, FunctionName, Payload):
        self.requests.append(json.loads(Payload))
        if fault := self.function_fault():
            raise fault.with_traceback(None)
        state = self.outcome() or {"status": "pending", "remaining_s": max(DEADLINE_S - self.now, 0)}
        return {"Payload": io.BytesIO(json.dumps(STATE | state).encode())}

    def get_item(self, TableName, Key):
        if fault := self.table_fault():
            raise fault.with_traceback(None)
        outcome = self.outcome()
        return {"Item": {"outcome": {"S": json.dumps(STATE | outcome)}}} if outcome else {}


@pytest.fixture
def aws(monkeypatch):
    aws = Aws()
    for module in (blocking, connection, waiting):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: aws.now, sleep=aws.sleep))
    return aws


def ask(aws):
    return Client(session=aws).ask("slack", "Go?", DEADLINE_S)


def test_a_wait_outlasts_an_outage(aws):
    aws.function_fault = aws.table_fault = lambda: 1 < aws.now < 590 and DOWN
    aws.outcome = lambda: aws.now > 300 and {"status": "cancelled"}

    assert ask(aws).status == "cancelled"
    assert 590 <= aws.now < 592


@pytest.mark.parametrize(("table_is_down", "grace_s"), [(True, 5), (False, 20)])
def test_no_timeout_is_invented_when_the_stack_cannot_say(aws, table_is_down, grace_s):
    aws.function_fault = lambda: aws.now > 1 and DOWN
    aws.table_fault = lambda: table_is_down and DOWN

    with pytest.raises(Unavailable) as raised:
        ask(aws)

    assert raised.value.id == ID
    assert DEADLINE_S <= aws.now < DEADLINE_S + grace_s


def test_at_the_deadline_the_function_decides_if_the_table_cannot_be_read(aws):
    aws.table_fault = lambda: DOWN
    aws.outcome = lambda: aws.now >= DEADLINE_S and {"status": "timeout", "from": "slack"}

    assert ask(aws).status == "timeout"
    assert aws.now < DEADLINE_S + 1


def test_a_short_wait_does_not_claim_that_an_unreadable_ask_is_open(aws):
    aws.function_fault = aws.table_fault = lambda: aws.now > 1 and DOWN

    with pytest.raises(Unavailable) as raised:
        Client(session=aws).wait(ID, max_wait_s=45)

    assert raised.value.id == ID
    assert 45 <= aws.now < 46


def test_a_wait_that_begins_during_an_outage_is_patient_but_bounded(aws):
    client = Client(session=aws)
    aws.outcome = lambda: {"status": "cancelled"}
    aws.function_fault = lambda: DOWN
    aws.table_fault = lambda: aws.now < 10 and DOWN
    assert client.wait(ID).status == "cancelled"

    aws.table_fault = lambda: DOWN
    for max_wait_s, bound_s in [(1, 2), (None, 35)]:
        began = aws.now
        with pytest.raises(Unavailable) as raised:
            client.wait(ID, max_wait_s)
        assert raised.value.id == ID
        assert aws.now - began < bound_s


def test_a_start_is_retried_under_one_key_and_then_given_up(aws):
    aws.function_fault = lambda: refusal("TooManyRequestsException", 429)

    with pytest.raises(Unavailable) as raised:
        ask(aws)

    assert raised.value.id is None
    assert len(aws.requests) > 1
    assert len({request["key"] for request in aws.requests}) == 1
    assert aws.now <= 30


def test_throttled_callers_outlast_a_burst_and_do_not_return_together(aws):
    aws.function_fault = lambda: aws.now < 20 and refusal("TooManyRequestsException", 429)
    served_at = set()

    for _ in range(3):
        aws.now = 0.0
        assert Client(session=aws).start("slack", "Go?").status == "pending"
        served_at.add(aws.now)

    assert len(served_at) == 3
    assert max(served_at) <= 22


def test_ctrl_c_withdraws_the_ask(aws):
    aws.table_fault = lambda: aws.now > 5 and KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        ask(aws)

    assert aws.requests[-1] == {"op": "cancel", "id": ID}


def test_a_wrong_stack_or_missing_permission_names_the_fix(sandbox):
    with pytest.raises(Unavailable, match=r"no askwire stack 'elsewhere'.*ASKWIRE_STACK"):
        Client("elsewhere", session=sandbox.session).ask("slack", "Go?")
    with pytest.raises(Unavailable, match="CallerPolicyArn") as raised:
        sandbox.client(stack="elsewhere").get(ID)
    assert raised.value.id == ID


@pytest.mark.parametrize("fault", [DOWN, refusal("AccessDeniedException", 400)])
def test_an_unreadable_table_warns_once_and_the_function_gives_the_outcome(aws, fault):
    aws.table_fault = lambda: fault
    aws.outcome = lambda: aws.now > 60 and {"status": "cancelled"}

    with pytest.warns(UserWarning, match="outcome table cannot be read") as warned:
        assert ask(aws).status == "cancelled"

    assert (len(warned), aws.now < 63, len(aws.requests) < 35) == (1, True, True)


def test_lost_credentials_raise_within_seconds(aws):
    aws.function_fault = aws.table_fault = lambda: aws.now > 10 and refusal("ExpiredTokenException", 403)

    with (
        pytest.warns(UserWarning, match="expired"),
        pytest.raises(Unavailable, match="have expired") as raised,
    ):
        ask(aws)

    assert (raised.value.id, aws.now < 16) == (ID, True)


def test_lost_credentials_end_a_wait_for_mail(aws):
    aws.outcome = lambda: {"name": "ada"}
    mailbox = Client(session=aws).mailbox("ada.secret")
    aws.function_fault = lambda: refusal("ExpiredTokenException", 403)

    with pytest.raises(Unavailable, match="have expired"):
        mailbox.wait_for_mail("10m")

    assert aws.now == 0


def test_a_wait_takes_a_duration_as_text(aws):
    assert Client(session=aws).wait(ID, "2m").status == "pending"
    assert 120 <= aws.now < 121


@pytest.mark.parametrize("method", ["get", "wait", "cancel"])
def test_a_response_about_another_ask_is_never_accepted(aws, method):
    aws.outcome = lambda: {"status": "cancelled", "id": "b" * 32}

    with pytest.raises(Unavailable, match="another ask"):
        getattr(Client(session=aws), method)(ID)


def test_a_forked_process_makes_its_own_connections(aws, monkeypatch):
    made = []
    client = Client(session=SimpleNamespace(client=lambda service, config: made.append(service) or aws))
    client.get(ID), client.get(ID)
    assert made == ["lambda"]

    monkeypatch.setattr(aws_transport, "os", SimpleNamespace(getpid=lambda: -1))
    client.get(ID), client.get(ID)

    assert made == ["lambda", "lambda"]


@pytest.mark.parametrize("method", ["ask", "approve", "start"])
def test_ctrl_c_during_the_start_call_withdraws_the_ask(aws, method):
    aws.function_fault = lambda: len(aws.requests) == 1 and KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        getattr(Client(session=aws), method)("slack", "Go?")

    assert aws.requests == [aws.requests[0], aws.requests[0], {"op": "cancel", "id": ID}]


def test_ctrl_c_leaves_an_ask_with_its_own_key_open(aws):
    aws.function_fault = KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Client(session=aws).ask("slack", "Go?", key="deploy-42")

    assert [request["op"] for request in aws.requests] == ["ask"]


@pytest.mark.parametrize("method", ["ask", "start"])
def test_a_task_cancelled_twice_during_the_start_call_withdraws_the_ask(aws, method):
    sent, respond = threading.Event(), threading.Event()
    aws.function_fault = lambda: sent.set() or not respond.wait(WAIT_S)

    async def cancel_twice():
        task = asyncio.create_task(getattr(AsyncClient(session=aws), method)("slack", "Go?"))
        await asyncio.to_thread(sent.wait, WAIT_S)
        while task.cancel():
            await asyncio.sleep(0)
        respond.set()

    asyncio.run(cancel_twice())

    eventually(lambda: [request["op"] for request in aws.requests] == [method, "cancel"])
