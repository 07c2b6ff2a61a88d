"""A stack that cannot be reached. AWS is scripted and time is simulated, so long waits take none."""

import io
import json
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError, EndpointConnectionError

from askwire import Client, Unavailable
from askwire._client import asking as blocking
from askwire._client import connection, waiting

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
